//! The formatting of characters and paragraphs, which is kept as lists of settings.

use super::{
    super::compound::{u16_at, u32_at},
    file::{Entry, File, Table, entries},
};
use crate::formats::{
    colour::Colour,
    flow::{CellShape, Look, Script},
};

const PAGE_BYTES: usize = 512;
const DEFINE_ROW: usize = 0xd608;

/// Each setting has a code, whose top bits say how long its value is.
fn settings(mut bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let code = u16_at(bytes.split_off(..2)?, 0)?;
        let length = match code >> 13 {
            _ if code == DEFINE_ROW => u16_at(bytes.split_off(..2)?, 0)?.checked_sub(1)?,
            0 | 1 => 1,
            2 | 4 | 5 => 2,
            3 => 4,
            7 => 3,
            _ => usize::from(*bytes.split_off_first()?),
        };
        Some((code, bytes.split_off(..length)?))
    })
}

fn number(value: &[u8]) -> usize {
    value.iter().take(4).rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// One of Word's first sixteen, from 1.
fn numbered_colour(number: usize) -> Option<Colour> {
    const NAMES: &str = "black blue aqua lime fuchsia red yellow white navy teal green purple maroon olive gray silver";
    Colour::named(NAMES.split(' ').nth(number.checked_sub(1)?)?)
}

/// A fourth byte that is not 0 means "automatic".
fn colour(value: &[u8]) -> Option<Colour> {
    if let &[red, green, blue, 0, ..] = value { Some(Colour([red, green, blue])) } else { None }
}

/// The colour of its pattern comes before that of its ground.
fn shading(value: &[u8]) -> Option<Colour> {
    colour(value.get(4..)?)
}

/// The settings of each stretch of the file.
pub(super) struct Runs<'a>(Vec<Entry<'a>>);

impl<'a> Runs<'a> {
    pub(super) fn of_characters(file: File<'a>) -> Self {
        Self::read(file, Table::CharacterPages, 1, |stored| stored.get(1..=usize::from(*stored.first()?)))
    }

    /// Each begins with the number of its style.
    pub(super) fn of_paragraphs(file: File<'a>) -> Self {
        Self::read(file, Table::ParagraphPages, 13, |stored| match *stored {
            [0, words, ..] => stored[2..].get(..2 * usize::from(words)),
            [words, ..] => stored.get(1..2 * usize::from(words)),
            [] => None,
        })
    }

    fn read(file: File<'a>, table: Table, size: usize, settings_in: fn(&[u8]) -> Option<&[u8]>) -> Self {
        let page =
            |entry: &Entry<'_>| file.main.get((u32_at(entry.data, 0)? & 0x3f_ffff) * PAGE_BYTES..)?.get(..PAGE_BYTES);
        let mut runs = Vec::new();
        for page in entries(file.table(table), 4).iter().take(file.main.len() / PAGE_BYTES).filter_map(page) {
            let count = usize::from(page[PAGE_BYTES - 1]);
            for Entry { range, data } in entries(page.get(..4 + count * (4 + size)).unwrap_or_default(), size) {
                let stored = Some(2 * usize::from(data[0])).filter(|&at| at > 0);
                runs.push(Entry { range, data: stored.and_then(|at| settings_in(&page[at..])).unwrap_or_default() });
            }
        }
        runs.sort_by_key(|run| run.range.start);
        Self(runs)
    }

    pub(super) fn at(&self, offset: usize) -> &'a [u8] {
        let before = &self.0[..self.0.partition_point(|run| run.range.start <= offset)];
        before.last().filter(|run| run.range.contains(&offset)).map_or(&[], |run| run.data)
    }
}

#[derive(Clone, Default)]
pub(super) struct Characters {
    pub(super) look: Look,
    pub(super) font: usize,
    pub(super) inserted: Mark,
    pub(super) deleted: Mark,
    /// The font and the code of a symbol that is shown in place of each character.
    pub(super) symbol: Option<(usize, u32)>,
    /// Where a picture or a form's field is, in the file's data.
    pub(super) data_at: Option<usize>,
    pub(super) is_form_data: bool,
    pub(super) is_object: bool,
}

/// The mark of a tracked change.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub(super) is_set: bool,
    pub(super) author: usize,
    pub(super) time: u32,
}

