//! A document is blocks with places.
//!
//! A reader writes [`Block`]s to a [`Sink`](crate::Sink). One writer makes Markdown of them, and a [`map`] that says
//! which bytes of it are which block. A [`Document`] is those two, and gives the blocks back.
//!
//! ```
//! use attachd_core::{Sink, document::{Block, Kind, Row}};
//!
//! let mut sink = Sink::new(&|_| {});
//! sink.block(&Block::heading(1, "Fares"));
//! sink.block(&Block::table(vec![Row::header(["Route", "Fare"]), Row::of(["North", "12"])]));
//! let document = sink.into_document();
//!
//! assert_eq!(document.markdown(), "# Fares\n\n| Route | Fare |\n| --- | --- |\n| North | 12 |\n");
//! let table = document.blocks().last().unwrap();
//! assert_eq!(table.rows[1].cells[1].text.as_str(), "12");
//! ```

mod block;
pub mod figure;
mod json;
pub mod map;
mod markdown;
pub mod marks;
mod padding;
mod place;
mod profile;
#[cfg(test)]
mod properties;
mod text;
pub(crate) mod writer;

use self::map::{Contents, Entries, Entry};
pub use self::{
    block::{Block, Cell, Joins, Kind, Row},
    json::JsonWriter,
    markdown::Syntax,
    place::{Address, Bounds, Cells, Place, clock},
    profile::Profile,
    text::{Span, Style, Text},
    writer::are_one_word,
};
use crate::{Label, Omission, Outline, Result, Sink};

/// A longer table is given in parts, so that a sheet of a million rows is never held as cells.
const ROWS_AT_ONCE: usize = 1000;

/// A file that has been read.
#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    markdown: String,
    map: Vec<u8>,
    contents: Contents,
    outline: Outline,
}

impl Document {
    pub(crate) fn new(markdown: String, map: Vec<u8>, contents: Contents, outline: Outline) -> Self {
        Self { markdown, map, contents, outline }
    }

    /// Puts together again what [`Self::into_parts`] gave.
    pub fn from_parts(markdown: String, map: Vec<u8>, outline: Outline) -> Result<Self> {
        Ok(Self { contents: Contents::of(&map)?, markdown, map, outline })
    }

    /// A map for Markdown that has none. All of it counts as a file's own words.
    pub fn map_of(markdown: &str) -> Vec<u8> {
        let mut sink = Sink::new(&|_| {});
        sink.verbatim(Label::Page, &markdown.into(), Syntax::Markdown);
        sink.into_document().map
    }

    /// Its Markdown, its map and its outline, to be stored.
    pub fn into_parts(self) -> (String, Vec<u8>, Outline) {
        (self.markdown, self.map, self.outline)
    }

    /// Its text, with a form feed between pages.
    pub fn markdown(&self) -> &str {
        &self.markdown
    }

    /// Its pages, headings and tables.
    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// Its pictures, the files within it, and what was not read.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// What was not read, and why.
    pub fn omissions(&self) -> &[Omission] {
        &self.outline.omissions
    }

    /// In the order of reading. A table of over 1,000 rows comes in parts.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        blocks_of(self.entries())
    }

    /// Each block and row, with its bytes in the Markdown.
    pub fn entries(&self) -> Entries<'_> {
        let window = self.contents.window(0..self.contents.length);
        window.entries(&self.contents, &self.markdown, self.map.get(..window.steps.end as usize).unwrap_or_default())
    }

    /// Writes it as `{pages, blocks, omissions}`.
    pub fn write_json(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        let mut piece = Vec::new();
        let mut writer = JsonWriter::begin(&self.contents, &self.outline, &mut piece);
        for block in self.blocks() {
            writer.block(&block, &mut piece);
            out.write_all(&std::mem::take(&mut piece))?;
        }
        writer.end(&self.outline, &mut piece);
        out.write_all(&piece)
    }
}

/// Gathers rows into their tables.
pub fn blocks_of<'a>(entries: impl Iterator<Item = Entry<'a>>) -> impl Iterator<Item = Block> {
    let mut entries = entries.peekable();
    std::iter::from_fn(move || {
        let mut block = entries.next()?.block();
        while (1..ROWS_AT_ONCE).contains(&block.rows.len())
            && let Some(row) = entries.next_if(|entry| entry.kind == Kind::Table { continues: true })
        {
            block.rows.push(row.row());
        }
        Some(block)
    })
}
