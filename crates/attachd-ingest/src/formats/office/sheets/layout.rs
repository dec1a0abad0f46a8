//! Finds the tables on a sheet, and writes each under its range of cells.

use std::{borrow::Cow, fmt::Write, ops::Range};

use super::{
    Lines, Sheet,
    grid::{Area, Filled, Place, Texts},
};
use crate::formats::table::{spread, write_row};

/// More lone cells than this, one under another, are a column.
const MAX_TITLES: usize = 10;
/// No table has more empty rows in it, one after another, or more empty columns.
const MAX_EMPTY_ROWS: u32 = 20;
const MAX_EMPTY_COLUMNS: u16 = 3;
/// How often the tables beside each other are searched for further ones.
const MAX_DEPTH: usize = 3;
/// Cells that fill less of their range than one place in this many are listed one by one.
const SPARSE: usize = 200;

pub(super) fn write(sheet: &mut Sheet, out: &mut String) {
    let (hidden_rows, hidden_columns) = (&sheet.hidden_rows, &sheet.hidden_columns);
    Layout { texts: &sheet.grid.texts, hidden_rows, hidden_columns, out }.region(&mut sheet.grid.cells, 0);
}

struct Layout<'a> {
    texts: &'a Texts,
    hidden_rows: &'a Lines,
    hidden_columns: &'a Lines,
    out: &'a mut String,
}

fn rows(cells: &[Filled]) -> impl DoubleEndedIterator<Item = &[Filled]> {
    cells.chunk_by(|a, b| a.row == b.row)
}

/// Whether a row has one cell, merged or not.
fn is_lone(row: &[Filled]) -> bool {
    row.iter().all(|cell| cell.start == row[0].start)
}

/// `cells` are not empty.
fn area(cells: &[Filled]) -> Area {
    let columns = || cells.iter().map(|cell| cell.column);
    Area {
        first: Place { row: cells[0].row, column: columns().min().unwrap_or(0) },
        last: Place { row: cells[cells.len() - 1].row, column: columns().max().unwrap_or(0) },
    }
}

/// A number, an amount or a date.
fn is_figure(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let letters = text.chars().filter(|it| it.is_alphabetic()).count();
    digits > 0 && letters <= 3 && digits > letters
}

/// Rows that belong together.
struct Group {
    cells: Range<usize>,
    area: Area,
    is_table: bool,
    has_figures: bool,
}

