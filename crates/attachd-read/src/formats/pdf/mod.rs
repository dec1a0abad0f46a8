//! PDF: each page's text, and what to do about pages that have none.

mod annotations;
mod artwork;
mod bookmarks;
mod drawing;
mod explaining;
mod fonts;
mod holdings;
mod lacks;
mod marks;
mod numbering;
mod page;
mod runs;
mod scans;
mod signs;
mod spans;
mod stand_in_fonts;
mod survey;
mod ticks;
mod unseen;

use attachd_core::{
    Cause, Cid, Error, Label, Omitted, Outline, Result, Shows, Sink,
    document::{Block, Text},
};
use pdfboss_core::{Document, map_pages};

pub(crate) use self::drawing::{draw_pages, paint_first_page};
pub use self::explaining::{Explained, explain};
use self::{
    page::{LaidOut, PageReader, Shared},
    survey::Finding,
};
use crate::{
    layout::{self, Piece},
    ocr::{Ocr, Sheet, Unread},
};

const LOCKED: &str = "This PDF is locked with a password. Remove the password, and attach it again.";
const TRUNCATED: &str = "This PDF is truncated: the end of the file is missing. Download or export it again.";
const DAMAGED: &str = "This PDF is damaged, and cannot be read.";
const MAX_PAGES: usize = 50_000;

/// What to do about the text that the text layer lacks.
pub(super) enum Scans {
    /// Give no text, so that the next ingester runs.
    Decline,
    /// Say, in each scanned page's place, that it was not read and why.
    Name(Cause, String),
    Read(Ocr),
}

/// Writes nothing if the next ingester should have the file.
pub(super) fn read(bytes: &[u8], scans: &Scans, sink: &mut Sink<'_>) -> Result<()> {
    let document = open(bytes)?;
    let shared = Shared::of(&document);
    let reader = shared.reader(&document);
    let mut pages = lay_out(reader)?;
    let held = holdings::read(&document, sink);
    for file in pages.iter().flat_map(|page| &page.files) {
        holdings::attach(&document, &holdings::file_name(file), file, sink);
    }
    pages[0].extras.extend(held);
    let is_for_next = match scans {
        Scans::Decline => scans::are_needed(&document, &pages),
        Scans::Read(ocr) => !scans::read(ocr, &Cid::of(bytes), &reader, &mut pages, sink),
        Scans::Name(cause, reason) => {
            let scanned = pages.iter_mut().filter(|page| page.lacks.all_text);
            scanned.for_each(|page| page.unread = Some(Unread::new(*cause, reason)));
            pages.iter().any(|page| page.lacks.all_text) && !pages.iter().any(has_text)
        }
    };
    if !is_for_next {
        write_pages(&document, pages, sink);
    }
    Ok(())
}

/// An outline with a PDF's count of pages, those that need seeing, and their printed numbers.
///
/// A reading has these already, unless the PDF has no text or another ingester read it.
pub fn survey(bytes: &[u8]) -> Result<Outline> {
    let document = open(bytes)?;
    let shared = Shared::of(&document);
    let reader = shared.reader(&document);
    let mut sink = Sink::new(&|_| {});
    write_pages(&document, lay_out(reader)?, &mut sink);
    Ok(sink.finish().1)
}

fn lay_out(PageReader { document, shared }: PageReader<'_>) -> Result<Vec<LaidOut>> {
    let read = map_pages(document, |document, page| Ok(shared.reader(document).read(page)));
    let mut read: Vec<Option<LaidOut>> = read.into_iter().map(Result::ok).collect();
    let laid =
        |slot: Option<usize>| slot.and_then(|index| read.get_mut(index)?.take()).unwrap_or_else(LaidOut::damaged);
    let pages: Vec<LaidOut> = numbering::slots(document).into_iter().map(laid).collect();
    if pages.iter().all(|page| page.is_damaged && page.pieces.is_empty()) {
        return Err(Error::unreadable(DAMAGED).with_cause(Cause::Damaged));
    }
    Ok(pages)
}

/// Whether there is more to read on a page than the number of a scan.
fn has_text(page: &LaidOut) -> bool {
    const PAGE_NUMBER_CHARS: usize = 7;
    let chars = page.pieces.iter().flat_map(Piece::texts).flat_map(str::chars).count();
    !page.extras.is_empty() || chars > if page.lacks.all_text { PAGE_NUMBER_CHARS } else { 0 }
}

fn settle(document: &Document, pages: &mut [LaidOut]) {
    let bookmarks = bookmarks::of(document, pages);
    layout::settle(&mut pages.iter_mut().map(|page| &mut page.pieces).collect::<Vec<_>>(), &bookmarks);
}

fn write_pages(document: &Document, mut pages: Vec<LaidOut>, sink: &mut Sink<'_>) {
    settle(document, &mut pages);
    let findings = survey::findings(&pages.iter().map(|page| &page.look).collect::<Vec<_>>());
    for (page, finding) in pages.into_iter().zip(findings) {
        write_page(&page, finding, sink);
    }
}

fn write_page(page: &LaidOut, finding: Finding, sink: &mut Sink<'_>) {
    sink.start_page(Label::Page);
    let blocks = page.sheets.iter().fold(layout::blocks(&page.pieces), |blocks, sheet| sheet.with_confidence(blocks));
    blocks.iter().for_each(|block| sink.block(block));
    tell_unread_text(page, sink);
    page.extras.iter().for_each(|block| sink.block(block));
    let number = sink.page_count();
    for what in &page.unread_notes {
        let what = Omitted::Other(format!("{what}, on page {number}"));
        sink.omit_for(Cause::Unsupported, what, "what is attached to a page is not read");
    }
    if page.is_damaged {
        sink.block(&remark(&format!("[Page {number} is damaged, and some or all of its text was not read.]")));
        sink.omit_for(Cause::Damaged, Omitted::page(number), "the file is damaged there");
    }
    let has_doubt = page.sheets.iter().any(Sheet::has_doubt) || page.lacks.signs.iter().any(|it| it.text.is_none());
    let table = page.pieces.iter().any(Piece::is_doubtful_table).then_some(Shows::Table);
    sink.page_shows(has_doubt.then_some(Shows::Doubt).or(finding.shows).or(table));
    finding.printed_numbers.into_iter().for_each(|printed| sink.page_is_numbered(printed));
}

fn tell_unread_text(page: &LaidOut, sink: &mut Sink<'_>) {
    let number = sink.page_count();
    let (whole, part) = if page.lacks.all_text { (&page.unread, &None) } else { (&None, &page.unread) };
    if let Some(Unread { cause, reason }) = whole {
        sink.block(&remark(&format!("[Page {number} has no text layer, and was not read: {reason}.]")));
        sink.omit_for(*cause, Omitted::page(number), &format!("there is no text layer, and {reason}"));
    }
    let has_unnamed_sign = page.lacks.signs.iter().any(|sign| sign.text.is_none());
    let sign =
        has_unnamed_sign.then(|| Unread::new(Cause::Illegible, "a sign beside a figure, shown as �, is unreadable"));
    for Unread { cause, reason } in page.sheets.iter().flat_map(|sheet| &sheet.unread).chain(part).chain(&sign) {
        sink.block(&remark(&format!("[Some of page {number} was not read: {reason}.]")));
        sink.omit_for(*cause, Omitted::Other(format!("some of page {number}")), reason);
    }
}

fn remark(words: &str) -> Block {
    Block::paragraph(Text::added(words))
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
