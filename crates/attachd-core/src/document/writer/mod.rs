//! The one writer of Markdown. It makes the map as it goes.

mod inline;
mod members;
mod tables;
mod verbatim;

use std::borrow::Cow;

pub use self::inline::are_one_word;
use self::{inline::Setting, members::PageExtent, tables::OpenTable};
use super::{
    Block, Kind, Place, Span, Style, Text, clock,
    map::{Checkpoint, Contents, Heading, PageStart, Step},
    marks,
};
use crate::{Label, PageToSee, PictureMark, PrintedNumber};

const FORM_FEED: char = '\u{c}';
/// As many as a PDF may have, and more than a file may have members.
pub(crate) const MAX_PAGES: usize = 50_000;
const MAX_HEADINGS: usize = 50_000;
const HEADING_BYTES: usize = 300;
/// The Markdown between two checkpoints, which is read in order to get at any block of it.
const CHECKPOINT_BYTES: usize = 16 << 10;
const MAX_LIST_DEPTH: u8 = 10;
/// Past this many, only a picture's first mark is on record.
const MAX_PICTURE_MARKS: usize = 2000;

#[derive(Default)]
pub(crate) struct Writer {
    pub(crate) text: String,
    steps: Vec<u8>,
    pub(crate) contents: Contents,
    pub(crate) pictures: Vec<PictureMark>,
    pub(crate) is_surveyed: bool,
    pub(crate) pages_to_see: Vec<PageToSee>,
    pub(crate) printed_numbers: Vec<PrintedNumber>,
    /// Whether there is more than the reader's own remarks.
    pub(crate) has_text: bool,
    /// The byte of `text` up to which the steps go.
    stepped: usize,
    /// A byte of `text`, and how many line breaks there are before it.
    counted: (usize, usize),
    paragraphs: usize,
    /// The last block of the open page.
    last: Option<Last>,
    table: Option<OpenTable>,
    /// One for each page.
    extents: Vec<PageExtent>,
}

#[derive(Clone, Copy)]
struct Last {
    is_item: bool,
    quotes: u8,
    /// It was copied, with whatever line end it had.
    is_verbatim: bool,
}

impl Writer {
    /// False if there are too many, so that the open page goes on.
    pub(crate) fn start_page(&mut self, label: Label) -> bool {
        if self.contents.pages.len() == MAX_PAGES {
            return false;
        }
        self.end_page();
        if !self.contents.pages.is_empty() {
            self.text.push(FORM_FEED);
        }
        let page = PageStart { start: self.text.len() as u64, line: self.line(), label };
        self.contents.pages.push(page);
        self.catch_up();
        let (text, steps) = (self.text.len(), self.steps.len());
        self.extents.push(PageExtent { text: text..text, steps: steps..steps });
        true
    }

    /// The number of the open page. The first is begun if need be.
    pub(crate) fn open_page(&mut self) -> usize {
        if self.contents.pages.is_empty() {
            self.start_page(Label::Page);
        }
        self.contents.pages.len()
    }

    fn end_page(&mut self) {
        self.table = None;
        if self.last.take().is_some_and(|last| !last.is_verbatim) && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.catch_up();
        if let Some(extent) = self.extents.last_mut() {
            (extent.text.end, extent.steps.end) = (self.text.len(), self.steps.len());
        }
    }

