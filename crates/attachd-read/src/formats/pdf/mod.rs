//! PDF: each page's text, and what to do about pages that have none.

mod annotations;
mod artwork;
mod drawing;
mod fonts;
mod holdings;
mod marks;
mod numbering;
mod runs;
mod scans;
mod spans;
mod stand_in_fonts;
mod survey;
mod ticks;

use attachd_core::{
    Cause, Error, Label, Omitted, Outline, Result, Shows, Sink,
    document::{Block, Text},
};
use pdfboss_core::{Document, Immediate, Page, block_on, embedded_file::FileSpec, map_pages};
use pdfboss_output::{ReadingOrder, retain_rulings_on_page, retain_spans_on_page};
use pdfboss_text::{FontCache, Ruling, TextSpan, extract_spans_and_rulings_reporting_cached_with, placed_images};

pub(crate) use self::drawing::draw_pages;
use self::{
    annotations::{Annotations, Fields},
    scans::Unread,
    survey::{Finding, Look},
};
use crate::{
    layout::{self, Drawing, Piece},
    ocr::Tesseract,
};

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
    Name(Cause, &'static str),
    Read(Tesseract),
}

#[derive(Default)]
struct LaidOut {
    pieces: Vec<Piece>,
    /// Its index among the pages that can be opened.
    index: usize,
    /// Form values, links and comments.
    extras: Vec<Block>,
    /// Annotations that are not read.
    unread: Vec<String>,
    files: Vec<FileSpec>,
    look: Look,
    is_scan: bool,
    is_damaged: bool,
}

impl LaidOut {
    fn damaged() -> Self {
        Self { is_damaged: true, ..Self::default() }
    }
}

/// A page as it will be written.
struct Written {
    blocks: Vec<Block>,
    /// Why its scanned text was not read.
    unread: Option<Unread>,
}

/// Writes nothing if the next ingester should have the file.
pub(super) fn read(bytes: &[u8], scans: &Scans, sink: &mut Sink<'_>) -> Result<()> {
    let document = open(bytes)?;
    let mut laid_out = lay_out(&document)?;
    let held = holdings::read(&document, sink);
    for file in laid_out.iter().flat_map(|laid| &laid.files) {
        holdings::attach(&document, &holdings::file_name(file), file, sink);
    }
    laid_out[0].extras.extend(held);
    let mut pages: Vec<Written> =
        laid_out.iter().map(|laid| Written { blocks: layout::blocks(&laid.pieces), unread: None }).collect();
    let scanned: Vec<usize> = (0..laid_out.len()).filter(|&index| laid_out[index].is_scan).collect();
    match scans {
        _ if scanned.is_empty() => {}
        Scans::Decline => return Ok(()),
        Scans::Name(..) if !has_text(&laid_out, &pages) => return Ok(()),
        Scans::Name(cause, reason) => {
            for index in scanned {
                pages[index].unread = Some(Unread::new(*cause, reason));
            }
        }
        Scans::Read(tesseract) => {
            if !recognise(tesseract, &document, &laid_out, &mut pages, sink) {
                return Ok(());
            }
        }
    }
    write_pages(pages, &laid_out, sink);
    Ok(())
}

/// An outline with a PDF's count of pages, those that need seeing, and their printed numbers.
///
/// A reading has these already, unless the PDF has no text or another ingester read it.
pub fn survey(bytes: &[u8]) -> Result<Outline> {
    let laid_out = lay_out(&open(bytes)?)?;
    let mut sink = Sink::new(&|_| {});
    write_pages(laid_out.iter().map(|_| Written { blocks: Vec::new(), unread: None }).collect(), &laid_out, &mut sink);
    Ok(sink.finish().1)
}

fn write_pages(pages: Vec<Written>, laid_out: &[LaidOut], sink: &mut Sink<'_>) {
    let findings = survey::findings(&laid_out.iter().map(|laid| &laid.look).collect::<Vec<_>>());
    for ((page, laid), finding) in pages.into_iter().zip(laid_out).zip(findings) {
        write_page(page, laid, finding, sink);
    }
}

