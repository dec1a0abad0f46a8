//! The writer of JSON: `{pages, blocks, omissions}`. `docs/reading.md` has the fields.

use serde::Serialize;

use super::{Block, Bounds, Cell, Kind, Place, Row, Span, Style, Text, map::Contents};
use crate::{Label, Omission, Omitted, Outline};

/// Writes a document in pieces, so that a large one need not be held.
pub struct JsonWriter {
    has_block: bool,
}

impl JsonWriter {
    /// Adds to `out` what comes before the blocks.
    pub fn begin(contents: &Contents, outline: &Outline, out: &mut Vec<u8>) -> Self {
        let mut members = outline.members.iter().filter(|member| !member.pages.is_empty()).peekable();
        let pages = contents.pages.iter().zip(1..).map(|(page, number)| {
            while members.next_if(|member| member.pages.end <= number).is_some() {}
            let member = members.peek().filter(|member| member.pages.contains(&number));
            JsonPage::of(number, &page.label, member.map(|member| member.path.as_str()))
        });
        out.extend(br#"{"pages":"#);
        write(&pages.collect::<Vec<_>>(), out);
        out.extend(br#","blocks":["#);
        Self { has_block: false }
    }

    /// Adds the next block.
    pub fn block(&mut self, block: &Block, out: &mut Vec<u8>) {
        out.extend(if std::mem::replace(&mut self.has_block, true) { ",\n" } else { "\n" }.bytes());
        write(block, out);
    }

    /// Adds what comes after the blocks.
    pub fn end(self, outline: &Outline, out: &mut Vec<u8>) {
        out.extend(b"\n],\"omissions\":");
        write(&outline.omissions.iter().map(JsonOmission::of).collect::<Vec<_>>(), out);
        out.extend(b"}\n");
    }
}

fn write(value: &impl Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(out, value).expect("these types have string keys");
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize)]
struct JsonPage<'a> {
    number: usize,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    member: Option<&'a str>,
}

impl<'a> JsonPage<'a> {
    fn of(number: usize, label: &'a Label, member: Option<&'a str>) -> Self {
        let (kind, name) = match label {
            Label::Page => ("page", None),
            Label::Slide => ("slide", None),
            Label::Sheet(name) => ("sheet", Some(name.as_str())),
            Label::Time(_) => ("minute", None),
        };
        Self { number, kind, name, member }
    }
}

#[derive(Serialize)]
struct JsonOmission<'a> {
    what: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pages: Option<[usize; 2]>,
    cause: crate::Cause,
    reason: &'a str,
}

impl<'a> JsonOmission<'a> {
    fn of(Omission { what, cause, reason }: &'a Omission) -> Self {
        let pages = if let Omitted::Pages { first, last } = *what { Some([first, last]) } else { None };
        Self { what: what.to_string(), pages, cause: *cause, reason }
    }
}

#[derive(Default, Serialize)]
struct JsonBlock<'a> {
    kind: &'static str,
    text: std::borrow::Cow<'a, str>,
    page: usize,
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    bounds: Option<[f64; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clause: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paragraph: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<u8>,
    #[serde(skip_serializing_if = "is_default")]
    bulleted: bool,
    #[serde(skip_serializing_if = "is_default")]
    language: &'a str,
    #[serde(skip_serializing_if = "is_default")]
    quotes: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    spans: Vec<JsonSpan<'a>>,
    #[serde(flatten)]
    table: Option<JsonTable<'a>>,
}

#[derive(Serialize)]
struct JsonTable<'a> {
    rows: usize,
    columns: usize,
    #[serde(skip_serializing_if = "is_default")]
    continues: bool,
    cells: Vec<JsonCell<'a>>,
}

#[derive(Serialize)]
struct JsonCell<'a> {
    row: usize,
    column: usize,
    text: &'a str,
    #[serde(skip_serializing_if = "is_one")]
    row_span: usize,
    #[serde(skip_serializing_if = "is_one")]
    column_span: usize,
    #[serde(skip_serializing_if = "is_default")]
    header: bool,
    /// It is more of a cell that began in the table's last part.
    #[serde(skip_serializing_if = "is_default")]
    continues: bool,
    #[serde(skip_serializing_if = "is_default")]
    value: &'a str,
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    bounds: Option<[f64; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    spans: Vec<JsonSpan<'a>>,
}

