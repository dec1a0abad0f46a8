//! Rich Text Format. See Microsoft's RTF specification, version 1.9.1.

mod destinations;
mod header;
mod tree;
mod words;
mod wrapped_html;

use std::collections::HashMap;

use attachd_core::{Result, Sink, document::Text};

pub(crate) use self::wrapped_html::wrapped_html;
use self::{
    header::Header,
    tree::{Group, Item},
    words::State,
};
use crate::formats::{
    flow::{
        Block, CellShape, Document, Nesting, Paragraph, Passages, Role,
        fields::Fields,
        numbering::Counter,
        symbols::{self, Font},
    },
    xml::damaged,
};

const BODY_LEVEL: usize = 9;

pub(crate) fn is_rtf(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with(b"{\\rt")
}

pub(crate) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<Document> {
    let file = tree::parse(bytes)?;
    let root = file.groups().next().ok_or_else(damaged)?;
    let mut reader = Reader {
        header: Header::read(root),
        sink,
        document: Document::default(),
        story: Story::default(),
        passages: Passages::default(),
        counters: HashMap::new(),
        comment_author: String::new(),
    };
    // A brace too many ends the document early, and the text after it is still its own.
    let start = file.0.iter().position(|item| matches!(item, Item::Group(_))).unwrap_or(0);
    let body = reader.story(&file.0[start..], &State::default());
    Ok(Document { body, ..reader.document })
}

struct Reader<'a, 's> {
    header: Header,
    sink: &'a mut Sink<'s>,
    document: Document,
    story: Story,
    passages: Passages,
    counters: HashMap<i32, Counter>,
    /// It comes before its comment.
    comment_author: String,
}

/// How far the reading of one stretch of text has got: the body, a note or a text box.
#[derive(Default)]
struct Story {
    nesting: Nesting,
    paragraph: Paragraph,
    fields: Fields,
    /// The text boxes of the current paragraph, which follow it.
    floating: Vec<Block>,
    /// The cells of the row that is being defined, in a table and in one within it.
    rows: [Vec<CellShape>; 2],
    next_cell: CellShape,
    /// Text that is not decoded yet, since a character may take several items.
    bytes: Vec<u8>,
    units: Vec<u16>,
}

impl Reader<'_, '_> {
    fn story(&mut self, items: &[Item<'_>], state: &State) -> Vec<Block> {
        let outer = std::mem::take(&mut self.story);
        let state = self.items(items, state.for_new_story());
        self.end_paragraph(&state.for_new_story());
        std::mem::replace(&mut self.story, outer).nesting.finish()
    }

    /// Gives the state that they end in.
    fn items(&mut self, items: &[Item<'_>], mut state: State) -> State {
        // How much follows that stands in for the last Unicode character.
        let mut stand_ins = 0;
        for item in items {
            match item {
                Item::Text(text) => text
                    .iter()
                    .filter(|byte| !b"\r\n\0".contains(byte))
                    .for_each(|&byte| self.byte(byte, &mut stand_ins, &state)),
                Item::Byte(byte) => self.byte(*byte, &mut stand_ins, &state),
                Item::Binary(_) => {}
                Item::Word("u", Some(unit)) => {
                    if !self.story.bytes.is_empty() {
                        self.flush(&state);
                    }
                    self.story.units.push(*unit as u16);
                    stand_ins = state.stand_ins;
                }
                Item::Word("uc", count) => state.stand_ins = count.unwrap_or(1),
                Item::Word(name, number) => {
                    stand_ins = 0;
                    self.flush(&state);
                    self.word(name, *number, &mut state);
                }
                Item::Group(group) => {
                    stand_ins = 0;
                    self.flush(&state);
                    self.group(group, &state);
                }
            }
        }
        self.flush(&state);
        state
    }

    fn byte(&mut self, byte: u8, stand_ins: &mut i32, state: &State) {
        if *stand_ins > 0 {
            *stand_ins -= 1;
            return;
        }
        if !self.story.units.is_empty() {
            self.flush(state);
        }
        self.story.bytes.push(byte);
    }

    fn flush(&mut self, state: &State) {
        if self.story.bytes.is_empty() && self.story.units.is_empty() {
            return;
        }
        let typeface = state.typeface(&self.header);
        let bytes = std::mem::take(&mut self.story.bytes);
        let decoded = match typeface.font {
            Font::Letters => typeface.encoding.unwrap_or(self.header.encoding).decode_without_bom_handling(&bytes).0,
            _ => encoding_rs::mem::decode_latin1(&bytes),
        };
        let text = String::from_utf16_lossy(&std::mem::take(&mut self.story.units)) + &decoded;
        self.text(&text, state);
    }

    fn text(&mut self, text: &str, state: &State) {
        let look = state.look(&self.header);
        if self.story.fields.is_showing() && !look.is_removed() {
            self.passages.extend(&symbols::shown(text, look.font));
        }
        self.story.fields.push(text, &look, &mut self.story.paragraph);
    }

    fn mark(&mut self, mark: &Text, state: &State) {
        self.story.paragraph.push_mark(mark, &state.look(&self.header));
    }

    fn end_paragraph(&mut self, state: &State) {
        let mut paragraph = std::mem::take(&mut self.story.paragraph);
        let format = state.paragraph;
        let level = format.outline_level.or_else(|| self.header.outline_levels.get(&format.style).copied());
        // Most programs save each number as it was shown.
        if let Some((list, levels)) = format.list.and_then(|list| self.header.lists.get_key_value(&list)) {
            let counted = self.counters.entry(*list).or_default().next(levels, format.list_depth);
            paragraph.label =
                if paragraph.label.is_empty() && !paragraph.is_blank() { counted } else { paragraph.label };
        }
        if !paragraph.shows_something() && !paragraph.is_blank() {
            paragraph.label.clear();
        }
        paragraph.role = match level.filter(|level| *level < BODY_LEVEL) {
            Some(level) => Role::Heading(level + 1),
            None if paragraph.label.is_empty() => Role::Body,
            None => Role::Item(format.list_depth),
        };
        self.passages.extend(" ");
        for block in [paragraph.into()].into_iter().chain(self.story.floating.drain(..)) {
            self.story.nesting.push(block, format.table_depth);
        }
    }

    fn plain_group(&mut self, group: &Group<'_>, state: &State) {
        self.items(&group.0, state.clone());
    }
}