fn lay_out(document: &Document) -> Result<Vec<LaidOut>> {
    let fonts = FontCache::default();
    let fields = Fields::of(document);
    let read = map_pages(document, |document, page| Ok(read_page(document, page, &fonts, &fields)));
    let mut read: Vec<Option<LaidOut>> = read.into_iter().map(Result::ok).collect();
    let laid =
        |slot: Option<usize>| slot.and_then(|index| read.get_mut(index)?.take()).unwrap_or_else(LaidOut::damaged);
    let mut laid_out: Vec<LaidOut> = numbering::slots(document).into_iter().map(laid).collect();
    if laid_out.iter().all(|laid| laid.is_damaged && laid.pieces.is_empty()) {
        return Err(Error::unreadable(DAMAGED).with_cause(Cause::Damaged));
    }
    let mut pages: Vec<&mut Vec<Piece>> = laid_out.iter_mut().map(|laid| &mut laid.pieces).collect();
    layout::drop_repeats(&mut pages);
    layout::continue_tables(&mut pages);
    Ok(laid_out)
}

/// Whether there is more to read than the page numbers on scans.
fn has_text(laid_out: &[LaidOut], pages: &[Written]) -> bool {
    laid_out.iter().zip(pages).any(|(laid, page)| {
        let least_chars = if laid.is_scan { 8 } else { 1 };
        !laid.extras.is_empty() || texts(&page.blocks).flat_map(str::chars).count() >= least_chars
    })
}

/// Has OCR read the scanned pages, up to its limit. False if it read them all and found nothing.
fn recognise(
    tesseract: &Tesseract,
    document: &Document,
    laid_out: &[LaidOut],
    pages: &mut [Written],
    sink: &Sink<'_>,
) -> bool {
    let most = tesseract.max_pages;
    let indexes: Vec<usize> = laid_out.iter().filter(|laid| laid.is_scan).map(|laid| laid.index).take(most).collect();
    let mut readings = scans::read(tesseract, document, &indexes, sink).into_iter();
    let past_limit = || Err(Unread::new(Cause::Limit, &format!("it is past the OCR limit of {most} pages")));
    let all_letters = |blocks: &[Block]| texts(blocks).map(letters).sum::<usize>();
    let mut has_news = false;
    for (page, _) in pages.iter_mut().zip(laid_out).filter(|(_, laid)| laid.is_scan) {
        match readings.next().unwrap_or_else(past_limit) {
            Ok(mut blocks) if all_letters(&blocks) > all_letters(&page.blocks) + 2 => {
                // OCR may misread what the page has as text.
                let recognised: String = texts(&blocks).collect();
                page.blocks.retain(|own| !own.rows.is_empty() || own.text.lines().any(|it| !recognised.contains(it)));
                blocks.append(&mut page.blocks);
                page.blocks = blocks;
                has_news = true;
            }
            Ok(_) if page.blocks.is_empty() => {
                page.unread = Some(Unread::new(Cause::Illegible, "OCR found no text there"));
            }
            Ok(_) => {}
            Err(unread) => {
                page.unread = Some(unread);
                has_news = true;
            }
        }
    }
    has_news
}

/// Those of the blocks and of their cells.
fn texts(blocks: &[Block]) -> impl Iterator<Item = &str> {
    let cells = blocks.iter().flat_map(|block| &block.rows).flat_map(|row| &row.cells);
    blocks.iter().map(|block| block.text.as_str()).chain(cells.map(|cell| cell.text.as_str()))
}

