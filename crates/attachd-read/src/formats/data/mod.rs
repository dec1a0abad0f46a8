//! Data files, which are for code to read. A model gets each table's shape and its first rows.

pub(super) mod parquet;
pub(super) mod sqlite;

use attachd_core::{Label, Omitted, Sink};

use super::{flow::shortened, table::write_row};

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
        let mut out =
            format!("## {}\n\nRows: {row_count}. Columns: {}.\n\n", super::flow::one_line(name), columns.len());
        write_row(&mut out, ["Column", "Type"], 2);
        write_row(&mut out, ["---"; 2], 2);
        columns.iter().for_each(|column| write_row(&mut out, [&column.name, &column.kind], 2));
        let shown = first_rows.len();
        if shown > 0 {
            out += "\n";
            write_row(&mut out, columns.iter().map(|column| &column.name), columns.len());
            write_row(&mut out, columns.iter().map(|_| "---"), columns.len());
        }
        for row in first_rows {
            write_row(&mut out, row.iter().map(|cell| shortened(cell, CELL_BYTES)), columns.len());
        }
        if (shown as u64) < *row_count {
            out += &format!("\n[Only the first {shown} of its {row_count} rows are shown. Code can read the rest.]\n");
            sink.omit(
                Omitted::Other(format!("the rows of {name} after the first {shown}")),
                "they are for code to read",
            );
        }
        sink.page(Label::Sheet(name.clone()), &out);
    }
}