impl Layout<'_> {
    fn region(&mut self, cells: &mut [Filled], depth: usize) {
        for group in self.groups(cells) {
            let group = &mut cells[group.cells];
            let titles = title_cells(group);
            let (titles, body) = group.split_at_mut(titles);
            self.lines(titles);
            if body.is_empty() {
                continue;
            }
            let edges = if depth < MAX_DEPTH { self.left_edges(body) } else { Vec::new() };
            if edges.is_empty() {
                self.table(body);
                continue;
            }
            let side = |cell: &Filled| edges.partition_point(|&edge| edge <= cell.column);
            body.sort_by_key(side);
            for part in body.chunk_by_mut(|a, b| side(a) == side(b)) {
                self.region(part, depth + 1);
            }
        }
    }

    /// Cuts at each empty row, except where the table goes on after it.
    fn groups(&self, cells: &[Filled]) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        let mut end = 0;
        for band in cells.chunk_by(|a, b| b.row - a.row <= 1) {
            end += band.len();
            let next = Group {
                cells: end - band.len()..end,
                area: area(band),
                is_table: !rows(band).all(is_lone),
                has_figures: rows(band).skip(1).flatten().any(|cell| is_figure(self.texts.of(cell))),
            };
            // A few lone cells between two parts of a table are the headings of its sections.
            let table =
                groups.iter().rev().take(3).position(|group| group.is_table).map(|back| groups.len() - 1 - back);
            let joined = match table {
                Some(table) if self.goes_on(&groups[table], &next, band) => Some(table),
                _ => groups.last().filter(|last| is_same_column(last, &next)).map(|_| groups.len() - 1),
            };
            let Some(joined) = joined else {
                groups.push(next);
                continue;
            };
            groups.truncate(joined + 1);
            let group = &mut groups[joined];
            group.cells.end = end;
            group.area.last.row = next.area.last.row;
            group.has_figures |= next.has_figures;
        }
        groups
    }

    fn goes_on(&self, table: &Group, next: &Group, band: &[Filled]) -> bool {
        let (above, below) = (table.area, next.area);
        let empty_rows = below.first.row - above.last.row - 1;
        if empty_rows > MAX_EMPTY_ROWS
            || below.first.column < above.first.column
            || below.last.column > above.last.column
        {
            return false;
        }
        let mut full_rows = rows(band).filter(|row| !is_lone(row));
        let Some(first) = full_rows.next() else {
            return empty_rows <= 2 && below.first.column > above.first.column && is_figure(self.texts.of(&band[0]));
        };
        let is_bold = |row: &[Filled]| row.iter().all(|cell| cell.is_bold);
        let is_only_header = above.first.row == above.last.row;
        let has_figures = first.iter().any(|cell| is_figure(self.texts.of(cell))) && !self.names_years(first);
        let is_header = match full_rows.next() {
            None => false,
            Some(second) if is_bold(first) && !is_bold(second) => first.iter().all(|cell| !self.is_amount(cell)),
            Some(_) if has_figures => false,
            Some(_) if table.has_figures || next.has_figures => true,
            Some(_) => first[0].row > below.first.row || empty_rows > 1 || below.last.column < above.last.column,
        };
        !is_header || is_only_header && below.last.column == above.last.column && !is_bold(first)
    }

    fn year(&self, cell: &Filled) -> Option<u16> {
        self.texts.of(cell).parse().ok().filter(|year| (1900..2200).contains(year))
    }

    fn is_amount(&self, cell: &Filled) -> bool {
        is_figure(self.texts.of(cell)) && self.year(cell).is_none()
    }

    fn names_years(&self, row: &[Filled]) -> bool {
        let years: Vec<u16> = row.iter().filter_map(|cell| self.year(cell)).collect();
        years.windows(2).any(|pair| pair[0].abs_diff(pair[1]) == 1) && !row.iter().any(|cell| self.is_amount(cell))
    }

    /// The columns at which a further table begins. An empty column before figures only spaces a table out.
    fn left_edges(&self, cells: &[Filled]) -> Vec<u16> {
        #[derive(Clone, Copy, Default)]
        struct Column {
            filled: usize,
            figures: usize,
        }
        const SAMPLE: usize = 50;
        let mut columns = vec![Column::default(); usize::from(area(cells).last.column) + 1];
        for cell in cells {
            let column = &mut columns[usize::from(cell.column)];
            if column.filled < SAMPLE {
                column.filled += 1;
                column.figures += usize::from(is_figure(self.texts.of(cell)));
            }
        }
        let used: Vec<u16> = (0..=u16::MAX).zip(&columns).filter(|(_, it)| it.filled > 0).map(|(at, _)| at).collect();
        let runs: Vec<&[u16]> = used.chunk_by(|a, b| b - a == 1).collect();
        let last_row = |run: &[u16]| {
            cells.iter().rfind(|cell| (run[0]..=run[run.len() - 1]).contains(&cell.column)).map(|it| it.row)
        };
        let stands_apart = |left: &[u16], right: &[u16]| {
            let first = columns[usize::from(right[0])];
            let has_own_labels = first.figures * 2 < first.filled;
            let are_wide = left.len() > 1 && right.len() > 1;
            right[0] - left[left.len() - 1] > MAX_EMPTY_COLUMNS + 1
                || are_wide && (has_own_labels || runs.len() == 2 && last_row(left) != last_row(right))
        };
        runs.windows(2).filter(|pair| stands_apart(pair[0], pair[1])).map(|pair| pair[1][0]).collect()
    }

    fn lines(&mut self, cells: &[Filled]) {
        for cell in cells.iter().filter(|cell| !cell.is_repeat) {
            let mark = match (self.hidden_rows.has(cell.row), self.hidden_columns.has(cell.column.into())) {
                (true, _) => "[hidden row] ",
                (_, true) => "[hidden column] ",
                _ => "",
            };
            let lines: Vec<&str> = self.texts.of(cell).lines().collect();
            let _ = write!(self.out, "{}: {mark}{}\n\n", cell.place(), lines.join("<br>"));
        }
    }

    fn table(&mut self, cells: &[Filled]) {
        let area = area(cells);
        let width = usize::from(area.last.column - area.first.column) + 1;
        let height = rows(cells).count();
        if width * height > cells.len() * SPARSE || is_lone(cells) {
            return self.lines(cells);
        }
        let has_gaps = height <= (area.last.row - area.first.row) as usize;
        let _ = write!(self.out, "{area}{}\n\n", if has_gaps { ", without its empty rows" } else { "" });
        let mut texts: Vec<Cow<'_, str>> = Vec::new();
        for (index, row) in rows(cells).enumerate() {
            texts.clear();
            texts.resize(width, Cow::Borrowed(""));
            for cell in row {
                texts[usize::from(cell.column - area.first.column)] = match self.texts.of(cell) {
                    // It must not be added up twice.
                    text if cell.is_repeat && self.is_amount(cell) => format!("{text} (merged)").into(),
                    text if cell.is_repeat => spread(text).into(),
                    text => text.into(),
                };
            }
            if self.hidden_rows.has(row[0].row) {
                texts[0] = format!("[hidden row] {}", texts[0]).into();
            }
            if index > 0 {
                write_row(self.out, &texts, width);
                continue;
            }
            for (text, column) in texts.iter_mut().zip(u32::from(area.first.column)..) {
                if self.hidden_columns.has(column) {
                    *text = format!("{text} [hidden column]").into();
                }
            }
            write_row(self.out, &texts, width);
            write_row(self.out, std::iter::repeat_n("---", width), width);
        }
        self.out.push('\n');
    }
}

