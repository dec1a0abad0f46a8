//! The map from a document's Markdown to its blocks. With it, nothing has to parse that Markdown.
//!
//! It is stored as its steps, then its [`Contents`], and then where those begin. So a large one can be read in part.

mod entries;
mod steps;

use std::{borrow::Cow, ops::Range};

use serde::{Deserialize, Serialize};

pub use self::entries::{Entries, Entry, Piece};
pub(super) use self::steps::Step;
use super::{marks, padding};
use crate::{Error, Label, Result};

/// Changes whenever a map's stored form does.
pub const VERSION: u32 = 1;
/// A map ends with this many bytes, which say where its [`Contents`] begin.
pub const TAIL_BYTES: u64 = size_of::<u64>() as u64;

/// A document's pages, headings and tables, and where its blocks can be read from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Contents {
    /// The bytes of the Markdown.
    pub length: u64,
    /// Its lines.
    pub lines: usize,
    /// All of them. There is at least one, unless nothing was written.
    pub pages: Vec<PageStart>,
    /// The first 50,000.
    pub headings: Vec<Heading>,
    /// The first 20,000.
    pub tables: Vec<Table>,
    /// Whether any block was read by OCR.
    pub has_ocr: bool,
    /// The stretches that are a file's own text, with nothing escaped.
    pub(super) verbatim: Vec<Range<u64>>,
    pub(super) checkpoints: Vec<Checkpoint>,
    pub(super) steps_length: u64,
}

/// Where a page begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PageStart {
    /// The byte of the Markdown.
    pub start: u64,
    /// The line, from 1 at the top of the Markdown.
    pub line: usize,
    /// What a person would call it.
    pub label: Label,
}

/// A heading, or the start of a member's page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Heading {
    /// The byte of the Markdown at which its line begins.
    pub start: u64,
    /// From 1 at the top of the Markdown.
    pub line: usize,
    /// From 1. A member has 0, since its own headings are under it.
    pub level: u8,
    /// Its start, if it is long.
    pub words: String,
}

impl Heading {
    /// Its words as a model is sent them, after the `#` signs.
    pub fn shown(&self) -> String {
        let lead = if self.level == 0 { marks::MEMBER.trim_start_matches(['#', ' ']) } else { "" };
        format!("{lead}{}", marks::escaped(&self.words))
    }
}

/// The extent of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Table {
    /// All of it, in the Markdown.
    pub bytes: Range<u64>,
    /// The lines that name its columns.
    pub header: Range<u64>,
    /// The line at which it begins.
    pub line: usize,
    /// Those of its header too.
    pub rows: usize,
    /// Its first row's cells.
    pub columns: usize,
}

/// A place between two entries, from which the steps can be followed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub(super) text: u64,
    pub(super) step: u64,
    pub(super) line: usize,
    /// How many there have been since the last heading.
    pub(super) paragraphs: usize,
}

/// The bytes of the Markdown and of the map that some blocks are read from.
#[derive(Debug, Clone)]
pub struct Window {
    /// Of the Markdown.
    pub text: Range<u64>,
    /// Of the map.
    pub steps: Range<u64>,
    from: Checkpoint,
}

fn damaged() -> Error {
    Error::internal("A document's map is damaged.")
}

impl Contents {
    /// Where they begin in a map that ends with `tail`.
    pub fn start_in(tail: &[u8]) -> Result<u64> {
        tail.last_chunk().map(|&bytes| u64::from_le_bytes(bytes)).ok_or_else(damaged)
    }

    /// From a map's bytes, from [`Self::start_in`] on.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(|_| damaged())
    }

    /// From a whole map.
    pub fn of(map: &[u8]) -> Result<Self> {
        Self::decode(map.get(Self::start_in(map)? as usize..).ok_or_else(damaged)?)
    }

    /// Makes a map of its `steps`.
    pub(super) fn write_after(&mut self, steps: &mut Vec<u8>) {
        self.steps_length = steps.len() as u64;
        postcard::to_io(self, &mut *steps).expect("memory takes all that is written");
        steps.extend(self.steps_length.to_le_bytes());
    }

    /// The page, from 1, that has this byte.
    pub fn page_at(&self, byte: u64) -> usize {
        self.pages.partition_point(|page| page.start <= byte).max(1)
    }

    /// The bytes of a page, without the form feed after it.
    pub fn page(&self, number: usize) -> Option<Range<u64>> {
        let start = self.pages.get(number.checked_sub(1)?)?.start;
        Some(start..self.pages.get(number).map_or(self.length, |next| next.start.saturating_sub(1)))
    }

    /// The last heading that begins at this byte or before it.
    pub fn heading_at(&self, byte: u64) -> Option<&Heading> {
        self.headings[..self.headings.partition_point(|heading| heading.start <= byte)].last()
    }

    /// The table that has this byte.
    pub fn table_at(&self, byte: u64) -> Option<&Table> {
        self.tables.get(self.tables.partition_point(|it| it.bytes.end <= byte)).filter(|it| it.bytes.start <= byte)
    }

    /// A byte at or before the start of this line, and the line that it is on.
    pub fn before_line(&self, line: usize) -> (u64, usize) {
        let checkpoint = self.checkpoints[..self.checkpoints.partition_point(|it| it.line < line)].last();
        checkpoint.map_or((0, 1), |checkpoint| (checkpoint.text, checkpoint.line))
    }

    /// A window that has each block and row that these bytes touch.
    pub fn window(&self, bytes: Range<u64>) -> Window {
        let before = self.checkpoints.partition_point(|it| it.text <= bytes.start);
        let after = self.checkpoints.partition_point(|it| it.text < bytes.end).max(before);
        let from =
            self.checkpoints[..before].last().copied().unwrap_or(Checkpoint { line: 1, ..Checkpoint::default() });
        let (text, step) =
            self.checkpoints.get(after).map_or((self.length, self.steps_length), |it| (it.text, it.step));
        Window { text: from.text..text, steps: from.step..step, from }
    }

    /// `text`, which begins at this byte of the Markdown, as a model is sent it.
    ///
    /// Where it is a file's own, whatever looks like one of attachd's marks is escaped, and tables lose their padding.
    pub fn shown<'a>(&self, text: &'a str, start: u64) -> Cow<'a, str> {
        let end = start + text.len() as u64;
        let later = &self.verbatim[self.verbatim.partition_point(|range| range.end <= start)..];
        let (mut shown, mut copied) = (String::new(), 0);
        for range in later.iter().take_while(|range| range.start < end) {
            let [from, to] = [range.start.max(start), range.end.min(end)].map(|byte| (byte - start) as usize);
            let (Some(before), Some(own)) = (text.get(copied..from), text.get(from..to)) else { break };
            shown.extend([before, &marks::escaped(&padding::without(own))]);
            copied = to;
        }
        if copied == 0 { text.into() } else { (shown + &text[copied..]).into() }
    }
}
