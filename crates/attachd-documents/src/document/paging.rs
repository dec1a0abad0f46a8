//! Reading on through a text, a stretch at a time.

use std::ops::{ControlFlow, Range, RangeInclusive};

use attachd_core::{
    Error, Result,
    document::Block,
    document::{map::Contents, marks},
};
use attachd_search::{clip, count_tokens};

use super::{
    AttachedFile,
    mapped::{Cursor, Line, MappedText},
};

/// A line with more bytes than this for each token of the room cannot fit, and is not counted.
const MAX_BYTES_A_TOKEN: usize = 16;

/// Both count from 1, and `line` from the top of `page`.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    pub page: usize,
    pub line: usize,
}

impl Position {
    pub const START: Self = Self { page: 1, line: 1 };
}

#[derive(Debug, PartialEq, Eq)]
pub struct Stretch {
    /// With `[page N]` where a page begins.
    pub text: String,
    /// Counted from the top of the file, as the lines of `ending` are.
    pub first_line: usize,
    /// Those that it has text of.
    pub pages: RangeInclusive<usize>,
    pub ending: Ending,
    pub bytes: Range<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    EndOfFile,
    GoesOn {
        next_line: usize,
    },
    /// A line that is too long by itself is cut, or there would be no getting past it.
    LineCut {
        next_line: usize,
    },
}

/// Some of one page, for a person.
pub struct PagePart {
    pub text: String,
    /// The same as blocks, each with its line of the page. Each row of a table is one, and its header always comes.
    pub blocks: Vec<(usize, Block)>,
    /// The numbers of the pictures that it marks.
    pub pictures: Vec<usize>,
    /// The line of the page at which it goes on.
    pub next_line: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Audience {
    /// It is told where each page begins. That of a text with only one is marked if the file `is_paged`.
    Model {
        is_paged: bool,
    },
    Person,
}

struct Pager<'a> {
    contents: &'a Contents,
    audience: Audience,
    first_line: usize,
    tokens_left: usize,
    text: String,
    bytes: Option<Range<u64>>,
}

impl AttachedFile {
    /// As much of the text, from a position to before `end_page`, as `tokens` hold.
    pub async fn page_through(&self, from: Position, end_page: usize, tokens: usize) -> Result<Stretch> {
        let text = self.mapped_text().await?;
        let stretch = text.stretch(from, end_page, tokens, Audience::Model { is_paged: self.is_pdf() }).await?;
        let (pages, lines) = (text.page_count(), text.contents.lines);
        stretch.ok_or_else(|| {
            Error::invalid(format!("There is no text there. The file has {pages} pages and {lines} lines."))
        })
    }

    /// As much of one page, from a line on, as `tokens` hold.
    pub async fn page_part(&self, from: Position, tokens: usize) -> Result<PagePart> {
        let text = self.mapped_text().await?;
        if !(1..=text.page_count()).contains(&from.page) {
            return Err(Error::not_found("page"));
        }
        let Some(stretch) = text.stretch(from, from.page + 1, tokens, Audience::Person).await? else {
            return Ok(PagePart { text: String::new(), blocks: Vec::new(), pictures: Vec::new(), next_line: None });
        };
        let next_line = match stretch.ending {
            Ending::EndOfFile => None,
            Ending::GoesOn { next_line } | Ending::LineCut { next_line } => {
                Some(from.line.max(1) + next_line - stretch.first_line)
            }
        };
        let mut pictures = Vec::new();
        for mark in self.outline().await?.pictures.iter().filter(|mark| stretch.bytes.contains(&mark.at)) {
            pictures.extend((!pictures.contains(&mark.number)).then_some(mark.number));
        }
        let (mut blocks, top) = (Vec::new(), text.contents.pages[from.page - 1].line);
        let header = text.contents.table_at(stretch.bytes.start).map(|table| table.header.clone());
        for bytes in header.filter(|it| it.end <= stretch.bytes.start).into_iter().chain([stretch.bytes]) {
            text.each_entry(bytes, |entry| blocks.push((entry.line.saturating_sub(top) + 1, entry.block()))).await?;
        }
        Ok(PagePart { text: stretch.text, blocks, pictures, next_line })
    }
}

