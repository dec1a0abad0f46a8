//! Text that is Markdown or plain already. It is copied as it is, and only its map is made.

use std::ops::Range;

use super::{Last, Writer, inline::Escapes};
use crate::document::{
    Block, Kind, Place, Span, Style, Text,
    markdown::{self, Found, Syntax},
    marks,
};

/// A text on its way into the Markdown.
struct Copying<'a> {
    source: &'a Text,
    copied: usize,
    escapes: Escapes,
    /// Whether it is put on record as a file's own, to be escaped when a model is sent it.
    is_verbatim: bool,
}

impl Writer {
    /// `source` has no form feed. Unless it `is_verbatim`, what looks like a mark in it is escaped now.
    pub(crate) fn copy(&mut self, source: &Text, bytes: Range<usize>, syntax: Syntax, is_verbatim: bool) {
        let words = &source.as_str()[bytes.clone()];
        if words.is_empty() {
            return;
        }
        let offset = bytes.start;
        let look_alikes = if is_verbatim { Vec::new() } else { marks::look_alikes(words) };
        let escapes = Escapes::at(look_alikes.into_iter().map(|at| at + offset).collect());
        let mut copying = Copying { source, copied: offset, escapes, is_verbatim };
        self.separate(Last { is_item: false, quotes: 0, is_verbatim });
        markdown::read(words, syntax, &mut |found| self.copy_block(&mut copying, found, offset));
        self.copy_to(&mut copying, bytes.end, None);
        self.table = None;
    }

    fn copy_block(&mut self, copying: &mut Copying<'_>, found: &Found, offset: usize) {
        self.copy_to(copying, offset + found.bytes.start, None);
        let mut block = Block { kind: found.kind.clone(), quotes: found.quotes, ..Block::default() };
        match found.kind {
            Kind::Table { continues: true } => {}
            Kind::Table { continues: false } => self.begin_table(&block, found.cells.len(), String::new()),
            Kind::Heading { .. } => {
                let words = |bytes: &Range<usize>| &copying.source.as_str()[offset + bytes.start..offset + bytes.end];
                block.text = found.pieces.iter().map(|piece| words(&piece.bytes)).collect::<String>().into();
                self.begin(&block);
            }
            _ => self.begin(&block),
        }
        let is_header = found.kind == Kind::Table { continues: false };
        let row_start = matches!(found.kind, Kind::Table { .. }).then(|| self.begin_row(is_header, &Place::Page));
        let mut cells = found.cells.iter().peekable();
        for (index, piece) in found.pieces.iter().enumerate() {
            while cells.next_if(|&&first| first <= index).is_some() {
                self.begin_cell("");
            }
            self.copy_to(copying, offset + piece.bytes.start, None);
            let like = Span { style: piece.style, link: piece.link.as_deref(), ..Span::default() };
            self.copy_to(copying, offset + piece.bytes.end, Some(like));
        }
        cells.for_each(|_| self.begin_cell(""));
        self.copy_to(copying, offset + found.bytes.end, None);
        match row_start {
            Some(start) => self.end_row(start, is_header),
            None => self.end(),
        }
    }

    /// Copies up to this byte: as content that is `like` a span, or else as markup.
    fn copy_to(&mut self, copying: &mut Copying<'_>, end: usize, like: Option<Span<'_>>) {
        for own in copying.source.spans_in(copying.copied..end.max(copying.copied)) {
            let (start, written) = (copying.copied, self.text.len() as u64);
            let is_added = own.style.contains(Style::ADDED);
            let end = start + own.text.len();
            while copying.copied < end {
                let escape = copying.escapes.next_before(end);
                let upto = escape.filter(|_| !is_added).unwrap_or(end);
                let text = &own.text[copying.copied - start..upto - start];
                match like {
                    Some(like) => self.span(Span { text, style: like.style | own.style, picture: own.picture, ..like }),
                    None => {
                        own.picture.into_iter().for_each(|number| self.note_picture(number, written));
                        self.text += text;
                    }
                }
                self.text.extend((upto < end).then_some('\\'));
                copying.copied = upto;
            }
            while copying.escapes.next_before(end).is_some() {}
            if copying.is_verbatim && !is_added {
                self.note_verbatim(written);
            }
        }
    }

    /// From this byte to the end.
    fn note_verbatim(&mut self, start: u64) {
        let end = self.text.len() as u64;
        match self.contents.verbatim.last_mut() {
            Some(last) if last.end == start => last.end = end,
            _ => self.contents.verbatim.push(start..end),
        }
    }
}
