//! A stretch of the text as paragraphs and tables.

use std::{ops::Range, rc::Rc};

use super::{
    super::{compound::u16_at, embedded::omit_object},
    Reader, day,
    file::Table,
    formatting::{Characters, Mark},
    objects,
};
use crate::formats::{
    colour::Colour,
    flow::{Block, Change, Edit, Look, Nesting, Paragraph, Role, fields::Fields, symbols},
};

const MAX_DEPTH: usize = 8;
const BODY_LEVEL: usize = 9;

const PICTURE: u16 = 0x01;
const CELL_END: u16 = 0x07;
const SHAPE: u16 = 0x08;
const SECTION_END: u16 = 0x0c;
const PARAGRAPH_END: u16 = 0x0d;
const FIELD_BEGIN: u16 = 0x13;
const FIELD_RESULT: u16 = 0x14;
const FIELD_END: u16 = 0x15;
const FIRM_HYPHEN: u16 = 0x1e;

#[derive(Default)]
struct Progress {
    nesting: Nesting,
    paragraph: Paragraph,
    fields: Fields,
    /// What is behind the current paragraph, if that is known.
    ground: Option<Colour>,
    /// The text boxes of the current paragraph, which follow it.
    floating: Vec<Block>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn story(&mut self, range: Range<usize>) -> Vec<Block> {
        if self.depth == MAX_DEPTH {
            return Vec::new();
        }
        self.depth += 1;
        let mut progress = Progress::default();
        let (mut start, end) = (range.start, range.end.min(self.text.units.len()));
        while start < end {
            let is_end = |unit: &u16| matches!(*unit, PARAGRAPH_END | CELL_END | SECTION_END);
            let last = self.text.units[start..end].iter().position(is_end).map_or(end - 1, |length| start + length);
            self.paragraph(start, last, &mut progress);
            start = last + 1;
        }
        self.depth -= 1;
        progress.nesting.push(progress.paragraph.into(), 0);
        progress.nesting.finish()
    }

    /// A paragraph's formatting is that of its last character.
    fn paragraph(&mut self, start: usize, last: usize, progress: &mut Progress) {
        let (offset, added) = self.text.locate(last);
        let stored = self.paragraph_runs.at(offset);
        let style = u16_at(stored, 0).unwrap_or(0);
        let mut format = self.styles.paragraph(style);
        format.apply(stored.get(2..).unwrap_or_default(), self.file.data);
        format.apply(added, self.file.data);
        if format.ends_row {
            return progress.nesting.end_row(format.table_depth.max(1), &format.cells);
        }
        let is_on_paper = self.depth == 1
            && format.table_depth == 0
            && [Table::BodyShapes, Table::MarginShapes].into_iter().all(|it| self.file.table(it).is_empty());
        progress.ground = format.ground.or(is_on_paper.then_some(Colour::WHITE));
        let mut position = start;
        while position <= last {
            position = self.run(position..last + 1, style, progress);
        }
        let ends_cell = self.text.units[last] == CELL_END || format.ends_inner_cell;
        let mark = self.look(&self.characters(last, style));
        let is_shown = progress.paragraph.shows_something();
        if mark.is_removed() && is_shown && !ends_cell {
            return;
        }
        let mut paragraph = std::mem::take(&mut progress.paragraph);
        let is_there = is_shown || mark.is_shown() && self.text.units[last] != SECTION_END;
        if let Some(label) = is_there.then(|| self.lists.next(format.list, format.list_depth)).flatten() {
            paragraph.role = Role::Item(format.list_depth);
            paragraph.label = label;
        }
        if let Some(level) = format.outline_level.filter(|level| *level < BODY_LEVEL) {
            paragraph.role = Role::Heading(level + 1);
        }
        let depth = format.table_depth.max(usize::from(ends_cell));
        for block in [paragraph.into()].into_iter().chain(progress.floating.drain(..)) {
            progress.nesting.push(block, depth);
        }
        if ends_cell {
            progress.nesting.end_cell(depth);
        }
    }

