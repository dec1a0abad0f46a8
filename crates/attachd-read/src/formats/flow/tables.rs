//! Tables whose cells span, and hold paragraphs and other tables.

use std::rc::Rc;

use attachd_core::document::{self, Joins, Text};

use super::{
    Block, Cell, Row, changes, one_line,
    writing::{Writer, as_lines},
};
use crate::formats::fills::{self, Painted, Remark};

const MAX_COLUMNS: usize = 1000;
/// A cell with this much text, in a table or in paragraphs, is a part of the page's layout.
const INNER_TABLE_BYTES: usize = 500;
const ARTICLE_BYTES: usize = 2000;

/// One place in a table's grid.
#[derive(Clone, Default)]
struct Slot {
    text: Rc<Text>,
    /// A cell begins here, or goes on from above.
    is_leftmost: bool,
    is_from_above: bool,
}

impl Slot {
    fn begins_text(&self) -> bool {
        self.is_leftmost && !self.text.is_blank()
    }
}

impl Writer {
    pub(super) fn table(&mut self, rows: &[Row]) -> Vec<document::Block> {
        if is_layout(rows) {
            return rows.iter().flat_map(|row| &row.cells).flat_map(|cell| self.blocks(&cell.blocks)).collect();
        }
        let outer_part = self.part.clone();
        let mut inner = Vec::new();
        let mut blocks = finished(&self.grid(rows, &mut inner));
        self.part = outer_part;
        for (name, rows) in inner {
            blocks.push(document::Block::new(document::Kind::Caption, Text::added(&format!("{name}:"))));
            blocks.extend(self.table(rows));
        }
        blocks
    }

    /// `inner` gets the tables that are in its cells, with their names.
    fn grid<'a>(&mut self, rows: &'a [Row], inner: &mut Vec<(String, &'a [Row])>) -> Vec<Vec<Slot>> {
        self.table_count += 1;
        let was_plain = self.is_plain;
        let mut grid: Vec<Vec<Slot>> = Vec::new();
        // For each column, how many more rows the cell above it covers.
        let mut covered: Vec<usize> = Vec::new();
        let mut remarks = fill_remarks(rows);
        for (number, row) in rows.iter().enumerate() {
            self.part = format!("in table {}, row {}", self.table_count, grid.len() + 1);
            if let Some(change) = &row.change {
                let cells: Vec<String> = row.cells.iter().map(|cell| all_words(&cell.blocks)).collect();
                self.changes.push(changes::of_row(change, &cells.join(" | "), &self.part));
                if change.removes() {
                    continue;
                }
            }
            let listed = self.changes.len();
            self.is_plain = was_plain || grid.is_empty();
            let mut texts: Vec<Text> = row.cells.iter().map(|cell| self.cell(cell, inner)).collect();
            while let Some(remark) = remarks.pop_if(|remark| remark.row == number) {
                texts[remark.column] = Text::joined([&texts[remark.column], &remark.text], " ");
            }
            if row.change.is_some() {
                self.changes.truncate(listed);
            }
            let slots = place(row.cells.iter().zip(texts), grid.last().map_or(&[], Vec::as_slice), &mut covered);
            grid.push(slots);
        }
        self.is_plain = was_plain;
        grid
    }

    fn cell<'a>(&mut self, cell: &'a Cell, inner: &mut Vec<(String, &'a [Row])>) -> Text {
        let mut lines = Vec::new();
        self.cell_lines(&cell.blocks, inner, &mut lines);
        Text::joined(&lines, "\n")
    }

    fn cell_lines<'a>(&mut self, blocks: &'a [Block], inner: &mut Vec<(String, &'a [Row])>, lines: &mut Vec<Text>) {
        for block in blocks {
            match block {
                Block::Table(rows) if is_layout(rows) => {
                    rows.iter().flat_map(|row| &row.cells).for_each(|cell| self.cell_lines(&cell.blocks, inner, lines));
                }
                Block::Table(rows) => {
                    self.inner_table_count += 1;
                    let name = format!("Inner table {}", self.inner_table_count);
                    lines.push(Text::added(&format!("[{name}, below]")));
                    inner.push((name, rows));
                }
                other => lines.push(as_lines(&self.block(other))),
            }
        }
    }
}

/// The last first.
fn fill_remarks(rows: &[Row]) -> Vec<Remark> {
    if rows.iter().skip(1).flat_map(|row| &row.cells).all(|cell| cell.fill.is_none()) {
        return Vec::new();
    }
    let is_bold = |block: &Block| match block {
        Block::Paragraph(paragraph) => paragraph.runs.iter().all(|run| run.look.is_bold),
        _ => false,
    };
    let painted = |(column, cell): (usize, &Cell)| Painted {
        column,
        fill: cell.fill,
        is_blank: size(&cell.blocks) == 0,
        is_bold: cell.blocks.iter().all(is_bold),
    };
    let kept = rows.iter().map(|row| {
        let is_removed = row.change.as_ref().is_some_and(|change| change.removes());
        row.cells.iter().enumerate().filter(|(_, cell)| !is_removed && !cell.continues).map(painted).collect()
    });
    fills::remarks(&kept.collect::<Vec<_>>()).into_iter().rev().collect()
}