impl MappedText {
    /// It ends before `end_page`. Nothing, if there is no text there.
    async fn stretch(
        &self,
        from: Position,
        end_page: usize,
        tokens: usize,
        audience: Audience,
    ) -> Result<Option<Stretch>> {
        let contents = &*self.contents;
        let Some(page) = contents.pages.get(from.page.max(1) - 1) else { return Ok(None) };
        let first_line = page.line.saturating_add(from.line.max(1) - 1);
        let (byte, line) = contents.before_line(first_line).max((page.start, page.line));
        let end = contents.pages.get(end_page.saturating_sub(1)).map_or(contents.length, |page| page.start);

        let mut pager = Pager { contents, audience, first_line, tokens_left: tokens, text: String::new(), bytes: None };
        let mut cursor = Cursor { byte, line };
        let mut ending = Ending::EndOfFile;
        while ending == Ending::EndOfFile
            && let Some(batch) = self.batch(&mut cursor, end).await?
        {
            let mut wanted = batch.lines(contents).filter(|line| line.start.line >= first_line);
            ending = wanted.try_for_each(|line| pager.take(&line)).break_value().unwrap_or(ending);
        }
        let Pager { text, bytes, .. } = pager;
        let pages = |bytes: &Range<u64>| contents.page_at(bytes.start)..=contents.page_at(bytes.end - 1);
        Ok(bytes.map(|bytes| Stretch { text, first_line, pages: pages(&bytes), ending, bytes }))
    }
}

impl Pager<'_> {
    fn take(&mut self, line: &Line<'_>) -> ControlFlow<Ending> {
        let written = self.written(line);
        let may_fit = written.len() <= self.tokens_left.saturating_mul(MAX_BYTES_A_TOKEN);
        if may_fit && let Some(left) = self.tokens_left.checked_sub(count_tokens(&written)) {
            self.tokens_left = left;
            self.add(&written, line);
            return ControlFlow::Continue(());
        }
        if line.start.line != self.first_line {
            return ControlFlow::Break(Ending::GoesOn { next_line: line.start.line });
        }
        self.add(clip(&written, self.tokens_left), line);
        ControlFlow::Break(Ending::LineCut { next_line: line.start.line + 1 })
    }

    fn written(&self, line: &Line<'_>) -> String {
        let Audience::Model { is_paged } = self.audience else { return line.text.to_owned() };
        let shown = self.contents.shown(line.text, line.start.byte);
        let last_page = self.bytes.as_ref().map(|bytes| self.contents.page_at(bytes.end - 1));
        if last_page.or((!is_paged).then_some(1)) == Some(line.page) {
            return shown.into_owned();
        }
        let newline = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
        format!("{newline}{}\n{shown}", marks::page(line.page))
    }

    fn add(&mut self, written: &str, line: &Line<'_>) {
        self.text += written;
        let start = self.bytes.as_ref().map_or(line.start.byte, |bytes| bytes.start);
        self.bytes = Some(start..line.start.byte + line.text.len() as u64);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn stretches_add_up_to_the_text(text in "([a-z語 ]{1,40}\n){1,30}") {
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let mapped = MappedText::of_markdown(&text);
            let mut joined = String::new();
            let mut line = 1;
            loop {
                let audience = Audience::Model { is_paged: false };
                let read = mapped.stretch(Position { page: 1, line }, usize::MAX, 90, audience);
                let stretch = runtime.block_on(read).unwrap().unwrap();
                joined += &stretch.text;
                let Ending::GoesOn { next_line } = stretch.ending else { break };
                line = next_line;
            }
            prop_assert_eq!(joined, text);
        }
    }
}
