//! A spreadsheet, read a row at a time. Each cell is saved as it is shown, beside its value.

use std::io::BufRead;

use attachd_core::{
    Result, Sink,
    document::{Address, Cells, Style, Text},
};

use super::{
    super::{
        package::Package,
        sheets::{Book, Content, Sheet},
    },
    Reader, bands,
    frames::is_shape,
};
use crate::formats::{
    colour::Colour,
    flow::{Block, Comment, Look},
    xml::{Element, Node, Stream},
};

/// A fill that is repeated further is that of a whole row or column.
const MAX_REPEATED: usize = 1000;

pub(crate) fn read(package: &Package<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let shared = package.lesser_part("styles.xml", sink);
    let mut sheets =
        Sheets { reader: Reader::new(package, &shared, sink), shared: &shared, book: Book::default(), open: None };
    package.stream("content.xml", |stream| sheets.read(stream))?;
    sheets.close();
    Ok(())
}

struct Sheets<'a, 's> {
    reader: Reader<'a, 's>,
    shared: &'a Element,
    book: Book,
    open: Option<OpenSheet>,
}

#[derive(Default)]
struct OpenSheet {
    sheet: Sheet,
    next_row: u32,
    next_column: u32,
    /// Where each run of columns ends, and the style of its cells that name none.
    column_styles: Vec<(u32, Option<String>)>,
}

fn count(element: &Element, name: &str) -> u32 {
    element.number(name).unwrap_or(1).max(1)
}

fn is_hidden(line: &Element) -> bool {
    line.attr("visibility").is_some_and(|visibility| visibility != "visible")
}

impl Sheets<'_, '_> {
    fn read(&mut self, mut stream: Stream<&mut dyn BufRead>) -> Result<()> {
        while let Some(element) = stream.open()? {
            match (element.name(), &mut self.open) {
                ("automatic-styles" | "font-face-decls", _) => self.reader.styles.add(&stream.fill(element)?),
                ("tracked-changes" | "dde-links", _) => drop(stream.fill(element)?),
                ("forms", _) => self.reader.note_controls(&stream.fill(element)?),
                ("table", _) => self.begin(&element),
                ("table-column", Some(open)) => {
                    let first = open.next_column;
                    open.next_column = first.saturating_add(count(&element, "number-columns-repeated"));
                    open.column_styles
                        .push((open.next_column, element.attr("default-cell-style-name").map(str::to_owned)));
                    if is_hidden(&element) {
                        open.sheet.hidden_columns.add(first..=open.next_column - 1);
                    }
                }
                ("table-row", Some(open)) => self.reader.sheet_row(&stream.fill(element)?, open)?,
                ("shapes", Some(open)) => self.reader.draw(&stream.fill(element)?, None, &mut open.sheet),
                _ => {}
            }
        }
        Ok(())
    }

    fn begin(&mut self, table: &Element) {
        self.close();
        let (styles, style) = (&self.reader.styles, table.attr("style-name"));
        let mut sheet = Sheet::default();
        sheet.name = table.attr("name").unwrap_or_default().to_owned();
        sheet.is_hidden = styles.property("table", style, "table-properties", "display") == Some("false");
        let page = styles.chain("table", style).find_map(|style| style.attr("master-page-name"));
        for page in self.shared.within("master-page").filter(|it| it.attr("name") == page) {
            for (kind, name) in [("header", "Header"), ("footer", "Footer")] {
                let lines = bands(page, kind).flat_map(|band| band.within("p"));
                sheet.add_margin_words(name, &lines.map(typed_words).collect::<Vec<_>>().join(" "));
            }
        }
        self.open = Some(OpenSheet { sheet, ..OpenSheet::default() });
    }

    fn close(&mut self) {
        if let Some(open) = self.open.take() {
            self.book.add(open.sheet, self.reader.sink);
        }
    }
}

/// `of:=SUM([.B2:.B9])` as `SUM(B2:B9)`.
fn as_typed(formula: &str) -> String {
    let formula = formula.split_once('=').map_or(formula, |(_, rest)| rest);
    let plain = |code: &str| code.replace("[.", "").replace(":.", ":").replace(['[', ']'], "");
    let parts =
        formula.split('"').enumerate().map(|(index, it)| if index % 2 == 0 { plain(it) } else { it.to_owned() });
    parts.collect::<Vec<_>>().join("\"")
}

