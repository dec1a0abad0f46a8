//! A spreadsheet's accounting format sets a minus at the left edge of its cell, far from its figure.

use attachd_core::document::Text;

use super::{super::lines::is_figure, Table};

impl Table {
    /// Joins each column of such signs to its figures.
    pub(super) fn join_signs(&mut self) {
        for column in (1..self.columns.len().saturating_sub(1)).rev() {
            if !self.has_signs_in(column) {
                continue;
            }
            for row in &mut self.rows {
                let sign = row.remove(column);
                if *sign != *row[column] {
                    row[column] = Text::joined([&sign, &row[column]], "");
                }
            }
            let signs = self.columns.remove(column);
            self.columns[column] = self.columns[column].union(signs);
        }
    }

    /// A column of dashes that mean "nil" has a title of its own, and so has the column after it.
    fn has_signs_in(&self, column: usize) -> bool {
        let (header, body) = self.rows.split_at(self.header_rows);
        let shares_title =
            |row: &Vec<Text>| row[column].is_empty() || row[column + 1].is_empty() || *row[column] == *row[column + 1];
        let is_signed = |row: &&Vec<Text>| {
            let figure = &row[column + 1];
            matches!(row[column].as_str(), "-" | "−") && is_figure(figure) && figure.starts_with(char::is_numeric)
        };
        let mut filled = body.iter().filter(|row| !row[column].is_empty()).peekable();
        let is_untitled = || header.is_empty() && body.iter().all(|row| !row[column].is_empty());
        filled.peek().is_some()
            && filled.all(|row| is_signed(&row))
            && header.iter().all(shares_title)
            && !is_untitled()
    }
}
