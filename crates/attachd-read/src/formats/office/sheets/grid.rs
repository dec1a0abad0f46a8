//! A sheet's filled cells, at a dozen bytes each beside their text. An empty cell costs nothing.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeInclusive,
};

use attachd_core::{
    Error, Result,
    document::{Address, Cell, Cells, Span, Text, figure},
};

use super::content::{Content, append_value};
use crate::formats::{
    colour::Colour,
    fills::{self, Painted},
};

const MAX_CELLS: usize = 30_000_000;
const MAX_TEXT_BYTES: usize = 400 << 20;
/// How many places the merged cells of a sheet may be repeated in.
const MAX_REPEATS: usize = 4_000_000;
const MAX_FILLS: usize = 1_000_000;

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
    pub(super) fn place(&self) -> Address {
        Address { row: self.row, column: self.column }
    }
}

/// The cells' contents. Each is its words, then any value after a mark, and then [`END`].
#[derive(Default)]
pub(super) struct Texts {
    all: String,
    /// The few whose words have a style or a link, by where they are.
    styled: HashMap<u32, Text>,
    /// What is said of their fills, by where they are.
    remarks: HashMap<u32, Text>,
}

const END: u8 = 0;
const VALUE: u8 = 1;
const SHOWN_VALUE: u8 = 2;

/// The text before the first mark, and the mark.
fn until_mark(text: &str) -> (&str, u8) {
    let length = text.bytes().position(|byte| byte <= SHOWN_VALUE).unwrap_or(text.len());
    (&text[..length], text.as_bytes().get(length).copied().unwrap_or(END))
}

impl Texts {
    pub(super) fn words(&self, cell: &Filled) -> &str {
        until_mark(&self.all[cell.start as usize..]).0
    }

    /// Its number or its date, where that is not its words.
    pub(super) fn value(&self, cell: &Filled) -> Option<&str> {
        let (words, mark) = until_mark(&self.all[cell.start as usize..]);
        (mark != END).then(|| until_mark(&self.all[cell.start as usize + words.len() + 1..]).0)
    }

    /// Adds its content to `target`, which is empty.
    pub(super) fn copy(&self, cell: &Filled, target: &mut Cell) {
        let (words, mark) = until_mark(&self.all[cell.start as usize..]);
        match self.styled.get(&cell.start) {
            Some(text) => target.text.append(text),
            None => target.text.push_str(words),
        }
        target.value.extend(self.value(cell));
        if mark == SHOWN_VALUE {
            append_value(&mut target.text, &target.value);
        }
        if let Some(remark) = self.remarks.get(&cell.start) {
            target.text = Text::joined([&target.text, remark], " ");
        }
    }

    fn add(&mut self, Content { text, value, shows_value }: &Content) -> u32 {
        let start = self.all.len() as u32;
        let is_mark = |char: char| char <= char::from(SHOWN_VALUE);
        self.all.extend(text.as_str().trim().split(is_mark));
        if !value.is_empty() {
            self.all.push(char::from(if *shows_value { SHOWN_VALUE } else { VALUE }));
            self.all.extend(value.split(is_mark));
        }
        self.all.push(char::from(END));
        self.styled.extend((!text.is_plain()).then(|| (start, text.trimmed())));
        start
    }
}

#[derive(Default)]
pub(crate) struct Grid {
    pub(super) texts: Texts,
    pub(super) cells: Vec<Filled>,
    fills: BTreeMap<Address, Colour>,
}

impl Grid {
    pub(crate) fn set(&mut self, place: Address, content: &Content, is_bold: bool) -> Result<()> {
        if content.text.is_blank() {
            return Ok(());
        }
        if self.cells.len() == MAX_CELLS || self.texts.all.len() + content.text.as_str().len() > MAX_TEXT_BYTES {
            return Err(Error::unreadable(format!(
                "A sheet is too large to read: the limits are {} million cells and {} MB of text. Split it.",
                MAX_CELLS / 1_000_000,
                MAX_TEXT_BYTES >> 20
            )));
        }
        let start = self.texts.add(content);
        self.cells.push(Filled { row: place.row, column: place.column, is_bold, is_repeat: false, start });
        Ok(())
    }

