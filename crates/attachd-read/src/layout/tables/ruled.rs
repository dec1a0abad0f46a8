//! Tables whose cells are boxed in by rules.

use std::ops::Range;

use attachd_core::document::Text;

use super::{
    super::{
        geometry::{Area, Extent},
        lines::{self, Line, is_figure},
        phrases::Phrase,
        rules::{Parallels, Rule, Rules},
    },
    Backdrop, Found, Table, append, has_data, regions,
};

/// Rules meet if they come this close, in points.
const REACH: f32 = 3.0;
/// No text fits between rules that are closer.
const NARROWEST: f32 = 4.5;
/// A page with more is a drawing.
const MAX_RULES: usize = 3000;
const MAX_CELLS: usize = 40_000;
const MAX_GRIDS: usize = 200;
const LEAST_TITLES: usize = 2;

/// The places of some rules that meet.
struct Grid {
    xs: Vec<f32>,
    ys: Vec<f32>,
}

/// The places of a grid that no rule parts.
struct Cell {
    rows: Range<usize>,
    columns: Range<usize>,
    /// Its phrases, by their numbers on the page, and as lines.
    members: Vec<usize>,
    lines: Vec<Line>,
}

/// Takes the ruled tables out of `phrases`, and gives the rest.
pub(super) fn take(phrases: Vec<Phrase>, backdrop: Backdrop<'_>, found: &mut Found) -> Vec<Phrase> {
    let mut is_taken = vec![false; phrases.len()];
    for grid in grids(backdrop.rules).into_iter().take(MAX_GRIDS) {
        let area = grid.area(0..grid.ys.len() - 1);
        let inside: Vec<usize> =
            (0..phrases.len()).filter(|&it| !is_taken[it] && area.has_middle_of(phrases[it].area)).collect();
        if inside.len() < LEAST_TITLES {
            continue;
        }
        let cells = grid.cells(&phrases, &inside, backdrop.rules);
        for rows in table_rows(&cells, &grid) {
            let own: Vec<&Cell> = cells.iter().filter(|cell| rows.contains(&cell.rows.start)).collect();
            if let Some(table) = grid.table(&own, rows.clone(), backdrop) {
                own.iter().flat_map(|cell| &cell.members).for_each(|&member| is_taken[member] = true);
                found.tables.push(table);
            }
        }
    }
    phrases.into_iter().zip(is_taken).filter(|(_, is_taken)| !is_taken).map(|(phrase, _)| phrase).collect()
}

/// The smallest first, so that a table within a frame is read before the frame.
fn grids(Rules { level, upright }: &Rules) -> Vec<Grid> {
    let (level, upright) = (&level.0, &upright.0);
    if upright.is_empty() || level.len() < 2 || level.len() + upright.len() > MAX_RULES {
        return Vec::new();
    }
    let meet = |a: &Rule, b: &Rule| a.extent.grown(REACH).has(b.at) && b.extent.grown(REACH).has(a.at);
    let (mut level, mut upright) = (level.clone(), upright.clone());
    let mut grids = Vec::new();
    while let Some(first) = upright.pop() {
        let (mut levels, mut uprights): (Vec<Rule>, Vec<Rule>) = (Vec::new(), vec![first]);
        let (mut levels_done, mut uprights_done) = (0, 0);
        while uprights_done < uprights.len() {
            levels.extend(level.extract_if(.., |rule| uprights[uprights_done..].iter().any(|it| meet(it, rule))));
            uprights_done = uprights.len();
            uprights.extend(upright.extract_if(.., |rule| levels[levels_done..].iter().any(|it| meet(it, rule))));
            levels_done = levels.len();
        }
        let grid = Grid { xs: places(&uprights, &levels), ys: places(&levels, &uprights) };
        if levels.len() >= 2 && grid.xs.len() > 2 && grid.ys.len() > 2 && grid.xs.len() * grid.ys.len() <= MAX_CELLS {
            grids.push(grid);
        }
    }
    let size = |grid: &Grid| Some(grid.area(0..grid.ys.len() - 1)).map_or(0.0, |it| it.x.length() * it.y.length());
    grids.sort_by(|a, b| size(a).total_cmp(&size(b)));
    grids
}

/// Where `rules` are, and where the rules across them end: a table may have no outer border.
fn places(rules: &[Rule], across: &[Rule]) -> Vec<f32> {
    let ends = Extent::around(across.iter().map(|rule| rule.extent));
    let all = rules.iter().map(|rule| rule.at).chain([ends.start, ends.end]);
    Extent::merged(all.map(|at| Extent::between(at, at)), NARROWEST).into_iter().map(Extent::middle).collect()
}

