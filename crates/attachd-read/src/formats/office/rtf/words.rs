//! Control words: the looks that they set, and the characters and ends that they stand for.

use std::rc::Rc;

use super::{
    super::doc::day,
    Reader,
    header::{Header, Typeface},
};
use crate::formats::{
    colour::Colour,
    flow::{Change, Edit, Look, Script},
};

/// What a group takes from the one that it is in.
#[derive(Clone)]
pub(super) struct State {
    characters: Characters,
    pub(super) paragraph: ParagraphFormat,
    /// How many characters follow a Unicode one, for readers that have no Unicode.
    pub(super) stand_ins: i32,
    defines_inner_row: bool,
    /// It is of a note or a shape that is hidden as a whole.
    is_within_hidden: bool,
}

#[derive(Clone, Default)]
struct Characters {
    look: Look,
    typeface: Option<i32>,
    /// Places in the table of colours.
    ink: Option<usize>,
    highlight: Option<usize>,
    shade: Option<usize>,
    inserted: Mark,
    deleted: Mark,
}

/// The mark of a tracked change.
#[derive(Clone, Copy, Default)]
struct Mark {
    is_set: bool,
    author: usize,
    time: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ParagraphFormat {
    pub(super) style: i32,
    pub(super) outline_level: Option<usize>,
    pub(super) list: Option<i32>,
    pub(super) list_depth: usize,
    pub(super) table_depth: usize,
    ground: Option<usize>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            characters: Characters::default(),
            paragraph: ParagraphFormat::default(),
            stand_ins: 1,
            defines_inner_row: false,
            is_within_hidden: false,
        }
    }
}

impl State {
    pub(super) fn for_new_story(&self) -> Self {
        Self { is_within_hidden: self.is_hidden(), stand_ins: self.stand_ins, ..Self::default() }
    }

    fn is_hidden(&self) -> bool {
        self.is_within_hidden || self.characters.look.is_hidden
    }

    pub(super) fn hidden_if(&self, is_hidden: bool) -> Self {
        Self { is_within_hidden: self.is_within_hidden || is_hidden, ..self.clone() }
    }

    pub(super) fn for_inner_row(&self) -> Self {
        Self { defines_inner_row: true, ..self.clone() }
    }

    pub(super) fn typeface(&self, header: &Header) -> Typeface {
        header.typefaces.get(&self.characters.typeface.unwrap_or(header.usual_typeface)).copied().unwrap_or_default()
    }

    pub(super) fn look(&self, header: &Header) -> Look {
        let marks = [(self.characters.deleted, Edit::Deleted), (self.characters.inserted, Edit::Inserted)];
        let change = marks.into_iter().find(|(mark, _)| mark.is_set).map(|(mark, edit)| {
            Rc::new(Change {
                edit,
                author: header.authors.get(mark.author).cloned().unwrap_or_default(),
                time: day(mark.time),
            })
        });
        let colour = |place: Option<usize>| *header.colours.get(place?)?;
        let paper = (header.has_bare_paper && self.paragraph.table_depth == 0).then_some(Colour::WHITE);
        let mut look = Look {
            font: self.typeface(header).font,
            change,
            ink: colour(self.characters.ink),
            ground: colour(self.paragraph.ground).or(paper),
            highlight: colour(self.characters.highlight),
            ..self.characters.look.hidden_if(self.is_within_hidden)
        };
        colour(self.characters.shade).into_iter().for_each(|shade| look.shade(shade));
        look
    }

    fn set(&mut self, name: &str, number: Option<i32>) {
        let is_on = number != Some(0);
        let number = number.unwrap_or(0);
        let count = usize::try_from(number).unwrap_or(0);
        let Self { characters, paragraph, .. } = self;
        match name {
            "plain" => *characters = Characters::default(),
            "b" => characters.look.is_bold = is_on,
            "i" => characters.look.is_italic = is_on,
            "strike" | "striked" => characters.look.is_struck = is_on,
            "v" => characters.look.is_hidden = is_on,
            "super" if is_on => characters.look.script = Script::Raised,
            "sub" if is_on => characters.look.script = Script::Lowered,
            "nosupersub" | "super" | "sub" => characters.look.script = Script::Level,
            "up" => characters.look.script = Script::of_shift(number),
            "dn" if Script::of_shift(number) == Script::Raised => characters.look.script = Script::Lowered,
            "dn" => characters.look.script = Script::Level,
            "cf" => characters.ink = Some(count),
            "highlight" => characters.highlight = is_on.then_some(count),
            "cb" | "chcbpat" => characters.shade = is_on.then_some(count),
            "cbpat" => paragraph.ground = Some(count),
            "f" => characters.typeface = Some(number),
            "revised" => characters.inserted.is_set = is_on,
            "revauth" => characters.inserted.author = count,
            "revdttm" => characters.inserted.time = number as u32,
            "deleted" => characters.deleted.is_set = is_on,
            "revauthdel" => characters.deleted.author = count,
            "revdttmdel" => characters.deleted.time = number as u32,
            "pard" => *paragraph = ParagraphFormat::default(),
            "s" => paragraph.style = number,
            "outlinelevel" => paragraph.outline_level = Some(count),
            "ls" => paragraph.list = Some(number),
            "ilvl" => paragraph.list_depth = count,
            "intbl" => paragraph.table_depth = paragraph.table_depth.max(1),
            "itap" => paragraph.table_depth = count,
            _ => {}
        }
    }

    fn within_tables(&self, least: usize) -> Self {
        let table_depth = self.paragraph.table_depth.max(least);
        Self { paragraph: ParagraphFormat { table_depth, ..self.paragraph }, ..self.clone() }
    }
}

pub(super) fn character(word: &str) -> Option<&'static str> {
    Some(match word {
        "line" | "page" | "column" => "\n",
        "tab" | "pmartabql" | "pmartabqc" | "pmartabqr" => "\t",
        "~" | "emspace" | "enspace" | "qmspace" => " ",
        "_" => "-",
        "emdash" => "—",
        "endash" => "–",
        "bullet" => "•",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        "zwj" => "\u{200d}",
        "zwnj" => "\u{200c}",
        _ => return None,
    })
}

impl Reader<'_, '_> {
    pub(super) fn word(&mut self, name: &str, number: Option<i32>, state: &mut State) {
        let story = &mut self.story;
        let row = &mut story.rows[usize::from(state.defines_inner_row)];
        match name {
            // A paragraph whose end was deleted runs on into the next.
            "par" if state.characters.deleted.is_set && story.paragraph.shows_something() => {}
            "par" | "sect" => self.end_paragraph(state),
            "cell" | "nestcell" => {
                let state = state.within_tables(if name == "cell" { 1 } else { 2 });
                self.end_paragraph(&state);
                self.story.nesting.end_cell(if name == "cell" { 1 } else { state.paragraph.table_depth });
            }
            "row" => story.nesting.end_row(1, row),
            "nestrow" => story.nesting.end_row(state.paragraph.table_depth.max(2), row),
            "trowd" => row.clear(),
            "trleft" => story.next_cell.indent = number.unwrap_or(0),
            "clmrg" => story.next_cell.joins_left = true,
            "clvmrg" => story.next_cell.joins_above = true,
            "cellx" => {
                story.next_cell.right_edge = number.unwrap_or(0);
                row.push(std::mem::take(&mut story.next_cell));
            }
            _ => match character(name) {
                Some(text) => self.text(text, state),
                None => state.set(name, number),
            },
        }
    }
}
