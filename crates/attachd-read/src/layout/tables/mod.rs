//! Finds a page's tables, and their cells.
//!
//! `ruled` reads those whose cells are boxed in. `regions` finds the others by their alignment, and `columns` and
//! `rows` give those their cells, with what rules and fills there are.

mod columns;
mod continued;
mod regions;
mod rows;
mod ruled;
mod signs;

pub(crate) use self::continued::continue_tables;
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
    /// It has cells that span, or rows that were told apart by their wording alone.
    pub(super) is_intricate: bool,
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

impl Paint {
    /// Whether lines, slices or bars are drawn over much of an area, as in a chart.
    fn has_chart_in(&self, area: Area, size: f32) -> bool {
        let is_inside = |shape: &&Area| {
            let fits = shape.x.length() < 0.98 * area.x.length() || shape.y.length() < 0.9 * area.y.length();
            area.has_middle_of(**shape) && fits && shape.x.length().min(shape.y.length()) > 1.2 * size
        };
        let is_row = |shape: &&Area| shape.x.length() > 0.95 * area.x.length();
        let shapes = Area::around(self.shapes.iter().filter(is_inside).filter(|it| !is_row(it)).copied());
        shapes.x.length() * shapes.y.length() > 0.15 * area.x.length() * area.y.length() || self.has_bars_in(area, size)
    }

    /// Bars are as thick as each other and of many lengths. Cells' fills have a few widths, each in every row.
    fn has_bars_in(&self, area: Area, size: f32) -> bool {
        let inside: Vec<&Area> = self.fills.iter().filter(|fill| area.has_middle_of(**fill)).take(2000).collect();
        let edges = |edge: fn(&Area) -> f32| {
            Extent::merged(inside.iter().map(|it| Extent::between(edge(it), edge(it))), 1.5).len()
        };
        let (lefts, rights) = (edges(|it| it.x.start), edges(|it| it.x.end));
        let (tops, bottoms) = (edges(|it| it.y.start), edges(|it| it.y.end));
        let is_tall = inside.iter().any(|fill| fill.y.length() > 3.0 * size && fill.x.length() < 0.3 * area.x.length());
        let is_ragged = |ends: usize, other: usize| ends >= 4 && 2 * ends > inside.len() && 2 * other <= ends + 1;
        let is_stacked =
            inside.len() >= 6 && 3 * lefts.min(rights) > inside.len() && tops >= 3 && lefts.min(rights) > tops;
        is_ragged(rights, lefts) || is_ragged(lefts, rights) || is_stacked || (is_tall && is_ragged(tops, bottoms))
    }
}