/// The runs of rows that are tables. A title or a note that shares their frame is not among them.
fn table_rows(cells: &[Cell], grid: &Grid) -> Vec<Range<usize>> {
    let count = grid.ys.len() - 1;
    let width = grid.area(0..count).x.length();
    let mut is_wide = vec![false; count];
    let mut is_text = vec![false; count];
    let mut is_filled = vec![false; count];
    for cell in cells.iter().filter(|cell| !cell.lines.is_empty()) {
        is_filled[cell.rows.clone()].fill(true);
        if grid.xs[cell.columns.end] - grid.xs[cell.columns.start] > 0.9 * width {
            is_wide[cell.rows.clone()].fill(true);
            is_text[cell.rows.clone()].fill(cell.lines.len() > 2 && !has_rows(&cell.lines));
            is_wide[cell.rows.clone()].iter_mut().for_each(|wide| *wide &= !has_rows(&cell.lines));
        }
    }
    let rows: Vec<usize> = (0..count).collect();
    let runs = rows.split(|&row| is_text[row]).filter_map(|run| {
        let is_body = |row: &&usize| is_filled[**row] && !is_wide[**row];
        let (first, last) = (*run.iter().find(is_body)?, *run.iter().rfind(is_body)?);
        // A form that is not filled in has only its header.
        Some(first..if first == last { run[run.len() - 1] } else { last } + 1)
    });
    runs.collect()
}

/// Whether a cell's lines have columns of their own.
fn has_rows(lines: &[Line]) -> bool {
    let is_row = |line: &&Line| {
        let is_apart =
            |pair: &[Phrase]| pair[1].area.x.start - pair[0].area.x.end > line.size && is_figure(&pair[1].text);
        line.phrases.windows(2).any(is_apart)
    };
    2 * lines.iter().filter(is_row).count() >= lines.len().max(1)
}

impl Grid {
    fn area(&self, rows: Range<usize>) -> Area {
        let x = Extent::between(self.xs[0], self.xs[self.xs.len() - 1]);
        Area { x, y: Extent::between(self.ys[rows.start], self.ys[rows.end]) }
    }

