//! Excel's binary workbooks: the parts of an XML workbook, as records. See [MS-XLSB].
//!
//! [MS-XLSB]: https://learn.microsoft.com/openspecs/office_file_formats/ms-xlsb/

use attachd_core::{
    Result, Sink,
    document::{Address, Cells},
};

use super::{
    super::{
        compound::{u16_at, u32_at, utf16},
        package::{Links, Package},
    },
    Book, Sheet,
    style::{Styles, Text, Value, binary_font, error_name, packed_number, truth},
    xlsx::add_drawings,
};
use crate::formats::{flow::Comment, xml::damaged};

const ROW: usize = 0;
const SHARED_STRING: usize = 19;
const FONT: usize = 43;
const FORMAT: usize = 44;
const STYLE: usize = 47;
const COLUMNS: usize = 60;
const PROPERTIES: usize = 153;
const SHEET: usize = 156;
const MERGED: usize = 176;
const MARGINS: usize = 479;
const LINK: usize = 494;
const CELL_STYLES: usize = 617;
const AUTHOR: usize = 632;
const COMMENT: usize = 635;
const COMMENT_TEXT: usize = 637;

struct Record<'a> {
    kind: usize,
    body: &'a [u8],
}

/// A record begins with its kind and its length, each in seven bits a byte.
fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    fn number(bytes: &mut &[u8]) -> Option<usize> {
        let length = bytes.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
        Some(bytes.split_off(..length)?.iter().rfold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)))
    }
    std::iter::from_fn(move || {
        let kind = number(&mut bytes)?;
        let length = number(&mut bytes)?;
        Some(Record { kind, body: bytes.split_off(..length)? })
    })
}

/// The string at this place, and where it ends.
fn string_at(body: &[u8], at: usize) -> Option<(String, usize)> {
    const ABSENT: usize = 0xffff_ffff;
    let count = Some(u32_at(body, at)?).filter(|&count| count != ABSENT).unwrap_or(0);
    let end = at + 4 + count * 2;
    Some((utf16(body.get(at + 4..end)?), end))
}

fn rich_text(body: &[u8], styles: &Styles) -> Option<Text> {
    let (words, end) = string_at(body, 1)?;
    let mut text = Text::plain(words);
    if body[0] & 1 != 0 {
        for turn in body.get(end + 4..)?.chunks_exact(4).take(u32_at(body, end)?) {
            text.turn_at_unit(u16_at(turn, 0)?, styles.font(u16_at(turn, 2)?));
        }
    }
    Some(text)
}

fn area_at(body: &[u8], at: usize) -> Option<Cells> {
    let place = |at| Some(Address { row: u32_at(body, at)? as u32, column: u32_at(body, at + 8)? as u16 });
    Some(Cells { first: place(at)?, last: place(at + 4)? })
}

pub(crate) fn read(package: &Package<'_>, sink: &mut Sink<'_>) -> Result<()> {
    const PATH: &str = "xl/workbook.bin";
    let workbook = package.bytes(PATH).ok_or_else(damaged)?;
    let links = package.links(PATH);
    let linked =
        |links: &Links, kind| links.of_kind(kind).next().and_then(|path| package.bytes(path)).unwrap_or_default();
    let is_1904 =
        records(&workbook).any(|it| it.kind == PROPERTIES && it.body.first().is_some_and(|flags| flags & 1 != 0));
    let styles = styles(&linked(&links, "styles"), is_1904);
    let strings = linked(&links, "sharedStrings");
    let strings = records(&strings).filter(|record| record.kind == SHARED_STRING);
    let strings: Vec<Text> = strings.map(|record| rich_text(record.body, &styles).unwrap_or_default()).collect();
    let mut book = Book::default();
    for entry in records(&workbook).filter(|record| record.kind == SHEET) {
        let (id, end) = string_at(entry.body, 8).ok_or_else(damaged)?;
        let (name, _) = string_at(entry.body, end).ok_or_else(damaged)?;
        let path = &links.get(&id).ok_or_else(damaged)?.target;
        let links = package.links(path);
        let sheet = Sheet { name, is_hidden: entry.body[0] != 0, ..Sheet::default() };
        let mut reader = Reader { sheet, styles: &styles, strings: &strings, links: &links, next: Address::default() };
        for record in records(&package.bytes(path).ok_or_else(damaged)?) {
            reader.cell(&record).transpose()?;
            reader.other(&record);
        }
        add_drawings(&mut reader.sheet, package, &links, sink);
        reader.sheet.comments = comments(&linked(&links, "comments"));
        book.add(reader.sheet, sink);
    }
    Ok(())
}

