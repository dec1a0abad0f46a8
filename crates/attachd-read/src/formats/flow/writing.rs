//! A document's blocks from its paragraphs and tables, with what stands in a document's margins.

use attachd_core::{
    Sink,
    document::{self, Kind, Place, Text},
};

use super::{
    Block, Paragraph, Role, Source, changes,
    runs::{self, Emphasis, one_line, shortened},
};
use crate::formats::encoded::without_base64;

type Finished = Vec<document::Block>;

/// How much of a passage is quoted, to say where a comment or a change is.
const QUOTE_BYTES: usize = 200;
const HEADING_BYTES: usize = 60;

#[derive(Default)]
pub(crate) struct Document {
    pub(crate) body: Vec<Block>,
    pub(crate) headers: Vec<Vec<Block>>,
    pub(crate) footers: Vec<Vec<Block>>,
    /// Footnotes and endnotes, in the order of their marks.
    pub(crate) notes: Vec<Vec<Block>>,
    pub(crate) comments: Vec<Comment>,
}

#[derive(Default)]
pub(crate) struct Comment {
    pub(crate) author: String,
    /// A cell, or a quotation.
    pub(crate) place: String,
    pub(crate) text: Text,
}

impl Comment {
    /// The place of a comment that is on these words.
    pub(crate) fn quoting(passage: &str) -> String {
        match one_line(passage).as_str() {
            "" => String::new(),
            words => format!("“{}”", shortened(words, QUOTE_BYTES)),
        }
    }

    /// The text of a comment that says this.
    pub(crate) fn saying(blocks: &[Block], is_resolved: bool) -> Text {
        let mut text = flat(blocks);
        text.append(&Text::added(if is_resolved { " (resolved)" } else { "" }));
        text
    }

    fn item(&self) -> document::Block {
        let author = if self.author.trim().is_empty() { "Comment" } else { &self.author };
        let on = if self.place.is_empty() { "" } else { ", on " };
        let mut text = Text::from(format!("{author}{on}{}: ", self.place));
        text.append(&self.text);
        document::Block::bullet(text.one_line())
    }
}

/// Under a heading of this level. Nothing, if there are none.
pub(crate) fn comment_list(level: u8, comments: &[Comment]) -> Finished {
    let heading = (!comments.is_empty()).then(|| document::Block::heading(level, Text::added("Comments")));
    heading.into_iter().chain(comments.iter().map(Comment::item)).collect()
}

impl Document {
    /// The mark of a new note.
    pub(crate) fn add_note(&mut self, blocks: Vec<Block>) -> Text {
        self.notes.push(blocks);
        note_mark(self.notes.len())
    }

    pub(crate) fn finished(&self) -> Finished {
        let mut writer = Writer::default();
        let mut blocks = writer.bands("Header", &self.headers);
        blocks.extend(writer.blocks(&self.body));
        for (note, number) in self.notes.iter().zip(1..) {
            blocks.extend(writer.note(note, number));
        }
        blocks.extend(writer.bands("Footer", &self.footers));
        blocks.extend(comment_list(2, &self.comments));
        if !writer.changes.is_empty() {
            blocks.push(document::Block::heading(2, Text::added("Tracked changes")));
            blocks.push(document::Block::paragraph(Text::added(
                "The text above reads as if all of these were accepted.",
            )));
            blocks.extend(writer.changes.into_iter().map(document::Block::bullet));
        }
        blocks
    }
}

pub(crate) fn note_mark(number: usize) -> Text {
    Text::added(&format!("[^{number}]"))
}

pub(crate) fn finished(blocks: &[Block]) -> Finished {
    Writer::default().blocks(blocks)
}

/// Adds them to the open page, without any base64.
pub(crate) fn write(blocks: Finished, sink: &mut Sink<'_>) {
    for mut block in blocks {
        let cells = block.rows.iter_mut().flat_map(|row| &mut row.cells).map(|cell| &mut cell.text);
        cells.chain([&mut block.text]).for_each(|text| without_base64(text, sink));
        sink.block(&block);
    }
}

