//! Has OCR read what the text layer lacks: scanned pages, pictures of print, outlines and unnamed signs.

use std::sync::atomic::{AtomicUsize, Ordering};

use attachd_core::{Cause, Cid, Sink, document::Bounds};
use image::{GrayImage, imageops};
use pdfboss_core::{Document, Page, Rect};
use rayon::prelude::*;

use super::{
    drawing::Painter,
    lacks::letters,
    page::{LaidOut, PageReader},
    runs,
};
use crate::{
    layout::Piece,
    ocr::{self, Ocr, Sheet, Unread},
};

/// In pixels to a point: for reading, and for telling whether a picture is print.
const SCALE: f32 = 220.0 / 72.0;
const GLANCE_SCALE: f32 = 110.0 / 72.0;
/// A larger page is drawn smaller.
const MAX_PIXELS: f32 = 10e6;
/// A file's pictures are looked at until so many have been no print. The rest are still shown as pictures.
const MAX_MISSES: usize = 3;

/// Something on a page that is to be read.
#[derive(Clone, Copy)]
pub(super) struct Task {
    /// Among the laid out pages.
    page: usize,
    part: Part,
}

#[derive(Clone, Copy)]
enum Part {
    Whole,
    Picture(Rect),
    /// Its place among the page's signs.
    Sign(usize),
}

/// Whether any page needs OCR.
pub(super) fn are_needed(document: &Document, pages: &[LaidOut]) -> bool {
    let is_lacking = |page: &LaidOut| page.lacks.all_text || page.lacks.outlined_text || !page.lacks.signs.is_empty();
    pages.iter().any(is_lacking) || pictures_of_print(document, pages).next().is_some()
}

/// False if OCR has found nothing new, and has nothing to tell.
pub(super) fn read(ocr: &Ocr, file: &Cid, reader: &PageReader<'_>, pages: &mut [LaidOut], sink: &Sink<'_>) -> bool {
    let tasks = tasks(reader.document, pages);
    let sheets = read_all(ocr, file, reader.document, pages, &tasks, sink);
    let mut has_news = false;
    for (Task { page, part }, sheet) in tasks.into_iter().zip(sheets) {
        let laid = &mut pages[page];
        has_news |= match (part, sheet) {
            (Part::Sign(sign), sheet) => {
                laid.lacks.signs[sign].learn(&sheet.map(|sheet| sheet.words()).unwrap_or_default());
                let is_last = sign + 1 == laid.lacks.signs.len();
                if is_last {
                    reader.read_again(laid);
                }
                laid.lacks.signs[sign].text.is_some()
            }
            (Part::Whole, Ok(sheet)) => replace(laid, sheet),
            (Part::Picture(area), Ok(sheet)) => {
                let shown = reader.document.page(laid.index).map(|page| runs::shown(runs::area(area), &page));
                shown.is_ok_and(|shown| insert(laid, sheet.at(shown), shown))
            }
            (_, Err(unread)) => {
                laid.unread = Some(unread);
                true
            }
        };
    }
    has_news
}

/// A page's signs come before its pictures, since it is laid out again for them.
fn tasks(document: &Document, pages: &[LaidOut]) -> Vec<Task> {
    let of_page = |(page, laid): (usize, &LaidOut)| -> Vec<Task> {
        if laid.lacks.all_text || laid.lacks.outlined_text {
            return vec![Task { page, part: Part::Whole }];
        }
        (0..laid.lacks.signs.len()).map(|sign| Task { page, part: Part::Sign(sign) }).collect()
    };
    pages.iter().enumerate().flat_map(of_page).chain(pictures_of_print(document, pages)).collect()
}

/// The likeliest are looked at first.
fn pictures_of_print(document: &Document, pages: &[LaidOut]) -> impl Iterator<Item = Task> {
    let typed = pages.iter().enumerate().filter(|(_, laid)| !laid.lacks.all_text && !laid.lacks.outlined_text);
    let mut all: Vec<_> =
        typed.flat_map(|(page, laid)| laid.lacks.pictures.iter().map(move |it| (page, *it))).collect();
    all.sort_by(|a, b| a.1.density.total_cmp(&b.1.density));
    // One that is repeated is a letterhead or a background.
    let once = all.chunk_by(|a, b| a.1.density == b.1.density).filter(|alike| alike.len() < MAX_MISSES);
    let (painter, mut misses) = (Painter::default(), 0);
    let glances = once.flatten().copied().collect::<Vec<_>>().into_iter().map_while(move |(page, picture)| {
        let glance = (misses < MAX_MISSES)
            .then(|| draw(&painter, document, pages[page].index, Some(picture.area), GLANCE_SCALE))?;
        let is_print = glance.is_some_and(|pixels| ocr::is_print(&pixels));
        misses += usize::from(!is_print);
        Some(is_print.then_some(Task { page, part: Part::Picture(picture.area) }))
    });
    glances.flatten()
}

