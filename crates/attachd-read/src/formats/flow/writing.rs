//! Blocks as Markdown, with what stands in a document's margins.

use super::{
    Block, Paragraph, Role, changes,
    runs::{self, Emphasis, one_line, shortened},
};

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
    pub(crate) text: String,
}

impl Comment {
    /// The place of a comment that is on these words.
    pub(crate) fn quoting(passage: &str) -> String {
        match one_line(passage).as_str() {
            "" => String::new(),
            words => format!("“{}”", shortened(words, QUOTE_BYTES)),
        }
    }

    fn line(&self) -> String {
        let author = if self.author.trim().is_empty() { "Comment" } else { &self.author };
        let on = if self.place.is_empty() { "" } else { ", on " };
        one_line(&format!("{author}{on}{}: {}", self.place, self.text))
    }
}

pub(crate) fn comment_list(heading: &str, comments: &[Comment]) -> String {
    list(heading, comments.iter().map(Comment::line))
}

fn list(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let items: String = lines.map(|line| format!("\n- {line}")).collect();
    if items.is_empty() { items } else { format!("{heading}\n{items}") }
}

impl Document {
    /// The mark of a new note.
    pub(crate) fn add_note(&mut self, blocks: Vec<Block>) -> String {
        self.notes.push(blocks);
        format!("[^{}]", self.notes.len())
    }

    pub(crate) fn markdown(&self) -> String {
        let mut writer = Writer::default();
        let mut sections = writer.bands("Header", &self.headers);
        sections.push(writer.blocks(&self.body));
        for (note, number) in self.notes.iter().zip(1..) {
            writer.part = format!("in note {number}");
            sections.push(format!("[^{number}]: {}", writer.blocks(note)));
        }
        sections.extend(writer.bands("Footer", &self.footers));
        sections.push(comment_list("## Comments", &self.comments));
        let heading = "## Tracked changes\n\nThe text above reads as if all of these were accepted.";
        sections.push(list(heading, writer.changes.into_iter()));
        sections.retain(|section| !section.is_empty());
        if sections.is_empty() { String::new() } else { sections.join("\n\n") + "\n" }
    }
}

/// With no line end after the last.
pub(crate) fn markdown(blocks: &[Block]) -> String {
    Writer::default().blocks(blocks)
}

#[derive(Default)]
pub(super) struct Writer {
    pub(super) changes: Vec<String>,
    /// Where it is writing, if that is a table, a note or a margin.
    pub(super) part: String,
    /// The last heading's words.
    heading: String,
    /// The labels of the last numbered paragraph, and of those that it is under.
    labels: Vec<String>,
    pub(super) table_count: usize,
    pub(super) inner_table_count: usize,
    pub(super) is_in_header_row: bool,
}

impl Writer {
    /// A paragraph for each different header or footer.
    fn bands(&mut self, name: &str, bands: &[Vec<Block>]) -> Vec<String> {
        self.part = format!("in the {}", name.to_lowercase());
        let mut kept = Vec::new();
        for band in bands {
            let text = self.blocks(band).replace("| --- ", "").replace(['|', '*'], " ").replace("<br>", " ");
            let line = format!("{name}: {}", one_line(&text));
            // A page's number alone says nothing.
            let is_number =
                text.chars().filter(|c| c.is_alphanumeric()).count() < 4 && !text.contains(char::is_alphabetic);
            if !is_number && !kept.contains(&line) {
                kept.push(line);
            }
        }
        self.part.clear();
        kept
    }

    pub(super) fn blocks(&mut self, blocks: &[Block]) -> String {
        let mut out = String::new();
        let mut was_item = false;
        for block in blocks {
            let text = self.block(block);
            if text.is_empty() {
                continue;
            }
            let is_item = matches!(block, Block::Paragraph(Paragraph { role: Role::Item(_), .. }));
            if !out.is_empty() {
                out += if is_item && was_item { "\n" } else { "\n\n" };
            }
            out += &text;
            was_item = is_item;
        }
        out
    }

    pub(super) fn block(&mut self, block: &Block) -> String {
        match block {
            Block::Paragraph(paragraph) => self.paragraph(paragraph),
            Block::Table(rows) => self.table(rows),
            Block::Markdown(text) => text.trim_end().to_owned(),
            Block::Quote(blocks) => {
                let quoted = self.blocks(blocks);
                quoted.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
            }
        }
    }

    fn paragraph(&mut self, paragraph: &Paragraph) -> String {
        let is_plain = self.is_in_header_row || matches!(paragraph.role, Role::Heading(_));
        let text = runs::markdown(&paragraph.runs, if is_plain { Emphasis::Dropped } else { Emphasis::Kept });
        let is_shown = paragraph.shows_something();
        if is_shown {
            self.pass(paragraph, &text);
        }
        if paragraph.runs.iter().any(|run| run.look.change.is_some()) {
            let place = self.place(is_shown && matches!(paragraph.role, Role::Item(_)), !is_shown);
            self.changes.extend(changes::of_runs(&paragraph.runs, &place));
        }
        let label = if paragraph.label.is_empty() { String::new() } else { one_line(&paragraph.label) + " " };
        match paragraph.role {
            // A number that stands alone in a cell is the row's.
            Role::Item(_) if text.is_empty() && label.contains(char::is_alphanumeric) => label.trim().to_owned(),
            _ if !is_shown => text,
            Role::Heading(level) => format!("{} {label}{}", "#".repeat(level.clamp(1, 6)), one_line(&text)),
            Role::Item(depth) => {
                let indent = "  ".repeat(depth.min(10));
                format!("{indent}{label}{}", without_structure(text).replace('\n', &format!("\n{indent}  ")))
            }
            Role::Body if label.is_empty() => without_structure(text),
            Role::Body => label + &without_structure(text),
        }
    }

    /// Notes a heading or a number, by which later changes are placed.
    fn pass(&mut self, paragraph: &Paragraph, text: &str) {
        match paragraph.role {
            Role::Heading(_) => {
                self.heading = shortened(&one_line(&format!("{} {text}", paragraph.label)), HEADING_BYTES);
                self.labels.clear();
            }
            Role::Item(depth) if paragraph.label.contains(char::is_alphanumeric) => {
                self.labels.resize(depth, String::new());
                self.labels.push(paragraph.label.clone());
            }
            _ => self.labels.clear(),
        }
    }

    fn place(&self, is_numbered: bool, is_gone: bool) -> String {
        // "2.2" says all that is above it, and "(b)" does not.
        let is_whole = |label: &String| label.trim_end_matches('.').contains('.');
        let number = one_line(&self.labels[self.labels.iter().rposition(is_whole).unwrap_or(0)..].join(" "));
        match () {
            () if !self.part.is_empty() => self.part.clone(),
            () if is_numbered && !number.is_empty() => format!("in {number}"),
            () if is_gone && !number.is_empty() => format!("below {number}"),
            () if !self.heading.is_empty() => format!("under “{}”", self.heading),
            () => "before any heading".to_owned(),
        }
    }
}

/// A line that a person typed is not to be taken for a heading or a table's row.
fn without_structure(text: String) -> String {
    let is_structure =
        |line: &str| line.starts_with('|') || (line.starts_with('#') && line.trim_start_matches('#').starts_with(' '));
    if !text.lines().any(is_structure) {
        return text;
    }
    let escaped = text.lines().map(|line| if is_structure(line) { format!("\\{line}") } else { line.to_owned() });
    escaped.collect::<Vec<_>>().join("\n")
}
