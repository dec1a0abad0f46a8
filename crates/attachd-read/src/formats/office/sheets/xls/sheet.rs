//! The records of one sheet.

use std::collections::BTreeMap;

use attachd_core::{
    Cause, Omitted, Result, Sink,
    document::{Address, Cells},
};

use super::{
    super::{
        super::{
            compound::{self, SHAPE, u16_at, u32_at, utf16},
            embedded::omit_object,
        },
        Sheet,
        style::{Text, Value, error_name, packed_number, truth},
    },
    BEGIN, END, Workbook,
    records::{Length, Record, records},
};
use crate::formats::flow::{Block, Comment, Look, Paragraph, fields::checkbox};

const FORMULA: usize = 0x06;
const HEADER: usize = 0x14;
const FOOTER: usize = 0x15;
const NOTE: usize = 0x1c;
const OBJECT: usize = 0x5d;
const COLUMNS: usize = 0x7d;
const PACKED_NUMBERS: usize = 0xbd;
const BLANKS: usize = 0xbe;
const RICH_LABEL: usize = 0xd6;
const MERGED: usize = 0xe5;
const DRAWING: usize = 0xec;
const SHARED_STRING: usize = 0xfd;
const SHAPE_TEXT: usize = 0x1b6;
const LINK: usize = 0x1b8;
const BLANK: usize = 0x201;
const NUMBER: usize = 0x203;
const LABEL: usize = 0x204;
const TRUTH_OR_ERROR: usize = 0x205;
const FORMULA_TEXT: usize = 0x207;
const ROW: usize = 0x208;
const PACKED_NUMBER: usize = 0x27e;
const CHART: usize = 0x1002;
const CHART_TEXT: usize = 0x100d;

/// Where a cell is, and its style.
#[derive(Clone, Copy, Default)]
struct Head {
    place: Address,
    style: usize,
}

struct Reader<'a> {
    sheet: Sheet,
    workbook: &'a Workbook,
    /// The last cell. A formula's text comes in a record of its own.
    head: Head,
    /// The last object's id, and what stands before its text.
    object: (usize, String),
    shape_texts: BTreeMap<usize, String>,
    has_embedded_object: bool,
    drawing: Vec<u8>,
}

