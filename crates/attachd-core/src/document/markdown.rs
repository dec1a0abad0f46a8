//! The one reader of Markdown and of plain text. It finds where each block and its content are.

use std::{ops::Range, rc::Rc};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{Kind, Style};

/// The library holds a tree of all that it is given, so a long text is read in parts of about this size.
const PART_BYTES: usize = 1 << 20;
/// A longer run of lines, as in a log, is several blocks.
const BLOCK_BYTES: usize = 8 << 10;

/// How a text is to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// With GitHub's tables and struck words.
    Markdown,
    /// Every character is content, as the asterisks of `2*3*4` are. Only headings and tables are read as in Markdown.
    Plain,
}

/// A block, or a row of a table.
#[derive(Default)]
pub(super) struct Found {
    pub(super) kind: Kind,
    pub(super) quotes: u8,
    /// From the start of its first line.
    pub(super) bytes: Range<usize>,
    pub(super) pieces: Vec<Content>,
    /// For each cell of a row, its first piece.
    pub(super) cells: Vec<usize>,
}

pub(super) struct Content {
    pub(super) bytes: Range<usize>,
    pub(super) style: Style,
    pub(super) link: Option<Rc<str>>,
}

/// Gives the blocks of `text` in order. No word of it is outside them, but for a link's address.
pub(super) fn read(text: &str, syntax: Syntax, visit: &mut dyn FnMut(&Found)) {
    let mut reader = Reader { text, syntax, visit, done: 0, open: None, around: Around::default() };
    let mut start = 0;
    while start < text.len() {
        let end = start + length_of_part(&text[start..], syntax);
        let may_be_marked = |line: &str| line.starts_with(['#', '|']);
        if syntax == Syntax::Markdown || text[start..end].lines().any(may_be_marked) {
            reader.parse(start..end);
        }
        reader.take_rest(end);
        start = end;
    }
}

/// A part ends at an empty line where it can. In plain text each paragraph is one.
fn length_of_part(text: &str, syntax: Syntax) -> usize {
    let head = &text[..text.floor_char_boundary(PART_BYTES)];
    let after_blank = match syntax {
        Syntax::Plain => end_of_paragraph(head),
        Syntax::Markdown => head.rfind("\n\n").map(|at| at + 2).filter(|_| head.len() < text.len()),
    };
    after_blank.unwrap_or_else(|| length_of_lines(text, PART_BYTES))
}

fn end_of_paragraph(text: &str) -> Option<usize> {
    let is_before_blank = |&end: &usize| text[end..].trim_start_matches([' ', '\t']).starts_with('\n');
    memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).find(is_before_blank)
}

/// As many whole lines as `most` bytes hold, or else whole words.
fn length_of_lines(text: &str, most: usize) -> usize {
    let head = &text[..text.floor_char_boundary(most)];
    let end = head.rfind('\n').or_else(|| head.rfind(' ')).filter(|_| head.len() < text.len());
    end.map_or(head.len(), |at| at + 1)
}

struct Reader<'a> {
    text: &'a str,
    syntax: Syntax,
    visit: &'a mut dyn FnMut(&Found),
    /// The end of the last block.
    done: usize,
    open: Option<Found>,
    around: Around,
}

/// What the place that is being read is within.
#[derive(Default)]
struct Around {
    quotes: u8,
    /// For each list, whether it is numbered.
    lists: Vec<bool>,
    /// An item that has begun, and whose first paragraph has not.
    item: Option<usize>,
    styles: Vec<Style>,
    link: Option<Rc<str>>,
}