/// As the lines of one text.
pub(crate) fn flat(blocks: &[Block]) -> Text {
    as_lines(&finished(blocks))
}

pub(super) fn as_lines(blocks: &[document::Block]) -> Text {
    let lines = |block: &document::Block| -> Vec<Text> {
        let row =
            |row: &document::Row| Text::joined(row.cells.iter().filter(|it| !it.joins.any()).map(|it| &it.text), " ");
        let mut line = Text::from("> ".repeat(block.quotes.into()));
        line.push_str(if matches!(block.kind, Kind::ListItem { is_bulleted: true, .. }) { "- " } else { "" });
        line.append(&block.text);
        if block.rows.is_empty() { vec![line] } else { block.rows.iter().map(row).collect() }
    };
    Text::joined(&blocks.iter().flat_map(lines).collect::<Vec<_>>(), "\n")
}

#[derive(Default)]
pub(super) struct Writer {
    pub(super) changes: Vec<String>,
    /// Where it is writing, if that is a table, a note or a margin.
    pub(super) part: String,
    /// The last heading's words.
    heading: String,
    /// Its number, if it has one.
    heading_label: String,
    /// The labels of the last numbered paragraph, and of those that it is under.
    labels: Vec<String>,
    pub(super) table_count: usize,
    pub(super) inner_table_count: usize,
    /// Emphasis says nothing where it is writing, as in a header.
    pub(super) is_plain: bool,
}

impl Writer {
    /// A note for each different header or footer.
    fn bands(&mut self, name: &str, bands: &[Vec<Block>]) -> Finished {
        const MOST_DIGITS: usize = 3;
        self.part = format!("in the {}", name.to_lowercase());
        let mut kept = Vec::new();
        self.is_plain = true;
        for band in bands {
            let words = as_lines(&self.blocks(band)).one_line();
            // A page's number alone says nothing.
            let is_number = !words.as_str().contains(char::is_alphabetic)
                && words.as_str().matches(char::is_numeric).count() <= MOST_DIGITS;
            let note = document::Block::new(Kind::Note, Text::joined(&[Text::added(&format!("{name}:")), words], " "));
            if !is_number && !kept.contains(&note) {
                kept.push(note);
            }
        }
        self.is_plain = false;
        self.part.clear();
        kept
    }

    fn note(&mut self, note: &[Block], number: usize) -> Finished {
        self.part = format!("in note {number}");
        let mut blocks = self.blocks(note);
        let mut text = note_mark(number);
        text.append(&Text::added(":"));
        if blocks.first().is_some_and(|first| first.kind == Kind::Paragraph) {
            text = Text::joined([&text, &blocks.remove(0).text], " ");
        }
        blocks.insert(0, document::Block::new(Kind::Note, text));
        blocks
    }

    pub(super) fn blocks(&mut self, blocks: &[Block]) -> Finished {
        blocks.iter().flat_map(|block| self.block(block)).collect()
    }

    pub(super) fn block(&mut self, block: &Block) -> Finished {
        match block {
            Block::Paragraph(paragraph) => {
                Vec::from_iter(Some(self.paragraph(paragraph)).filter(|it| !it.text.is_blank()))
            }
            Block::Table(rows) => self.table(rows),
            Block::Finished(block) => vec![block.clone()],
            Block::Quote(blocks) => {
                let mut quoted = self.blocks(blocks);
                quoted.iter_mut().for_each(|block| block.quotes = block.quotes.saturating_add(1));
                quoted
            }
            Block::Placed(bounds, blocks) => {
                let mut placed = self.blocks(blocks);
                let unplaced = placed.iter_mut().filter(|block| !matches!(block.place, Place::Bounds(_)));
                unplaced.for_each(|block| block.place = Place::Bounds(*bounds));
                placed
            }
        }
    }