/// Sets a row's cells in their columns, around those that come down from `above`.
fn place<'a>(cells: impl Iterator<Item = (&'a Cell, Text)>, above: &[Slot], covered: &mut Vec<usize>) -> Vec<Slot> {
    let mut slots: Vec<Slot> = Vec::new();
    let from_above = |column: usize| Slot { is_from_above: true, ..above.get(column).cloned().unwrap_or_default() };
    for (cell, text) in cells {
        while covered.get(slots.len()).is_some_and(|&rows| rows > 0) {
            slots.push(from_above(slots.len()));
        }
        let is_from_above = cell.continues && text.is_blank();
        let text = if is_from_above { from_above(slots.len()).text } else { text.into() };
        let columns = slots.len()..slots.len() + cell.columns.min(MAX_COLUMNS.saturating_sub(slots.len())).max(1);
        slots.extend(columns.clone().map(|column| Slot {
            text: text.clone(),
            is_leftmost: column == columns.start,
            is_from_above,
        }));
        covered.resize(covered.len().max(columns.end), 0);
        covered[columns].fill(cell.rows.max(1));
    }
    for (column, rows) in covered.iter().enumerate().skip(slots.len()) {
        slots.push(if *rows > 0 { from_above(column) } else { Slot::default() });
    }
    covered.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
    slots
}

/// Without the rows that are empty, and the columns in which no text begins. A banner above the header is a paragraph.
fn finished(grid: &[Vec<Slot>]) -> Vec<document::Block> {
    let width = grid.iter().map(Vec::len).max().unwrap_or(0);
    let is_used = |column: &usize| grid.iter().any(|row| row.get(*column).is_some_and(Slot::begins_text));
    let mut columns: Vec<usize> = (0..width).filter(is_used).collect();
    // A form's labels keep the blanks beside them.
    if columns.len() == 1 && columns[0] + 1 < width {
        columns.push(width - 1);
    }
    let cell = |slot: Option<&Slot>| match slot.filter(|slot| !slot.text.is_blank()) {
        Some(slot) => {
            document::Cell::joining((*slot.text).clone(), Joins { left: !slot.is_leftmost, above: slot.is_from_above })
        }
        None => document::Cell::default(),
    };
    let filled = grid.iter().filter(|row| row.iter().any(Slot::begins_text));
    let mut rows: Vec<document::Row> =
        filled.map(|row| document::Row::of(columns.iter().map(|&column| cell(row.get(column))))).collect();
    let is_banner = |row: &&document::Row| row.cells.len() > 1 && row.cells[1..].iter().all(|cell| cell.joins.left);
    let banners = rows.iter().take(rows.len().saturating_sub(1)).take_while(is_banner).count();
    let titles = rows.drain(..banners).map(|mut row| document::Block::paragraph(row.cells.swap_remove(0).text));
    let mut blocks: Vec<document::Block> = titles.collect();
    rows.iter_mut().take(1).for_each(|first| first.is_header = true);
    blocks.extend((!rows.is_empty()).then(|| document::Block::table(rows)));
    blocks
}

/// Frames, old pages and mail are laid out with tables, whose cells hold whole articles and other tables.
fn is_layout(rows: &[Row]) -> bool {
    let cells = || rows.iter().flat_map(|row| &row.cells);
    let holds_table = |cell: &Cell| cell.blocks.iter().any(|block| matches!(block, Block::Table(_)));
    let holds_article = |cell: &Cell| cell.blocks.len() > 1 && size(&cell.blocks) > ARTICLE_BYTES;
    let has_one_filled = |row: &Row| row.cells.iter().filter(|cell| size(&cell.blocks) > 0).count() < 2;
    if rows.iter().any(|row| row.change.is_some()) {
        return false;
    }
    let is_long_table = |cell: &Cell| holds_table(cell) && size(&cell.blocks) > INNER_TABLE_BYTES;
    let has_header = rows.len() > 1
        && rows[0].cells.len() > 1
        && rows[0].cells.iter().all(|cell| (1..60).contains(&size(&cell.blocks)));
    let is_grid = has_header || rows.iter().filter(|row| !has_one_filled(row)).count() >= 3;
    rows.iter().all(|row| row.cells.len() < 2)
        || (cells().any(holds_table) && (rows.len() == 1 || rows.iter().all(has_one_filled)))
        || (!is_grid && cells().any(|cell| is_long_table(cell) || holds_article(cell)))
}

fn size(blocks: &[Block]) -> usize {
    let mut bytes = 0;
    each_text(blocks, &mut |text| bytes += text.trim().len());
    bytes
}

/// Also those that are deleted.
fn all_words(blocks: &[Block]) -> String {
    let mut words = String::new();
    each_text(blocks, &mut |text| words += text);
    one_line(&words)
}

fn each_text(blocks: &[Block], visit: &mut dyn FnMut(&str)) {
    for block in blocks {
        match block {
            Block::Paragraph(paragraph) => paragraph.runs.iter().for_each(|run| visit(&run.text)),
            Block::Table(rows) => {
                rows.iter().flat_map(|row| &row.cells).for_each(|cell| each_text(&cell.blocks, visit))
            }
            Block::Quote(blocks) | Block::Placed(_, blocks) => each_text(blocks, visit),
            Block::Finished(block) => visit(block.text.as_str()),
        }
        visit(" ");
    }
}
