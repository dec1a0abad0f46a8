//! The records of an Excel 97 or Excel 5 workbook, and the strings in them.

use encoding_rs::Encoding;

use super::super::{
    super::compound::{u16_at, utf16},
    style::{Styles, Text},
};

const CONTINUE: usize = 0x3c;

/// A record, with the further pieces that a long one is cut into.
pub(super) struct Record<'a> {
    pub(super) kind: usize,
    pub(super) body: &'a [u8],
    pub(super) further: Vec<&'a [u8]>,
}

pub(super) fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (body, rest) = bytes.get(4..)?.split_at_checked(u16_at(bytes, 2)?)?;
        *bytes = rest;
        Some(body)
    }
    std::iter::from_fn(move || {
        let mut record = Record { kind: u16_at(bytes, 0)?, body: take(&mut bytes)?, further: Vec::new() };
        while u16_at(bytes, 0) == Some(CONTINUE) {
            record.further.push(take(&mut bytes)?);
        }
        Some(record)
    })
}

/// How a workbook stores text. Excel 5 has a code page, and Excel 97 has Unicode.
#[derive(Clone, Copy)]
pub(super) enum Alphabet {
    CodePage(&'static Encoding),
    Unicode,
}

/// The size of the number that says how long a string is.
#[derive(Clone, Copy)]
pub(super) enum Length {
    Byte = 1,
    Word = 2,
}

impl<'a> Record<'a> {
    pub(super) fn whole(&self) -> Vec<u8> {
        [self.body].iter().chain(&self.further).copied().flatten().copied().collect()
    }

    pub(super) fn from(&self, at: usize) -> Cursor<'a, '_> {
        Cursor { piece: self.body.get(at..).unwrap_or_default(), further: &self.further }
    }

    pub(super) fn string(&self, at: usize, length: Length, alphabet: Alphabet) -> String {
        self.from(at).text(length, alphabet, &Styles::default()).unwrap_or_default().words
    }
}

pub(super) struct Cursor<'a, 'r> {
    piece: &'a [u8],
    further: &'r [&'a [u8]],
}

impl Cursor<'_, '_> {
    fn next_piece(&mut self) -> Option<()> {
        (self.piece, self.further) = self.further.split_first().map(|(first, rest)| (*first, rest))?;
        Some(())
    }

    fn byte(&mut self) -> Option<u8> {
        while self.piece.is_empty() {
            self.next_piece()?;
        }
        self.piece.split_off_first().copied()
    }

    fn number(&mut self, size: usize) -> Option<usize> {
        (0..size).try_fold(0, |number, index| Some(number | usize::from(self.byte()?) << (8 * index)))
    }

    pub(super) fn text(&mut self, length: Length, alphabet: Alphabet, styles: &Styles) -> Option<Text> {
        const HAS_PRONUNCIATION: u8 = 4;
        const HAS_TURNS: u8 = 8;
        let count = self.number(length as usize)?;
        if let Alphabet::CodePage(encoding) = alphabet {
            let bytes: Vec<u8> = (0..count).map_while(|_| self.byte()).collect();
            return Some(Text::plain(encoding.decode_without_bom_handling(&bytes).0.into_owned()));
        }
        let flags = self.byte()?;
        let turns = if flags & HAS_TURNS != 0 { self.number(2)? } else { 0 };
        let unread = if flags & HAS_PRONUNCIATION != 0 { self.number(4)? } else { 0 };
        let mut text = Text::plain(self.characters(count, flags)?);
        for _ in 0..turns {
            text.turn_at_unit(self.number(2)?, styles.font(self.number(2)?));
        }
        (0..unread).try_for_each(|_| self.byte().map(drop))?;
        Some(text)
    }

    /// The text of a shape, which is all in the further pieces.
    pub(super) fn shape_text(mut self, count: usize) -> Option<String> {
        self.piece = &[];
        self.characters(count, 0)
    }

    /// Each piece says anew whether its characters take one byte or two.
    fn characters(&mut self, count: usize, mut flags: u8) -> Option<String> {
        let mut units = Vec::with_capacity(count * 2);
        for _ in 0..count {
            while self.piece.is_empty() {
                self.next_piece()?;
                flags = *self.piece.split_off_first()?;
            }
            units.push(self.byte()?);
            units.push(if flags & 1 != 0 { self.byte()? } else { 0 });
        }
        Some(utf16(&units))
    }
}
