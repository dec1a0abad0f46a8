//! What a reader writes to.

mod members;
mod omissions;
mod pictures;

use serde::{Deserialize, Serialize};

pub use self::members::{Child, MemberReading};
use self::{members::Members, omissions::shortened, pictures::Pictures};
use crate::{
    Cause, Document, Label, Omission, Omitted, Outline, Page, PageToSee, PrintedNumber, Shows,
    document::{
        Block, Row, Span, Syntax, Text,
        writer::{MAX_PAGES, Writer},
    },
};

const FORM_FEED: char = '\u{c}';
/// The outline lists this many pages. The map has them all.
const OUTLINE_PAGES: usize = 5000;

/// How far a reading has got, in whatever unit its ingester counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The units that are done.
    pub done: usize,
    /// All of them.
    pub total: usize,
}

/// What an [`Ingester`](crate::Ingester) writes a reading to.
///
/// ```
/// use attachd_core::{Label, Omitted, Sink};
///
/// let mut sink = Sink::new(&|_| {});
/// sink.page(Label::Slide, "# Welcome\n");
/// sink.page(Label::Slide, "");
/// sink.omit(Omitted::page(2), "it holds only a video");
///
/// let (text, outline) = sink.finish();
/// assert_eq!(text, "# Welcome\n\u{c}");
/// assert_eq!(outline.pages[1].start, 11);
/// ```
pub struct Sink<'a> {
    writer: Writer,
    pictures: Pictures,
    omissions: Vec<Omission>,
    members: Members,
    on_progress: &'a (dyn Fn(Progress) + Sync),
}

impl<'a> Sink<'a> {
    /// An empty sink, which passes progress on to `on_progress`.
    pub fn new(on_progress: &'a (dyn Fn(Progress) + Sync)) -> Self {
        Self {
            writer: Writer::default(),
            pictures: Pictures::default(),
            omissions: Vec::new(),
            members: Members::default(),
            on_progress,
        }
    }

    /// Adds a page of Markdown. Each form feed in it starts another page with the same label.
    pub fn page(&mut self, label: Label, text: &str) {
        self.verbatim(label, &self.pictures.marked(text), Syntax::Markdown);
    }

    /// As [`Self::page`], for any text that is to be kept as it is.
    pub fn verbatim(&mut self, label: Label, text: &Text, syntax: Syntax) {
        let is_verbatim = !self.members.is_in_one();
        let mut pages = text.as_str().splitn(MAX_PAGES.saturating_sub(self.page_count()).max(1), FORM_FEED).peekable();
        while let Some(page) = pages.next() {
            self.start_page(label.clone());
            if pages.peek().is_none() && page.contains(FORM_FEED) {
                self.omit_page_breaks();
                let rest = text.spans_of(page).fold(Text::default(), with_line_feeds);
                return self.writer.copy(&rest, 0..page.len(), syntax, is_verbatim);
            }
            self.writer.copy(text, text.range_of(page), syntax, is_verbatim);
        }
    }

    /// Begins a page. Past 50,000 of them, the last goes on.
    pub fn start_page(&mut self, label: Label) {
        let label = match label {
            Label::Sheet(name) => Label::Sheet(shortened(&name)),
            other => other,
        };
        if !self.writer.start_page(label) {
            self.omit_page_breaks();
        }
    }

    fn omit_page_breaks(&mut self) {
        let reason = format!("a file has at most {MAX_PAGES} pages, so all the rest of it is on the last");
        self.omit_for(Cause::Limit, Omitted::Other("the later page breaks".to_owned()), &reason);
    }

    /// Adds a block to the open page. The first page begins by itself.
    pub fn block(&mut self, block: &Block) {
        self.writer.block(block);
    }

    /// Adds a row to the table that was added last, so that a long one need not be held. After any other block it
    /// begins a table.
    pub fn row(&mut self, row: &Row) {
        self.writer.row(row);
    }

    /// Adds the blocks of a text to the open page, such as a mail's body.
    pub fn text(&mut self, text: &Text, syntax: Syntax) {
        for part in text.as_str().split(FORM_FEED) {
            self.writer.copy(text, text.range_of(part), syntax, false);
        }
    }