impl Reader<'_> {
    fn parse(&mut self, part: Range<usize>) {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        for (event, bytes) in Parser::new_ext(&self.text[part.clone()], options).into_offset_iter() {
            let bytes = part.start + bytes.start..part.start + bytes.end;
            match event {
                Event::Start(tag) => self.start(tag, bytes),
                Event::End(tag) => self.end(tag, bytes),
                Event::Code(_) if self.syntax == Syntax::Markdown => {
                    let code = self.text[bytes.clone()].trim_matches('`');
                    let start = bytes.start + (bytes.len() - code.len()) / 2;
                    self.content(start..start + code.len(), Style::CODE);
                }
                Event::Rule => {}
                _ => self.content(bytes, Style::empty()),
            }
        }
    }

    fn start(&mut self, tag: Tag<'_>, bytes: Range<usize>) {
        match tag {
            Tag::Heading { level, .. } => self.begin(Kind::Heading { level: level as u8 }, bytes.start),
            Tag::CodeBlock(CodeBlockKind::Fenced(language)) => {
                self.begin(Kind::Code { language: language.into_string() }, bytes.start);
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.begin(Kind::Code { language: String::new() }, bytes.start),
            Tag::TableHead => self.begin(Kind::Table { continues: false }, bytes.start),
            Tag::TableRow => self.begin(Kind::Table { continues: true }, bytes.start),
            Tag::TableCell => self.open.iter_mut().for_each(|row| row.cells.push(row.pieces.len())),
            Tag::Paragraph | Tag::HtmlBlock => self.close(),
            Tag::BlockQuote(_) => {
                self.close();
                self.around.quotes = self.around.quotes.saturating_add(1);
            }
            Tag::List(first) => self.around.lists.push(first.is_some()),
            Tag::Item => {
                self.close();
                self.around.item = Some(bytes.start);
            }
            _ if self.syntax == Syntax::Plain && is_inline(tag.to_end()) => self.content(bytes, Style::empty()),
            Tag::Emphasis => self.around.styles.push(Style::ITALIC),
            Tag::Strong => self.around.styles.push(Style::BOLD),
            Tag::Strikethrough => self.around.styles.push(Style::STRUCK),
            Tag::Link { dest_url, .. } => self.around.link = Some(Rc::from(&*dest_url)),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, bytes: Range<usize>) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => drop(self.around.styles.pop()),
            TagEnd::Link => self.around.link = None,
            TagEnd::Image | TagEnd::TableCell => {}
            TagEnd::List(_) => drop(self.around.lists.pop()),
            TagEnd::BlockQuote(_) => self.around.quotes = self.around.quotes.saturating_sub(1),
            TagEnd::Item => self.close(),
            _ => {
                let end = bytes.start + self.text[bytes].trim_end().len();
                self.open.iter_mut().for_each(|found| found.bytes.end = found.bytes.end.max(end));
                self.close();
            }
        }
    }

    fn begin(&mut self, kind: Kind, start: usize) {
        self.close();
        let start = start.max(self.done);
        let start = self.text[self.done..start].rfind('\n').map_or(self.done, |end| self.done + end + 1);
        if kind != (Kind::Table { continues: true }) {
            self.take_rest(start);
        }
        self.around.item = None;
        self.open = Some(Found { kind, quotes: self.around.quotes, bytes: start..start, ..Found::default() });
    }

    fn content(&mut self, mut bytes: Range<usize>, style: Style) {
        let is_full = |found: &Found| found.bytes.len() > BLOCK_BYTES && found.cells.is_empty();
        if self.open.as_ref().is_some_and(is_full) && self.text[..bytes.start].ends_with('\n') {
            let kind = self.open.as_ref().map(|found| found.kind.clone()).unwrap_or_default();
            self.begin(kind, bytes.start);
        }
        if self.open.is_none() {
            bytes.start = self.begin_paragraph(bytes.start);
        }
        let style = self.around.styles.iter().fold(style, |all, &own| all | own);
        let (link, Some(found)) = (self.around.link.clone(), &mut self.open) else { return };
        let starts_cell = found.cells.last() == Some(&found.pieces.len());
        bytes.start = bytes.start.max(found.bytes.end);
        bytes.end = bytes.end.max(bytes.start);
        found.bytes.end = bytes.end;
        match found.pieces.last_mut().filter(|_| !starts_cell) {
            Some(last) if self.syntax == Syntax::Plain => last.bytes.end = bytes.end,
            Some(last) if last.bytes.end == bytes.start && (last.style, &last.link) == (style, &link) => {
                last.bytes.end = bytes.end;
            }
            _ => found.pieces.push(Content { bytes, style, link }),
        }
    }

    /// Gives where its content begins, which is at a numbered item's number.
    fn begin_paragraph(&mut self, start: usize) -> usize {
        let Some(item) = self.around.item else {
            self.begin(Kind::Paragraph, start);
            return start;
        };
        // In plain text a dash may be a minus.
        let is_bulleted = self.around.lists.last() == Some(&false) && self.syntax == Syntax::Markdown;
        let depth = u8::try_from(self.around.lists.len().saturating_sub(1)).unwrap_or(u8::MAX);
        self.begin(Kind::ListItem { depth, is_bulleted }, item);
        if is_bulleted { start } else { item }
    }

    fn close(&mut self) {
        if let Some(found) = self.open.take() {
            self.done = found.bytes.end;
            (self.visit)(&found);
        }
    }

    /// Takes the words before `end` that are in no block for paragraphs: plain text, or the definitions of links.
    fn take_rest(&mut self, end: usize) {
        self.close();
        let is_content = |char: char| char.is_alphanumeric() || self.syntax == Syntax::Plain && !char.is_whitespace();
        while let Some(rest) = self.text.get(self.done..end).filter(|rest| rest.contains(is_content)) {
            let blank = rest.len() - rest.trim_start().len();
            let start = self.done + rest[..blank].rfind('\n').map_or(0, |at| at + 1);
            let lines = &self.text[start..start + length_of_lines(&self.text[start..end], BLOCK_BYTES)];
            let bytes = start..start + lines.trim_end().len();
            self.done = start + lines.len();
            let pieces = vec![Content { bytes: bytes.clone(), style: Style::empty(), link: None }];
            if !bytes.is_empty() {
                (self.visit)(&Found { bytes, pieces, ..Found::default() });
            }
        }
    }
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}
