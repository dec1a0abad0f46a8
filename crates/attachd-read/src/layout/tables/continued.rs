//! A table that goes on over a page keeps its columns and its header.

use attachd_core::document::Text;

use super::{
    super::{
        Piece,
        geometry::Extent,
        lines::{Line, is_figure},
        order::Unit,
    },
    Table, append,
    columns::Columns,
    has_data,
};

/// The most lines that stand under a table which goes on, or above its next part: "continued", a page's number.
const MAX_LINES_BETWEEN: usize = 2;
/// The same, with a letterhead and small print.
const MAX_LINES_AROUND: usize = 12;

pub(in crate::layout) fn continue_tables(pages: &mut [&mut Vec<Piece>]) {
    for number in 1..pages.len() {
        let (before, after) = pages.split_at_mut(number);
        let ending = before[number - 1].iter().rev().filter(|piece| !piece.in_margin).take(MAX_LINES_AROUND + 1);
        let Some((under, earlier)) = ending.enumerate().find_map(|(under, piece)| Some((under, piece.table()?))) else {
            continue;
        };
        if under > MAX_LINES_BETWEEN || !go_on_at_top(after[0], earlier) {
            go_on_below_letterhead(after[0], earlier);
        }
    }
}

/// False if nothing at the top of the page can be the next part.
fn go_on_at_top(pieces: &mut Vec<Piece>, earlier: &Table) -> bool {
    let starts = (0..pieces.len()).filter(|&it| !pieces[it].in_margin || is_row(&pieces[it], earlier));
    let is_part = |&index: &usize| pieces[index].table().is_some() || is_row(&pieces[index], earlier);
    let Some(start) = starts.take(MAX_LINES_BETWEEN + 1).find(is_part) else { return false };
    let has_other_header = start > 0 && is_other_header(&pieces[start - 1], earlier);
    match &mut pieces[start].unit {
        Unit::Table(table) => table.go_on_from(earlier),
        Unit::Line(_) if has_other_header => {}
        Unit::Line(_) => gather_rows(pieces, start, earlier),
    }
    true
}

/// So far from the earlier part, only a table that has no header and is flush with it is taken for the next.
fn go_on_below_letterhead(pieces: &mut [Piece], earlier: &Table) {
    let Some(start) = pieces.iter().take(MAX_LINES_AROUND + 1).position(|piece| piece.table().is_some()) else {
        return;
    };
    let is_announced = start > 0 && pieces[start - 1].text.ends_with(':');
    let Unit::Table(table) = &mut pieces[start].unit else { return };
    if table.header_rows > 0 || table.columns.len() < 3 || is_announced {
        return;
    }
    let is_flush = |own: &Extent| {
        earlier.columns.iter().any(|it| (own.start - it.start).abs() < 2.0 || (own.end - it.end).abs() < 2.0)
    };
    if table.columns.iter().all(is_flush) {
        table.go_on_from(earlier);
    }
}

/// Whether a line is a row of titles, and not those of `earlier`.
fn is_other_header(piece: &Piece, earlier: &Table) -> bool {
    let is_known = |text: &str| earlier.header().iter().flatten().any(|title| title.contains(text));
    let titles = piece.line().filter(|line| line.phrases.len() > 2 && !piece.in_margin);
    titles.is_some_and(|line| {
        !line.phrases.iter().any(|it| is_figure(&it.text) || is_known(&it.text) && it.text.len() > 3)
    })
}

/// For each of `extents`, the column of `earlier` that it is in, if each is in one of its own.
fn places(extents: &[Extent], earlier: &Table) -> Option<Vec<usize>> {
    let columns = Columns(earlier.columns.clone());
    let place =
        |&x: &Extent| Some(columns.covered_by(x)).filter(|it| it.len() == 1 && columns.0[it.start].overlap(x) > 0.0);
    let places: Vec<usize> = extents.iter().map(|x| Some(place(x)?.start)).collect::<Option<_>>()?;
    places.is_sorted_by(|a, b| a < b).then_some(places)
}

