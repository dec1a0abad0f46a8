//! Finds the tables on a sheet, and writes each under its range of cells.

use std::{borrow::Cow, fmt::Write, ops::Range};

use super::{
    Lines, Sheet,
    grid::{Area, Filled, Place, Texts},
};
use crate::formats::table::{self, merged, spread, write_row};

/// More lone cells than this, one under another, are a column.
const MAX_TITLES: usize = 10;
/// No table has more empty rows in it, one after another, or more empty columns.
const MAX_EMPTY_ROWS: u32 = 20;
const MAX_EMPTY_COLUMNS: u16 = 3;
/// How many headings may follow each other within a table.
const MAX_HEADINGS: usize = 5;
/// How often the tables beside each other are searched for further ones.
const MAX_DEPTH: usize = 3;
/// Cells that fill less of their range than one place in this many are listed one by one.
const SPARSE: usize = 200;

pub(super) fn write(sheet: &mut Sheet, out: &mut String) {
    let Sheet { grid, tables, hidden_rows, hidden_columns, .. } = sheet;
    let mut layout = Layout { texts: &grid.texts, hidden_rows, hidden_columns, tables, out };
    layout.region(&mut grid.cells, 0);
}

struct Layout<'a> {
    texts: &'a Texts,
    hidden_rows: &'a Lines,
    hidden_columns: &'a Lines,
    tables: &'a [Area],
    out: &'a mut String,
}

fn rows(cells: &[Filled]) -> impl DoubleEndedIterator<Item = &[Filled]> {
    cells.chunk_by(|a, b| a.row == b.row)
}

/// Whether a row has one cell, merged or not.
fn is_lone(row: &[Filled]) -> bool {
    row.iter().all(|cell| cell.start == row[0].start)
}

fn is_bold(row: &[Filled]) -> bool {
    row.iter().all(|cell| cell.is_bold)
}

/// `cells` are not empty.
fn area(cells: &[Filled]) -> Area {
    let columns = || cells.iter().map(|cell| cell.column);
    Area {
        first: Place { row: cells[0].row, column: columns().min().unwrap_or(0) },
        last: Place { row: cells[cells.len() - 1].row, column: columns().max().unwrap_or(0) },
    }
}

fn is_figure(text: &str) -> bool {
    table::is_figure(text) || text.contains(" (=")
}

