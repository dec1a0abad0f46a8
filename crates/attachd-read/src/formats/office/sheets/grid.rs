//! A sheet's filled cells, at a dozen bytes each beside their text. An empty cell costs nothing.

use std::{collections::BTreeSet, fmt};

use attachd_core::{Error, Result};

use crate::formats::flow::{Look, Paragraph};

const MAX_CELLS: usize = 30_000_000;
const MAX_TEXT_BYTES: usize = 400 << 20;
/// How many places the merged cells of a sheet may be repeated in.
const MAX_REPEATS: usize = 4_000_000;

/// Both count from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) row: u32,
    pub(crate) column: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Area {
    pub(crate) first: Place,
    pub(crate) last: Place,
}

impl Place {
    /// From a reference such as `B4`.
    pub(crate) fn parse(reference: &str) -> Option<Self> {
        let (letters, digits) = reference.split_at(reference.find(|it: char| it.is_ascii_digit())?);
        let mut column: u16 = 0;
        for letter in letters.bytes().filter(u8::is_ascii_alphabetic) {
            column = column.checked_mul(26)?.checked_add(u16::from(letter.to_ascii_uppercase() - b'A') + 1)?;
        }
        Some(Self { row: digits.parse::<u32>().ok()?.checked_sub(1)?, column: column.checked_sub(1)? })
    }
}

impl Area {
    /// From a reference such as `B4:C9`, or `B4`.
    pub(super) fn parse(reference: &str) -> Option<Self> {
        let (first, last) = reference.split_once(':').unwrap_or((reference, reference));
        Some(Self { first: Place::parse(first)?, last: Place::parse(last)? })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut letters = String::new();
        let mut rest = u32::from(self.column) + 1;
        while rest > 0 {
            letters.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
            rest = (rest - 1) / 26;
        }
        write!(out, "{letters}{}", u64::from(self.row) + 1)
    }
}

impl fmt::Display for Area {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.first, self.last)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Filled {
    pub(super) row: u32,
    pub(super) column: u16,
    pub(super) is_bold: bool,
    /// It is a further place of a merged cell.
    pub(super) is_repeat: bool,
    /// Where its text is. The places of a merged cell share it.
    pub(super) start: u32,
}

impl Filled {
    pub(super) fn place(&self) -> Place {
        Place { row: self.row, column: self.column }
    }
}

/// The cells' texts, each ended by a NUL.
#[derive(Default)]
pub(super) struct Texts(String);

impl Texts {
    pub(super) fn of(&self, cell: &Filled) -> &str {
        let rest = &self.0[cell.start as usize..];
        &rest[..rest.bytes().position(|byte| byte == 0).unwrap_or(rest.len())]
    }

    fn add(&mut self, text: &str) -> u32 {
        let start = self.0.len() as u32;
        self.0.extend(text.split('\0'));
        self.0.push('\0');
        start
    }
}

#[derive(Default)]
pub(crate) struct Grid {
    pub(super) texts: Texts,
    pub(super) cells: Vec<Filled>,
}

impl Grid {
    pub(crate) fn set(&mut self, place: Place, text: &str, is_bold: bool) -> Result<()> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(());
        }
        if self.cells.len() == MAX_CELLS || self.texts.0.len() + text.len() > MAX_TEXT_BYTES {
            return Err(Error::unreadable(format!(
                "A sheet is too large to read: the limits are {} million cells and {} MB of text. Split it.",
                MAX_CELLS / 1_000_000,
                MAX_TEXT_BYTES >> 20
            )));
        }
        let start = self.texts.add(text);
        self.cells.push(Filled { row: place.row, column: place.column, is_bold, is_repeat: false, start });
        Ok(())
    }

    /// Puts the cells in order, with their links, and each merged cell in all its places.
    pub(super) fn settle(&mut self, links: &[(Place, String)], merged: &[Area]) {
        self.sort();
        for (place, address) in links {
            self.link(*place, address);
        }
        let repeats = self.repeats(merged);
        if !repeats.is_empty() {
            self.cells.extend(repeats);
            self.sort();
        }
    }

    /// Of two cells in one place, the later stays.
    fn sort(&mut self) {
        if !self.cells.is_sorted_by_key(Filled::place) {
            self.cells.sort_by_key(Filled::place);
        }
        self.cells.dedup_by(|later, kept| {
            let is_same_place = later.place() == kept.place();
            if is_same_place {
                *kept = *later;
            }
            is_same_place
        });
    }

    fn index(&self, place: Place) -> Option<usize> {
        self.cells.binary_search_by_key(&place, Filled::place).ok()
    }

    fn link(&mut self, place: Place, address: &str) {
        if address.is_empty() || address.starts_with('#') {
            return;
        }
        let Some(index) = self.index(place).filter(|_| self.texts.0.len() < MAX_TEXT_BYTES) else { return };
        let mut linked = Paragraph::default();
        linked.push_markup(self.texts.of(&self.cells[index]), &Look { link: Some(address.into()), ..Look::default() });
        self.cells[index].start = self.texts.add(&linked.markdown());
    }

    /// Only in rows and columns that hold something, so that a large merged cell makes no table of its own.
    fn repeats(&self, merged: &[Area]) -> Vec<Filled> {
        if merged.is_empty() {
            return Vec::new();
        }
        let columns: BTreeSet<u16> = self.cells.iter().fold(BTreeSet::new(), |mut all, cell| {
            all.insert(cell.column);
            all
        });
        let rows: Vec<u32> = self.cells.chunk_by(|a, b| a.row == b.row).map(|row| row[0].row).collect();
        let (rows, columns) = (&rows, &columns);
        let filled = merged.iter().filter(|area| area.first.column <= area.last.column);
        let filled = filled.filter_map(|area| Some((*area, self.cells[self.index(area.first)?])));
        let each = filled.flat_map(|(Area { first, last }, cell)| {
            let below = rows[rows.partition_point(|&row| row < first.row)..].iter();
            let places = below.take_while(move |&&row| row <= last.row).flat_map(move |&row| {
                columns.range(first.column..=last.column).map(move |&column| Filled {
                    row,
                    column,
                    is_repeat: true,
                    ..cell
                })
            });
            places.skip(1)
        });
        each.take(MAX_REPEATS).collect()
    }
}