    fn settings(&self, position: usize) -> [&'a [u8]; 2] {
        let (offset, added) = self.text.locate(position);
        [self.character_runs.at(offset), added]
    }

    fn characters(&self, position: usize, paragraph_style: usize) -> Characters {
        let [own, added] = self.settings(position);
        let mut characters = self.styles.characters(paragraph_style, own);
        characters.apply(added);
        characters
    }

    fn look(&self, characters: &Characters) -> Look {
        let Characters { inserted, deleted, .. } = *characters;
        // Word 97 has one author for both.
        let deleted = if deleted.author == 0 && deleted.time == 0 {
            Mark { is_set: deleted.is_set, ..inserted }
        } else {
            deleted
        };
        let change = [(deleted, Edit::Deleted), (inserted, Edit::Inserted)].into_iter().find(|(mark, _)| mark.is_set);
        let change = change.map(|(mark, edit)| {
            Rc::new(Change {
                edit,
                author: self.authors.get(mark.author).cloned().unwrap_or_default(),
                time: day(mark.time),
            })
        });
        let font = self.styles.font(characters.symbol.map_or(characters.font, |(font, _)| font));
        Look { font, change, ..characters.look.clone() }
    }

    /// Reads one special character, or the text up to the next that looks the same. Gives where it ended.
    fn run(&mut self, range: Range<usize>, paragraph_style: usize, progress: &mut Progress) -> usize {
        let start = range.start;
        let characters = self.characters(start, paragraph_style);
        let look = self.look(&characters);
        let look = look.on(look.ground.or(progress.ground));
        if let Some(note) = self.notes.remove(&start).filter(|_| !look.is_removed()) {
            let mut blocks = self.story(note);
            if look.is_hidden {
                blocks = vec![Block::hiding(&blocks)];
            }
            progress.paragraph.push_mark(&self.document.add_note(blocks), &look);
            return start + 1;
        }
        if self.text.units[start] < 0x20 {
            self.special(start, &characters, &look, progress);
            return start + 1;
        }
        let settings = self.settings(start);
        let is_like =
            |&at: &usize| self.text.units[at] >= 0x20 && self.settings(at) == settings && !self.notes.contains_key(&at);
        let end = start + range.take_while(is_like).count();
        let text = match characters.symbol {
            Some((_, code)) if look.font == symbols::Font::Letters => char::from_u32(code).into_iter().collect(),
            Some((_, code)) => symbols::stored(code).to_string().repeat(end - start),
            None => String::from_utf16_lossy(&self.text.units[start..end]),
        };
        progress.fields.push(&text, &look, &mut progress.paragraph);
        end
    }

    fn special(&mut self, position: usize, characters: &Characters, look: &Look, progress: &mut Progress) {
        let Progress { fields, paragraph, floating, .. } = progress;
        let data = characters.data_at.and_then(|at| self.file.data.get(at..));
        let mut mark = None;
        match self.text.units[position] {
            FIELD_BEGIN => fields.begin(),
            FIELD_RESULT => {
                fields.separate();
                mark = characters.is_object.then(|| omit_object("an object", self.sink));
            }
            FIELD_END => fields.end(paragraph, look),
            PICTURE if characters.is_form_data => {
                drop(data.and_then(objects::form_state).inspect(|it| fields.set_state(it)))
            }
            PICTURE if fields.is_showing() && look.is_shown() => {
                mark = data.and_then(|data| objects::picture(data, self.sink))
            }
            SHAPE if look.is_shown() => mark = Some(self.shapes(position, floating)),
            FIRM_HYPHEN => fields.push("-", look, paragraph),
            0x09 => fields.push("\t", look, paragraph),
            0x0b | 0x0e => fields.push("\n", look, paragraph),
            _ => {}
        }
        paragraph.push_mark_apart(&mark.unwrap_or_default(), look);
    }
}
