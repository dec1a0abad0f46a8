//! Rows of cells as a Markdown table, the same for every format.

use std::fmt::Write;

/// Writes one row of `width` cells. Padding would only cost tokens.
pub(super) fn write_row(out: &mut String, cells: impl IntoIterator<Item = impl AsRef<str>>, width: usize) {
    let mut count = 0;
    for cell in cells {
        let cell = cell.as_ref().trim();
        out.push_str("| ");
        if cell.contains(['|', '\n', '\r', '\u{c}']) {
            let lines = cell.split(['\n', '\r', '\u{c}']).map(str::trim).filter(|line| !line.is_empty());
            out.push_str(&lines.collect::<Vec<_>>().join("<br>").replace('|', "\\|"));
        } else {
            out.push_str(cell);
        }
        out.push(' ');
        count += 1;
    }
    (count..width).for_each(|_| out.push_str("|  "));
    out.push_str("|\n");
}

/// The number of cells up to the last that is filled.
pub(super) fn filled_width(row: &[impl AsRef<str>]) -> usize {
    row.iter().rposition(|cell| !cell.as_ref().trim().is_empty()).map_or(0, |last| last + 1)
}

/// A table that is written a row at a time. Empty rows are left out, and what stands alone in a row
/// above the header is a title.
pub(super) struct Table {
    out: String,
    width: usize,
    titles: Vec<(usize, String)>,
    has_header: bool,
}

impl Table {
    /// More lone cells than this are the table's own first column.
    const MAX_TITLES: usize = 10;

    /// `width` is the greatest [`filled_width`] of the rows to come.
    pub(super) fn new(width: usize) -> Self {
        Self { out: String::new(), width, titles: Vec::new(), has_header: false }
    }

    pub(super) fn push(&mut self, row: &[impl AsRef<str>]) {
        let row = &row[..filled_width(row)];
        let Some((last, before)) = row.split_last() else { return };
        if !self.has_header && self.width > 1 && filled_width(before) == 0 && self.titles.len() < Self::MAX_TITLES {
            return self.titles.push((before.len(), last.as_ref().trim().to_owned()));
        }
        if self.titles.len() == Self::MAX_TITLES {
            self.flush_titles_as_rows();
        }
        for (_, title) in self.titles.drain(..) {
            let _ = writeln!(self.out, "{title}\n");
        }
        self.write(row);
    }

    fn flush_titles_as_rows(&mut self) {
        for (column, title) in std::mem::take(&mut self.titles) {
            self.write(&[vec![""; column], vec![&title]].concat());
        }
    }

    fn write(&mut self, row: &[impl AsRef<str>]) {
        write_row(&mut self.out, row, self.width);
        if !std::mem::replace(&mut self.has_header, true) {
            write_row(&mut self.out, std::iter::repeat_n("---", self.width), self.width);
        }
    }

    pub(super) fn finish(mut self) -> String {
        self.flush_titles_as_rows();
        self.out
    }
}

/// These rows as a table.
pub(super) fn render(rows: &[Vec<String>]) -> String {
    let mut table = Table::new(rows.iter().map(|row| filled_width(row)).max().unwrap_or(0));
    rows.iter().for_each(|row| table.push(row));
    table.finish()
}
