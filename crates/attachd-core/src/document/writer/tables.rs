//! Tables, which read alike whatever format they came in.

use std::borrow::Cow;

use super::{Last, Setting, Writer};
use crate::document::{
    Block, Cell, Place, Row, Span, Style, Text, figure,
    map::{Step, Table},
};

pub(super) const MAX_TABLES: usize = 20_000;
/// A longer text is not repeated in the further places that its cell covers.
const LONGEST_REPEATED: usize = 120;
/// A lead that is repeated over a table's parts has no more rows.
const MAX_HEADER_ROWS: usize = 4;

/// The table that further rows go on with.
pub(super) struct OpenTable {
    quotes: String,
    rows: usize,
    is_on_record: bool,
}

impl Writer {
    pub(super) fn table(&mut self, block: &Block) {
        let Some(first) = block.rows.first() else { return };
        let quotes = "> ".repeat(block.quotes.into());
        self.separate(Last { is_item: false, quotes: block.quotes, is_verbatim: false });
        self.begin_table(block, first.cells.len(), quotes);
        if let Place::Cells(cells) = block.place {
            let remark = if block.text.is_blank() { String::new() } else { format!(", {}", block.text) };
            self.text += &format!("{cells}{remark}\n\n");
        }
        block.rows.iter().for_each(|row| self.row(row));
    }

    pub(super) fn begin_table(&mut self, block: &Block, columns: usize, quotes: String) {
        self.begin(block);
        let (start, line) = (self.text.len() as u64, self.line());
        let is_on_record = self.contents.tables.len() < MAX_TABLES;
        let table = Table { bytes: start..start, header: start..start, line, rows: 0, columns };
        self.contents.tables.extend(is_on_record.then_some(table));
        self.table = Some(OpenTable { quotes, rows: 0, is_on_record });
    }

    /// Adds a row to the open table, or begins one with it.
    pub(crate) fn row(&mut self, row: &Row) {
        let Some(table) = &self.table else { return self.table(&Block::table(vec![row.clone()])) };
        let (index, quotes) = (table.rows, table.quotes.clone());
        if index > 0 {
            self.text.push('\n');
        }
        let start = self.begin_row(row.is_header, &row.place);
        self.text += &quotes;
        let is_banner = row.cells.iter().skip(1).all(|cell| cell.joins.left);
        for (column, cell) in row.cells.iter().enumerate() {
            self.text += if column == 0 { "| " } else { " | " };
            match cell.joins.any() {
                false => self.cell(cell, &cell.text),
                true if is_banner && column > 0 => self.cell(cell, &Text::default()),
                true => self.cell(cell, &repeated(cell, !row.is_header && index > 0 && column > 0)),
            }
        }
        self.text += " |";
        self.end_row(start, row.is_header);
        if index == 0 {
            self.text += &format!("\n{quotes}|{}", " --- |".repeat(row.cells.len()));
        }
    }

    /// Gives where it begins.
    pub(super) fn begin_row(&mut self, is_header: bool, place: &Place) -> u64 {
        if self.table.as_ref().is_some_and(|table| table.rows > 0) {
            self.checkpoint();
        }
        Step::Row { skip: self.skip(), is_header, place: Cow::Borrowed(place) }.write(&mut self.steps);
        self.text.len() as u64
    }

    pub(super) fn end_row(&mut self, start: u64, is_header: bool) {
        self.end();
        let Some(open) = &mut self.table else { return };
        open.rows += 1;
        let Some(table) = self.contents.tables.last_mut().filter(|_| open.is_on_record) else { return };
        let end = self.text.len() as u64;
        (table.rows, table.bytes.end) = (open.rows, end);
        match open.rows {
            1 => table.header = start..end,
            2..=MAX_HEADER_ROWS if is_header => table.header.end = end,
            _ => {}
        }
    }

    fn cell(&mut self, cell: &Cell, text: &Text) {
        let words = text.as_str();
        let is_special = |byte: u8| matches!(byte, b'|' | b'\n' | b'\r' | 0x0c | b'[' | b'#' | b'~');
        let is_simple = text.is_plain() && !words.bytes().any(is_special);
        let simple = if is_simple { words.trim() } else { "" };
        self.begin_cell(simple);
        if cell.joins.any() {
            Step::Joins(cell.joins).write(&mut self.steps);
        }
        if !cell.value.is_empty() {
            Step::Value(&cell.value).write(&mut self.steps);
        }
        if !is_simple {
            self.inline(text, Setting::Cell);
        }
    }

    pub(super) fn begin_cell(&mut self, words: &str) {
        Step::Cell { skip: self.skip(), length: words.len() as u32 }.write(&mut self.steps);
        self.has_text |= !words.is_empty();
        self.text += words;
        self.stepped = self.text.len();
    }
}

/// What stands in a further place of a merged cell. `is_value` says that it is neither in the header nor a row's label.
fn repeated(cell: &Cell, is_value: bool) -> Text {
    let own: String = cell.text.spans().filter(|span| !span.style.contains(Style::ADDED)).map(|it| it.text).collect();
    if own.len() > LONGEST_REPEATED {
        return Text::added("(same)");
    }
    let mut text = cell.text.clone();
    // A year over several columns is their title. Down a column, it may be a sum.
    let may_be_summed = figure::is_amount(&own) || cell.joins.above && own.len() == 4 && figure::year(&own).is_some();
    if is_value && may_be_summed {
        text.push(Span::styled(" (merged)", Style::ADDED));
    }
    text
}