/// Without its fields, such as the page's number, which are saved with no true value.
fn typed_words(line: &Element) -> String {
    let words = |node: &Node| match node {
        Node::Text(text) => text.clone(),
        Node::Element(span) if span.name() == "span" => typed_words(span),
        Node::Element(_) => " ".to_owned(),
    };
    line.children.iter().map(words).collect()
}

impl Reader<'_, '_> {
    fn sheet_row(&mut self, row: &Element, open: &mut OpenSheet) -> Result<()> {
        let rows = open.next_row..open.next_row.saturating_add(count(row, "number-rows-repeated"));
        open.next_row = rows.end;
        let sheet = &mut open.sheet;
        if is_hidden(row) {
            sheet.hidden_rows.add(rows.start..=rows.end - 1);
        }
        let further = |column: u16, count: u32| column.saturating_add(count.try_into().unwrap_or(u16::MAX));
        let mut columns = 0..0;
        for cell in row.elements() {
            columns = columns.end..further(columns.end, count(cell, "number-columns-repeated"));
            let first = Address { row: rows.start, column: columns.start };
            let last = Address {
                row: first.row.saturating_add(count(cell, "number-rows-spanned") - 1),
                column: further(first.column, count(cell, "number-columns-spanned") - 1),
            };
            sheet.merged.extend((last != first).then_some(Cells { first, last }));
            for note in cell.all("annotation") {
                sheet.comments.push(Comment { place: first.to_string(), ..self.comment(note) });
            }
            self.draw(cell, Some(first.row), sheet);
            let of_column =
                open.column_styles.get(open.column_styles.partition_point(|(end, _)| *end <= first.column.into()));
            let style = cell.attr("style-name").or_else(|| of_column?.1.as_deref());
            let look = self.styles.look("table-cell", style, &Look::default().on(Some(Colour::WHITE)));
            let places = || rows.clone().flat_map(|row| columns.clone().map(move |column| Address { row, column }));
            if let Some(fill) = self.styles.fill("table-cell", style) {
                places().take(MAX_REPEATED).for_each(|place| sheet.grid.paint(place, fill));
            }
            if let Some(formula) = cell.attr("formula") {
                places().take(MAX_REPEATED).for_each(|place| sheet.formulas.add(place, &as_typed(formula)));
            }
            let content = self.content(cell, &look);
            if !content.text.is_blank() && cell.name() == "table-cell" && !columns.is_empty() {
                places().try_for_each(|place| sheet.grid.set(place, &content, look.is_bold))?;
            }
        }
        Ok(())
    }

    fn content(&mut self, cell: &Element, look: &Look) -> Content {
        let lines: Vec<Text> = cell.all("p").map(|line| self.paragraph(line, look).cell_text()).collect();
        let text = Text::joined(&lines, "\n");
        let shown = text.as_str();
        let stored = |name| cell.attr(name).unwrap_or_default();
        let is_blanked = !lines.is_empty() && shown.is_empty();
        let content = match (cell.number::<f64>("value"), cell.attr("date-value")) {
            _ if shown.starts_with('#') || shown.starts_with("Err:") => text.into(),
            (Some(value), _) => Content::number(shown, value).styled_if(look.is_struck, Style::STRUCK),
            (_, Some(date)) => Content::date(shown, date).styled_if(look.is_struck, Style::STRUCK),
            _ if !shown.is_empty() => text.into(),
            _ if cell.attr("value-type").is_none() => stored("formula").trim_start_matches("of:").into(),
            _ => [stored("string-value"), stored("boolean-value"), stored("time-value")].concat().into(),
        };
        content.styled_if(is_blanked || look.is_unseen(), Style::HIDDEN)
    }

    fn draw(&mut self, parent: &Element, row: Option<u32>, sheet: &mut Sheet) {
        for shape in parent.elements().filter(|element| element.name() != "p") {
            if shape.name() == "a" {
                self.draw(shape, row, sheet);
            } else if is_shape(shape.name()) {
                let mark = self.shape(shape, &Look::default());
                self.floating.push(Block::of_mark(&mark));
                sheet.draw(row, std::mem::take(&mut self.floating));
            }
        }
    }
}