fn styles(part: &[u8], is_1904: bool) -> Styles {
    let mut styles = Styles::default();
    styles.is_1904 = is_1904;
    let mut are_of_cells = false;
    for Record { kind, body } in records(part) {
        let string = |at| string_at(body, at).unwrap_or_default().0;
        let number = |at| u16_at(body, at).unwrap_or(0);
        match kind {
            FONT => styles.fonts.push(binary_font(body, 4, &string(21))),
            FORMAT => styles.define_format(number(0) as u32, &string(2)),
            CELL_STYLES => are_of_cells = true,
            STYLE if are_of_cells => styles.add(number(4), number(2) as u32),
            _ => {}
        }
    }
    styles
}

fn comments(part: &[u8]) -> Vec<Comment> {
    let mut authors = Vec::new();
    let mut comments: Vec<Comment> = Vec::new();
    for Record { kind, body } in records(part) {
        match (kind, comments.last_mut()) {
            (AUTHOR, _) => authors.push(string_at(body, 0).unwrap_or_default().0),
            (COMMENT, _) => comments.push(Comment {
                author: u32_at(body, 0).and_then(|index| authors.get(index)).cloned().unwrap_or_default(),
                place: area_at(body, 4).map(|area| area.first.to_string()).unwrap_or_default(),
                ..Comment::default()
            }),
            (COMMENT_TEXT, Some(comment)) => comment.text = string_at(body, 1).unwrap_or_default().0.into(),
            _ => {}
        }
    }
    comments
}

struct Reader<'a> {
    sheet: Sheet,
    styles: &'a Styles,
    strings: &'a [Text],
    links: &'a Links,
    next: Address,
}

impl Reader<'_> {
    /// The kinds 1 to 7 are plain cells, 8 to 11 formulas, and 12 to 18 plain cells that follow the one before.
    fn cell(&mut self, record: &Record<'_>) -> Option<Result<()>> {
        const RICH: usize = 62;
        let (kind, column, body) = match record.kind {
            1..=11 | RICH => (record.kind, u32_at(record.body, 0)? as u16, &record.body[4..]),
            12..=18 => (record.kind - 11, self.next.column, record.body),
            _ => return None,
        };
        self.next.column = column.saturating_add(1);
        let own;
        let value = match kind {
            2 => Value::Number(packed_number(u32_at(body, 4)? as u32)),
            3 | 11 => Value::Word(error_name(*body.get(4)?)),
            4 | 10 => Value::Word(truth(*body.get(4)? != 0)),
            5 | 9 => Value::Number(f64::from_le_bytes(*body.get(4..)?.first_chunk()?)),
            6 | 8 | RICH => {
                own = if kind == RICH {
                    rich_text(body.get(4..)?, self.styles)?
                } else {
                    Text::plain(string_at(body, 4)?.0)
                };
                Value::Text(&own)
            }
            7 => Value::Text(self.strings.get(u32_at(body, 4)?)?),
            _ => return None,
        };
        let style = u32_at(body, 0)? & 0xff_ffff;
        Some(self.styles.fill(&mut self.sheet.grid, Address { column, ..self.next }, style, &value))
    }

    fn other(&mut self, &Record { kind, body }: &Record<'_>) -> Option<()> {
        const ROW_IS_HIDDEN: u8 = 0x10;
        let first = u32_at(body, 0)? as u32;
        match kind {
            ROW => {
                self.next = Address { row: first, column: 0 };
                if body.get(11)? & ROW_IS_HIDDEN != 0 {
                    self.sheet.hidden_rows.add(first..=first);
                }
            }
            COLUMNS if body.get(16)? & 1 != 0 || u32_at(body, 8)? == 0 => {
                self.sheet.hidden_columns.add(first..=u32_at(body, 4)? as u32)
            }
            MERGED => self.sheet.merged.push(area_at(body, 0)?),
            LINK => self.sheet.links.push((
                area_at(body, 0)?.first,
                self.links.get(&string_at(body, 16)?.0).filter(|it| it.is_external)?.target.clone(),
            )),
            MARGINS => {
                let (header, end) = string_at(body, 2)?;
                self.sheet.add_margin("Header", &header);
                self.sheet.add_margin("Footer", &string_at(body, end)?.0);
            }
            _ => {}
        }
        Some(())
    }
}