/// A line's phrases in the columns of `earlier`.
fn as_cells(line: &Line, earlier: &Table) -> Option<Vec<Text>> {
    let places = places(&line.phrases.iter().map(|phrase| phrase.area.x).collect::<Vec<_>>(), earlier)?;
    let mut row = vec![Text::default(); earlier.columns.len()];
    line.phrases.iter().zip(places).for_each(|(phrase, place)| append(&mut row[place], &phrase.text));
    Some(row)
}

fn is_data(row: &[Text]) -> bool {
    has_data(row.iter().map(Text::as_str))
}

/// Whether a line is plainly a row of `earlier`. In a margin, less would be a page's header.
fn is_row(piece: &Piece, earlier: &Table) -> bool {
    let Some(line) = piece.line().filter(|line| line.phrases.len() > 1) else { return false };
    let is_full = 2 * line.phrases.len() > earlier.columns.len();
    as_cells(line, earlier).is_some_and(|row| is_data(&row) && (is_full || !piece.in_margin))
}

/// Too few rows to have been a table by themselves.
fn gather_rows(pieces: &mut Vec<Piece>, start: usize, earlier: &Table) {
    let mut rows = earlier.header().to_vec();
    let mut end = start;
    let mut baseline = f32::NAN;
    for line in pieces[start..].iter().map_while(Piece::line) {
        let Some(cells) = as_cells(line, earlier) else { break };
        let is_close = line.baseline - baseline < 1.6 * line.size;
        match rows.last_mut() {
            _ if is_data(&cells) && line.phrases.len() > 1 => rows.push(cells),
            Some(row) if is_close && cells[0].is_empty() => {
                row.iter_mut().zip(&cells).for_each(|(cell, text)| append(cell, text))
            }
            _ => break,
        }
        baseline = line.baseline;
        end += 1;
    }
    let table = Table {
        rows,
        columns: earlier.columns.clone(),
        is_doubtful: false,
        rule: "it goes on from the page before",
        borrowed_rows: earlier.header_rows,
        ..*earlier
    };
    pieces.splice(start..end, [Piece::of_table(table)]);
}

impl Table {
    fn header(&self) -> &[Vec<Text>] {
        &self.rows[..self.header_rows]
    }

    /// Takes the columns and the header of `earlier`, unless it has a header of its own.
    fn go_on_from(&mut self, earlier: &Self) {
        // A table of words begins with what looks like a header, whether it is one or not.
        let is_of_words = !self.rows.iter().chain(&earlier.rows).any(|row| is_data(row));
        let is_next_part = is_of_words && self.columns.len() == earlier.columns.len() && self.is_flush_with(earlier);
        let repeats_header = || self.rows[0].iter().map(Text::as_str).eq(earlier.rows[0].iter().map(Text::as_str));
        if self.header_rows > 0 && (!is_next_part || repeats_header()) {
            return;
        }
        let Some(places) = self.places_in(earlier) else {
            // Its figures stand under no titles, so the page must be seen.
            return;
        };
        let spread = |row: &Vec<Text>| {
            let mut cells = vec![Text::default(); earlier.columns.len()];
            row.iter().zip(&places).for_each(|(text, &place)| cells[place].clone_from(text));
            cells
        };
        self.rows = earlier.header().iter().cloned().chain(self.rows.iter().map(spread)).collect();
        self.columns.clone_from(&earlier.columns);
        (self.header_rows, self.borrowed_rows) = (earlier.header_rows, earlier.header_rows);
    }

    fn is_flush_with(&self, earlier: &Self) -> bool {
        self.columns.iter().zip(&earlier.columns).all(|(a, b)| (a.start - b.start).abs() < 2.0)
    }

    /// Facing pages have different margins, so its columns are also tried with their right edges flush.
    fn places_in(&self, earlier: &Self) -> Option<Vec<usize>> {
        let shift = earlier.columns.last()?.end - self.columns.last()?.end;
        let shifted: Vec<Extent> =
            self.columns.iter().map(|it| Extent::between(it.start + shift, it.end + shift)).collect();
        let is_shifted_whole = (shifted[0].start - earlier.columns[0].start).abs() < 2.0;
        places(if is_shifted_whole { &shifted } else { &self.columns }, earlier)
    }
}
