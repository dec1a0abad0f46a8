//! Finds the tables on a sheet.

use std::ops::Range;

use attachd_core::{
    Sink,
    document::{Address, Cells, figure},
};

use super::{
    Sheet,
    grid::{Filled, Texts},
    writing::Writer,
};

/// More lone cells than this, one under another, are a column.
const MAX_TITLES: usize = 10;
/// No table has more empty rows in it, one after another, or more empty columns.
const MAX_EMPTY_ROWS: u32 = 20;
const MAX_EMPTY_COLUMNS: u16 = 3;
/// How many headings may follow each other within a table.
const MAX_HEADINGS: usize = 5;
/// How often the tables beside each other are searched for further ones.
const MAX_DEPTH: usize = 3;

pub(super) fn write(sheet: &mut Sheet, sink: &mut Sink<'_>) {
    let Sheet { grid, tables, hidden_rows, hidden_columns, .. } = sheet;
    let writer = Writer { texts: &grid.texts, hidden_rows, hidden_columns, sink };
    let mut layout = Layout { texts: &grid.texts, tables, writer };
    layout.region(&mut grid.cells, 0);
}

struct Layout<'a, 's> {
    texts: &'a Texts,
    tables: &'a [Cells],
    writer: Writer<'a, 's>,
}

pub(super) fn rows(cells: &[Filled]) -> impl DoubleEndedIterator<Item = &[Filled]> {
    cells.chunk_by(|a, b| a.row == b.row)
}

/// Whether a row has one cell, merged or not.
pub(super) fn is_lone(row: &[Filled]) -> bool {
    row.iter().all(|cell| cell.start == row[0].start)
}

fn is_bold(row: &[Filled]) -> bool {
    row.iter().all(|cell| cell.is_bold)
}

/// `cells` are not empty.
pub(super) fn area(cells: &[Filled]) -> Cells {
    let columns = || cells.iter().map(|cell| cell.column);
    Cells {
        first: Address { row: cells[0].row, column: columns().min().unwrap_or(0) },
        last: Address { row: cells[cells.len() - 1].row, column: columns().max().unwrap_or(0) },
    }
}

/// Rows that belong together.
struct Group {
    cells: Range<usize>,
    area: Cells,
    is_table: bool,
    has_figures: bool,
    has_bold_header: bool,
    is_only_header: bool,
}

impl Layout<'_, '_> {
    fn region(&mut self, cells: &mut [Filled], depth: usize) {
        for group in self.groups(cells) {
            let group = &mut cells[group.cells];
            let titles = title_cells(group);
            let (titles, body) = group.split_at_mut(titles);
            self.writer.lone_cells(titles);
            if body.is_empty() {
                continue;
            }
            let edges = if depth < MAX_DEPTH { self.left_edges(body) } else { Vec::new() };
            if edges.is_empty() {
                self.writer.table(body, depth > 0);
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
                has_figures: rows(band).skip(1).flatten().any(|cell| self.is_figure(cell)),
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
                Address { row: next.area.last.row, column: group.area.last.column.max(next.area.last.column) };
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
            let is_total = below.first.column > above.first.column && self.is_figure(&band[0]);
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
        let has_figures = first.iter().any(|cell| self.is_figure(cell)) && !self.names_years(first);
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
        figure::year(self.texts.words(cell))
    }

    fn is_figure(&self, cell: &Filled) -> bool {
        self.texts.value(cell).is_some() || figure::is_figure(self.texts.words(cell))
    }

    fn is_amount(&self, cell: &Filled) -> bool {
        self.year(cell).is_none() && figure::is_amount(self.texts.value(cell).unwrap_or_else(|| self.texts.words(cell)))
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
                sheet.grid.set(Address { row, column }, &text(row, column, is_figure).into(), is_bold).unwrap();
            }
            let mut sink = Sink::new(&|_| {});
            sheet.write(&mut sink);
            let (out, _) = sink.finish();
            for (&(row, column), &(is_figure, _)) in &cells {
                prop_assert_eq!(out.matches(&text(row, column, is_figure)).count(), 1, "{}", out);
            }
        }
    }
}