    /// Gives the map.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        self.end_page();
        self.contents.length = self.text.len() as u64;
        self.contents.lines = self.line() - usize::from(self.text.ends_with('\n'));
        let mut map = std::mem::take(&mut self.steps);
        self.contents.write_after(&mut map);
        map
    }

    /// A blank one is passed over.
    pub(crate) fn block(&mut self, block: &Block) {
        if let Kind::Table { .. } = block.kind {
            return self.table(block);
        }
        if block.text.is_blank() {
            return;
        }
        let quotes = "> ".repeat(block.quotes.into());
        let is_item = block.kind.is_item() || matches!(block.place, Place::Time(_));
        self.separate(Last { is_item, quotes: block.quotes, is_verbatim: false });
        self.begin(block);
        self.text += &quotes;
        match &block.place {
            Place::Cells(cells) => self.text += &format!("{cells}: "),
            Place::Time(seconds) => self.text += &format!("[{}] ", clock(*seconds)),
            _ => {}
        }
        self.content(block, &quotes);
        self.end();
    }

    fn content(&mut self, Block { kind, text, place, .. }: &Block, quotes: &str) {
        match kind {
            Kind::Heading { level } => {
                self.text.extend([&"######"[..usize::from(*level).clamp(1, 6)], " "]);
                self.inline(&text.one_line(), Setting::Line);
            }
            Kind::Member => {
                self.text += marks::MEMBER;
                self.inline(&text.one_line(), Setting::Line);
            }
            Kind::ListItem { depth, is_bulleted } => {
                let indent = "  ".repeat(usize::from(*depth.min(&MAX_LIST_DEPTH)));
                self.text.extend([indent.as_str(), if *is_bulleted { "- " } else { "" }]);
                self.inline(text, Setting::Lines(&format!("{quotes}{indent}  ")));
            }
            Kind::Code { language } => {
                let longest = text.as_str().split(|char| char != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest.max(2) + 1);
                let language = language.replace(|char: char| !char.is_alphanumeric() && !"+-#".contains(char), "");
                self.text += &format!("{fence}{language}\n{quotes}");
                self.inline(text, Setting::Code(quotes));
                self.text += &format!("\n{quotes}{fence}");
            }
            _ if matches!(place, Place::Cells(_)) => self.inline(text, Setting::LoneCell),
            _ => self.inline(text, Setting::Lines(quotes)),
        }
    }

    /// Writes what stands between the last block and the next.
    fn separate(&mut self, next: Last) {
        self.open_page();
        self.table = None;
        let Some(last) = self.last.replace(next) else { return };
        if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        if !(last.is_item && next.is_item && last.quotes == next.quotes) {
            self.text.extend(["> ".repeat(last.quotes.min(next.quotes).into()).trim_end(), "\n"]);
        }
    }

    /// Puts on record that `block` begins here.
    fn begin(&mut self, block: &Block) {
        self.checkpoint();
        let Block { kind, place, quotes, confidence, .. } = block;
        kind.count_after(&mut self.paragraphs);
        self.contents.has_ocr |= confidence.is_some();
        self.note_heading(block);
        let (kind, place) = (Cow::Borrowed(kind), Cow::Borrowed(place));
        Step::Block { skip: self.skip(), kind, place, quotes: *quotes, confidence: *confidence }.write(&mut self.steps);
    }

    fn note_heading(&mut self, Block { kind, text, .. }: &Block) {
        let level = match kind {
            Kind::Heading { level } => *level.clamp(&1, &6),
            Kind::Member => 0,
            _ => return,
        };
        if self.contents.headings.len() < MAX_HEADINGS {
            let shown: Text = text.spans().filter(|span| !span.style.contains(Style::HIDDEN)).collect();
            let mut words = shown.one_line().to_string();
            words.truncate(words.floor_char_boundary(HEADING_BYTES));
            let heading = Heading { start: self.text.len() as u64, line: self.line(), level, words };
            self.contents.headings.push(heading);
        }
    }

    fn end(&mut self) {
        Step::End { skip: self.skip() }.write(&mut self.steps);
    }

    /// Only between two entries.
    fn checkpoint(&mut self) {
        let last = self.contents.checkpoints.last().map_or(0, |last| last.text as usize);
        if self.stepped >= last + CHECKPOINT_BYTES {
            let skipped = memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.stepped..]).count();
            let (text, step) = (self.stepped as u64, self.steps.len() as u64);
            let checkpoint = Checkpoint { text, step, line: self.line() - skipped, paragraphs: self.paragraphs };
            self.contents.checkpoints.push(checkpoint);
        }
    }

    /// The line that is being written, from 1.
    fn line(&mut self) -> usize {
        let (from, before) = self.counted;
        self.counted = (self.text.len(), before + memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..]).count());
        self.counted.1 + 1
    }

    /// The bytes of markup since the last step.
    fn skip(&mut self) -> u32 {
        (self.text.len() - std::mem::replace(&mut self.stepped, self.text.len())) as u32
    }

    /// Brings the steps to the end of the text, between two entries.
    fn catch_up(&mut self) {
        Step::Skip { skip: self.skip() }.write(&mut self.steps);
    }

    /// Writes content as it is.
    fn span(&mut self, span: Span<'_>) {
        if span.text.is_empty() {
            return;
        }
        let (skip, length) = (self.skip(), span.text.len() as u32);
        if span.is_plain() {
            Step::Plain { skip, length }.write(&mut self.steps);
        } else {
            Step::Span { skip, length, style: span.style, bounds: span.bounds }.write(&mut self.steps);
            span.link.map(Step::Link).into_iter().for_each(|step| step.write(&mut self.steps));
        }
        if let Some(number) = span.picture {
            Step::Picture(number).write(&mut self.steps);
            self.note_picture(number, self.text.len() as u64);
        }
        self.has_text = self.has_text || !span.style.contains(Style::ADDED) && !span.text.trim_start().is_empty();
        self.text += span.text;
        self.stepped = self.text.len();
    }

    /// Its mark begins `at` this byte.
    fn note_picture(&mut self, number: usize, at: u64) {
        self.has_text = true;
        if self.pictures.len() < MAX_PICTURE_MARKS || self.pictures.iter().all(|mark| mark.number != number) {
            self.pictures.push(PictureMark { number, page: self.contents.pages.len(), at });
        }
    }
}

impl Kind {
    fn is_item(&self) -> bool {
        matches!(self, Self::ListItem { .. })
    }
}
