//! The numbering of lists and headings.

use std::collections::HashMap;

use super::{
    super::compound::{u16_at, u32_at},
    file::{File, Table, take_string},
};
use crate::formats::flow::numbering::{Counter, Level, Numerals};

const LIST_BYTES: usize = 28;
const LEVEL_BYTES: usize = 28;
const USE_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct Lists {
    uses: Vec<Use>,
    /// By the id of the list, which its uses share.
    counters: HashMap<usize, Counter>,
}

/// A list, with what one use of it changes.
struct Use {
    list: usize,
    levels: Vec<Level>,
    /// The depths that start anew where it is first used.
    restarts: Vec<(usize, u32)>,
}

/// By Word's code for them.
pub(crate) fn numerals(code: u8) -> Numerals {
    match code {
        1 => Numerals::UpperRoman,
        2 => Numerals::LowerRoman,
        3 => Numerals::UPPER,
        4 => Numerals::LOWER,
        5 => Numerals::Ordinal,
        6 => Numerals::Words,
        7 => Numerals::OrdinalWords,
        10 | 11 | 33..=39 => Numerals::Chinese,
        18 | 28 => Numerals::CIRCLED,
        22 => Numerals::Padded,
        23 => Numerals::Bullet,
        255 => Numerals::Blank,
        _ => Numerals::Decimal,
    }
}

/// In a stored label, the characters 0 to 8 stand for the numbers at those depths.
pub(crate) fn pattern(stored: &str) -> String {
    let figure = |char: char| if char < '\t' { format!("%{}", char as u8 + 1) } else { char.to_string() };
    stored.chars().map(figure).collect()
}

fn take_level(bytes: &mut &[u8]) -> Option<Level> {
    const IS_LEGAL: u8 = 4;
    const HAS_OWN_RESTART: u8 = 8;
    let fixed = bytes.split_off(..LEVEL_BYTES)?;
    bytes.split_off(..usize::from(fixed[24]) + usize::from(fixed[25]))?;
    Some(Level {
        numerals: numerals(fixed[4]),
        pattern: pattern(&take_string(bytes)?),
        start: u32_at(fixed, 0)? as u32,
        is_legal: fixed[5] & IS_LEGAL != 0,
        restarted_by: (fixed[5] & HAS_OWN_RESTART != 0).then_some(fixed[26].into()),
        ..Level::default()
    })
}

impl Lists {
    pub(super) fn read(file: File<'_>) -> Option<Self> {
        const HAS_START: u8 = 0x10;
        const HAS_LEVEL: u8 = 0x20;
        let mut rest = file.from(Table::Lists);
        let heads = &rest.split_off(..2 + LIST_BYTES * u16_at(file.table(Table::Lists), 0)?)?[2..];
        let mut lists: HashMap<usize, Vec<Level>> = HashMap::new();
        for head in heads.chunks_exact(LIST_BYTES) {
            let count = if head[26] & 1 == 1 { 1 } else { 9 };
            lists.insert(u32_at(head, 0)?, (0..count).map_while(|_| take_level(&mut rest)).collect());
        }
        let mut rest = file.table(Table::ListUses);
        let heads = &rest.split_off(..4 + USE_BYTES * u32_at(rest, 0)?)?[4..];
        let mut uses = Vec::new();
        for head in heads.chunks_exact(USE_BYTES).take(usize::from(u16::MAX)) {
            let list = u32_at(head, 0)?;
            let mut own = Use { list, levels: lists.get(&list).cloned().unwrap_or_default(), restarts: Vec::new() };
            rest = rest.get(4..).unwrap_or_default();
            for _ in 0..head[12] {
                let Some(change) = rest.split_off(..8) else { break };
                let (depth, mut start) = (usize::from(change[4] & 15), u32_at(change, 0)? as u32);
                if change[4] & HAS_LEVEL != 0
                    && let Some((level, place)) = take_level(&mut rest).zip(own.levels.get_mut(depth))
                {
                    start = level.start;
                    *place = level;
                }
                own.restarts.extend((change[4] & HAS_START != 0).then_some((depth, start)));
            }
            uses.push(own);
        }
        Some(Self { uses, counters: HashMap::new() })
    }

    /// Counts a paragraph, and gives its label. `number` is of a use, from 1.
    pub(super) fn next(&mut self, number: usize, depth: usize) -> Option<String> {
        let own = self.uses.get_mut(number.checked_sub(1)?)?;
        let counter = self.counters.entry(own.list).or_default();
        own.restarts.drain(..).for_each(|(depth, start)| counter.restart(depth, start));
        Some(counter.next(&own.levels, depth))
    }
}