/// Rows that belong together.
struct Group {
    cells: Range<usize>,
    area: Area,
    is_table: bool,
    has_figures: bool,
    has_bold_header: bool,
    is_only_header: bool,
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
                self.table(body, depth > 0);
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
        for band in cells.chunk_by(|a, b| a.row == b.row || b.row - a.row == 1 && !self.begins_table(b)) {
            end += band.len();
            let next = Group {
                cells: end - band.len()..end,
                area: area(band),
                is_table: !rows(band).all(is_lone),
                has_bold_header: rows(band).find(|row| !is_lone(row)).is_some_and(is_bold),
                is_only_header: rows(band).filter(|row| !is_lone(row)).count() <= 2
                    && !band.iter().any(|cell| self.is_amount(cell)),
                has_figures: rows(band).skip(1).flatten().any(|cell| is_figure(self.texts.of(cell))),
            };
            // A few lone cells between two parts of a table are the headings of its sections.
            let table = groups
                .iter()
                .rev()
                .take(MAX_HEADINGS + 1)
                .position(|group| group.is_table)
                .map(|back| groups.len() - 1 - back);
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
            group.area.last =
                Place { row: next.area.last.row, column: group.area.last.column.max(next.area.last.column) };
            group.area.first.column = group.area.first.column.min(next.area.first.column);
            group.is_only_header &= next.is_only_header;
            group.has_figures |= next.has_figures;
        }
        groups
    }

    fn begins_table(&self, cell: &Filled) -> bool {
        self.tables.iter().any(|table| table.first == cell.place())
    }

    fn goes_on(&self, table: &Group, next: &Group, band: &[Filled]) -> bool {
        let (above, below) = (table.area, next.area);
        let empty_rows = below.first.row - above.last.row - 1;
        let is_within = below.first.column >= above.first.column && below.last.column <= above.last.column;
        let mut full_rows = rows(band).filter(|row| !is_lone(row));
        let Some(first) = full_rows.next() else {
            let is_total = below.first.column > above.first.column && is_figure(self.texts.of(&band[0]));
            return is_within && empty_rows <= 2 && is_total;
        };
        if empty_rows > MAX_EMPTY_ROWS || self.begins_table(&first[0]) {
            return false;
        }
        let is_under = |cell: &&Filled| (above.first.column..=above.last.column).contains(&cell.column);
        let has_amounts = first.iter().filter(is_under).any(|cell| self.is_amount(cell));
        if !is_within {
            // Labels may begin to the left of a header of years, and a note may stand to the right.
            return has_amounts
                && !is_bold(first)
                && (table.is_only_header || below.first.column == above.first.column);
        }
        let second = full_rows.next();
        let has_figures = first.iter().any(|cell| is_figure(self.texts.of(cell))) && !self.names_years(first);
        let is_header = if is_bold(first) {
            !has_amounts && second.is_none_or(|second| !is_bold(second))
        } else if table.has_bold_header || has_figures || second.is_none() {
            false
        } else if table.has_figures || next.has_figures {
            !table.is_only_header || below.last.column < above.last.column
        } else {
            first[0].row > below.first.row || empty_rows > 1 || below.last.column < above.last.column
        };
        !is_header
    }

    fn year(&self, cell: &Filled) -> Option<u16> {
        table::year(self.texts.of(cell))
    }

    fn is_amount(&self, cell: &Filled) -> bool {
        let text = self.texts.of(cell);
        let exact = text.rsplit("(=").next().unwrap_or(text);
        let is_date = exact.matches('-').count() == 2 && exact.as_bytes().get(4) == Some(&b'-');
        let is_period = ["FY", "CY", "Q", "H"]
            .iter()
            .any(|it| text.strip_prefix(it).is_some_and(|it| !it.starts_with(char::is_alphabetic)));
        is_figure(text) && !is_date && !is_period && self.year(cell).is_none()
    }

    fn names_years(&self, row: &[Filled]) -> bool {
        let years: Vec<u16> = row.iter().filter_map(|cell| self.year(cell)).collect();
        years.windows(2).any(|pair| pair[0].abs_diff(pair[1]) == 1) && !row.iter().any(|cell| self.is_amount(cell))
    }

    /// The columns at which a further table begins. An empty column before figures only spaces a table out.
    fn left_edges(&self, cells: &[Filled]) -> Vec<u16> {
        #[derive(Clone, Copy, Default)]
        struct Column {
            count: u32,
            /// How many of its cells were looked at.
            filled: usize,
            amounts: usize,
            first_row: u32,
            last_row: u32,
        }
        const SAMPLE: usize = 50;
        let mut columns = vec![Column::default(); usize::from(area(cells).last.column) + 1];
        for cell in cells {
            let column = &mut columns[usize::from(cell.column)];
            column.first_row = if column.filled == 0 { cell.row } else { column.first_row };
            column.last_row = cell.row;
            column.count += 1;
            if column.filled < SAMPLE {
                column.filled += 1;
                column.amounts += usize::from(self.is_amount(cell));
            }
        }
        let used: Vec<u16> = (0..=u16::MAX).zip(&columns).filter(|(_, it)| it.filled > 0).map(|(at, _)| at).collect();
        let runs: Vec<&[u16]> = used.chunk_by(|a, b| b - a == 1).collect();
        let extent = |run: &[u16]| {
            let all = || run.iter().map(|&column| columns[usize::from(column)]);
            all().map(|it| it.first_row).min()..all().map(|it| it.last_row).max()
        };
        let stands_apart = |left: &[u16], right: &[u16]| {
            let first = columns[usize::from(right[0])];
            let has_own_labels = first.amounts * 3 < first.filled;
            let (beside, own) = (extent(left), extent(right));
            let is_far = right[0] - left[left.len() - 1] > MAX_EMPTY_COLUMNS + 1;
            let are_wide = left.len() > 1 && right.len() > 1;
            let has_own_rows = own.end > beside.end || own.start > beside.start.map(|row| row.saturating_add(1));
            let has_amounts_beside = left.iter().any(|&column| columns[usize::from(column)].amounts > 0);
            let is_declared =
                self.tables.iter().any(|table| table.first.column == right[0] && Some(table.first.row) == own.start);
            // Entries under the same header, for only some of the rows beside them.
            let fullest = right.iter().map(|&column| columns[usize::from(column)].count).max().unwrap_or(0);
            let height = own.end.zip(own.start).map_or(0, |(last, first)| last - first + 1);
            let is_patchy = own.start == beside.start && !has_own_rows && !is_far && 3 * fullest <= 2 * height;
            if is_patchy && !is_declared {
                return false;
            }
            is_declared
                || is_far && has_amounts_beside
                || (is_far || are_wide) && (has_own_labels || has_own_rows && has_amounts_beside)
        };
        runs.windows(2).filter(|pair| stands_apart(pair[0], pair[1])).map(|pair| pair[1][0]).collect()
    }

    fn lines(&mut self, cells: &[Filled]) {
        for places in cells.chunk_by(|a, b| a.start == b.start).filter(|places| !places[0].is_repeat) {
            let cell = &places[0];
            let is_row_hidden = places.iter().all(|it| self.hidden_rows.has(it.row));
            let mark = match (is_row_hidden, places.iter().all(|it| self.hidden_columns.has(it.column.into()))) {
                (true, _) => "[hidden row] ",
                (_, true) => "[hidden column] ",
                _ => "",
            };
            let lines: Vec<&str> = self.texts.of(cell).lines().collect();
            let _ = write!(self.out, "{}: {mark}{}\n\n", cell.place(), lines.join("<br>"));
        }
    }

    /// One that stands beside another keeps its empty rows, so that their rows can still be matched.
    fn table(&mut self, cells: &[Filled], keeps_empty_rows: bool) {
        let area = area(cells);
        let width = usize::from(area.last.column - area.first.column) + 1;
        let height = rows(cells).count();
        if width * height > cells.len() * SPARSE || is_lone(cells) {
            return self.lines(cells);
        }
        let has_gaps = !keeps_empty_rows && height <= (area.last.row - area.first.row) as usize;
        let _ = write!(self.out, "{area}{}\n\n", if has_gaps { ", without its empty rows" } else { "" });
        let mut texts: Vec<Cow<'_, str>> = Vec::new();
        // A year labels the columns under it, or the rows beside it.
        let is_unlikely_year = |cell: &Filled| {
            table::year(self.texts.of(cell)).is_some()
                && cell.column > area.first.column
                && cell.row > area.first.row + 1
        };
        let mut next_row = area.first.row;
        for (index, row) in rows(cells).enumerate() {
            for _ in (next_row..row[0].row).filter(|_| keeps_empty_rows) {
                write_row(self.out, [""], width);
            }
            next_row = row[0].row + 1;
            texts.clear();
            texts.resize(width, Cow::Borrowed(""));
            for cell in row {
                texts[usize::from(cell.column - area.first.column)] = match self.texts.of(cell) {
                    text if cell.is_repeat && (self.is_amount(cell) || is_unlikely_year(cell)) => merged(text).into(),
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
    let mut titles: Vec<&[Filled]> = rows(cells).take_while(is_title).take(MAX_TITLES + 1).collect();
    let is_above_table = titles.len() < rows(cells).take(MAX_TITLES + 2).count();
    titles.pop_if(|last| is_above_table && last[0].column > left);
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
        fn every_cell_is_written_once(
            cells in prop::collection::btree_map((0..30_u32, 0..14_u16), any::<(bool, bool)>(), 0..120),
        ) {
            let text = |row: u32, column: u16, is_figure: bool| {
                format!("<{}{row}.{column}>", if is_figure { "" } else { "word" })
            };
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
