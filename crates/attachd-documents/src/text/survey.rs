//! The shape of a text that is too long to send: its size, headings and tables.

use std::fmt::Write;

use super::{Passage, clip, estimate};

const MAX_HEADINGS: usize = 400;
const MAX_TABLES: usize = 20;
const MAX_SAMPLES: usize = 64;

#[derive(Default)]
pub struct Survey {
    pub pages: usize,
    lines: usize,
    headings: Vec<String>,
    tables: Vec<Table>,
    /// Evenly spaced passages from the first on, for a question that names nothing to search for.
    pub samples: Vec<Passage<'static>>,
    /// The samples are `2^thinned` passages apart.
    thinned: u32,
    in_table: bool,
    in_line: bool,
}

struct Table {
    header: String,
    line: usize,
    rows: usize,
}

impl Survey {
    pub(crate) fn add(&mut self, passage: &Passage<'_>) {
        if passage.page > self.pages {
            self.in_line = false;
            self.in_table = false;
        }
        self.pages = passage.page;
        for (text, number) in passage.fresh().split_inclusive('\n').zip(passage.line..) {
            self.lines = number;
            if !self.in_line {
                self.add_line(text.trim_end(), number);
            }
            self.in_line = !text.ends_with('\n');
        }
        if passage.number.trailing_zeros() >= self.thinned {
            self.samples.push(passage.to_owned());
        }
        if self.samples.len() > MAX_SAMPLES {
            self.thinned += 1;
            self.samples.retain(|sample| sample.number.trailing_zeros() >= self.thinned);
        }
    }

    fn add_line(&mut self, text: &str, line: usize) {
        let is_row = text.starts_with("| ");
        let has_room = self.tables.len() < MAX_TABLES;
        match self.tables.last_mut() {
            Some(table) if is_row && self.in_table => table.rows += usize::from(!text.starts_with("| --- |")),
            _ if is_row && has_room => {
                self.tables.push(Table { header: text.to_owned(), line, rows: 0 });
                self.in_table = true;
            }
            _ => self.in_table = false,
        }
        let is_heading = text.starts_with('#') && text.trim_start_matches('#').starts_with(' ');
        if is_heading && self.headings.len() < MAX_HEADINGS {
            let place = if self.pages > 1 { format!("page {}", self.pages) } else { format!("line {line}") };
            self.headings.push(format!("{} ({place})", clip(text, 30)));
        }
    }

    /// The outline in at most `tokens`. It does not depend on the question, so that providers can cache it.
    pub fn outline(&self, tokens: usize) -> String {
        let mut out = if self.pages > 1 {
            format!("{} pages, {} lines.\n", self.pages, self.lines)
        } else {
            format!("{} lines.\n", self.lines)
        };
        for Table { header, line, rows } in &self.tables {
            let columns = header.matches(" |").count();
            let _ = writeln!(out, "A table at line {line}, of {rows} rows and {columns} columns:\n{header}");
        }
        out.truncate(clip(&out, tokens / 2).len());
        // As many headings as fit, from all through the text.
        let needed: usize = self.headings.iter().map(|heading| estimate(heading) + 1).sum();
        let room = (tokens / 2).max(1);
        let step = needed.div_ceil(room).max(1);
        for heading in self.headings.iter().step_by(step) {
            let _ = writeln!(out, "{heading}");
        }
        let _ = write!(out, "It begins:\n{}", self.samples.first().map_or("", |first| &first.text));
        clip(&out, tokens).to_owned()
    }
}
