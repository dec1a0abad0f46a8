//! Rows of cells as a Markdown table, the same for every format.

use std::fmt::Write;

/// Writes one row of `width` cells. Padding would only cost tokens.
pub(crate) fn write_row(out: &mut String, cells: impl IntoIterator<Item = impl AsRef<str>>, width: usize) {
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
    for _ in count..width {
        out.push_str("|  ");
    }
    out.push_str("|\n");
}

/// What stands in the further places that a cell with this text spans.
pub(super) fn spread(text: &str) -> &str {
    const LONGEST_REPEATED: usize = 120;
    if text.len() <= LONGEST_REPEATED { text } else { "(same)" }
}

/// A number, an amount or a date.
pub(super) fn is_figure(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let letters = text.chars().filter(|it| it.is_alphabetic()).count();
    digits > 0 && letters <= 3 && digits > letters
}

pub(super) fn year(text: &str) -> Option<u16> {
    text.parse().ok().filter(|year| (1900..2200).contains(year))
}

/// What stands in the further places that an amount spans. It must not be added up twice.
pub(super) fn merged(amount: &str) -> String {
    format!("{amount} (merged)")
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
    titles: Vec<Title>,
    has_header: bool,
}

/// A cell that stands alone in its row.
struct Title {
    column: usize,
    text: String,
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
        let may_be_title = !self.has_header && self.width > 1 && filled_width(before) == 0;
        if may_be_title && self.titles.len() < Self::MAX_TITLES {
            self.titles.push(Title { column: before.len(), text: last.as_ref().trim().to_owned() });
            return;
        }
        if self.titles.len() == Self::MAX_TITLES {
            self.flush_titles_as_rows();
        }
        // A lone cell over a column of figures is their header, as pandas writes a series.
        let header =
            self.titles.pop_if(|it| it.column + 1 == self.width && row.len() == self.width && is_figure(last.as_ref()));
        for title in self.titles.drain(..) {
            let _ = writeln!(self.out, "{}\n", title.text);
        }
        self.titles.extend(header);
        self.flush_titles_as_rows();
        self.write(row);
    }

    fn flush_titles_as_rows(&mut self) {
        for title in std::mem::take(&mut self.titles) {
            let mut row = vec![""; title.column];
            row.push(title.text.as_str());
            self.write(&row);
        }
    }

    fn write(&mut self, row: &[impl AsRef<str>]) {
        write_row(&mut self.out, row, self.width);
        if !self.has_header {
            self.has_header = true;
            write_row(&mut self.out, std::iter::repeat_n("---", self.width), self.width);
        }
    }

    pub(super) fn finish(mut self) -> String {
        self.flush_titles_as_rows();
        self.out
    }
}
