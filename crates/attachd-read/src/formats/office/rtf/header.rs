//! The tables at the start of a file: its fonts, styles and authors.

use std::collections::HashMap;

use encoding_rs::Encoding;

use super::{
    super::{doc, docx::level_by_name},
    tree::{Group, Item},
};
use crate::formats::{
    colour::Colour,
    flow::{numbering::Level, symbols::Font},
};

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
    /// The first is usually "automatic".
    pub(super) colours: Vec<Option<Colour>>,
    /// Nothing can be behind its paragraphs but their own shading.
    pub(super) has_bare_paper: bool,
    /// Some section's first page has its own header and footer.
    pub(super) has_first_page: bool,
    /// The levels of each list, by the number that paragraphs name it by.
    pub(super) lists: HashMap<i32, Vec<Level>>,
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

/// Each ends with a semicolon.
fn colours(table: &Group<'_>) -> Vec<Option<Colour>> {
    let (mut colours, mut next) = (Vec::new(), None);
    for item in &table.0 {
        match item {
            Item::Word(name, Some(value)) => {
                let Some(channel) = ["red", "green", "blue"].iter().position(|it| it == name) else { continue };
                next.get_or_insert(Colour::BLACK).0[channel] = *value as u8;
            }
            Item::Text(text) => colours.extend(text.iter().filter(|&&byte| byte == b';').map(|_| next.take())),
            _ => {}
        }
    }
    colours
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
            colours: Vec::new(),
            has_bare_paper: ["shp", "background"].iter().all(|name| document.find(name).is_none()),
            has_first_page: [document].into_iter().chain(document.groups()).any(|it| it.number("titlepg").is_some()),
            lists: HashMap::new(),
        };
        for table in document.groups() {
            match table.name() {
                "fonttbl" => [table].into_iter().chain(table.groups()).for_each(|fonts| header.add_fonts(fonts)),
                "stylesheet" => table.groups().for_each(|style| header.add_style(style)),
                "listoverridetable" => header.add_lists(document, table),
                "colortbl" => header.colours = colours(table),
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
        let inherited = style.number("sbasedon").and_then(|parent| self.outline_levels.get(&parent).copied());
        self.outline_levels
            .extend(style.number("s").zip(own.or_else(|| level_by_name(&self.words(style))).or(inherited)));
    }

    fn add_lists(&mut self, document: &Group<'_>, uses: &Group<'_>) {
        let level = |level: &Group<'_>| {
            // The first character is the length of the rest.
            let stored = level.find("leveltext").map(|text| self.words(text)).unwrap_or_default();
            Level {
                numerals: doc::numerals(level.number("levelnfc").unwrap_or(0) as u8),
                pattern: doc::pattern(stored.get(1..).unwrap_or_default()),
                start: level.number("levelstartat").unwrap_or(1).unsigned_abs(),
                ..Level::default()
            }
        };
        let all: HashMap<_, _> = document
            .find("listtable")
            .into_iter()
            .flat_map(Group::groups)
            .map(|it| (it.number("listid"), it))
            .collect();
        let levels =
            |list: &Group<'_>| list.groups().filter(|it| it.name() == "listlevel").take(9).map(level).collect();
        self.lists =
            uses.groups().filter_map(|it| Some((it.number("ls")?, levels(all.get(&it.number("listid"))?)))).collect();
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
                Item::Word("par" | "line", _) => bytes.push(b' '),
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
