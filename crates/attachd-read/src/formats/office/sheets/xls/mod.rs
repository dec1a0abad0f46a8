//! Workbooks of Excel 5 to Excel 2003. See [MS-XLS].
//!
//! [MS-XLS]: https://learn.microsoft.com/openspecs/office_file_formats/ms-xls/

mod records;
mod sheet;

use attachd_core::{Result, Sink};

use self::records::{Alphabet, Length, Record, records};
use super::{
    super::{
        Compound,
        compound::{self, PICTURE_ENTRY, u16_at, u32_at},
        locked,
    },
    Book, Sheet, palette,
    style::{Styles, Text, binary_font},
};
use crate::formats::{colour::Colour, flow::Look, xml::damaged};

const END: usize = 0x0a;
const DATE_SYSTEM: usize = 0x22;
const PASSWORD: usize = 0x2f;
const FONT: usize = 0x31;
const CODE_PAGE: usize = 0x42;
const SHEET: usize = 0x85;
const PALETTE: usize = 0x92;
const STYLE: usize = 0xe0;
const DRAWING_GROUP: usize = 0xeb;
const STRINGS: usize = 0xfc;
const FORMAT: usize = 0x41e;
const BEGIN: usize = 0x809;

/// What the sheets share.
struct Workbook {
    alphabet: Alphabet,
    styles: Styles,
    strings: Vec<Text>,
    drawings: Vec<u8>,
    entries: Vec<Entry>,
}

/// A sheet that is yet to be read.
struct Entry {
    start: usize,
    name: String,
    is_hidden: bool,
}

pub(crate) fn read(file: &mut Compound<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let bytes = file.stream("Workbook").or_else(|| file.stream("Book")).ok_or_else(damaged)?;
    let workbook = Workbook::read(&bytes)?;
    let group = compound::records(&workbook.drawings).next();
    let pictures = group.map(|group| group.within(PICTURE_ENTRY)).unwrap_or_default();
    let mut book = Book::default();
    for entry in &workbook.entries {
        let sheet = Sheet { name: entry.name.clone(), is_hidden: entry.is_hidden, ..Sheet::default() };
        let records = bytes.get(entry.start..).ok_or_else(damaged)?;
        let sheet = sheet::read(sheet, records, &workbook, &pictures, sink)?;
        book.add(sheet, sink);
    }
    Ok(())
}

impl Workbook {
    fn read(bytes: &[u8]) -> Result<Self> {
        const EXCEL_97: usize = 0x600;
        let first = records(bytes).next().filter(|record| record.kind == BEGIN).ok_or_else(damaged)?;
        let is_unicode = u16_at(first.body, 0) == Some(EXCEL_97);
        let alphabet = if is_unicode { Alphabet::Unicode } else { Alphabet::CodePage(encoding_rs::WINDOWS_1252) };
        let mut workbook = Self {
            alphabet,
            styles: Styles::default(),
            strings: Vec::new(),
            drawings: Vec::new(),
            entries: Vec::new(),
        };
        for record in records(bytes).take_while(|record| record.kind != END) {
            if record.kind == PASSWORD {
                return Err(locked());
            }
            workbook.take(&record);
        }
        if is_unicode {
            workbook.paint(bytes);
        }
        workbook.entries.dedup_by_key(|entry| entry.start);
        Ok(workbook)
    }

    /// The styles' colours come from a palette, which is after them in the file.
    fn paint(&mut self, bytes: &[u8]) {
        const SOLID: usize = 1;
        let all =
            |kind| records(bytes).take_while(|it| it.kind != END).filter(move |it| it.kind == kind).map(|it| it.body);
        let own = all(PALETTE).flat_map(|it| it.get(2..).unwrap_or_default().chunks_exact(4));
        let own: Vec<Colour> = own.map(|it| Colour([it[0], it[1], it[2]])).collect();
        let mut inks: Vec<Option<Colour>> = all(FONT).map(|it| palette::numbered(u16_at(it, 4)?, &own)).collect();
        inks.insert(inks.len().min(4), None);
        for (index, style) in all(STYLE).enumerate() {
            let pattern = u32_at(style, 14).map_or(0, |it| it >> 26);
            let fill = u16_at(style, 18).and_then(|it| palette::numbered(it & 0x7f, &own)).filter(|_| pattern != 0);
            let ground = if pattern == 0 { Some(Colour::WHITE) } else { fill.filter(|_| pattern == SOLID) };
            self.styles.paint(index, u16_at(style, 0).and_then(|font| *inks.get(font)?), ground, fill);
        }
    }

    fn take(&mut self, record: &Record<'_>) -> Option<()> {
        let first = u16_at(record.body, 0)?;
        match (record.kind, self.alphabet) {
            (CODE_PAGE, Alphabet::CodePage(_)) => {
                self.alphabet = Alphabet::CodePage(codepage::to_encoding(first as u16)?)
            }
            (DATE_SYSTEM, _) => self.styles.is_1904 = first == 1,
            (FONT, _) => {
                // No font has the number 4.
                if self.styles.fonts.len() == 4 {
                    self.styles.fonts.push(Look::default());
                }
                self.styles.fonts.push(binary_font(record.body, 6, &record.string(14, Length::Byte, self.alphabet)));
            }
            (FORMAT, Alphabet::Unicode) => {
                self.styles.define_format(first as u32, &record.string(2, Length::Word, self.alphabet))
            }
            (FORMAT, _) => self.styles.define_format(first as u32, &record.string(2, Length::Byte, self.alphabet)),
            (STYLE, _) => self.styles.add(first, u16_at(record.body, 2)? as u32),
            (DRAWING_GROUP, _) => self.drawings.extend(record.whole()),
            (STRINGS, _) => {
                let mut cursor = record.from(8);
                self.strings.extend(std::iter::from_fn(|| cursor.text(Length::Word, self.alphabet, &self.styles)));
            }
            (SHEET, _) => self.entries.push(Entry {
                start: u32_at(record.body, 0)?,
                name: record.string(6, Length::Byte, self.alphabet),
                is_hidden: record.body.get(4)? & 3 != 0,
            }),
            _ => {}
        }
        Some(())
    }
}
