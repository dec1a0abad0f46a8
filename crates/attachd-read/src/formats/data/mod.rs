//! Data files, which are for code to read. A model gets each table's shape and its first rows.

pub(super) mod parquet;
pub(super) mod sqlite;

use attachd_core::{
    Cause, Label, Omitted, Sink,
    document::{Block, Row, Text},
};

use super::flow::shortened;

const FIRST_ROWS: usize = 20;
const CELL_BYTES: usize = 300;

struct Column {
    name: String,
    kind: String,
}

struct Table {
    name: String,
    columns: Vec<Column>,
    row_count: u64,
    first_rows: Vec<Vec<String>>,
}

impl Table {
    fn write(&self, sink: &mut Sink<'_>) {
        let Self { name, columns, row_count, first_rows } = self;
        sink.start_page(Label::Sheet(name.clone()));
        sink.block(&Block::heading(2, name.as_str()));
        sink.block(&Block::paragraph(format!("Rows: {row_count}. Columns: {}.", columns.len())));
        let kinds = columns.iter().map(|column| Row::of([column.name.as_str(), &column.kind]));
        sink.block(&Block::table([Row::header(["Column", "Type"])].into_iter().chain(kinds).collect()));
        let shown = first_rows.len();
        if shown > 0 {
            sink.block(&Block::table(vec![Row::header(columns.iter().map(|column| column.name.as_str()))]));
        }
        for row in first_rows {
            sink.row(&Row::of(row.iter().map(|cell| shortened(cell, CELL_BYTES))));
        }
        if (shown as u64) < *row_count {
            let remark = format!("[Only the first {shown} of its {row_count} rows are shown. Code can read the rest.]");
            sink.block(&Block::paragraph(Text::added(&remark)));
            let rest = Omitted::Other(format!("the rows of {name} after the first {shown}"));
            sink.omit_for(Cause::Limit, rest, "they are for code to read");
        }
    }
}