    fn paragraph(&mut self, paragraph: &Paragraph) -> document::Block {
        let is_plain = self.is_plain || matches!(paragraph.role, Role::Heading(_));
        let text = runs::text(&paragraph.runs, if is_plain { Emphasis::Dropped } else { Emphasis::Kept });
        let is_shown = paragraph.shows_something();
        if is_shown {
            self.pass(paragraph, text.as_str());
        }
        if paragraph.runs.iter().any(|run| run.look.change.is_some()) {
            let place = self.place(is_shown && matches!(paragraph.role, Role::Item(_)), !is_shown);
            self.changes.extend(changes::of_runs(&paragraph.runs, &place));
        }
        let label = one_line(&paragraph.label);
        let is_numbered = label.contains(char::is_alphanumeric);
        let (kind, label) = match paragraph.role {
            // A number that stands alone in a cell is the row's.
            Role::Item(_) if text.is_blank() && is_numbered => return document::Block::paragraph(label),
            _ if !is_shown => return document::Block::paragraph(text),
            Role::Heading(level) => (Kind::Heading { level: level.clamp(1, 6) as u8 }, label.as_str()),
            Role::Item(depth) => {
                let (depth, state) = (u8::try_from(depth).unwrap_or(u8::MAX), label.strip_prefix('-'));
                let state = state.filter(|_| !is_numbered).map(str::trim);
                (Kind::ListItem { depth, is_bulleted: state.is_some() }, state.unwrap_or(&label))
            }
            Role::Body => (paragraph.kind_of_body(), label.as_str()),
        };
        let place =
            if is_numbered && self.part.is_empty() { Place::Clause(self.clause(paragraph)) } else { Place::Page };
        let text = if label.is_empty() { text } else { Text::joined([&label.into(), &text], " ") };
        document::Block::new(kind, text).at(place)
    }

    /// The whole number of the paragraph that has just been passed.
    fn clause(&self, paragraph: &Paragraph) -> String {
        let own = if let Role::Item(_) = paragraph.role { self.number() } else { one_line(&paragraph.label) };
        let stands_under_heading = matches!(paragraph.role, Role::Item(_)) && !own.starts_with(char::is_numeric);
        let above = if stands_under_heading { self.heading_label.as_str() } else { "" };
        let labels = above.split(' ').chain(own.split(' ')).map(|label| label.trim_end_matches('.'));
        one_line(&labels.collect::<Vec<_>>().join(" "))
    }

    /// Notes a heading or a number, by which later changes are placed.
    fn pass(&mut self, paragraph: &Paragraph, text: &str) {
        match paragraph.role {
            Role::Heading(_) => {
                self.heading = shortened(&one_line(&format!("{} {text}", paragraph.label)), HEADING_BYTES);
                self.heading_label = one_line(&paragraph.label);
                self.labels.clear();
            }
            Role::Item(depth) if paragraph.label.contains(char::is_alphanumeric) => {
                self.labels.resize(depth, String::new());
                self.labels.push(paragraph.label.clone());
            }
            _ => self.labels.clear(),
        }
    }

    /// That of the last numbered paragraph, with those that it is under.
    fn number(&self) -> String {
        // "2.2" says all that is above it, and "(b)" does not.
        let is_whole = |label: &String| label.trim_end_matches('.').contains('.');
        one_line(&self.labels[self.labels.iter().rposition(is_whole).unwrap_or(0)..].join(" "))
    }

    fn place(&self, is_numbered: bool, is_gone: bool) -> String {
        let number = self.number();
        match () {
            () if !self.part.is_empty() => self.part.clone(),
            () if is_numbered && !number.is_empty() => format!("in {number}"),
            () if is_gone && !number.is_empty() => format!("below {number}"),
            () if !self.heading.is_empty() => format!("under “{}”", self.heading),
            () => "before any heading".to_owned(),
        }
    }
}

impl Paragraph {
    fn kind_of_body(&self) -> Kind {
        let mut sources = self.runs.iter().filter(|run| !run.text.trim().is_empty()).map(|run| run.source);
        match sources.next() {
            Some(Source::Formula) if sources.all(|source| source == Source::Formula) => Kind::Formula,
            Some(Source::Mark { picture: Some(_), .. }) if sources.all(|source| source != Source::Typed) => {
                Kind::Picture
            }
            _ => Kind::Paragraph,
        }
    }
}
