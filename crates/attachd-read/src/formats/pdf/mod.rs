//! PDF: each page's text, and what to do about pages that have none.

mod annotations;
mod artwork;
mod drawing;
mod fonts;
mod holdings;
mod layout;
mod marks;
mod numbering;
mod running;
mod scans;
mod spans;
mod stand_in_fonts;
mod survey;
mod ticks;

use std::cell::LazyCell;

use attachd_core::{Error, Label, Omitted, Result, Sink};
use pdfboss_core::{Document, Immediate, Page, block_on, embedded_file::FileSpec, map_pages};
use pdfboss_output::{ReadingOrder, retain_rulings_on_page, retain_spans_on_page};
use pdfboss_text::{FontCache, Ruling, TextSpan, extract_spans_and_rulings_reporting_cached_with, placed_images};

pub(crate) use self::drawing::draw_pages;
pub use self::survey::{Folio, Shows, Sight, Survey, survey};
use self::{
    annotations::{Annotations, Fields},
    layout::{Drawing, Piece},
};
use super::ocr::Tesseract;

const LOCKED: &str = "This PDF is locked with a password. Remove the password, and attach it again.";
const TRUNCATED: &str = "This PDF is truncated: the end of the file is missing. Download or export it again.";
const DAMAGED: &str = "This PDF is damaged, and cannot be read.";
const MAX_PAGES: usize = 50_000;
/// A scanner's stamp or a page number is no text layer.
const STAMP_LETTERS: usize = 50;
/// Nor is a longer stamp, on a page that is shaped like paper, or any that keeps to the margins.
const LONG_STAMP_LETTERS: usize = 200;
const MARGIN_SHARE: f32 = 0.12;

