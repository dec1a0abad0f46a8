//! Which of a table's fills tell its cells apart, as those of a Gantt chart or of traffic lights do.
//!
//! A header's fill, a whole column's, and the bands of every other row are only ornament.

use std::collections::HashMap;

use attachd_core::document::Text;

use super::colour::Colour;

/// A fill that this share of the rows have in a column, in percent, is the column's.
const COLUMN_PERCENT: usize = 90;
/// With fewer rows under its header, a column that is filled alike may still be so by chance.
const LEAST_COLUMN_ROWS: usize = 3;

/// A cell that has a text or a fill.
#[derive(Clone, Copy)]
pub(super) struct Painted {
    pub(super) column: usize,
    pub(super) fill: Option<Colour>,
    pub(super) is_blank: bool,
    pub(super) is_bold: bool,
}

/// What to say in a cell.
pub(super) struct Remark {
    pub(super) row: usize,
    pub(super) column: usize,
    pub(super) text: Text,
}

/// `rows` begin with the header.
pub(super) fn remarks(rows: &[Vec<Painted>]) -> Vec<Remark> {
    let body = rows.get(1..).unwrap_or_default();
    let mut counts: HashMap<(usize, Colour), usize> = HashMap::new();
    for cell in body.iter().flatten() {
        fill_of(cell).into_iter().for_each(|fill| *counts.entry((cell.column, fill)).or_default() += 1);
    }
    let is_columns = |column: usize, fill: Colour| {
        let count = counts.get(&(column, fill)).copied().unwrap_or(0);
        body.len() >= LEAST_COLUMN_ROWS && 100 * count >= COLUMN_PERCENT * body.len()
    };
    let of_rows: Vec<Option<Colour>> = body.iter().map(|row| fill_of_row(row)).collect();
    let bands = bands(&of_rows);
    let mut remarks = Vec::new();
    for (row, cells) in rows.iter().enumerate() {
        let is_heading = |cell: &Painted| !cell.is_blank && (row == 0 || cells.iter().all(|it| it.is_bold));
        let mut say = |cell: &Painted, words: String| {
            remarks.push(Remark { row, column: cell.column, text: Text::added(&words) });
        };
        if let Some(fill) = fill_of_row(cells) {
            let is_ornament = bands.contains(&fill) || is_columns(cells[0].column, fill) || fill.is_grey();
            if !is_ornament && !cells.iter().any(is_heading) {
                say(&cells[0], format!("[row filled {}]", fill.name()));
            }
            continue;
        }
        for (cell, fill) in cells.iter().filter(|it| !is_heading(it)).filter_map(|it| Some((it, fill_of(it)?))) {
            if !is_columns(cell.column, fill) && !bands.contains(&fill) && (cell.is_blank || !fill.is_grey()) {
                say(cell, format!("[filled {}]", fill.name()));
            }
        }
    }
    remarks
}

fn fill_of(cell: &Painted) -> Option<Colour> {
    cell.fill.filter(|fill| !fill.is_like(Colour::WHITE))
}

/// If all its cells have the same.
fn fill_of_row(cells: &[Painted]) -> Option<Colour> {
    let fill = fill_of(cells.first()?)?;
    (cells.iter().all(|cell| cell.fill == Some(fill)) && cells.len() > 1).then_some(fill)
}

/// The fills that about every other row has.
fn bands(of_rows: &[Option<Colour>]) -> Vec<Colour> {
    let mut counts: HashMap<Colour, (usize, usize)> = HashMap::new();
    for run in of_rows.chunk_by(|a, b| a == b) {
        let Some(fill) = run[0] else { continue };
        let (rows, runs) = counts.entry(fill).or_default();
        (*rows, *runs) = (*rows + run.len(), *runs + 1);
    }
    let is_band = |rows: usize, runs: usize| runs > 1 && 5 * rows >= 2 * of_rows.len() && 5 * runs >= 4 * rows;
    counts.into_iter().filter(|&(_, (rows, runs))| is_band(rows, runs)).map(|(fill, _)| fill).collect()
}
