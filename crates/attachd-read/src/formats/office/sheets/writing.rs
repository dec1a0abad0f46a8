//! Writes a sheet's tables a row at a time, and the cells that are in none.

use attachd_core::{
    Sink,
    document::{Address, Block, Cell, Cells, Joins, Place, Row, Text},
};

use super::{
    Lines,
    grid::{Filled, Texts},
    layout::{area, is_lone, rows},
};

/// Cells that fill less of their range than one place in this many are listed one by one.
const SPARSE: usize = 200;
const HIDDEN_ROW: &str = "[hidden row]";
const HIDDEN_COLUMN: &str = "[hidden column]";

pub(super) struct Writer<'a, 's> {
    pub(super) texts: &'a Texts,
    pub(super) hidden_rows: &'a Lines,
    pub(super) hidden_columns: &'a Lines,
    pub(super) sink: &'a mut Sink<'s>,
}

impl Writer<'_, '_> {
    pub(super) fn lone_cells(&mut self, cells: &[Filled]) {
        for places in cells.chunk_by(|a, b| a.start == b.start).filter(|places| !places[0].is_repeat) {
            let is_row_hidden = places.iter().all(|it| self.hidden_rows.has(it.row));
            let mark = match (is_row_hidden, places.iter().all(|it| self.hidden_columns.has(it.column.into()))) {
                (true, _) => HIDDEN_ROW,
                (_, true) => HIDDEN_COLUMN,
                _ => "",
            };
            let mut cell = Cell::default();
            self.texts.copy(&places[0], &mut cell);
            let text = Text::joined(&[Text::added(mark), cell.text], " ");
            self.sink.block(&Block::paragraph(text).at(Place::Cells(places[0].place().into())));
        }
    }

    /// One that stands beside another keeps its empty rows, so that their rows can still be matched.
    pub(super) fn table(&mut self, cells: &[Filled], keeps_empty_rows: bool) {
        let area = area(cells);
        let width = usize::from(area.last.column - area.first.column) + 1;
        let height = rows(cells).count();
        if width * height > cells.len() * SPARSE || is_lone(cells) {
            return self.lone_cells(cells);
        }
        let has_gaps = !keeps_empty_rows && height <= (area.last.row - area.first.row) as usize;
        let mut row = Row::of(vec![Cell::default(); width]);
        let mut next = area.first.row;
        for filled in rows(cells) {
            for empty in (next..filled[0].row).filter(|_| keeps_empty_rows) {
                self.fill(&mut row, empty, area, &[]);
                self.sink.row(&row);
            }
            next = filled[0].row + 1;
            self.fill(&mut row, filled[0].row, area, filled);
            if filled[0].row == area.first.row {
                self.begin(row.clone(), area, has_gaps);
            } else {
                self.sink.row(&row);
            }
        }
    }

    fn begin(&mut self, mut header: Row, area: Cells, has_gaps: bool) {
        header.is_header = true;
        for (cell, column) in header.cells.iter_mut().zip(u32::from(area.first.column)..) {
            if self.hidden_columns.has(column) {
                cell.text = Text::joined([&cell.text, &Text::added(HIDDEN_COLUMN)], " ");
            }
        }
        let mut table = Block::table(vec![header]).at(Place::Cells(area));
        table.text = Text::added(if has_gaps { "without its empty rows" } else { "" });
        self.sink.block(&table);
    }

    /// Makes `row` the sheet's row of this number, within `area`.
    fn fill(&self, row: &mut Row, number: u32, area: Cells, filled: &[Filled]) {
        let [first, last] = [area.first, area.last].map(|corner| Address { row: number, ..corner });
        row.place = Place::Cells(Cells { first, last });
        for cell in &mut row.cells {
            cell.text.clear();
            cell.value.clear();
            cell.joins = Joins::default();
        }
        let index = |cell: &Filled| usize::from(cell.column - first.column);
        for places in filled.chunk_by(|a, b| a.start == b.start) {
            let covered = &mut row.cells[index(&places[0])..=index(&places[places.len() - 1])];
            for (offset, cell) in covered.iter_mut().enumerate() {
                cell.joins = Joins { left: offset > 0, above: places[0].is_repeat };
            }
            places.iter().for_each(|place| self.texts.copy(place, &mut row.cells[index(place)]));
        }
        if !filled.is_empty() && self.hidden_rows.has(number) {
            row.cells[0].text = Text::joined([&Text::added(HIDDEN_ROW), &row.cells[0].text], " ");
        }
    }
}