/// What to do about scanned pages.
pub(super) enum Scans {
    /// Give no text, so that the next ingester runs.
    Decline,
    /// Say, in each one's place, that it was not read and why.
    Name(&'static str),
    Read(Tesseract),
}

#[derive(Default)]
struct Sheet {
    pieces: Vec<Piece>,
    /// Its index among the pages that can be opened.
    index: usize,
    /// Form values, links and comments.
    extras: String,
    /// Annotations that are not read.
    unread: Vec<String>,
    files: Vec<FileSpec>,
    is_scan: bool,
    is_damaged: bool,
}

impl Sheet {
    fn damaged() -> Self {
        Self { is_damaged: true, ..Self::default() }
    }
}

/// A page as it will be written.
struct Written {
    text: String,
    /// Why its scanned text was not read.
    unread: Option<String>,
}

/// Writes nothing if the next ingester should have the file.
pub(super) fn read(bytes: &[u8], scans: &Scans, sink: &mut Sink<'_>) -> Result<()> {
    let document = open(bytes)?;
    let mut sheets = read_sheets(&document)?;
    let held = holdings::read(&document, sink);
    for file in sheets.iter().flat_map(|sheet| &sheet.files) {
        holdings::attach(&document, &holdings::file_name(file), file, sink);
    }
    sheets.iter_mut().take(1).for_each(|first| first.extras += &held);
    let mut pages: Vec<Written> =
        sheets.iter().map(|sheet| Written { text: layout::write(&sheet.pieces), unread: None }).collect();
    let scanned: Vec<usize> = (0..sheets.len()).filter(|&index| sheets[index].is_scan).collect();
    match scans {
        _ if scanned.is_empty() => {}
        Scans::Decline => return Ok(()),
        Scans::Name(_) if !has_text(&sheets, &pages) => return Ok(()),
        Scans::Name(reason) => {
            for index in scanned {
                pages[index].unread = Some((*reason).to_owned());
            }
        }
        Scans::Read(tesseract) => {
            if !recognise(tesseract, &document, &sheets, &mut pages, sink) {
                return Ok(());
            }
        }
    }
    for ((page, sheet), number) in pages.into_iter().zip(&sheets).zip(1..) {
        write_page(page, sheet, number, sink);
    }
    Ok(())
}

fn read_sheets(document: &Document) -> Result<Vec<Sheet>> {
    let fonts = FontCache::default();
    let fields = Fields::of(document);
    let read = map_pages(document, |document, page| Ok(read_page(document, page, &fonts, &fields)));
    let mut read: Vec<Option<Sheet>> = read.into_iter().map(Result::ok).collect();
    let sheet = |slot: Option<usize>| slot.and_then(|index| read.get_mut(index)?.take()).unwrap_or_else(Sheet::damaged);
    let mut sheets: Vec<Sheet> = numbering::slots(document).into_iter().map(sheet).collect();
    if sheets.iter().all(|sheet| sheet.is_damaged && sheet.pieces.is_empty()) {
        return Err(Error::unreadable(DAMAGED));
    }
    let mut pages: Vec<&mut Vec<Piece>> = sheets.iter_mut().map(|sheet| &mut sheet.pieces).collect();
    running::drop_repeats(&mut pages);
    layout::continue_tables(&mut pages);
    Ok(sheets)
}

/// Whether there is more to read than the page numbers on scans.
fn has_text(sheets: &[Sheet], pages: &[Written]) -> bool {
    sheets.iter().zip(pages).any(|(sheet, page)| {
        let least_chars = if sheet.is_scan { 8 } else { 1 };
        !sheet.extras.is_empty() || page.text.chars().count() >= least_chars
    })
}

/// Has OCR read the scanned pages, up to its limit. False if it read them all and found nothing.
fn recognise(
    tesseract: &Tesseract,
    document: &Document,
    sheets: &[Sheet],
    pages: &mut [Written],
    sink: &Sink<'_>,
) -> bool {
    let most = tesseract.max_pages;
    let indexes: Vec<usize> = sheets.iter().filter(|sheet| sheet.is_scan).map(|sheet| sheet.index).take(most).collect();
    let mut texts = scans::read(tesseract, document, &indexes, sink).into_iter();
    let mut has_news = false;
    for (page, _) in pages.iter_mut().zip(sheets).filter(|(_, sheet)| sheet.is_scan) {
        match texts.next().unwrap_or_else(|| Err(format!("it is past the OCR limit of {most} pages"))) {
            Ok(text) if letters(&text) > letters(&page.text) + 2 => {
                // OCR may misread what the page has as text.
                let exact: String = page
                    .text
                    .split_inclusive('\n')
                    .filter(|line| !text.contains(line.trim_start_matches('#').trim()))
                    .collect();
                page.text = text + &exact;
                has_news = true;
            }
            Ok(_) if page.text.is_empty() => page.unread = Some("OCR found no text there".to_owned()),
            Ok(_) => {}
            Err(reason) => {
                page.unread = Some(reason);
                has_news = true;
            }
        }
    }
    has_news
}

fn write_page(Written { mut text, unread }: Written, sheet: &Sheet, number: usize, sink: &mut Sink<'_>) {
    if let Some(reason) = unread {
        text += &format!("[Page {number} has no text layer, and was not read: {reason}.]\n");
        sink.omit(Omitted::page(number), &format!("there is no text layer, and {reason}"));
    }
    text += &sheet.extras;
    for what in &sheet.unread {
        sink.omit(Omitted::Other(format!("{what}, on page {number}")), "what is attached to a page is not read");
    }
    if sheet.is_damaged {
        text += &format!("[Page {number} is damaged, and some or all of its text was not read.]\n");
        sink.omit(Omitted::page(number), "the file is damaged there");
    }
    sink.page(Label::Page, &text);
}

fn open(bytes: &[u8]) -> Result<Document> {
    // The parser would recover what it can of a cut file, and call that the whole.
    let last = |needle: &[u8]| bytes.windows(needle.len()).rposition(|window| window == needle);
    let is_whole = last(b"%%EOF").or_else(|| last(b"startxref")) > last(b" obj");
    if !bytes.windows(5).take(1024).any(|window| window == b"%PDF-") {
        return Err(Error::unreadable("This file is not a PDF, whatever its name says, or it is damaged."));
    }
    match Document::load(bytes.to_vec()) {
        Err(pdfboss_core::Error::Encrypted) => Err(Error::unreadable(LOCKED)),
        Ok(document) if document.is_locked() => Err(Error::unreadable(LOCKED)),
        _ if !is_whole => Err(Error::unreadable(TRUNCATED)),
        Ok(document) if document.flattened_page_count() > MAX_PAGES => {
            Err(Error::unreadable(format!("This PDF is over the limit of {MAX_PAGES} pages.")))
        }
        other => other.map_err(|_| Error::unreadable(DAMAGED)),
    }
}

fn letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphanumeric()).count()
}

