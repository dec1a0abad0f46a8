//! A file's pages and pictures, as pictures.

use std::io::Cursor;

use attachd_core::{Error, Input, MediaType, Result, Sink};
use image::{ImageFormat, RgbaImage, imageops::crop_imm};
use rayon::prelude::*;

use crate::{
    Drawn, Fit, LIBREOFFICE_ADVICE, Reader, View,
    formats::{
        foreign::{self, Target},
        images, metafile,
        office::{self, Genre},
        pdf,
    },
    libreoffice::{LibreOffice, Source},
    members::{DrawnLater, MemberPage},
    picture,
};

/// What LibreOffice draws on a sheet of paper is first drawn with this many pixels to a point.
const TRIMMED_SCALE: f32 = 2.2;
const TRIMMED_MARGIN: u32 = 12;
/// A pixel that is darker than this in some colour is no paper.
const PAPER: u8 = 245;

/// What the pages are that LibreOffice draws of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Printed {
    /// Slides and drawings. They are the pages of its text.
    Pages,
    /// The sheets of paper that a text flows over. Its reading does not have them.
    Flow,
    /// A workbook's sheets, which are drawn as [`View::Sheet`].
    Sheets,
}

/// The pictures of a file that has been read again.
pub(crate) struct Pictures {
    pub(crate) sink: Sink<'static>,
    pub(crate) drawn_later: DrawnLater,
}

impl Pictures {
    fn numbered(&self, number: usize) -> Result<&[u8]> {
        let all = self.sink.pictures();
        let missing = || Error::unreadable(format!("There is no picture {number}: the file has {}.", all.len()));
        all.get(number.wrapping_sub(1)).map(Vec::as_slice).ok_or_else(missing)
    }
}

impl Reader {
    /// How LibreOffice draws this type. Nothing, if it does not, or is not there.
    pub fn printed(&self, mime_type: &MediaType) -> Option<Printed> {
        self.libreoffice.as_ref()?;
        match (office::genre(mime_type), foreign::of(mime_type).map(|it| it.target)) {
            (Some(Genre::Slides), _) | (_, Some(Target::Slides | Target::Drawing)) => Some(Printed::Pages),
            (Some(Genre::Text), _) | (_, Some(Target::Text)) => Some(Printed::Flow),
            (Some(Genre::Sheets), _) | (_, Some(Target::Sheets)) => Some(Printed::Sheets),
            _ => None,
        }
    }

    /// An Office file as a PDF. Whoever draws its pages more than once should keep that.
    pub fn print(&self, bytes: &[u8], mime_type: &MediaType) -> Result<Vec<u8>> {
        self.libreoffice()?.convert(source(bytes, mime_type), "pdf")
    }

    /// An xlsx with its formulas' results. Nothing, if it has none.
    pub fn recalculate(&self, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
        self.libreoffice()?.recalculate(bytes)
    }

    /// Draws views of one kind. Each that cannot be drawn fails by itself.
    pub fn draw(&self, input: Input<'_>, views: &[View], fit: Fit) -> Result<Vec<Result<Drawn>>> {
        let numbers: Vec<usize> = views.iter().map(|view| view.number()).collect();
        match views.first() {
            Some(View::Page(_)) => self.draw_pages(input.bytes, input.mime_type, &numbers, fit),
            Some(View::Picture(_)) => self.draw_pictures(&self.pictures(input)?, &numbers, fit),
            Some(View::Sheet(..)) => Ok(views.iter().map(|&view| self.draw_sheet(input, view, fit)).collect()),
            Some(View::Whole) | None => Ok(vec![picture::draw(input.bytes, fit, self.options.max_pixels)]),
        }
    }

    /// The text that OCR finds in a document's picture.
    pub fn recognise(&self, input: Input<'_>, number: usize) -> Result<String> {
        let ocr = self.ocr.as_ref().ok_or_else(|| Error::unreadable("OCR is off."))?;
        let pictures = self.pictures(input)?;
        match pictures.numbered(number)? {
            // Their words are in the text already.
            it if pictures.drawn_later.contains_key(it) || metafile::extension(it).is_some() => Ok(String::new()),
            picture => {
                let mut sink = Sink::new(&|_| {});
                images::read(picture, ocr, self.options.max_pixels, &mut sink)?;
                Ok(sink.finish().0)
            }
        }
    }

