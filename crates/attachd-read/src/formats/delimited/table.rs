//! Records as a table, a row at a time.

use attachd_core::{
    Sink,
    document::{Address, Block, Cell, Cells, Place, Row, figure::is_figure},
};

use crate::formats::encoded::without_base64;

/// More lone cells than this are the table's own first column.
const MAX_TITLES: usize = 10;

/// The number of cells up to the last that is filled.
pub(super) fn filled_width(row: &[&str]) -> usize {
    row.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
}

/// Empty rows are left out, and what stands alone in a row above the header is a title.
pub(super) struct Table<'a, 's> {
    sink: &'a mut Sink<'s>,
    /// It is filled anew for each record.
    row: Row,
    titles: Vec<Title>,
}

/// A cell that stands alone in its row.
struct Title {
    address: Address,
    text: String,
}

impl<'a, 's> Table<'a, 's> {
    /// `width` is the greatest [`filled_width`] of the rows to come.
    pub(super) fn new(width: usize, sink: &'a mut Sink<'s>) -> Self {
        Self { sink, row: Row::header(vec![Cell::default(); width]), titles: Vec::new() }
    }

    /// `number` is its row in a spreadsheet, from 0.
    pub(super) fn push(&mut self, number: u32, record: &[&str]) {
        let record = &record[..filled_width(record)];
        let Some((last, before)) = record.split_last() else { return };
        let width = self.row.cells.len();
        let may_be_title = self.row.is_header && width > 1 && filled_width(before) == 0;
        if may_be_title && self.titles.len() < MAX_TITLES {
            let address = Address { row: number, column: before.len().try_into().unwrap_or(u16::MAX) };
            return self.titles.push(Title { address, text: last.trim().to_owned() });
        }
        if self.titles.len() == MAX_TITLES {
            self.write_titles_as_rows();
        }
        // A lone cell over a column of figures is their header, as pandas writes a series.
        let is_header =
            |it: &mut Title| usize::from(it.address.column) + 1 == width && record.len() == width && is_figure(last);
        let header = self.titles.pop_if(is_header);
        self.titles.drain(..).for_each(|title| self.sink.block(&Block::paragraph(title.text)));
        self.titles.extend(header);
        self.write_titles_as_rows();
        self.write(number, record);
    }

    pub(super) fn finish(mut self) {
        self.write_titles_as_rows();
    }

    fn write_titles_as_rows(&mut self) {
        for Title { address, text } in std::mem::take(&mut self.titles) {
            self.write(address.row, &[vec![""; address.column.into()], vec![&text]].concat());
        }
    }

    fn write(&mut self, number: u32, record: &[&str]) {
        for (column, cell) in self.row.cells.iter_mut().enumerate() {
            cell.text.clear();
            cell.text.push_str(record.get(column).copied().unwrap_or_default());
            without_base64(&mut cell.text, self.sink);
        }
        let last = Address { row: number, column: (self.row.cells.len() - 1).try_into().unwrap_or(u16::MAX) };
        self.row.place = Place::Cells(Cells { first: Address { column: 0, ..last }, last });
        self.sink.row(&self.row);
        self.row.is_header = false;
    }
}