/// A page's text as the parser gives it.
#[derive(Default)]
struct PageText {
    spans: Vec<TextSpan>,
    rulings: Vec<Ruling>,
    letters: usize,
    is_damaged: bool,
}

impl PageText {
    /// Whether it is too little to be the text of a page that a picture covers.
    fn may_be_stamp(&self, page: &Page) -> bool {
        let bounds = page.crop_box;
        let is_in_margin = |span: &&TextSpan| {
            let across = (span.x - bounds.x0).min(bounds.x1 - span.x) / bounds.width();
            let down = (span.y - bounds.y0).min(bounds.y1 - span.y) / bounds.height();
            down < MARGIN_SHARE || (span.rotate != 0 && across < MARGIN_SHARE)
        };
        let (width, height) = page.size();
        let most = if height > width { LONG_STAMP_LETTERS } else { STAMP_LETTERS };
        let all = self.letters;
        let is_recognised = self.spans.iter().any(|span| span.invisible);
        let in_body =
            || self.spans.iter().filter(|span| !is_in_margin(span)).map(|span| letters(&span.text)).sum::<usize>();
        all < STAMP_LETTERS || (all < 5 * LONG_STAMP_LETTERS && !is_recognised && in_body() < most)
    }

    /// Fonts without a map to Unicode are as good as a picture.
    fn is_garbled(&self) -> bool {
        let foreign = self.spans.iter().filter(|span| !span.text.is_ascii());
        foreign.map(|span| span.text.matches('\u{fffd}').count()).sum::<usize>() > self.letters
    }
}

fn text_of_page(document: &Document, page: &Page, fonts: &FontCache) -> Option<PageText> {
    let source = Immediate(fonts::WithEncodings(document));
    let layers = document.oc_state();
    let extraction = extract_spans_and_rulings_reporting_cached_with(
        source,
        page,
        fonts,
        layers.as_ref(),
        None,
        ReadingOrder::Content,
    );
    let (mut spans, mut rulings, report) = block_on(extraction).ok()?;
    retain_spans_on_page(&mut spans, page);
    retain_rulings_on_page(&mut rulings, page);
    let is_damaged = report.skipped.iter().any(|skipped| skipped.kind == pdfboss_text::SkippedTextKind::PageContents);
    let letters = spans.iter().map(|span| letters(&span.text)).sum();
    Some(PageText { spans, rulings, letters, is_damaged })
}

fn read_page(document: &Document, page: &Page, fonts: &FontCache, fields: &Fields) -> Sheet {
    let Some(mut text) = text_of_page(document, page, fonts) else { return Sheet::damaged() };
    let is_garbled = text.is_garbled();
    let is_damaged = text.is_damaged;
    let is_scan = is_garbled || (!is_damaged && text.may_be_stamp(page) && is_picture(document, page, text.letters));
    let mut annotations = Annotations::of(document, page, fields, &text.spans);
    let marks = LazyCell::new(|| marks::of_page(document, page));
    if text.letters <= ticks::MAX_LETTERS {
        annotations.values.extend(ticks::states(&marks, &text.spans));
    }
    text.rulings.extend(annotations.strikes.iter().cloned());
    let layout = layout::of(&Drawing {
        bounds: page.crop_box,
        spans: &if is_garbled { Vec::new() } else { spans::mend(text.spans) },
        rulings: &text.rulings,
        marks: &|| marks.to_vec(),
        links: &annotations.links,
        values: &annotations.values,
    });
    let extras = annotations.lists(&layout.bare_links);
    Sheet {
        pieces: layout.pieces,
        index: page.index,
        extras,
        unread: annotations.unread,
        files: annotations.files,
        is_scan,
        is_damaged,
    }
}

/// Whether a page with this few letters may show more text than it holds.
fn is_picture(document: &Document, page: &Page, letters: usize) -> bool {
    let images = placed_images(document, page).unwrap_or_default();
    let covered: f32 = images.iter().map(|image| image.bbox.width() * image.bbox.height()).sum();
    let share = covered / (page.crop_box.width() * page.crop_box.height());
    // Text that was turned into outlines leaves a long content stream, and no image.
    share > 0.6
        || (letters == 0 && (share > 0.02 || page.content(document).is_ok_and(|content| content.len() > 10_000)))
}
