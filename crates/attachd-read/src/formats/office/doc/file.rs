//! Where things are in a Word 97 file: its header, its tables, and the pieces of its text.

use std::ops::Range;

use super::super::compound::{u16_at, u32_at, utf16};

/// The tables that the header lists, by their place in its list.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Styles = 1,
    FootnoteMarks = 2,
    FootnoteTexts = 3,
    CommentMarks = 4,
    CommentTexts = 5,
    Margins = 11,
    CharacterPages = 12,
    ParagraphPages = 13,
    Fonts = 15,
    Pieces = 33,
    CommentAuthors = 36,
    PassageTags = 37,
    BodyShapes = 40,
    MarginShapes = 41,
    PassageStarts = 42,
    PassageEnds = 43,
    EndnoteMarks = 46,
    EndnoteTexts = 47,
    Drawings = 50,
    ChangeAuthors = 51,
    BodyBoxes = 56,
    MarginBoxes = 58,
    Lists = 73,
    ListUses = 74,
}

/// The stretches of text, which follow each other in this order.
#[derive(Clone, Copy)]
pub(super) enum Story {
    Body = 0,
    Footnotes = 1,
    Margins = 2,
    Comments = 4,
    Endnotes = 5,
    BodyBoxes = 6,
    MarginBoxes = 7,
}

#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub(super) main: &'a [u8],
    pub(super) tables: &'a [u8],
    pub(super) data: &'a [u8],
}

/// A stretch of the text or of the file, and what a table says of it.
pub(super) struct Entry<'a> {
    pub(super) range: Range<usize>,
    pub(super) data: &'a [u8],
}

/// A table of places, followed by `size` bytes for each but the last.
pub(super) fn entries(table: &[u8], size: usize) -> Vec<Entry<'_>> {
    let count = table.len().saturating_sub(4) / (4 + size);
    let entry = |index: usize| {
        let data = table.get(4 * (count + 1) + index * size..)?.get(..size)?;
        Some(Entry { range: u32_at(table, 4 * index)?..u32_at(table, 4 * index + 4)?, data })
    };
    (0..count).filter_map(entry).collect()
}

/// Takes a string that begins with its length.
pub(super) fn take_string(bytes: &mut &[u8]) -> Option<String> {
    Some(utf16(&bytes.split_off(..2 + 2 * u16_at(bytes, 0)?)?[2..]))
}

/// A table of strings, each with some data.
pub(super) fn strings(table: &[u8]) -> Vec<(String, &[u8])> {
    let mut rest = table.get(6..).unwrap_or_default();
    let next = || Some((take_string(&mut rest)?, rest.split_off(..u16_at(table, 4)?)?));
    std::iter::from_fn(next).take(u16_at(table, 2).unwrap_or(0)).collect()
}

impl<'a> File<'a> {
    /// From the start of a table to the end of all.
    pub(super) fn from(self, table: Table) -> &'a [u8] {
        u32_at(self.main, 0x9a + 8 * table as usize).and_then(|start| self.tables.get(start..)).unwrap_or_default()
    }

    pub(super) fn table(self, table: Table) -> &'a [u8] {
        u32_at(self.main, 0x9e + 8 * table as usize)
            .and_then(|length| self.from(table).get(..length))
            .unwrap_or_default()
    }

    pub(super) fn story(self, story: Story) -> Range<usize> {
        let length = |index: usize| u32_at(self.main, 0x4c + 4 * index).unwrap_or(0);
        let start = (0..story as usize).map(length).sum();
        start..start + length(story as usize)
    }

    /// The parts of a story, such as each of its notes.
    pub(super) fn parts(self, story: Story, table: Table, size: usize) -> Vec<Range<usize>> {
        let start = self.story(story).start;
        entries(self.table(table), size).iter().map(|part| start + part.range.start..start + part.range.end).collect()
    }
}

/// The whole text, in units of UTF-16.
pub(super) struct Text<'a> {
    pub(super) units: Vec<u16>,
    pieces: Vec<Piece<'a>>,
}

struct Piece<'a> {
    start: usize,
    offset: usize,
    unit_size: usize,
    /// Formatting that a quick save added.
    formatting: &'a [u8],
}

impl<'a> Text<'a> {
    pub(super) fn read(file: File<'a>) -> Option<Self> {
        const IS_NARROW: usize = 0x4000_0000;
        let mut table = file.table(Table::Pieces);
        let mut formattings = Vec::new();
        while table.first() == Some(&1) {
            formattings.push(&table.split_off(..3 + u16_at(table, 1)?)?[3..]);
        }
        let mut text = Self { units: Vec::new(), pieces: Vec::new() };
        for Entry { range, data } in entries(table.get(5..)?.get(..u32_at(table, 1)?)?, 8) {
            let (stored, added) = (u32_at(data, 2)?, u16_at(data, 6)?);
            let (offset, unit_size) = if stored & IS_NARROW == 0 { (stored, 2) } else { ((stored - IS_NARROW) / 2, 1) };
            let bytes = file.main.get(offset..)?.get(..range.len() * unit_size)?;
            let formatting = formattings.get(added >> 1).filter(|_| added & 1 == 1).copied().unwrap_or_default();
            text.pieces.push(Piece { start: text.units.len(), offset, unit_size, formatting });
            if unit_size == 1 {
                text.units.extend(encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0.encode_utf16());
            } else {
                text.units.extend(bytes.chunks_exact(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]])));
            }
            // No byte of a sound file is in two pieces.
            if text.units.len() > file.main.len() {
                return None;
            }
        }
        Some(text).filter(|text| !text.pieces.is_empty())
    }

    /// Where in the file a character is, and the formatting of its piece.
    pub(super) fn locate(&self, position: usize) -> (usize, &'a [u8]) {
        let piece = &self.pieces[self.pieces.partition_point(|piece| piece.start <= position) - 1];
        (piece.offset + (position - piece.start) * piece.unit_size, piece.formatting)
    }
}