pub(super) fn read(
    sheet: Sheet,
    bytes: &[u8],
    workbook: &Workbook,
    pictures: &[compound::Record<'_>],
    sink: &mut Sink<'_>,
) -> Result<Sheet> {
    let mut reader = Reader {
        sheet,
        workbook,
        head: Head::default(),
        object: Default::default(),
        shape_texts: BTreeMap::new(),
        has_embedded_object: false,
        drawing: Vec::new(),
    };
    let mut depth = 0;
    let mut is_whole = false;
    // The words of the chart that is being read. Its copy of the data looks like cells.
    let mut chart: Option<Vec<String>> = None;
    for record in records(bytes) {
        match (record.kind, &mut chart) {
            (BEGIN, _) => depth += 1,
            (END, _) => {
                reader.sheet.draw(None, chart.take().map(|words| omit_chart(&words, sink)).into_iter().collect());
                depth -= 1;
                is_whole = depth <= 0;
            }
            (CHART, _) => chart = Some(Vec::new()),
            (CHART_TEXT, Some(words)) => words.push(record.string(2, Length::Byte, workbook.alphabet)),
            (_, None) if depth == 1 => {
                reader.cell(&record).transpose()?;
                reader.other(&record);
            }
            _ => {}
        }
        if is_whole {
            break;
        }
    }
    if !is_whole {
        let what = Omitted::Other(format!("the end of the sheet {}", reader.sheet.name));
        sink.omit_for(Cause::Damaged, what, "the file is damaged");
    }
    Ok(reader.finish(pictures, sink))
}

fn omit_chart(words: &[String], sink: &mut Sink<'_>) -> Block {
    sink.omit_for(
        Cause::Unsupported,
        Omitted::Other("a chart".to_owned()),
        "of a chart in an .xls file, only the titles and the cells are read",
    );
    Paragraph::of(&format!("Chart, not drawn: {}", words.join("; ")), &Look::default()).into()
}

fn place_at(body: &[u8], row_at: usize, column_at: usize) -> Option<Address> {
    Some(Address { row: u16_at(body, row_at)? as u32, column: u16_at(body, column_at)? as u16 })
}

impl Reader<'_> {
    fn fill(&mut self, value: &Value<'_>) -> Result<()> {
        self.workbook.styles.fill(&mut self.sheet.grid, self.head.place, self.head.style, value)
    }

    fn cell(&mut self, record: &Record<'_>) -> Option<Result<()>> {
        let Workbook { alphabet, strings, .. } = self.workbook;
        let body = record.body;
        let text = |at| Text::plain(record.string(at, Length::Word, *alphabet));
        let float = || Some(Value::Number(f64::from_le_bytes(*body.get(6..)?.first_chunk()?)));
        let own;
        let value = match record.kind {
            FORMULA_TEXT => return Some(self.fill(&Value::Text(&text(0)))),
            PACKED_NUMBERS => return self.packed_numbers(body),
            BLANKS => return self.blanks(body),
            BLANK => Value::Word(""),
            NUMBER => float()?,
            PACKED_NUMBER => Value::Number(packed_number(u32_at(body, 6)? as u32)),
            SHARED_STRING => Value::Text(strings.get(u32_at(body, 6)?)?),
            LABEL | RICH_LABEL => {
                own = text(6);
                Value::Text(&own)
            }
            TRUTH_OR_ERROR if *body.get(7)? == 0 => Value::Word(truth(body[6] != 0)),
            TRUTH_OR_ERROR => Value::Word(error_name(body[6])),
            FORMULA if u16_at(body, 12)? != 0xffff => float()?,
            FORMULA => Value::Word(match body[6] {
                1 => truth(body[8] != 0),
                2 => error_name(body[8]),
                _ => "",
            }),
            _ => return None,
        };
        self.head = Head { place: place_at(body, 0, 2)?, style: u16_at(body, 4)? };
        Some(self.fill(&value))
    }

    /// They may have a fill.
    fn blanks(&mut self, body: &[u8]) -> Option<Result<()>> {
        let first = place_at(body, 0, 2)?;
        for (style, column) in body.get(4..body.len() - 2)?.chunks_exact(2).zip(first.column..u16::MAX) {
            self.head = Head { place: Address { column, ..first }, style: u16_at(style, 0)? };
            self.fill(&Value::Word("")).ok()?;
        }
        None
    }

    fn packed_numbers(&mut self, body: &[u8]) -> Option<Result<()>> {
        let first = place_at(body, 0, 2)?;
        for (cell, column) in body[4..].chunks_exact(6).zip(first.column..u16::MAX) {
            self.head = Head { place: Address { column, ..first }, style: u16_at(cell, 0)? };
            if let Err(error) = self.fill(&Value::Number(packed_number(u32_at(cell, 2)? as u32))) {
                return Some(Err(error));
            }
        }
        None
    }

    fn other(&mut self, record: &Record<'_>) -> Option<()> {
        const ROW_IS_HIDDEN: usize = 0x20;
        let body = record.body;
        let first = u16_at(body, 0)? as u32;
        let alphabet = self.workbook.alphabet;
        let length = if matches!(alphabet, super::Alphabet::Unicode) { Length::Word } else { Length::Byte };
        match record.kind {
            ROW if u16_at(body, 12)? & ROW_IS_HIDDEN != 0 => self.sheet.hidden_rows.add(first..=first),
            COLUMNS if u16_at(body, 8)? & 1 != 0 || u16_at(body, 4)? == 0 => {
                self.sheet.hidden_columns.add(first..=u16_at(body, 2)? as u32)
            }
            MERGED => {
                let area = |it: &[u8]| Some(Cells { first: place_at(it, 0, 4)?, last: place_at(it, 2, 6)? });
                self.sheet.merged.extend(body[2..].chunks_exact(8).filter_map(area));
            }
            HEADER => self.sheet.add_margin("Header", &record.string(0, length, alphabet)),
            FOOTER => self.sheet.add_margin("Footer", &record.string(0, length, alphabet)),
            LINK => self.sheet.links.push((place_at(body, 0, 4)?, address(body)?)),
            DRAWING => self.drawing.extend(record.whole()),
            OBJECT => self.object(record)?,
            SHAPE_TEXT => {
                let text = record.from(0).shape_text(u16_at(body, 10)?)?;
                self.shape_texts.insert(self.object.0, format!("{}{text}", self.object.1));
            }
            NOTE => {
                let (author, text) = match length {
                    Length::Word => (record.string(8, length, alphabet), self.shape_texts.remove(&u16_at(body, 6)?)?),
                    Length::Byte => (String::new(), record.string(4, Length::Word, alphabet)),
                };
                self.sheet.comments.push(Comment {
                    author,
                    place: place_at(body, 0, 2)?.to_string(),
                    text: text.into(),
                });
            }
            _ => {}
        }
        Some(())
    }

    /// An object's record is a list of fields, each with a kind and a length.
    fn object(&mut self, record: &Record<'_>) -> Option<()> {
        const PICTURE: usize = 8;
        const PICTURE_SOURCE: usize = 0x09;
        const BOX_STATE: usize = 0x12;
        self.drawing.extend(record.further.iter().copied().flatten());
        self.object = (u16_at(record.body, 6)?, String::new());
        for field in records(record.body) {
            match field.kind {
                BOX_STATE => self.object.1 = format!("{} ", checkbox(u16_at(field.body, 0)? == 1)),
                PICTURE_SOURCE => self.has_embedded_object |= u16_at(record.body, 4)? == PICTURE,
                _ => {}
            }
        }
        Some(())
    }

    fn finish(mut self, pictures: &[compound::Record<'_>], sink: &mut Sink<'_>) -> Sheet {
        const ANCHOR: u16 = 0xf010;
        for text in self.shape_texts.values() {
            self.sheet.draw(None, vec![Paragraph::of(text, &Look::default()).into()]);
        }
        for shape in compound::records(&self.drawing).flat_map(|drawing| drawing.within(SHAPE)) {
            let mark = shape.shape_picture(pictures, &[], sink);
            let row = shape.child(ANCHOR).and_then(|anchor| u16_at(anchor.body, 6));
            self.sheet.draw(row.map(|row| row as u32), mark.as_ref().map(Block::of_mark).into_iter().collect());
        }
        if self.has_embedded_object {
            self.sheet.draw(None, vec![Block::of_mark(&omit_object("an object", sink))]);
        }
        self.sheet
    }
}

/// The address in a link's record follows the id of its kind.
fn address(link: &[u8]) -> Option<String> {
    const WEB_ADDRESS: &[u8] = b"\xe0\xc9\xea\x79\xf9\xba\xce\x11\x8c\x82\x00\xaa\x00\x4b\xa9\x0b";
    let at = link.windows(WEB_ADDRESS.len()).position(|it| it == WEB_ADDRESS)? + WEB_ADDRESS.len();
    Some(utf16(link.get(at + 4..)?.get(..u32_at(link, at)?)?).split('\0').next()?.to_owned())
}
