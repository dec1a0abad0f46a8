//! The shape of a text: its passages, headings and tables.

use std::{fmt::Write, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{clip, count_tokens};

/// A passage stands under at most this many headings.
const PATH_HEADINGS: usize = 3;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// In order. Together they are the text, but for its form feeds and blank pages.
    pub passages: Vec<Passage>,
    pub pages: usize,
    pub(crate) lines: usize,
    pub(crate) headings: Vec<Heading>,
    pub(crate) tables: Vec<Table>,
    pub(crate) labels: Vec<Label>,
    /// The text's first words.
    pub(crate) opening: String,
}

/// What a reader would take as one: a table with its title, a short section, a few paragraphs. It is on one page.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Passage {
    pub bytes: Range<u64>,
    /// Both count from 1, and the line from the top of the text.
    pub page: usize,
    pub line: usize,
    pub tokens: usize,
    /// The tokens of its [`Layout::lead`].
    pub(crate) lead_tokens: usize,
    /// The innermost heading before it that it stands under.
    pub(crate) heading: Option<usize>,
    /// The table in the middle of which it begins.
    pub(crate) table: Option<usize>,
    /// How many of a hundred of its words are figures.
    pub(crate) figures: u8,
    /// The passages that begin the first few clauses which it refers to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) refers_to: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub(crate) words: String,
    pub(crate) level: usize,
    pub(crate) parent: Option<usize>,
    pub(crate) page: usize,
    pub(crate) line: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Table {
    pub(crate) header: String,
    pub(crate) line: usize,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

/// A caption's or a heading's label, by which a question may name it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Label {
    pub(crate) key: String,
    pub(crate) passage: usize,
    pub(crate) heading: Option<usize>,
}

impl Heading {
    fn markdown(&self) -> String {
        format!("{} {}", "#".repeat(self.level.clamp(1, 6)), self.words)
    }
}

impl Layout {
    pub fn tokens(&self) -> usize {
        self.passages.iter().map(|passage| passage.tokens).sum()
    }

    /// What a passage needs before it when it stands alone: its headings, and the header of its table.
    pub fn lead(&self, passage: &Passage) -> String {
        let is_shown =
            |&(nearness, heading): &(usize, usize)| nearness < PATH_HEADINGS || self.headings[heading].level == 0;
        let path = self.path(passage.heading).enumerate().filter(is_shown).map(|(_, heading)| heading);
        let mut lines: Vec<String> = path.map(|heading| self.headings[heading].markdown() + "\n").collect();
        lines.reverse();
        lines.extend(passage.table.map(|table| format!("{}\n", self.tables[table].header)));
        lines.concat()
    }

    /// A heading and those above it.
    pub(crate) fn path(&self, heading: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(heading, |&heading| self.headings[heading].parent)
    }

    /// The numbers of a page's passages.
    pub(crate) fn on_page(&self, page: usize) -> Range<usize> {
        self.passages.partition_point(|it| it.page < page)..self.passages.partition_point(|it| it.page <= page)
    }

    /// An overview in at most `tokens`. It does not depend on the question, so that providers can cache it.
    pub fn overview(&self, tokens: usize) -> String {
        let mut out = match self.pages {
            0 | 1 => format!("{} lines.\n", self.lines),
            pages => format!("{pages} pages, {} lines.\n", self.lines),
        };
        // Where there are pages, a table is found by its page and title.
        for Table { header, line, rows, columns } in self.tables.iter().take(if self.pages > 1 { 0 } else { 20 }) {
            let _ = writeln!(out, "A table at line {line}, of {rows} rows and {columns} columns:\n{header}");
        }
        out.truncate(clip(&out, tokens / 2).len());
        out.extend(self.contents(tokens / 2));
        let _ = write!(out, "It begins:\n{}", self.opening);
        clip(&out, tokens).to_owned()
    }

    /// As many headings as fit, from all through the text.
    fn contents(&self, mut tokens: usize) -> impl Iterator<Item = String> {
        const USUAL_TOKENS: usize = 14;
        let step = (self.headings.len() * USUAL_TOKENS).div_ceil(tokens.max(1)).max(1);
        self.headings.iter().step_by(step).map_while(move |heading| {
            let place =
                if self.pages > 1 { format!("page {}", heading.page) } else { format!("line {}", heading.line) };
            let entry = format!("{} ({place})\n", heading.markdown());
            tokens = tokens.checked_sub(count_tokens(&entry))?;
            Some(entry)
        })
    }
}
