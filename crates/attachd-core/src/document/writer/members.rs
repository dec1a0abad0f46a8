//! A member's pages, which were written apart, after those of the file that it is in.

use std::ops::Range;

use super::{Last, MAX_HEADINGS, Writer, tables::MAX_TABLES};
use crate::document::{
    Block, Kind,
    map::{Checkpoint, Heading, Table},
};

/// What one page has of the Markdown and of the steps, which walk through exactly that.
pub(super) struct PageExtent {
    pub(super) text: Range<usize>,
    pub(super) steps: Range<usize>,
}

impl Writer {
    /// Each page gets a heading with the member's `path`, and ends with what `closing` gives for its number.
    /// False if there is no room for all its page breaks.
    pub(crate) fn append(&mut self, path: &str, mut member: Self, closing: &dyn Fn(usize) -> Option<Block>) -> bool {
        member.end_page();
        let pages = &member.contents.pages;
        let mut has_room = true;
        for ((page, extent), number) in pages.iter().zip(&member.extents).zip(1..) {
            has_room &= self.start_page(page.label.clone());
            let name = if pages.len() > 1 { format!("{path}, page {number}") } else { path.to_owned() };
            self.block(&Block::new(Kind::Member, name));
            if !extent.text.is_empty() {
                self.separate(Last { is_item: false, quotes: 0, is_verbatim: false });
                self.copy_page(&member, extent, page.line);
            }
            closing(number).iter().for_each(|block| self.block(block));
        }
        self.contents.has_ocr |= member.contents.has_ocr;
        has_room
    }

    /// `first_line` is the page's own in `member`.
    fn copy_page(&mut self, member: &Self, extent: &PageExtent, first_line: usize) {
        self.catch_up();
        let (text_start, step_start, line_start) = (self.text.len() as u64, self.steps.len() as u64, self.line());
        let own = extent.text.start as u64..extent.text.end as u64;
        let byte = |byte: u64| byte - own.start + text_start;
        let bytes = |range: &Range<u64>| byte(range.start)..byte(range.end);
        let line = |line: usize| line - first_line + line_start;

        let headings = within(&member.contents.headings, &own, |it| it.start).iter();
        let headings = headings.map(|it| Heading { start: byte(it.start), line: line(it.line), ..it.clone() });
        self.contents.headings.extend(headings.take(MAX_HEADINGS - self.contents.headings.len()));

        let tables = within(&member.contents.tables, &own, |it| it.bytes.start).iter();
        let tables =
            tables.map(|it| Table { bytes: bytes(&it.bytes), header: bytes(&it.header), line: line(it.line), ..*it });
        self.contents.tables.extend(tables.take(MAX_TABLES - self.contents.tables.len()));

        let step = |step: u64| step - extent.steps.start as u64 + step_start;
        let checkpoints = within(&member.contents.checkpoints, &own, |it| it.text).iter();
        let moved =
            |it: &Checkpoint| Checkpoint { text: byte(it.text), step: step(it.step), line: line(it.line), ..*it };
        self.contents.checkpoints.extend(checkpoints.map(moved));

        for mark in within(&member.pictures, &own, |it| it.at) {
            self.note_picture(mark.number, byte(mark.at));
        }
        self.text += &member.text[extent.text.clone()];
        self.steps.extend(&member.steps[extent.steps.clone()]);
        self.stepped = self.text.len();
    }
}

/// Those of `all`, which are in order, that begin within `bytes`.
fn within<'a, T>(all: &'a [T], bytes: &Range<u64>, start: impl Fn(&T) -> u64) -> &'a [T] {
    &all[all.partition_point(|it| start(it) < bytes.start)..all.partition_point(|it| start(it) < bytes.end)]
}
