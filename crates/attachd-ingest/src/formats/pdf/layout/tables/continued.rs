//! A table that goes on over a page keeps its columns and its header.

use super::{
    super::{Piece, geometry::Extent, lines::Line, order::Unit},
    Table, append,
    columns::Columns,
    has_data,
};

/// The most lines that stand under a table which goes on, or above its next part: "continued", a page's number.
const MAX_LINES_BETWEEN: usize = 2;

pub(in super::super::super) fn continue_tables(pages: &mut [&mut Vec<Piece>]) {
    for number in 1..pages.len() {
        let (before, after) = pages.split_at_mut(number);
        let ending = before[number - 1].iter().rev().filter(|piece| !piece.in_margin).take(MAX_LINES_BETWEEN + 1);
        let Some(earlier) = ending.filter_map(Piece::table).next() else { continue };
        let pieces = &mut *after[0];
        let starts = (0..pieces.len()).filter(|&it| !pieces[it].in_margin || as_row(&pieces[it], earlier).is_some());
        let Some(start) = starts
            .take(MAX_LINES_BETWEEN + 1)
            .find(|&it| pieces[it].table().is_some() || as_row(&pieces[it], earlier).is_some())
        else {
            continue;
        };
        match &mut pieces[start].unit {
            Unit::Table(table) => table.go_on_from(earlier),
            Unit::Line(_) => gather_rows(pieces, start, earlier),
        }
    }
}

/// For each of `extents`, the column of `earlier` that it is in, if each is in one of its own.
fn places(extents: &[Extent], earlier: &Table) -> Option<Vec<usize>> {
    let columns = Columns(earlier.columns.clone());
    let place =
        |&x: &Extent| Some(columns.covered_by(x)).filter(|it| it.len() == 1 && columns.0[it.start].overlap(x) > 0.0);
    let places: Vec<usize> = extents.iter().map(|x| Some(place(x)?.start)).collect::<Option<_>>()?;
    places.is_sorted_by(|a, b| a < b).then_some(places)
}

/// A line of figures as a row of `earlier`.
fn as_row(piece: &Piece, earlier: &Table) -> Option<Vec<String>> {
    let Line { phrases, .. } = piece.line()?;
    let places = places(&phrases.iter().map(|phrase| phrase.area.x).collect::<Vec<_>>(), earlier)?;
    let mut row = vec![String::new(); earlier.columns.len()];
    phrases.iter().zip(places).for_each(|(phrase, place)| append(&mut row[place], &phrase.text));
    let is_full = phrases.len() > 1 && 2 * phrases.len() > row.len();
    (is_full && has_data(row.iter().map(String::as_str))).then_some(row)
}

/// Too few rows to have been a table by themselves.
fn gather_rows(pieces: &mut Vec<Piece>, start: usize, earlier: &Table) {
    let own: Vec<Vec<String>> = pieces[start..].iter().map_while(|piece| as_row(piece, earlier)).collect();
    let end = start + own.len();
    let rows = [earlier.header(), &own].concat();
    let table = Table { rows, columns: earlier.columns.clone(), is_intricate: false, ..*earlier };
    pieces.splice(start..end, [Piece::of_table(table)]);
}

impl Table {
    fn header(&self) -> &[Vec<String>] {
        &self.rows[..self.header_rows]
    }

    /// Takes the columns and the header of `earlier`, unless it has a header of its own.
    fn go_on_from(&mut self, earlier: &Self) {
        let is_data = |row: &Vec<String>| has_data(row.iter().map(String::as_str));
        // A table of words begins with what looks like a header, whether it is one or not.
        let is_of_words = !self.rows.iter().any(is_data) && !earlier.rows.iter().any(is_data);
        let is_next_part = is_of_words && self.columns.len() == earlier.columns.len() && self.is_flush_with(earlier);
        if self.header_rows > 0 && !(is_next_part && self.rows[0] != earlier.rows[0]) {
            return;
        }
        let Some(places) = self.places_in(earlier) else {
            // Its figures stand under no titles, so the page must be seen.
            self.is_intricate = true;
            return;
        };
        let spread = |row: &Vec<String>| {
            let mut cells = vec![String::new(); earlier.columns.len()];
            row.iter().zip(&places).for_each(|(text, &place)| cells[place].clone_from(text));
            cells
        };
        self.rows = earlier.header().iter().cloned().chain(self.rows.iter().map(spread)).collect();
        self.columns.clone_from(&earlier.columns);
        self.header_rows = earlier.header_rows;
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
