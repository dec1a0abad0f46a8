//! A shape's text, with its formatting and its links.

use std::{collections::HashMap, rc::Rc};

use super::super::compound::{Record, u16_at, u32_at, utf16};
use crate::formats::flow::{Look, Paragraph, Role, Script, symbols::Font};

pub(super) const TEXT_HEADER: u16 = 0x0f9f;
pub(super) const STRING: u16 = 0x0fba;
const TEXT_WIDE: u16 = 0x0fa0;
const TEXT_FORMATS: u16 = 0x0fa1;
const TEXT_NARROW: u16 = 0x0fa8;
const FONT: u16 = 0x0fb7;
const LINK: u16 = 0x0fd7;
const LINK_ID: u16 = 0x0fd3;
const LINK_RANGE: u16 = 0x0fdf;
const ACTION: u16 = 0x0ff2;
const ACTION_FACTS: u16 = 0x0ff3;
/// Each says which character stands for the slide's number, the date or a margin's text.
const FIELDS: [u16; 6] = [0x0fd8, 0x0ff7, 0x0ff8, 0x0ff9, 0x0ffa, 0x1015];

/// What all the texts of a presentation refer to.
pub(super) struct Shared {
    fonts: Vec<Font>,
    addresses: HashMap<usize, Rc<str>>,
}

#[derive(Default)]
pub(super) struct Text {
    pub(super) paragraphs: Vec<Paragraph>,
    pub(super) is_title: bool,
}

/// The formatting of the characters before `end`.
struct Run<T> {
    end: usize,
    format: T,
}

#[derive(Clone, Copy, Default)]
struct ParagraphFormat {
    depth: usize,
    has_bullet: Option<bool>,
}

#[derive(Clone, Default)]
struct Characters {
    look: Look,
    symbol_font: Font,
}

fn at<T: Clone + Default>(runs: &[Run<T>], position: usize) -> T {
    runs.get(runs.partition_point(|run| run.end <= position)).map(|run| run.format.clone()).unwrap_or_default()
}

/// Takes runs until they cover `length`.
fn take_runs<T>(bytes: &mut &[u8], length: usize, take: impl Fn(&mut &[u8]) -> Option<T>) -> Vec<Run<T>> {
    let mut end = 0;
    let next = || {
        (end <= length).then_some(())?;
        end += u32_at(bytes.split_off(..4)?, 0)?;
        Some(Run { end, format: take(bytes)? })
    };
    std::iter::from_fn(next).collect()
}

/// A format has only the fields that its mask names, in a set order.
fn field(bytes: &mut &[u8], mask: usize, bits: usize, size: usize) -> Option<usize> {
    if mask & bits == 0 { None } else { u16_at(bytes.split_off(..size)?, 0) }
}

fn take_paragraph_format(bytes: &mut &[u8]) -> Option<ParagraphFormat> {
    let head = bytes.split_off(..6)?;
    let mask = u32_at(head, 2)?;
    let has_bullet = field(bytes, mask, 0xf, 2).filter(|_| mask & 1 == 1).map(|flags| flags & 1 == 1);
    field(bytes, mask, 0x20, 4);
    bytes.split_off(..2 * (mask & 0xfdd0).count_ones() as usize)?;
    let tabs = field(bytes, mask, 0x10_0000, 2).unwrap_or(0);
    bytes.split_off(..4 * tabs)?;
    for bits in [0x1_0000, 0xe_0000, 0x20_0000] {
        field(bytes, mask, bits, 2);
    }
    Some(ParagraphFormat { depth: u16_at(head, 0)?, has_bullet })
}