    /// Every place is in one cell, which is a rectangle.
    fn cells(&self, phrases: &[Phrase], inside: &[usize], rules: &Rules) -> Vec<Cell> {
        let (height, width) = (self.ys.len() - 1, self.xs.len() - 1);
        let is_parted = |rules: &Parallels, at: f32, along: &[f32]| {
            rules.coverage(Extent::between(at, at).grown(NARROWEST), Extent::between(along[0], along[1])) > 0.6
        };
        let mut owners: Vec<Option<usize>> = vec![None; height * width];
        let mut cells = Vec::new();
        for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column))) {
            if owners[row * width + column].is_some() {
                continue;
            }
            let is_wall = |row: usize, column: usize| is_parted(&rules.upright, self.xs[column], &self.ys[row..]);
            let ends_right = |&next: &usize| owners[row * width + next].is_some() || is_wall(row, next);
            let columns = column..(column + 1..width).find(ends_right).unwrap_or(width);
            let ends_below = |&next: &usize| {
                let across = [self.xs[columns.start], self.xs[columns.end]];
                is_parted(&rules.level, self.ys[next], &across) || columns.clone().skip(1).any(|it| is_wall(next, it))
            };
            let rows = row..(row + 1..height).find(ends_below).unwrap_or(height);
            for row in rows.clone() {
                owners[row * width..][columns.clone()].fill(Some(cells.len()));
            }
            cells.push(Cell { rows, columns, members: Vec::new(), lines: Vec::new() });
        }

        let place = |places: &[f32], at: f32| places.partition_point(|&it| it <= at).clamp(1, places.len() - 1) - 1;
        for &member in inside {
            let Area { x, y } = phrases[member].area;
            let owner = owners[place(&self.ys, y.middle()) * width + place(&self.xs, x.middle())];
            cells[owner.unwrap_or(0)].members.push(member);
        }
        for cell in &mut cells {
            cell.lines = lines::of(cell.members.iter().map(|&member| phrases[member].clone()).collect());
            cell.lines.iter_mut().for_each(Line::gather);
        }
        cells
    }

    fn table(&self, cells: &[&Cell], rows: Range<usize>, backdrop: Backdrop<'_>) -> Option<Table> {
        let area = self.area(rows);
        let filled: Vec<&Cell> = cells.iter().copied().filter(|cell| !cell.lines.is_empty()).collect();
        let size = filled.first()?.lines[0].size;
        if self.is_partly_ruled(&filled) {
            let phrases = filled.iter().flat_map(|cell| &cell.lines).flat_map(|line| line.phrases.clone());
            return regions::table_within(lines::of(phrases.collect()), backdrop);
        }
        let is_form = is_blank_form(cells) && !(backdrop.paint)().has_chart_in(area, size);
        let starts = |start: fn(&Cell) -> usize| {
            let mut starts: Vec<usize> = if is_form { cells } else { &filled }.iter().map(|cell| start(cell)).collect();
            starts.sort_unstable();
            starts.dedup();
            starts
        };
        let (row_starts, column_starts) = (starts(|cell| cell.rows.start), column_starts(&filled));
        let covered = |starts: &[usize], range: &Range<usize>| {
            starts.partition_point(|&it| it < range.start)..starts.partition_point(|&it| it < range.end)
        };
        let mut places: Vec<Vec<Option<&Cell>>> = vec![vec![None; column_starts.len()]; row_starts.len()];
        for &cell in &filled {
            for row in &mut places[covered(&row_starts, &cell.rows)] {
                row[covered(&column_starts, &cell.columns)].fill(Some(cell));
            }
        }
        let is_spread = |row: &&Vec<Option<&Cell>>| {
            row.iter().flatten().any(|it| !is_same(Some(it), row.iter().flatten().next().copied()))
        };
        let is_sparse = 4 * places.iter().flatten().flatten().count() < row_starts.len() * column_starts.len();
        let is_page = filled.iter().any(|cell| cell.lines.len() > 30) && filled.len() < 8;
        if !is_form && (places.iter().filter(is_spread).count() < 2 || is_sparse || is_page) {
            return None;
        }
        if 3 * filled.len() < 2 * cells.len() && (backdrop.paint)().has_chart_in(area, size) {
            return None;
        }

        let texts: Vec<Vec<Text>> = places.iter().map(|row| row.iter().map(|&cell| text_of(cell)).collect()).collect();
        let is_data = |row: &Vec<Text>| has_data(row.chunk_by(|a, b| a == b).map(|places| places[0].as_str()));
        let header_rows = texts.iter().position(is_data).unwrap_or(1).min(3);
        let columns = column_starts.iter().map(|&start| Extent::between(self.xs[start], self.xs[start + 1])).collect();
        Some(Table {
            area,
            rows: texts,
            columns,
            header_rows,
            borrowed_rows: 0,
            is_doubtful: false,
            rule: "its cells are boxed in",
        })
    }

    /// Whether the rules leave rows or columns of figures together in one box.
    fn is_partly_ruled(&self, filled: &[&Cell]) -> bool {
        let is_stacked = |cell: &&&Cell| {
            let figures =
                cell.lines.iter().filter(|line| is_figure(&line.text()) && !line.text().starts_with('(')).count();
            figures >= 2 && 3 * figures >= 2 * cell.lines.len()
        };
        let stacked: Vec<&&Cell> = filled.iter().filter(is_stacked).collect();
        // Figures one above another are rows, unless they are a count and its share under one label.
        let has_labels = |cell: &&&&Cell| {
            let first = filled.iter().filter(|it| it.rows == cell.rows).min_by_key(|it| it.columns.start);
            let is_share = |line: &Line| line.text().ends_with('%');
            let are_alike = cell.lines.iter().all(is_share) || !cell.lines.iter().any(is_share);
            cell.lines.len() > 2 || are_alike || first.is_some_and(|first| first.lines.len() >= cell.lines.len())
        };
        let in_rows: usize = stacked.iter().take(500).filter(has_labels).map(|cell| cell.lines.len()).sum();
        let in_columns: usize = filled.iter().filter(|cell| has_rows(&cell.lines)).map(|cell| cell.lines.len()).sum();
        let all: usize = filled.iter().map(|cell| cell.lines.len()).sum();
        5 * in_rows > all || (in_columns >= 3 && 8 * in_columns > all)
    }
}

/// A header over rows of the same boxes, of which at most the first is filled in.
fn is_blank_form(cells: &[&Cell]) -> bool {
    let rows: Vec<&[&Cell]> = cells.chunk_by(|a, b| a.rows.start == b.rows.start).collect();
    let Some((header, body)) = rows.split_first().filter(|(_, body)| body.len() >= 2) else { return false };
    let is_blank_row = |row: &&[&Cell]| row.len() == header.len() && row[1..].iter().all(|cell| cell.lines.is_empty());
    header.len() >= LEAST_TITLES
        && header[1..].iter().all(|title| !title.lines.is_empty())
        && body.iter().all(is_blank_row)
}

/// The columns that some cell is the narrowest in. Rules that are a little out of line make others, which are none.
fn column_starts(filled: &[&Cell]) -> Vec<usize> {
    let mut ranges: Vec<&Range<usize>> = filled.iter().map(|cell| &cell.columns).collect();
    ranges.sort_by_key(|range| range.end);
    let mut starts: Vec<usize> = Vec::new();
    for range in ranges {
        if starts.last().is_none_or(|last| !range.contains(last)) {
            starts.push(range.end - 1);
        }
    }
    starts
}

fn is_same(a: Option<&Cell>, b: Option<&Cell>) -> bool {
    a.zip(b).is_some_and(|(a, b)| std::ptr::eq(a, b))
}

fn text_of(cell: Option<&Cell>) -> Text {
    let mut text = Text::default();
    cell.iter().flat_map(|cell| &cell.lines).for_each(|line| append(&mut text, &line.text()));
    text
}