fn write_page(Written { blocks, unread }: Written, laid: &LaidOut, finding: Finding, sink: &mut Sink<'_>) {
    let remark = |words: String| Block::paragraph(Text::added(&words));
    sink.start_page(Label::Page);
    let number = sink.page_count();
    blocks.iter().for_each(|block| sink.block(block));
    if let Some(Unread { cause, reason }) = unread {
        sink.block(&remark(format!("[Page {number} has no text layer, and was not read: {reason}.]")));
        sink.omit_for(cause, Omitted::page(number), &format!("there is no text layer, and {reason}"));
    }
    laid.extras.iter().for_each(|block| sink.block(block));
    for what in &laid.unread {
        let what = Omitted::Other(format!("{what}, on page {number}"));
        sink.omit_for(Cause::Unsupported, what, "what is attached to a page is not read");
    }
    if laid.is_damaged {
        sink.block(&remark(format!("[Page {number} is damaged, and some or all of its text was not read.]")));
        sink.omit_for(Cause::Damaged, Omitted::page(number), "the file is damaged there");
    }
    let table = laid.pieces.iter().any(Piece::is_intricate_table).then_some(Shows::Table);
    sink.page_shows(finding.shows.or(table));
    finding.printed_numbers.into_iter().for_each(|printed| sink.page_is_numbered(printed));
}

fn open(bytes: &[u8]) -> Result<Document> {
    // The parser would recover what it can of a cut file, and call that the whole.
    let last = |needle: &[u8]| bytes.windows(needle.len()).rposition(|window| window == needle);
    let is_whole = last(b"%%EOF").or_else(|| last(b"startxref")) > last(b" obj");
    if !bytes.windows(5).take(1024).any(|window| window == b"%PDF-") {
        return Err(Error::unreadable("This file is not a PDF, whatever its name says, or it is damaged."));
    }
    match Document::load(bytes.to_vec()) {
        Err(pdfboss_core::Error::Encrypted) => Err(Error::unreadable(LOCKED).with_cause(Cause::Locked)),
        Ok(document) if document.is_locked() => Err(Error::unreadable(LOCKED).with_cause(Cause::Locked)),
        _ if !is_whole => Err(Error::unreadable(TRUNCATED).with_cause(Cause::Damaged)),
        Ok(document) if document.flattened_page_count() > MAX_PAGES => {
            Err(Error::unreadable(format!("This PDF is over the limit of {MAX_PAGES} pages.")))
        }
        other => other.map_err(|_| Error::unreadable(DAMAGED).with_cause(Cause::Damaged)),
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

fn read_page(document: &Document, page: &Page, fonts: &FontCache, fields: &Fields) -> LaidOut {
    let Some(mut text) = text_of_page(document, page, fonts) else { return LaidOut::damaged() };
    let is_garbled = text.is_garbled();
    let is_damaged = text.is_damaged;
    let is_scan = is_garbled || (!is_damaged && text.may_be_stamp(page) && is_picture(document, page, text.letters));
    let mut annotations = Annotations::of(document, page, fields, &text.spans);
    let marks = marks::of_page(document, page);
    let ticks = ticks::states(&marks, &text.spans);
    let mut look = Look::at(document, page, &text.spans, is_garbled || !ticks.is_empty());
    annotations.values.extend(ticks);
    text.rulings.extend(annotations.strikes.iter().cloned());
    let spans = if is_garbled { Vec::new() } else { spans::mend(text.spans) };
    let layout = layout::of(&Drawing {
        page: runs::area(page.crop_box),
        runs: &runs::of(&spans),
        strokes: &text.rulings.iter().map(runs::stroke).collect::<Vec<_>>(),
        marks: &marks.iter().map(runs::mark).collect::<Vec<_>>(),
        shown: &|area| runs::shown(area, page),
        in_reading_order: &|line| runs::in_reading_order(line, &spans),
        links: &annotations.links,
        values: &annotations.values,
    });
    look.finish(marks, &layout);
    let extras = annotations.lists(&layout.bare_links);
    LaidOut {
        pieces: layout.pieces,
        index: page.index,
        extras,
        unread: annotations.unread,
        files: annotations.files,
        look,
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
