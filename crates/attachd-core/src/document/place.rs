//! Where something is in its file.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The finest place that a format has for a block, beside its page.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Place {
    /// Only its page is known.
    #[default]
    Page,
    /// A box on a page or a slide.
    Bounds(Bounds),
    /// Cells of a sheet.
    Cells(Cells),
    /// The second of a recording at which it begins.
    Time(u32),
    /// A clause's whole number, such as `7.2 (b)`.
    Clause(String),
    /// A paragraph's count under its heading, from 1.
    Paragraph(usize),
}

/// A box, in fractions of its page from the top left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds([u16; 4]);

impl Bounds {
    /// Each edge is kept to one part in this many.
    const PARTS: f32 = 10_000.0;

    /// From `[left, top, right, bottom]`. What lies off the page is cut off.
    pub fn new([left, top, right, bottom]: [f32; 4]) -> Self {
        let part = |fraction: f32| fraction.clamp(0.0, 1.0) * Self::PARTS;
        let down = |fraction| part(fraction) as u16;
        let up = |fraction| part(fraction).ceil() as u16;
        Self([down(left.min(right)), down(top.min(bottom)), up(left.max(right)), up(top.max(bottom))])
    }

    pub(crate) fn of_edges(edges: [f64; 4]) -> Self {
        Self(edges.map(|edge| (edge * f64::from(Self::PARTS)).round() as u16))
    }

    /// `[left, top, right, bottom]`.
    pub fn edges(self) -> [f64; 4] {
        self.0.map(|parts| f64::from(parts) / f64::from(Self::PARTS))
    }

    /// The box around both.
    pub fn union(self, other: Self) -> Self {
        let ([left, top, right, bottom], other) = (self.0, other.0);
        Self([left.min(other[0]), top.min(other[1]), right.max(other[2]), bottom.max(other[3])])
    }
}

/// One cell of a sheet, such as `B4`. Both count from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    /// 0 is row 1.
    pub row: u32,
    /// 0 is column A.
    pub column: u16,
}

/// A range of cells, such as `B4:C9`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cells {
    /// At the top left.
    pub first: Address,
    /// At the bottom right.
    pub last: Address,
}

impl Address {
    /// From a reference such as `B4` or `$B$4`.
    pub fn parse(reference: &str) -> Option<Self> {
        let (letters, digits) = reference.split_at(reference.find(|it: char| it.is_ascii_digit())?);
        let mut column: u16 = 0;
        for letter in letters.bytes().filter(u8::is_ascii_alphabetic) {
            column = column.checked_mul(26)?.checked_add(u16::from(letter.to_ascii_uppercase() - b'A') + 1)?;
        }
        Some(Self { row: digits.parse::<u32>().ok()?.checked_sub(1)?, column: column.checked_sub(1)? })
    }
}

impl Cells {
    /// From a reference such as `B4:C9`, or `B4`.
    pub fn parse(reference: &str) -> Option<Self> {
        let (first, last) = reference.split_once(':').unwrap_or((reference, reference));
        Some(Self { first: Address::parse(first)?, last: Address::parse(last)? })
    }
}

impl From<Address> for Cells {
    fn from(address: Address) -> Self {
        Self { first: address, last: address }
    }
}

impl fmt::Display for Address {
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

impl fmt::Display for Cells {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last { self.first.fmt(out) } else { write!(out, "{}:{}", self.first, self.last) }
    }
}

/// A time in a recording, as `2:15` or `1:02:15`.
pub fn clock(seconds: u32) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
