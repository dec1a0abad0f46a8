//! Following a map's steps through the Markdown.

use std::ops::Range;

use super::{Contents, Step, Window};
use crate::document::{Block, Cell, Joins, Kind, Place, Row, Span, Style, Text};

/// A block, or one row of a table, with its bytes in the Markdown.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// A table's first row does not continue it, and the others do.
    pub kind: Kind,
    /// With its markup.
    pub bytes: Range<u64>,
    /// From 1.
    pub page: usize,
    /// Of its first byte, from 1 at the top of the Markdown.
    pub line: usize,
    /// Of the block. A row that continues its table has none.
    pub place: Place,
    /// Of the row.
    pub row_place: Place,
    /// Whether the row names its table's columns.
    pub is_header: bool,
    /// See [`Block::quotes`].
    pub quotes: u8,
    /// See [`Block::confidence`].
    pub confidence: Option<u8>,
    /// Its content, in order.
    pub pieces: Vec<Piece<'a>>,
    cells: Vec<CellStart<'a>>,
}

/// A span, and the byte of the Markdown at which it begins.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Piece<'a> {
    /// The byte.
    pub start: u64,
    /// The span.
    pub span: Span<'a>,
    /// In a row, its cell, from 0.
    pub column: usize,
}

#[derive(Debug, Clone, Copy, Default)]
struct CellStart<'a> {
    joins: Joins,
    value: &'a str,
}

impl Entry<'_> {
    /// Whether it is a row.
    pub fn is_row(&self) -> bool {
        matches!(self.kind, Kind::Table { .. })
    }

    /// Whether all of it is the reader's own words, as a slide's number is.
    pub fn is_added(&self) -> bool {
        !self.is_row() && self.pieces.iter().all(|piece| piece.span.style.contains(Style::ADDED))
    }

    /// A block's content.
    pub fn text(&self) -> Text {
        self.pieces.iter().map(|piece| piece.span).collect()
    }

    /// A row's cells.
    pub fn row(&self) -> Row {
        let cell =
            |start: &CellStart<'_>| Cell { joins: start.joins, value: start.value.to_owned(), ..Cell::default() };
        let mut cells: Vec<Cell> = self.cells.iter().map(cell).collect();
        for piece in &self.pieces {
            // The writer's word for a merged cell is not its text.
            let is_its_text = |cell: &&mut Cell| !cell.joins.any() || !piece.span.style.contains(Style::ADDED);
            cells.get_mut(piece.column).filter(is_its_text).into_iter().for_each(|cell| cell.text.push(piece.span));
        }
        Row { cells, is_header: self.is_header, place: self.row_place.clone() }
    }

    /// A row is a table of one row.
    pub fn block(&self) -> Block {
        let (text, rows) = if self.is_row() { (Text::default(), vec![self.row()]) } else { (self.text(), Vec::new()) };
        let Self { page, quotes, confidence, .. } = *self;
        Block { kind: self.kind.clone(), text, rows, page, place: self.place.clone(), quotes, confidence }
    }
}

/// The entries of a [`Window`], in order. It ends early if the map is damaged.
pub struct Entries<'a> {
    contents: &'a Contents,
    text: &'a str,
    /// The byte of the Markdown at which `text` begins.
    offset: u64,
    steps: &'a [u8],
    /// How far the steps have got in `text`.
    cursor: usize,
    /// A place in `text`, and its line.
    counted: (usize, usize),
    paragraphs: usize,
}

impl Window {
    /// `text` and `steps` are the bytes of the Markdown and of the map that the window names.
    pub fn entries<'a>(&self, contents: &'a Contents, text: &'a str, steps: &'a [u8]) -> Entries<'a> {
        let from = self.from;
        Entries {
            contents,
            text,
            offset: from.text,
            steps,
            cursor: 0,
            counted: (0, from.line),
            paragraphs: from.paragraphs,
        }
    }
}

impl<'a> Entries<'a> {
    fn at(&self) -> u64 {
        self.offset + self.cursor as u64
    }

    fn begin(&mut self, entry: &mut Entry<'a>, skip: u32) -> Option<()> {
        self.cursor += skip as usize;
        let passed = self.text.as_bytes().get(self.counted.0..self.cursor)?;
        self.counted = (self.cursor, self.counted.1 + memchr::memchr_iter(b'\n', passed).count());
        (entry.bytes.start, entry.line, entry.page) = (self.at(), self.counted.1, self.contents.page_at(self.at()));
        Some(())
    }

    fn take(&mut self, entry: &mut Entry<'a>, skip: u32, length: u32, like: Span<'a>) -> Option<()> {
        self.cursor += skip as usize;
        let text = self.text.get(self.cursor..self.cursor + length as usize)?;
        self.add(entry, Span { text, ..like });
        self.cursor += text.len();
        Some(())
    }

    fn add(&self, entry: &mut Entry<'a>, span: Span<'a>) {
        if !span.text.is_empty() {
            entry.pieces.push(Piece { start: self.at(), span, column: entry.cells.len().saturating_sub(1) });
        }
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        let mut entry = Entry { kind: Kind::Table { continues: true }, ..Entry::default() };
        let mut has_begun = false;
        loop {
            let step;
            (step, self.steps) = postcard::take_from_bytes(self.steps).ok()?;
            match step {
                Step::Block { skip, kind, place, quotes, confidence } => {
                    self.begin(&mut entry, skip)?;
                    (entry.kind, entry.place) = (kind.into_owned(), place.into_owned());
                    (entry.quotes, entry.confidence, has_begun) = (quotes, confidence, true);
                    let count = entry.kind.count_after(&mut self.paragraphs);
                    if let (Some(count), Place::Page) = (count, &entry.place) {
                        entry.place = Place::Paragraph(count);
                    }
                }
                Step::Row { skip, is_header, place } => {
                    if has_begun {
                        self.cursor += skip as usize
                    } else {
                        self.begin(&mut entry, skip)?
                    }
                    (entry.is_header, entry.row_place) = (is_header, place.into_owned());
                }
                Step::End { skip } => {
                    self.cursor += skip as usize;
                    entry.bytes.end = self.at();
                    return self.text.is_char_boundary(self.cursor).then_some(entry);
                }
                Step::Skip { skip } => self.cursor += skip as usize,
                Step::Cell { skip, length } => {
                    entry.cells.push(CellStart::default());
                    self.take(&mut entry, skip, length, Span::default())?;
                }
                Step::Joins(joins) => entry.cells.last_mut()?.joins = joins,
                Step::Value(value) => entry.cells.last_mut()?.value = value,
                Step::Plain { skip, length } => self.take(&mut entry, skip, length, Span::default())?,
                Step::Span { skip, length, style, bounds } => {
                    self.take(&mut entry, skip, length, Span { style, bounds, ..Span::default() })?;
                }
                Step::Link(link) => entry.pieces.last_mut()?.span.link = Some(link),
                Step::Picture(number) => entry.pieces.last_mut()?.span.picture = Some(number),
                Step::Break => self.add(&mut entry, Span { text: "\n", ..Span::default() }),
            }
        }
    }
}

impl Kind {
    /// Counts a block of this kind among the `paragraphs` under a heading. Gives its count, if it is one of them.
    pub(crate) fn count_after(&self, paragraphs: &mut usize) -> Option<usize> {
        match self {
            Self::Heading { .. } | Self::Member => *paragraphs = 0,
            Self::Paragraph | Self::ListItem { .. } => *paragraphs += 1,
            _ => return None,
        }
        Some(*paragraphs).filter(|&count| count > 0)
    }
}