    pub(crate) fn paint(&mut self, place: Address, fill: Colour) {
        self.fills.extend((self.fills.len() < MAX_FILLS && fill != Colour::WHITE).then_some((place, fill)));
    }

    /// It must be settled.
    pub(super) fn has_figure(&self, place: Address) -> bool {
        let cell = self.index(place).map(|index| &self.cells[index]).filter(|cell| !cell.is_repeat);
        cell.is_some_and(|cell| self.texts.value(cell).is_some() || figure::is_figure(self.texts.words(cell)))
    }

    /// Names the fills that tell cells apart, in each stretch of rows that follow each other.
    fn remark_on_fills(&mut self) {
        let mut remarks = Vec::new();
        for band in self.cells.chunk_by(|a, b| b.row - a.row <= 1) {
            let Cells { first, last } = super::layout::area(band);
            let second_row = Address { row: first.row.saturating_add(1), column: 0 };
            if self.fills.range(second_row..).next().is_none_or(|(place, _)| place.row > last.row) {
                continue;
            }
            let rows: Vec<_> =
                super::layout::rows(band).map(|row| self.painted(row, first.column..=last.column)).collect();
            let place = |row: usize, column: usize| Address { row: first.row + row as u32, column: column as u16 };
            remarks.extend(fills::remarks(&rows).into_iter().map(|it| (place(it.row, it.column), it.text)));
        }
        let mut blanks = Vec::new();
        for (place, remark) in remarks {
            let start = self.index(place).map(|index| self.cells[index].start).unwrap_or_else(|| {
                let start = self.texts.add(&Content::default());
                blanks.push(Filled { row: place.row, column: place.column, is_bold: false, is_repeat: false, start });
                start
            });
            self.texts.remarks.insert(start, remark);
        }
        self.cells.append(&mut blanks);
        self.sort();
    }

    /// A row's cells, and those between `columns` that have only a fill.
    fn painted(&self, row: &[Filled], columns: RangeInclusive<u16>) -> Vec<Painted> {
        let place = |column: u16| Address { row: row[0].row, column };
        let blank = |column: u16, fill| Painted { column: column.into(), fill, is_blank: true, is_bold: true };
        let fills = self.fills.range(place(*columns.start())..=place(*columns.end()));
        let mut all: BTreeMap<u16, Painted> =
            fills.map(|(at, &fill)| (at.column, blank(at.column, Some(fill)))).collect();
        for cell in row {
            let painted = all.entry(cell.column).or_insert(blank(cell.column, None));
            (painted.is_blank, painted.is_bold) = (false, cell.is_bold);
        }
        for cell in row.iter().filter(|cell| cell.is_repeat) {
            all.remove(&cell.column);
        }
        all.into_values().collect()
    }

    /// Puts the cells in order, with their links, and each merged cell in all its places.
    pub(super) fn settle(&mut self, links: &[(Address, String)], merged: &[Cells]) {
        self.sort();
        for (place, address) in links {
            self.link(*place, address);
        }
        let repeats = self.repeats(merged);
        if !repeats.is_empty() {
            self.cells.extend(repeats);
            self.sort();
        }
        if !self.fills.is_empty() {
            self.remark_on_fills();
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

    fn index(&self, place: Address) -> Option<usize> {
        self.cells.binary_search_by_key(&place, Filled::place).ok()
    }

    fn link(&mut self, place: Address, address: &str) {
        if address.is_empty() || address.starts_with('#') {
            return;
        }
        let Some(cell) = self.index(place).map(|index| self.cells[index]) else { return };
        let text = self.texts.styled.remove(&cell.start).unwrap_or_else(|| self.texts.words(&cell).into());
        self.texts.styled.insert(cell.start, text.spans().map(|span| Span { link: Some(address), ..span }).collect());
    }

    /// Only in rows and columns that hold something, so that a large merged cell makes no table of its own.
    fn repeats(&self, merged: &[Cells]) -> Vec<Filled> {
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
        let each = filled.flat_map(|(Cells { first, last }, cell)| {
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
