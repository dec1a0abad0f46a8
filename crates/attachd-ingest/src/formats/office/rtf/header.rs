//! The tables at the start of a file: its fonts, styles and authors.

use std::collections::HashMap;

use encoding_rs::Encoding;

use super::{
    super::docx::level_by_name,
    tree::{Group, Item},
};
use crate::formats::flow::symbols::Font;

#[derive(Clone, Copy, Default)]
pub(super) struct Typeface {
    pub(super) font: Font,
    pub(super) encoding: Option<&'static Encoding>,
}

pub(super) struct Header {
    pub(super) encoding: &'static Encoding,
    pub(super) typefaces: HashMap<i32, Typeface>,
    pub(super) usual_typeface: i32,
    /// The level of each style that is a heading's, from 0.
    pub(super) outline_levels: HashMap<i32, usize>,
    pub(super) authors: Vec<String>,
}

fn code_page(number: i32) -> Option<&'static Encoding> {
    codepage::to_encoding_no_replacement(number.try_into().ok()?)
}

fn of_character_set(set: i32) -> Option<&'static Encoding> {
    code_page(match set {
        0 => 1252,
        77 => 10000,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}

impl Header {
    pub(super) fn read(document: &Group<'_>) -> Self {
        let page = document.number("ansicpg").or(document.number("mac").map(|_| 10000));
        let mut header = Self {
            encoding: page.and_then(code_page).unwrap_or(encoding_rs::WINDOWS_1252),
            typefaces: HashMap::new(),
            usual_typeface: document.number("deff").unwrap_or(0),
            outline_levels: HashMap::new(),
            authors: Vec::new(),
        };
        for table in document.groups() {
            match table.name() {
                "fonttbl" => [table].into_iter().chain(table.groups()).for_each(|fonts| header.add_fonts(fonts)),
                "stylesheet" => table.groups().for_each(|style| header.add_style(style)),
                "revtbl" => header.authors = table.groups().map(|author| header.words(author)).collect(),
                _ => {}
            }
        }
        header
    }

    /// The fonts may each have a group, or all be in one.
    fn add_fonts(&mut self, fonts: &Group<'_>) {
        let mut id = 0;
        for item in &fonts.0 {
            if let Item::Word("f", Some(number)) = item {
                id = *number;
            }
            let typeface = self.typefaces.entry(id).or_default();
            match item {
                Item::Word("fcharset", Some(set)) => typeface.encoding = of_character_set(*set),
                Item::Word("cpg", Some(page)) => typeface.encoding = code_page(*page),
                Item::Text(name) if typeface.font == Font::Letters => {
                    typeface.font = Font::named(String::from_utf8_lossy(name).trim().trim_end_matches(';'));
                }
                _ => {}
            }
        }
    }

    fn add_style(&mut self, style: &Group<'_>) {
        let own = style.number("outlinelevel").and_then(|level| level.try_into().ok());
        self.outline_levels.extend(style.number("s").zip(own.or_else(|| level_by_name(&self.words(style)))));
    }

    /// The text of a group that holds only a name or a value.
    pub(super) fn words(&self, group: &Group<'_>) -> String {
        let mut words = String::new();
        let mut bytes = Vec::new();
        let mut has_stand_in = false;
        for item in &group.0 {
            let skipped = usize::from(std::mem::take(&mut has_stand_in));
            match item {
                Item::Text(text) => bytes.extend(text.iter().skip(skipped)),
                Item::Byte(byte) if skipped == 0 => bytes.push(*byte),
                Item::Word("u", Some(unit)) => {
                    words += &self.encoding.decode_without_bom_handling(&std::mem::take(&mut bytes)).0;
                    words.extend(char::from_u32(u32::from(*unit as u16)));
                    has_stand_in = true;
                }
                _ => {}
            }
        }
        words += &self.encoding.decode_without_bom_handling(&bytes).0;
        words.replace(['\r', '\n'], "").trim().trim_end_matches(';').to_owned()
    }
}