    /// Says what the open page shows that its text lacks, if anything.
    pub fn page_shows(&mut self, shows: Option<Shows>) {
        let page = self.writer.open_page();
        self.writer.is_surveyed = true;
        self.writer.pages_to_see.extend(shows.map(|shows| PageToSee { page, shows }));
    }

    /// Says that the open page is printed with this number.
    pub fn page_is_numbered(&mut self, printed: usize) {
        let page = self.writer.open_page();
        self.writer.printed_numbers.extend((printed != page).then_some(PrintedNumber { page, printed }));
    }

    /// Whether any of the file's own words or pictures have been added.
    pub fn has_text(&self) -> bool {
        self.writer.has_text
    }

    /// The number of pages so far.
    pub fn page_count(&self) -> usize {
        self.writer.contents.pages.len()
    }

    /// Says how far the reading has got. Any thread may.
    pub fn progress(&self, done: usize, total: usize) {
        (self.on_progress)(Progress { done, total });
    }

    /// The text, with a form feed between pages, and its outline.
    pub fn finish(self) -> (String, Outline) {
        let (text, _, outline) = self.into_document().into_parts();
        (text, outline)
    }

    /// All that was written.
    pub fn into_document(mut self) -> Document {
        let map = self.writer.finish();
        let Writer { text, contents, pictures, is_surveyed, pages_to_see, printed_numbers, .. } = self.writer;
        let pages =
            contents.pages.iter().take(OUTLINE_PAGES).map(|it| Page { start: it.start, label: it.label.clone() });
        let outline = Outline {
            pages: pages.collect(),
            pictures,
            omissions: self.omissions,
            page_count: self.members.pages_before.unwrap_or(contents.pages.len()),
            members: self.members.listed,
            has_ocr: contents.has_ocr,
            is_surveyed,
            pages_to_see,
            printed_numbers,
        };
        Document::new(text, map, contents, outline)
    }
}

/// `text`, and then a span with line feeds for its form feeds.
fn with_line_feeds(mut text: Text, span: Span<'_>) -> Text {
    text.push(Span { text: &span.text.replace(FORM_FEED, "\n"), ..span });
    text
}

#[cfg(test)]
mod tests {
    use super::{omissions::MAX_OMISSIONS, *};

    #[test]
    fn runs_of_pages_merge_by_reason() {
        let mut sink = Sink::new(&|_| {});
        for (page, reason) in [(1, "scan"), (2, "scan"), (2, "damaged"), (3, "scan"), (5, "scan")] {
            sink.omit(Omitted::page(page), reason);
        }
        let found: Vec<_> = sink.finish().1.omissions.into_iter().map(|it| (it.what, it.reason)).collect();
        let expected = [
            (Omitted::Pages { first: 1, last: 3 }, "scan".to_owned()),
            (Omitted::page(2), "damaged".to_owned()),
            (Omitted::page(5), "scan".to_owned()),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_repeated_picture_keeps_its_number_and_each_place() {
        let mut sink = Sink::new(&|_| {});
        let [first, second, again] = [b"a", b"b", b"a"].map(|bytes| sink.picture(bytes));
        sink.page(Label::Slide, &format!("{first} {second}\u{c}12{again}"));
        let (text, outline) = sink.finish();
        assert_eq!(text, "[Picture 1] [Picture 2]\u{c}12[Picture 1]");
        let places: Vec<_> = outline.pictures.iter().map(|mark| (mark.number, mark.page, mark.at)).collect();
        assert_eq!(places, [(1, 1, 0), (2, 1, 12), (1, 2, 26)]);
    }

    #[test]
    fn the_outline_is_bounded_and_the_text_is_whole() {
        let mut sink = Sink::new(&|_| {});
        let text = "x\u{c}".repeat(2 * OUTLINE_PAGES);
        sink.page(Label::Page, &text);
        for number in 0..2 * MAX_OMISSIONS {
            sink.omit(Omitted::Other(number.to_string()), "unknown");
        }
        let (written, outline) = sink.finish();
        assert!(written == text);
        assert_eq!((outline.pages.len(), outline.omissions.len()), (OUTLINE_PAGES, MAX_OMISSIONS + 1));
    }
}
