//! Paragraphs and tables as a word processor has them. Each format's reader makes these, and they are written as
//! Markdown in one way.

mod changes;
pub(super) mod fields;
mod nesting;
pub(super) mod numbering;
mod passages;
mod runs;
pub(super) mod symbols;
mod tables;
mod writing;

use std::rc::Rc;

pub(super) use self::{
    nesting::{CellShape, Nesting},
    passages::Passages,
    runs::{one_line, shortened},
    writing::{Comment, Document, comment_list, markdown},
};

#[derive(Debug, Clone)]
pub(super) enum Block {
    Paragraph(Paragraph),
    Table(Vec<Row>),
    Quote(Vec<Block>),
    /// Written as it is.
    Markdown(String),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Paragraph {
    pub(super) role: Role,
    /// Its number, such as "7.2", or "-" for a bullet.
    pub(super) label: String,
    runs: Vec<Run>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Body,
    /// Its level, from 1.
    Heading(usize),
    /// Its depth in its list, from 0.
    Item(usize),
}

#[derive(Debug, Clone)]
struct Run {
    text: String,
    look: Look,
    /// It is ours, such as a picture's mark, and is not escaped.
    is_markup: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Look {
    pub(super) is_bold: bool,
    pub(super) is_italic: bool,
    pub(super) is_code: bool,
    pub(super) is_struck: bool,
    pub(super) is_hidden: bool,
    pub(super) script: Script,
    pub(super) font: symbols::Font,
    pub(super) link: Option<Rc<str>>,
    pub(super) change: Option<Rc<Change>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Script {
    #[default]
    Level,
    Raised,
    Lowered,
}

/// A tracked change.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Change {
    pub(super) edit: Edit,
    pub(super) author: String,
    /// It begins with the day, in ISO 8601, or is empty.
    pub(super) time: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Edit {
    Inserted,
    Deleted,
    MovedHere,
    MovedAway,
    Formatted,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Row {
    /// Without those that a span from above covers.
    pub(super) cells: Vec<Cell>,
    pub(super) change: Option<Rc<Change>>,
}

#[derive(Debug, Clone)]
pub(super) struct Cell {
    pub(super) blocks: Vec<Block>,
    pub(super) columns: usize,
    pub(super) rows: usize,
    /// It is the lower part of the cell above it, which is how Word spans rows.
    pub(super) continues: bool,
}

impl Cell {
    pub(super) fn of(blocks: Vec<Block>) -> Self {
        Self { blocks, columns: 1, rows: 1, continues: false }
    }
}

impl Row {
    pub(super) fn of(cells: Vec<Cell>) -> Self {
        Self { cells, change: None }
    }
}

impl Script {
    /// Of text that is moved up by so many half points. A slight shift only evens a line out.
    pub(super) fn of_shift(half_points: i32) -> Self {
        if (4..=16).contains(&half_points) { Self::Raised } else { Self::Level }
    }
}

impl Change {
    pub(super) fn removes(&self) -> bool {
        matches!(self.edit, Edit::Deleted | Edit::MovedAway)
    }
}

impl Look {
    pub(super) fn is_removed(&self) -> bool {
        self.change.as_ref().is_some_and(|change| change.removes())
    }

    pub(super) fn is_shown(&self) -> bool {
        !self.is_hidden && !self.is_removed()
    }

    /// What is deleted stays so.
    pub(super) fn changed(&self, change: Option<Rc<Change>>) -> Self {
        if self.is_removed() || change.is_none() { self.clone() } else { Self { change, ..self.clone() } }
    }

    pub(super) fn hidden_if(&self, is_hidden: bool) -> Self {
        Self { is_hidden: self.is_hidden || is_hidden, ..self.clone() }
    }
}

impl Paragraph {
    pub(super) fn of(text: &str, look: &Look) -> Self {
        let mut paragraph = Self::default();
        paragraph.push(text, look);
        paragraph
    }

    pub(super) fn push(&mut self, text: &str, look: &Look) {
        let text = symbols::shown(text, look.font);
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if !last.is_markup && last.look == *look => last.text.push_str(&text),
            _ => self.runs.push(Run { text: text.into_owned(), look: look.clone(), is_markup: false }),
        }
    }

    pub(super) fn push_markup(&mut self, markup: &str, look: &Look) {
        if !markup.is_empty() {
            let look = Look { script: Script::Level, is_code: false, ..look.clone() };
            self.runs.push(Run { text: markup.to_owned(), look, is_markup: true });
        }
    }

    /// Puts the words of another paragraph before its own.
    pub(super) fn prepend(&mut self, mut before: Self) {
        before.runs.append(&mut self.runs);
        self.runs = before.runs;
    }

    pub(super) fn is_blank(&self) -> bool {
        self.runs.iter().all(|run| run.text.trim().is_empty())
    }

    /// Whether a reader would see any of it.
    pub(super) fn shows_something(&self) -> bool {
        self.runs.iter().any(|run| run.look.is_shown() && !run.text.trim().is_empty())
    }

    pub(super) fn last_char(&self) -> Option<char> {
        self.runs.iter().rfind(|run| run.look.is_shown())?.text.chars().next_back()
    }

    /// With no marks.
    pub(super) fn words(&self) -> String {
        self.runs.iter().map(|run| run.text.as_str()).collect()
    }

    /// For a sheet's cell, where only what changes the meaning is marked. Without that, nothing is escaped either.
    pub(super) fn cell_text(&self) -> String {
        let is_plain =
            |look: &Look| look.is_shown() && !look.is_struck && look.script == Script::Level && look.link.is_none();
        if self.runs.iter().all(|run| is_plain(&run.look)) {
            self.words()
        } else {
            runs::markdown(&self.runs, runs::Emphasis::Dropped)
        }
    }

    /// Without its label.
    pub(super) fn markdown(&self) -> String {
        runs::markdown(&self.runs, runs::Emphasis::Kept)
    }
}

impl From<Paragraph> for Block {
    fn from(paragraph: Paragraph) -> Self {
        Self::Paragraph(paragraph)
    }
}