impl Shared {
    pub(super) fn read(document: Record<'_>) -> Self {
        let font = |entry: Record<'_>| Font::named(utf16(entry.body).split('\0').next().unwrap_or_default());
        let link = |link: Record<'_>| {
            let address =
                link.within(STRING).into_iter().find(|string| string.instance == 1 && !string.body.is_empty())?;
            Some((u32_at(link.child(LINK_ID)?.body, 0)?, utf16(address.body).into()))
        };
        Self {
            fonts: document.within(FONT).into_iter().map(font).collect(),
            addresses: document.within(LINK).into_iter().filter_map(link).collect(),
        }
    }

    fn take_characters(&self, bytes: &mut &[u8]) -> Option<Characters> {
        let mask = u32_at(bytes.split_off(..4)?, 0)?;
        let style = field(bytes, mask, 0xffff, 2).unwrap_or(0) & mask;
        let fonts = [0x1_0000, 0x20_0000, 0x40_0000, 0x80_0000].map(|bits| field(bytes, mask, bits, 2));
        let [font, _, _, symbol_font] =
            fonts.map(|index| index.and_then(|it| self.fonts.get(it)).copied().unwrap_or_default());
        field(bytes, mask, 0x2_0000, 2);
        field(bytes, mask, 0x4_0000, 4);
        let script = match field(bytes, mask, 0x8_0000, 2).unwrap_or(0) as i16 {
            0 => Script::Level,
            1.. => Script::Raised,
            _ => Script::Lowered,
        };
        let look = Look {
            is_bold: style & 1 != 0,
            is_italic: style & 2 != 0,
            is_struck: style & 0x100 != 0,
            script,
            font,
            ..Look::default()
        };
        Some(Characters { look, symbol_font })
    }

    /// Each link's range follows its action.
    fn links(&self, records: &[Record<'_>]) -> Vec<(std::ops::Range<usize>, Rc<str>)> {
        let link = |pair: &[Record<'_>]| {
            let address = self.addresses.get(&u32_at(pair[0].child(ACTION_FACTS)?.body, 4)?)?;
            Some((u32_at(pair[1].body, 0)?..u32_at(pair[1].body, 4)?, address.clone()))
        };
        records
            .windows(2)
            .filter(|pair| pair[0].kind == ACTION && pair[1].kind == LINK_RANGE)
            .filter_map(link)
            .collect()
    }

    /// `records` begin with the text's header.
    pub(super) fn text(&self, records: &[Record<'_>], is_hidden: bool) -> Text {
        let body = |kind| records.iter().find(|record| record.kind == kind).map(|record| record.body);
        let narrow = || encoding_rs::mem::decode_latin1(body(TEXT_NARROW).unwrap_or_default()).into_owned();
        let words = body(TEXT_WIDE).map_or_else(narrow, utf16) + "\r";
        let purpose = body(TEXT_HEADER).and_then(|header| u32_at(header, 0));
        let length = words.encode_utf16().count() - 1;
        let mut formats = body(TEXT_FORMATS).unwrap_or_default();
        let paragraph_runs = take_runs(&mut formats, length, take_paragraph_format);
        let character_runs = take_runs(&mut formats, length, |bytes| self.take_characters(bytes));
        let links = self.links(records);
        let fields: Vec<usize> =
            records.iter().filter(|it| FIELDS.contains(&it.kind)).filter_map(|it| u32_at(it.body, 0)).collect();

        let mut text = Text { paragraphs: Vec::new(), is_title: matches!(purpose, Some(0 | 6)) };
        let mut paragraph = Paragraph::default();
        let mut position = 0;
        for char in words.chars() {
            if char == '\r' {
                let format = at(&paragraph_runs, position);
                if format.has_bullet.unwrap_or(matches!(purpose, Some(1 | 7 | 8))) {
                    paragraph.role = Role::Item(format.depth);
                    paragraph.label = "-".to_owned();
                }
                text.paragraphs.push(std::mem::take(&mut paragraph));
            } else if char != '*' || !fields.contains(&position) {
                let Characters { mut look, symbol_font } = at(&character_runs, position);
                if ('\u{f000}'..='\u{f0ff}').contains(&char) && symbol_font != Font::Letters {
                    look.font = symbol_font;
                }
                look.link =
                    links.iter().find(|(range, _)| range.contains(&position)).map(|(_, address)| address.clone());
                paragraph.push(char.encode_utf8(&mut [0; 4]), &look.hidden_if(is_hidden));
            }
            position += char.len_utf16();
        }
        text
    }
}