    fn libreoffice(&self) -> Result<&LibreOffice> {
        let missing = || Error::unreadable(format!("That needs LibreOffice on the server. {LIBREOFFICE_ADVICE}"));
        self.libreoffice.as_ref().ok_or_else(missing)
    }

    fn draw_pages(&self, bytes: &[u8], mime_type: &MediaType, pages: &[usize], fit: Fit) -> Result<Vec<Result<Drawn>>> {
        let printed = self.printed(mime_type).map(|_| self.print(bytes, mime_type)).transpose()?;
        pdf::draw_pages(printed.as_deref().unwrap_or(bytes), pages, fit)
    }

    fn draw_sheet(&self, input: Input<'_>, view: View, fit: Fit) -> Result<Drawn> {
        let cells = if let View::Sheet(_, cells) = view { cells } else { None };
        let pdf = self.libreoffice()?.print_sheet(source(input.bytes, input.mime_type), view.number(), cells)?;
        self.draw_trimmed(&pdf, fit)
    }

    fn draw_pictures(&self, pictures: &Pictures, numbers: &[usize], fit: Fit) -> Result<Vec<Result<Drawn>>> {
        let as_source = |bytes| Some(Source { bytes, extension: metafile::extension(bytes)? });
        let each = numbers.iter().filter_map(|&number| Some((number, as_source(pictures.numbered(number).ok()?)?)));
        let (metafiles, sources): (Vec<usize>, Vec<Source<'_>>) = each.unzip();
        let printed = if sources.is_empty() { Vec::new() } else { self.libreoffice()?.convert_all(&sources, "pdf")? };
        let draw = |&number: &usize| {
            let bytes = pictures.numbered(number)?;
            match (metafiles.iter().position(|&it| it == number), pictures.drawn_later.get(bytes)) {
                (Some(index), _) => self.draw_trimmed(printed[index].as_ref().map_err(Error::clone)?, fit),
                (_, Some(MemberPage { file, mime_type, number })) => {
                    self.draw_pages(file, mime_type, &[*number], fit)?.swap_remove(0)
                }
                _ => picture::draw(bytes, fit, self.options.max_pixels),
            }
        };
        Ok(numbers.par_iter().map(draw).collect())
    }

    /// A PDF's first page, without its empty margins.
    fn draw_trimmed(&self, pdf: &[u8], fit: Fit) -> Result<Drawn> {
        let mut png = Cursor::new(Vec::new());
        trimmed(pdf::paint_first_page(pdf, TRIMMED_SCALE)?)
            .write_to(&mut png, ImageFormat::Png)
            .map_err(Error::internal)?;
        picture::draw(png.get_ref(), fit, self.options.max_pixels)
    }
}

fn source<'a>(bytes: &'a [u8], mime_type: &MediaType) -> Source<'a> {
    let usual = || mime_guess::get_mime_extensions_str(mime_type.as_str())?.first().copied();
    Source { bytes, extension: foreign::of(mime_type).map(|it| it.extension).or_else(usual).unwrap_or("bin") }
}

fn trimmed(page: RgbaImage) -> RgbaImage {
    let inked = page.enumerate_pixels().filter(|(.., pixel)| pixel.0[..3].iter().any(|&value| value < PAPER));
    let around = |a: [u32; 4], b: [u32; 4]| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
    let Some([left, top, right, bottom]) = inked.map(|(x, y, _)| [x, y, x, y]).reduce(around) else { return page };
    let (left, top) = (left.saturating_sub(TRIMMED_MARGIN), top.saturating_sub(TRIMMED_MARGIN));
    crop_imm(&page, left, top, right - left + TRIMMED_MARGIN, bottom - top + TRIMMED_MARGIN).to_image()
}