/// In parallel, but begun in their order, so that a reading which is cut short has the first pages.
fn read_all(
    ocr: &Ocr,
    file: &Cid,
    document: &Document,
    pages: &[LaidOut],
    tasks: &[Task],
    sink: &Sink<'_>,
) -> Vec<Result<Sheet, Unread>> {
    let (seed, painter, done) = (document.seed(), Painter::default(), AtomicUsize::new(0));
    let read = |document: &mut Document, (number, &Task { page, part }): (usize, &Task)| {
        let area = match part {
            Part::Whole => None,
            Part::Picture(area) => Some(area),
            Part::Sign(sign) => Some(pages[page].lacks.signs[sign].area),
        };
        let undrawable = || Unread::new(Cause::Damaged, "it could not be drawn for OCR");
        let pixels = || draw(&painter, document, pages[page].index, area, SCALE).map(Some).ok_or_else(undrawable);
        let sheet = ocr.read(file, number, pixels);
        if sheet.as_ref().err().is_none_or(|unread| unread.cause != Cause::Pending) {
            sink.progress(done.fetch_add(1, Ordering::Relaxed) + 1, tasks.len());
        }
        (number, sheet)
    };
    let in_order = tasks.iter().enumerate().par_bridge();
    let mut sheets: Vec<_> = in_order.map_init(|| Document::from_seed(seed.clone()), read).collect();
    sheets.sort_by_key(|(number, _)| *number);
    sheets.into_iter().map(|(_, sheet)| sheet).collect()
}

/// A page in grey, or an area of it with a margin of paper.
fn draw(painter: &Painter, document: &Document, index: usize, area: Option<Rect>, scale: f32) -> Option<GrayImage> {
    const MARGIN: u32 = 24;
    let page: Page = document.page(index).ok()?;
    let (width, height) = page.size();
    let scale = scale.min((MAX_PIXELS / (width * height)).sqrt());
    let whole = ocr::greyed(&painter.paint(document, &page, scale).ok()?.pixels);
    let Some(area) = area else { return Some(whole) };
    let [left, top, right, bottom] = runs::shown(runs::area(area), &page).edges();
    let (across, down) =
        (|it: f64| (it * f64::from(whole.width())) as u32, |it: f64| (it * f64::from(whole.height())) as u32);
    let part = imageops::crop_imm(&whole, across(left), down(top), across(right - left), down(bottom - top)).to_image();
    // A picture's boxes are fractions of the picture alone. A sign has none, and is too small to be found by itself.
    let margin = if part.height() < 3 * MARGIN { MARGIN } else { 0 };
    let mut framed =
        GrayImage::from_pixel(part.width() + 2 * margin, part.height() + 2 * margin, image::Luma([u8::MAX]));
    imageops::replace(&mut framed, &part, margin.into(), margin.into());
    Some(framed)
}

/// Takes OCR's reading of a page, if it has more than the page's own text. Whether there is news.
fn replace(laid: &mut LaidOut, sheet: Sheet) -> bool {
    /// OCR may see a letter or two in a speck.
    const SPECKS: usize = 2;
    let count = |pieces: &[Piece]| pieces.iter().flat_map(Piece::texts).map(letters).sum::<usize>();
    let mut pieces = sheet.lay_out().pieces;
    if count(&pieces) <= count(&laid.pieces) + SPECKS {
        let nothing = laid.pieces.is_empty().then(|| Unread::new(Cause::Illegible, "OCR found no text there"));
        // A photograph is no loss of text, but a script that has no engine is.
        let named = sheet.unread.filter(|unread| unread.cause == Cause::NoOcr);
        laid.unread = named.clone().or(nothing);
        return named.is_some();
    }
    // OCR may misread what the page has as text.
    let recognised = sheet.words();
    let is_missed = |piece: &Piece| piece.texts().any(|own| !recognised.contains(own));
    pieces.extend(laid.pieces.drain(..).filter(is_missed));
    laid.pieces = pieces;
    laid.sheets.push(sheet);
    true
}

/// Puts what a picture says before the first thing that is under it. Whether there is news.
fn insert(laid: &mut LaidOut, sheet: Sheet, picture: Bounds) -> bool {
    let [left, top, right, _] = picture.edges();
    let is_under = |piece: &Piece| {
        piece.bounds().map(Bounds::edges).is_some_and(|it| it[1] >= top && it[0] < right && it[2] > left)
    };
    let place = laid.pieces.iter().position(is_under).unwrap_or(laid.pieces.len());
    laid.pieces.splice(place..place, sheet.lay_out().pieces);
    let has_news = !sheet.is_blank();
    laid.sheets.extend(has_news.then_some(sheet));
    has_news
}
