//! Paragraphs and tables as a word processor has them. Each format's reader makes these, and `writing`
//! turns them into a document's blocks in one way.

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

use attachd_core::document::{self, Bounds, Style, Text};

pub(super) use self::{
    nesting::{CellShape, Nesting},
    passages::Passages,
    runs::{one_line, shortened},
    writing::{Comment, Document, comment_list, finished, flat, note_mark, write},
};
use super::colour::Colour;

#[derive(Debug, Clone)]
pub(super) enum Block {
    Paragraph(Paragraph),
    Table(Vec<Row>),
    Quote(Vec<Block>),
    /// What stands in this box of a slide.
    Placed(Bounds, Vec<Block>),
    /// Written as it is.
    Finished(document::Block),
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
    source: Source,
}

/// Where a run's text is from. Only what was typed has a font, a script or emphasis.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Source {
    Typed,
    Formula,
    /// It stands for a picture, an object or a note.
    Mark {
        style: Style,
        picture: Option<usize>,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Look {
    pub(super) is_bold: bool,
    pub(super) is_italic: bool,
    pub(super) is_code: bool,
    pub(super) is_struck: bool,
    pub(super) is_hidden: bool,
    /// The colours of its letters and of what is behind them, where they are known.
    pub(super) ink: Option<Colour>,
    pub(super) ground: Option<Colour>,
    pub(super) highlight: Option<Colour>,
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
    pub(super) fill: Option<Colour>,
}

impl Cell {
    pub(super) fn of(blocks: Vec<Block>) -> Self {
        Self { blocks, columns: 1, rows: 1, continues: false, fill: None }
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
    pub(super) fn on(&self, ground: Option<Colour>) -> Self {
        Self { ground, ..self.clone() }
    }

    /// A shade right behind some words is a highlight if it has a colour. Pasted text brings white and grey ones.
    pub(super) fn shade(&mut self, shade: Colour) {
        self.ground = Some(shade);
        self.highlight = Some(shade).filter(|it| !it.is_grey()).or(self.highlight);
    }

    /// Whether its letters have the colour of their ground.
    pub(super) fn is_unseen(&self) -> bool {
        match self.highlight {
            // Programs choose black or white letters to suit a ground, but not to suit a highlight.
            Some(highlight) => highlight.is_like(self.ink.unwrap_or(Colour::BLACK)),
            None => self.ink.zip(self.ground).is_some_and(|(ink, ground)| ink.is_like(ground)),
        }
    }

    /// With only what its colours mean.
    fn as_seen(&self) -> Self {
        let highlight = self.highlight.filter(|it| !it.is_like(Colour::WHITE) && !self.is_unseen());
        Self { ink: None, ground: None, highlight, ..self.hidden_if(self.is_unseen()) }
    }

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
        let (text, look) = (symbols::shown(text, look.font), look.as_seen());
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.source == Source::Typed && last.look == look => last.text.push_str(&text),
            _ => self.runs.push(Run { text: text.into_owned(), look, source: Source::Typed }),
        }
    }

    /// Adds what stands for a picture, an object or a note.
    pub(super) fn push_mark(&mut self, mark: &Text, look: &Look) {
        for span in mark.spans() {
            self.push_from(Source::Mark { style: span.style, picture: span.picture }, span.text, look);
        }
    }

    /// As [`Self::push_mark`], with a space on each side.
    pub(super) fn push_mark_apart(&mut self, mark: &Text, look: &Look) {
        if !mark.is_blank() {
            [&" ".into(), mark, &" ".into()].into_iter().for_each(|part| self.push_mark(part, look));
        }
    }

    /// `latex` has its dollar signs.
    pub(super) fn push_formula(&mut self, latex: &str, look: &Look) {
        self.push_from(Source::Formula, latex, look);
    }

    fn push_from(&mut self, source: Source, text: &str, look: &Look) {
        if !text.is_empty() {
            let look = Look { script: Script::Level, is_code: false, is_bold: false, is_italic: false, ..look.clone() };
            let look = Look { ink: None, ground: None, highlight: None, ..look };
            self.runs.push(Run { text: text.to_owned(), look, source });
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

    pub(super) fn text(&self) -> Text {
        runs::text(&self.runs, runs::Emphasis::Kept)
    }

    /// For a sheet's cell, where only what changes the meaning is marked.
    pub(super) fn cell_text(&self) -> Text {
        let is_plain =
            |look: &Look| look.is_shown() && !look.is_struck && look.script == Script::Level && look.link.is_none();
        if self.runs.iter().all(|run| is_plain(&run.look)) {
            self.words().into()
        } else {
            runs::text(&self.runs, runs::Emphasis::Dropped)
        }
    }
}

impl Block {
    /// A paragraph of nothing but a mark.
    pub(super) fn of_mark(mark: &Text) -> Self {
        let mut paragraph = Paragraph::default();
        paragraph.push_mark(mark, &Look::default());
        paragraph.into()
    }

    /// Blocks that were made without a look, as one paragraph that is hidden.
    pub(super) fn hiding(blocks: &[Self]) -> Self {
        Self::Finished(document::Block::paragraph(flat(blocks).one_line().with_style(Style::HIDDEN)))
    }
}

impl From<Paragraph> for Block {
    fn from(paragraph: Paragraph) -> Self {
        Self::Paragraph(paragraph)
    }
}