fn is_one(count: &usize) -> bool {
    *count == 1
}

/// Its ends count in characters.
#[derive(Serialize)]
struct JsonSpan<'a> {
    start: usize,
    end: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    styles: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<usize>,
}

impl Serialize for Block {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = JsonBlock {
            kind: self.kind.name(),
            text: self.text.as_str().into(),
            page: self.page,
            bounds: self.bounds().map(Bounds::edges),
            quotes: self.quotes,
            confidence: self.confidence.map(|percent| f64::from(percent) / 100.0),
            spans: spans(&self.text),
            ..JsonBlock::default()
        };
        match &self.place {
            Place::Cells(cells) => json.range = Some(cells.to_string()),
            Place::Time(seconds) => json.time = Some(*seconds),
            Place::Clause(number) => json.clause = Some(number),
            Place::Paragraph(count) => json.paragraph = Some(*count),
            Place::Page | Place::Bounds(_) => {}
        }
        match &self.kind {
            Kind::Heading { level } => json.level = Some(*level),
            Kind::ListItem { depth, is_bulleted } => {
                (json.level, json.bulleted) = (Some(depth.saturating_add(1)), *is_bulleted);
            }
            Kind::Code { language } => json.language = language,
            Kind::Table { continues } => {
                json.text = lines(&self.rows).into();
                let columns = self.rows.first().map_or(0, |row| row.cells.len());
                json.table =
                    Some(JsonTable { rows: self.rows.len(), columns, continues: *continues, cells: cells(&self.rows) });
            }
            _ => {}
        }
        json.serialize(serializer)
    }
}

impl Kind {
    /// As JSON has it, such as `list_item`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Paragraph => "paragraph",
            Self::Heading { .. } => "heading",
            Self::ListItem { .. } => "list_item",
            Self::Table { .. } => "table",
            Self::Code { .. } => "code",
            Self::Formula => "formula",
            Self::Picture => "picture",
            Self::Caption => "caption",
            Self::Note => "note",
            Self::Member => "member",
        }
    }
}

/// Those that have a style or a link.
fn spans(text: &Text) -> Vec<JsonSpan<'_>> {
    let mut spans: Vec<(Style, JsonSpan<'_>)> = Vec::new();
    let mut end = 0;
    for Span { text, style, link, picture, .. } in text.spans().filter(|_| !text.is_plain()) {
        let start = end;
        end += text.chars().count();
        match spans.last_mut() {
            Some((known, last)) if (*known, last.link, last.end, picture) == (style, link, start, None) => {
                last.end = end
            }
            _ if style.is_empty() && link.is_none() => {}
            _ => {
                let styles = style.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect();
                spans.push((style, JsonSpan { start, end, styles, link, picture }));
            }
        }
    }
    spans.into_iter().map(|(_, span)| span).collect()
}

/// A line for each row, with a tab between its cells. A merged cell stands once.
fn lines(rows: &[Row]) -> String {
    let words =
        |cell: &Cell| if cell.joins.any() { String::new() } else { cell.text.as_str().replace(['\n', '\t'], " ") };
    rows.iter().map(|row| row.cells.iter().map(words).collect::<Vec<_>>().join("\t")).collect::<Vec<_>>().join("\n")
}

fn cells(rows: &[Row]) -> Vec<JsonCell<'_>> {
    let mut cells = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        // A cell that began in the table's last part begins again in this one.
        let begins = |(_, cell): &(usize, &Cell)| !cell.joins.left && (!cell.joins.above || index == 0);
        for (column, cell) in row.cells.iter().enumerate().filter(begins) {
            let goes_down = |below: &&Row| below.cells.get(column).is_some_and(|it| it.joins.above && !it.joins.left);
            cells.push(JsonCell {
                row: index,
                column,
                text: cell.text.as_str(),
                row_span: 1 + rows[index + 1..].iter().take_while(goes_down).count(),
                column_span: 1 + row.cells[column + 1..].iter().take_while(|it| it.joins.left).count(),
                header: row.is_header,
                continues: cell.joins.above,
                value: &cell.value,
                bounds: cell.text.bounds().map(Bounds::edges),
                address: row.address(column).map(|address| address.to_string()),
                spans: spans(&cell.text),
            });
        }
    }
    cells
}
