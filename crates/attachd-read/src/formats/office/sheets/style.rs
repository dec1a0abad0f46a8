//! How Excel's cells look, in all three of its formats.

use std::{collections::HashMap, rc::Rc};

use attachd_core::{
    Result,
    document::{self, Address},
};

use super::{super::compound::u16_at, Content, Format, Grid};
use crate::formats::{
    colour::Colour,
    flow::{Look, Paragraph, Script, symbols::Font},
};

/// What a cell holds.
pub(super) enum Value<'a> {
    Number(f64),
    Text(&'a Text),
    /// Such as `TRUE` and `#DIV/0!`, which no format changes.
    Word(&'a str),
    /// In ISO 8601.
    Date(&'a str),
}

#[derive(Default)]
pub(super) struct Text {
    pub(super) words: String,
    /// Where the look changes from the cell's own.
    pub(super) turns: Vec<Turn>,
}

pub(super) struct Turn {
    /// In bytes.
    pub(super) at: usize,
    pub(super) look: Look,
}

impl Text {
    pub(super) fn plain(words: String) -> Self {
        Self { words, turns: Vec::new() }
    }

    /// The binary formats count in units of UTF-16.
    pub(super) fn turn_at_unit(&mut self, unit: usize, look: Look) {
        let mut units = 0;
        let found = self.words.char_indices().find(|(_, char)| {
            units += char.len_utf16();
            units > unit
        });
        let earliest = self.turns.last().map_or(0, |turn| turn.at);
        self.turns.extend(found.filter(|&(at, _)| at >= earliest).map(|(at, _)| Turn { at, look }));
    }

    fn shown(&self, cell: &Look) -> document::Text {
        let mut paragraph = Paragraph::default();
        let (mut start, mut look) = (0, cell);
        for turn in &self.turns {
            paragraph.push(&self.words[start..turn.at], look);
            (start, look) = (turn.at, &turn.look);
        }
        paragraph.push(&self.words[start..], look);
        paragraph.cell_text()
    }
}

/// A font of the binary formats. `weight_at` is where its record has the weight, which the script follows.
pub(super) fn binary_font(record: &[u8], weight_at: usize, name: &str) -> Look {
    const STRUCK: usize = 8;
    const BOLD_WEIGHT: usize = 600;
    let script = match u16_at(record, weight_at + 2) {
        Some(1) => Script::Raised,
        Some(2) => Script::Lowered,
        _ => Script::Level,
    };
    Look {
        is_struck: u16_at(record, 2).is_some_and(|flags| flags & STRUCK != 0),
        is_bold: u16_at(record, weight_at).is_some_and(|weight| weight >= BOLD_WEIGHT),
        script,
        font: Font::named(name),
        ..Look::default()
    }
}

/// A number that the binary formats pack into 32 bits.
pub(super) fn packed_number(bits: u32) -> f64 {
    let is_integer = bits & 2 != 0;
    let number = if is_integer { f64::from(bits as i32 >> 2) } else { f64::from_bits(u64::from(bits & !3) << 32) };
    if bits & 1 != 0 { number / 100.0 } else { number }
}

pub(super) fn error_name(code: u8) -> &'static str {
    match code {
        0x00 => "#NULL!",
        0x07 => "#DIV/0!",
        0x0f => "#VALUE!",
        0x17 => "#REF!",
        0x1d => "#NAME?",
        0x24 => "#NUM!",
        _ => "#N/A",
    }
}

pub(super) fn truth(is_true: bool) -> &'static str {
    if is_true { "TRUE" } else { "FALSE" }
}

#[derive(Default)]
struct Style {
    format: Rc<Format>,
    look: Look,
    fill: Option<Colour>,
}

#[derive(Default)]
pub(super) struct Styles {
    pub(super) is_1904: bool,
    pub(super) fonts: Vec<Look>,
    formats: HashMap<u32, Rc<Format>>,
    styles: Vec<Style>,
    usual: Style,
}

impl Styles {
    pub(super) fn define_format(&mut self, id: u32, code: &str) {
        self.formats.insert(id, Format::of_code(code, self.is_1904).into());
    }

    pub(super) fn font(&self, index: usize) -> Look {
        self.fonts.get(index).cloned().unwrap_or_default()
    }

    /// Adds the next style, whose font and format are defined.
    pub(super) fn add(&mut self, font: usize, format: u32) {
        let format = self.formats.entry(format).or_insert_with(|| Format::of_id(format, self.is_1904).into()).clone();
        self.styles.push(Style { format, look: self.font(font), fill: None });
    }

    /// Gives a style its colours. `ground` is what is behind its letters, if that is known exactly.
    pub(super) fn paint(&mut self, style: usize, ink: Option<Colour>, ground: Option<Colour>, fill: Option<Colour>) {
        if let Some(style) = self.styles.get_mut(style) {
            (style.look.ink, style.look.ground, style.fill) = (ink, ground, fill);
        }
    }

    pub(super) fn fill(&self, grid: &mut Grid, place: Address, style: usize, value: &Value<'_>) -> Result<()> {
        let Style { format, look, fill } = self.styles.get(style).unwrap_or(&self.usual);
        fill.iter().for_each(|&fill| grid.paint(place, fill));
        let content = match value {
            Value::Number(number) => {
                let number = format.show(*number).styled_if(look.is_struck, document::Style::STRUCK);
                number.styled_if(look.is_unseen(), document::Style::HIDDEN)
            }
            Value::Text(text) => format.show_text(text.shown(look)).into(),
            Value::Word(word) => Content::from(*word),
            Value::Date(iso) => Content::date("", iso),
        };
        grid.set(place, &content, look.is_bold)
    }
}
