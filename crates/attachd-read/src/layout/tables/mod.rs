//! Finds a page's tables, and their cells.
//!
//! `ruled` reads those whose cells are boxed in. `regions` finds the others by their alignment, and `columns` and
//! `rows` give those their cells, with what rules and fills there are.

mod charts;
mod columns;
mod continued;
mod regions;
mod rows;
mod ruled;
mod signs;
mod vetoes;

pub(super) use self::continued::continue_tables;
use attachd_core::document::{Block, Cell, Joins, Row, Text};

use super::{
    geometry::{Area, Extent},
    lines,
    phrases::{Phrase, join, reads_leftwards},
    prose,
    rules::Rules,
};

pub(super) struct Table {
    pub(super) area: Area,
    /// Each has a text for each column, from left to right. A cell that spans is in each place that it covers.
    pub(super) rows: Vec<Vec<Text>>,
    /// Where each column's text lies.
    columns: Vec<Extent>,
    /// How many of the rows are its header. None, if it begins with data.
    header_rows: usize,
    /// How many of them are repeated from an earlier page.
    borrowed_rows: usize,
    /// Two figures came to stand in one of its cells.
    pub(super) is_doubtful: bool,
    /// How it was found.
    pub(super) rule: &'static str,
}

/// Something with columns that is no table.
pub(super) struct Refused {
    pub(super) area: Area,
    pub(super) veto: &'static str,
    pub(super) is_chart: bool,
}

/// What a page paints besides rules.
#[derive(Default)]
pub(super) struct Paint {
    pub(super) fills: Vec<Area>,
    /// Paths with curves or slanting lines.
    pub(super) shapes: Vec<Area>,
    /// White boxes.
    pub(super) blanks: Vec<Area>,
    pub(super) short_strokes: Vec<Area>,
    /// All that white letters may show against.
    pub(super) grounds: Vec<Area>,
}

/// What is drawn around the text.
#[derive(Clone, Copy)]
struct Backdrop<'a> {
    rules: &'a Rules,
    paint: &'a dyn Fn() -> &'a Paint,
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) tables: Vec<Table>,
    /// The phrases that are in no table.
    pub(super) rest: Vec<Phrase>,
    pub(super) has_doubtful_rows: bool,
    pub(super) refused: Vec<Refused>,
}

pub(super) fn find<'a>(phrases: Vec<Phrase>, rules: &'a Rules, paint: &'a dyn Fn() -> &'a Paint) -> Found {
    let backdrop = Backdrop { rules, paint };
    let mut found = Found::default();
    let mut lines = lines::of(ruled::take(phrases, backdrop, &mut found));
    lines.iter_mut().for_each(lines::Line::gather);
    let paragraphs = prose::mark(&mut lines);
    regions::take(lines, &paragraphs, backdrop, &mut found);
    found
}

impl Table {
    pub(super) fn block(&self) -> Block {
        let is_reversed = reads_leftwards(self.rows.iter().flatten().map(Text::as_str));
        let last = self.columns.len().saturating_sub(1);
        let at = |row: usize, column: usize| &self.rows[row][if is_reversed { last - column } else { column }];
        let cell = |row: usize, column: usize| {
            let text = at(row, column);
            // Texts are equal only if their boxes are.
            let left = !text.is_empty() && column > 0 && at(row, column - 1) == text;
            let above = !text.is_empty() && row > 0 && at(row - 1, column) == text;
            let text = if row < self.borrowed_rows { text.with_bounds(None) } else { text.clone() };
            Cell::joining(text, Joins { left, above })
        };
        let row = |number: usize| {
            let cells = (0..=last).map(|column| cell(number, column));
            if number < self.header_rows { Row::header(cells) } else { Row::of(cells) }
        };
        Block::table((0..self.rows.len()).map(row).collect())
    }
}

/// Adds a line or a phrase to a cell's text.
fn append(cell: &mut Text, text: &Text) {
    let joint = if cell.is_empty() || text.is_empty() { "" } else { " " };
    join(cell, joint, text);
}

/// Whether a row has data: a figure that is no year, beside its first cell.
fn has_data<'a>(cells: impl IntoIterator<Item = &'a str>) -> bool {
    let is_datum = |text: &str| lines::is_figure(text) && text.contains(char::is_numeric) && !lines::is_year(text);
    cells.into_iter().skip(1).any(|text| is_datum(text) || matches!(text, "☑" | "☐"))
}
