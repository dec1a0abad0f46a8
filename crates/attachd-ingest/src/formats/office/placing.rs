//! Puts a mark in the converter's Markdown at the place of each picture.
//!
//! The converter leaves pictures out of its Markdown, and cannot be given a changed document. But the words of
//! its document and of its Markdown come in the same order, so this follows the one through the other.

use anydoc::model::{Block, CellSlot, Document, ImageSource, Inline, TableKind};
use attachd_core::Sink;

use crate::formats::pictures;

/// A word that is not within this many bytes is one that the Markdown lacks.
const REACH: usize = 4000;
const LINKED: &str = "it is only linked to, and links are not followed";

/// `landmark` is a text that counts as a word although it has no letters.
pub(super) fn with_marks(markdown: &str, document: &Document, landmark: char, sink: &mut Sink<'_>) -> String {
    let mut placer =
        Placer { markdown, document, landmark, sink, out: String::new(), copied: 0, line: Line::default() };
    placer.blocks(&document.blocks);
    for note in &document.notes {
        placer.blocks(&note.blocks);
    }
    placer.copy_to(markdown.len());
    placer.out
}

struct Placer<'a, 's> {
    markdown: &'a str,
    document: &'a Document,
    landmark: char,
    sink: &'a mut Sink<'s>,
    out: String,
    /// How much of the Markdown is in `out`.
    copied: usize,
    line: Line,
}

/// The paragraph, or the row of a table, that is being followed.
#[derive(Default)]
struct Line {
    is_row: bool,
    has_words: bool,
    /// Marks that wait for its next word, or for its end.
    marks: Vec<String>,
}

impl Placer<'_, '_> {
    fn blocks(&mut self, blocks: &[Block]) {
        for block in blocks {
            match block {
                Block::Heading { content, .. } | Block::Paragraph(content) => self.inlines(content),
                Block::List(list) => list.items.iter().for_each(|item| self.blocks(&item.blocks)),
                Block::BlockQuote(blocks) => self.blocks(blocks),
                Block::CodeBlock { text, .. } | Block::Math(text) => self.words(text),
                Block::Table(table) => table.grid.iter().for_each(|row| self.row(row, table.kind)),
                Block::Rule => {}
            }
            if !self.line.is_row {
                self.end_line();
            }
        }
    }

    fn row(&mut self, row: &[CellSlot], kind: TableKind) {
        let is_nested = self.line.is_row;
        self.line.is_row |= kind == TableKind::Data || row.len() > 1;
        for slot in row {
            if let CellSlot::Origin(cell) = slot {
                self.blocks(&cell.blocks);
            }
        }
        if !is_nested {
            self.end_line();
        }
    }

    fn inlines(&mut self, inlines: &[Inline]) {
        for inline in inlines {
            match inline {
                Inline::Text { text, .. } | Inline::Math(text) => self.words(text),
                Inline::Link { content, .. } => self.inlines(content),
                Inline::Image { alt, source } => {
                    if let Some(mark) = self.mark(source) {
                        self.line.marks.push(mark);
                    }
                    self.words(alt);
                }
                _ => {}
            }
        }
    }

    fn mark(&mut self, source: &ImageSource) -> Option<String> {
        match source {
            ImageSource::Asset(id) => pictures::mark(&self.document.assets.get(id.0)?.bytes, self.sink),
            ImageSource::External(_) => Some(pictures::not_shown(LINKED, self.sink)),
            ImageSource::Unavailable => None,
        }
    }

    fn words(&mut self, text: &str) {
        let landmark = self.landmark;
        for word in text.split(|c: char| !c.is_alphanumeric() && c != landmark).filter(|word| !word.is_empty()) {
            let rest = &self.markdown[self.copied..];
            let Some(offset) = rest[..rest.floor_char_boundary(REACH + word.len())].find(word) else { continue };
            self.copy_to(self.copied + offset);
            for mark in self.line.marks.drain(..) {
                self.out.extend([&mark, " "]);
            }
            self.copy_to(self.copied + word.len());
            self.line.has_words = true;
        }
    }

    fn end_line(&mut self) {
        let Line { is_row, has_words, marks } = std::mem::take(&mut self.line);
        if marks.is_empty() {
            return;
        }
        let marks = marks.join(" ");
        let rest = &self.markdown[self.copied..];
        let line = if self.out.is_empty() { "" } else { rest.lines().next().unwrap_or_default() };
        if is_row && has_words && line.ends_with('|') {
            self.copy_to(self.copied + line.len() - 1);
            self.out.extend([&marks, " "]);
        } else if has_words {
            self.copy_to(self.copied + line.len());
            self.out.extend([" ", &marks]);
        } else if self.out.is_empty() {
            self.out.extend([&marks, "\n\n"]);
        } else {
            // A paragraph of its own, after the whole of any table.
            let rows = rest.lines().skip(1).take_while(|line| line.starts_with('|'));
            self.copy_to(self.copied + line.len() + rows.map(|row| row.len() + 1).sum::<usize>());
            self.out.extend(["\n\n", &marks]);
        }
    }

    fn copy_to(&mut self, end: usize) {
        self.out.push_str(&self.markdown[self.copied..end]);
        self.copied = end;
    }
}