/// Whether both are parts of a table of one column.
fn is_same_column(above: &Group, below: &Group) -> bool {
    let columns = [above.area.last.column, below.area.first.column, below.area.last.column];
    let is_list = above.cells.len() + below.cells.len() > MAX_TITLES;
    is_list && columns == [above.area.first.column; 3] && below.area.first.row - above.area.last.row <= 2
}

/// How many cells at the start stand alone in their rows, above the table.
fn title_cells(cells: &[Filled]) -> usize {
    let left = area(cells).first.column;
    // A merged cell over some of the columns is a part of their header.
    let is_title = |row: &&[Filled]| is_lone(row) && (row.len() == 1 || row[0].column == left);
    let titles: Vec<&[Filled]> = rows(cells).take_while(is_title).take(MAX_TITLES + 1).collect();
    let count = titles.iter().map(|row| row.len()).sum();
    let is_column = count == cells.len() && titles.len() > 2 && cells.iter().all(|cell| cell.column == left);
    if titles.len() > MAX_TITLES || is_column { 0 } else { count }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_cell_is_written_once(cells in prop::collection::btree_map((0..30_u32, 0..14_u16), any::<(bool, bool)>(), 0..120)) {
            let text = |row: u32, column: u16, is_figure: bool| format!("<{}{row}.{column}>", if is_figure { "" } else { "word" });
            let mut sheet = Sheet::default();
            for (&(row, column), &(is_figure, is_bold)) in &cells {
                sheet.grid.set(Place { row, column }, &text(row, column, is_figure), is_bold).unwrap();
            }
            let mut out = String::new();
            sheet.write(&mut out);
            for (&(row, column), &(is_figure, _)) in &cells {
                prop_assert_eq!(out.matches(&text(row, column, is_figure)).count(), 1, "{}", out);
            }
        }
    }
}
