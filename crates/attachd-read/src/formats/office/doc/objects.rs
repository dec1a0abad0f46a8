//! Pictures, shapes and forms' fields.

use std::{collections::HashMap, ops::Range};

use attachd_core::{Sink, document::Text};

use super::{
    super::compound::{GROUP, PICTURE_ENTRY, Record, SHAPE, records, u16_at, u32_at},
    Reader,
    file::{File, Story, Table, entries, strings, take_string},
};
use crate::formats::flow::{Block, Look, Paragraph, fields::checkbox};

#[derive(Default)]
pub(super) struct Drawings<'a> {
    pictures: Vec<Record<'a>>,
    /// The shape or the group that stands at each place in the text, until it is read.
    placed: HashMap<usize, Record<'a>>,
    /// The text of each box, by its shape's id, until it is read.
    boxes: HashMap<usize, Range<usize>>,
}

impl<'a> Drawings<'a> {
    pub(super) fn read(file: File<'a>) -> Self {
        let mut rest = file.table(Table::Drawings);
        let mut drawings = Self::default();
        let mut shapes = HashMap::new();
        // A byte before each drawing but the first says whether it is the body's or the margins'.
        while let Some(drawing) = records(rest).next() {
            drawings.pictures.extend(drawing.within(PICTURE_ENTRY));
            for shape in drawing.child(GROUP).into_iter().flat_map(|all| records(all.body)) {
                shapes.extend(
                    shape.within(SHAPE).first().and_then(|first| first.shape_head()).map(|(id, _)| (id, shape)),
                );
            }
            rest = rest.get(8 + drawing.body.len() + 1..).unwrap_or_default();
        }
        for (story, table) in [(Story::Body, Table::BodyShapes), (Story::Margins, Table::MarginShapes)] {
            for anchor in entries(file.table(table), 26) {
                let shape = u32_at(anchor.data, 0).and_then(|id| shapes.remove(&id));
                drawings.placed.extend(shape.map(|shape| (file.story(story).start + anchor.range.start, shape)));
            }
        }
        for (story, table) in [(Story::BodyBoxes, Table::BodyBoxes), (Story::MarginBoxes, Table::MarginBoxes)] {
            let ids = entries(file.table(table), 22).into_iter().map(|entry| u32_at(entry.data, 14).unwrap_or(0));
            for (id, text) in ids.zip(file.parts(story, table, 22)) {
                drawings.boxes.entry(id).or_insert(text);
            }
        }
        drawings
    }
}

impl Reader<'_, '_> {
    /// The marks of the pictures that stand at a place. What has paragraphs of its own goes to `floating`.
    pub(super) fn shapes(&mut self, position: usize, floating: &mut Vec<Block>) -> Text {
        const WORD_ART: usize = 0xc0;
        let mut marks = Vec::new();
        let shapes = self.drawings.placed.remove(&position).map(|placed| placed.within(SHAPE)).unwrap_or_default();
        for shape in shapes.into_iter().filter(|shape| !shape.is_hidden_shape()) {
            marks.extend(shape.shape_picture(&self.drawings.pictures, self.file.main, self.sink));
            floating.push(Paragraph::of(&shape.text_property(WORD_ART), &Look::default()).into());
            if let Some(text) = shape.shape_head().and_then(|(id, _)| self.drawings.boxes.remove(&id)) {
                floating.extend(self.story(text));
            }
        }
        Text::joined(&marks, " ")
    }
}

/// What follows the header of a picture or a field, in the file's data.
fn after_header(data: &[u8]) -> Option<&[u8]> {
    data.get(u16_at(data, 4)?..u32_at(data, 0)?)
}

/// What stands for a picture that is in its line.
pub(super) fn picture(data: &[u8], sink: &mut Sink<'_>) -> Option<Text> {
    const HAS_FILE_NAME: usize = 0x66;
    let mut rest = after_header(data)?;
    if u16_at(data, 6)? == HAS_FILE_NAME {
        rest = rest.get(1 + usize::from(*rest.first()?)..)?;
    }
    let entry = records(rest).find(|record| record.kind == PICTURE_ENTRY)?;
    Some(records(rest).next()?.with_picture(entry, &[], sink))
}

/// What a form's box or list shows.
pub(super) fn form_state(data: &[u8]) -> Option<String> {
    const UNSET: usize = 25;
    let mut rest = after_header(data)?;
    let head = rest.split_off(..10).filter(|head| head.starts_with(&[0xff; 4]))?;
    let (kind, result) = (head[4] & 3, usize::from(head[4] >> 2 & 31));
    let skip_string = |rest: &mut &[u8]| take_string(rest).and_then(|_| rest.split_off(..2).map(drop));
    skip_string(&mut rest)?;
    let usual = u16_at(rest.split_off(..2)?, 0)?;
    let chosen = if result == UNSET { usual } else { result };
    match kind {
        1 => Some(checkbox(chosen == 1).to_owned()),
        2 => {
            (0..5).try_for_each(|_| skip_string(&mut rest))?;
            strings(rest).into_iter().nth(chosen).map(|(entry, _)| entry)
        }
        _ => None,
    }
}