impl Characters {
    pub(super) fn style_in(bytes: &[u8]) -> Option<usize> {
        settings(bytes).find(|(code, _)| *code == 0x4a30).map(|(_, value)| number(value))
    }

    pub(super) fn apply(&mut self, bytes: &[u8]) {
        let style = self.look.clone();
        for (code, value) in settings(bytes) {
            let number = number(value);
            // A switch may be as the style has it, or the opposite.
            let switch = |of_style: bool| if number & 0x80 == 0 { number != 0 } else { of_style != (number & 1 == 1) };
            match code {
                0x0835 => self.look.is_bold = switch(style.is_bold),
                0x0836 => self.look.is_italic = switch(style.is_italic),
                0x0837 => self.look.is_struck = switch(style.is_struck),
                0x2a53 => self.look.is_struck |= switch(false),
                0x083c => self.look.is_hidden = switch(style.is_hidden),
                0x2a48 => self.look.script = [Script::Level, Script::Raised, Script::Lowered][number % 3],
                0x2a42 => self.look.ink = numbered_colour(number),
                0x6870 => self.look.ink = colour(value),
                0x2a0c => self.look.highlight = numbered_colour(number),
                0xca71 => shading(value).into_iter().for_each(|shade| self.look.shade(shade)),
                0x4a4f => self.font = number,
                0x0800 => self.deleted.is_set = switch(false),
                0x4863 => self.deleted.author = number,
                0x6864 => self.deleted.time = number as u32,
                0x0801 => self.inserted.is_set = switch(false),
                0x4804 => self.inserted.author = number,
                0x6805 => self.inserted.time = number as u32,
                0x6a09 => self.symbol = Some((number & 0xffff, (number >> 16) as u32)),
                0x6a03 => self.data_at = Some(number),
                0x0806 => self.is_form_data = number != 0,
                0x080a => self.is_object = number != 0,
                _ => {}
            }
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct ParagraphFormat {
    pub(super) outline_level: Option<usize>,
    /// From 1.
    pub(super) list: usize,
    pub(super) list_depth: usize,
    pub(super) table_depth: usize,
    pub(super) ends_inner_cell: bool,
    pub(super) ends_row: bool,
    pub(super) cells: Vec<CellShape>,
    pub(super) ground: Option<Colour>,
}

impl ParagraphFormat {
    /// Settings that are too long for their page are in `data`.
    pub(super) fn apply(&mut self, bytes: &[u8], data: &[u8]) {
        for (code, value) in settings(bytes) {
            let number = number(value);
            match code {
                0x2640 => self.outline_level = Some(number),
                0xc64d => self.ground = shading(value),
                0x460b => self.list = number,
                0x260a => self.list_depth = number,
                0x2416 => self.table_depth = self.table_depth.max(number),
                0x6649 => self.table_depth = number,
                0x244b => self.ends_inner_cell = number != 0,
                0x2417 | 0x244c => self.ends_row |= number != 0,
                DEFINE_ROW => self.cells = cells(value).unwrap_or_default(),
                0xd62b => {
                    self.cells.get_mut(number & 0xff).into_iter().for_each(|cell| cell.joins_above = number >> 8 == 1)
                }
                0x5624 => self
                    .cells
                    .iter_mut()
                    .take(number >> 8)
                    .skip((number & 0xff) + 1)
                    .for_each(|cell| cell.joins_left = true),
                0x6646 | 0x646b => {
                    let further = u16_at(data, number).and_then(|length| data.get(number + 2..)?.get(..length));
                    self.apply(further.unwrap_or_default(), &[]);
                }
                _ => {}
            }
        }
    }
}

fn cells(row: &[u8]) -> Option<Vec<CellShape>> {
    const CELL_BYTES: usize = 20;
    let count = usize::from(*row.first()?);
    let indent = i32::from(u16_at(row, 1)? as i16);
    let cell = |index: usize| {
        let flags = u16_at(row, 3 + 2 * count + CELL_BYTES * index).unwrap_or(0);
        let right_edge = i32::from(u16_at(row, 3 + 2 * index)? as i16);
        Some(CellShape { indent, right_edge, joins_left: flags & 3 == 2, joins_above: flags >> 5 & 3 == 1 })
    };
    (0..count).map(cell).collect()
}
