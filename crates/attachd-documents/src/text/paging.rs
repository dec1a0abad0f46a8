//! Reading on through a text, a stretch at a time.

use std::ops::ControlFlow;

use attachd_core::{ByteStream, Error, Result};

use super::{Passage, clip, estimate, passages::walk};

/// Both count from 1, and `line` from the top of `page`.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    pub page: usize,
    pub line: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Stretch {
    /// With `[page N]` where a page begins.
    pub text: String,
    /// Counted from the top of the file, as the lines of `ending` are.
    pub first_line: usize,
    pub ending: Ending,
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

struct Pager {
    from: Position,
    tokens_left: usize,
    text: String,
    /// Known once the first page is reached.
    first_line: Option<usize>,
    /// The page that the text so far is on, as far as its reader knows.
    marked_page: Option<usize>,
    pages_seen: usize,
    lines_seen: usize,
    ending: Ending,
}

/// Page 1 is marked only if the file `has_pages` even when it has just one.
pub(crate) async fn page_through(text: ByteStream, has_pages: bool, from: Position, tokens: usize) -> Result<Stretch> {
    let mut pager = Pager {
        from: Position { page: from.page.max(1), line: from.line.max(1) },
        tokens_left: tokens,
        text: String::new(),
        first_line: None,
        marked_page: if has_pages { None } else { Some(1) },
        pages_seen: 1,
        lines_seen: 1,
        ending: Ending::EndOfFile,
    };
    walk(text, |passage| pager.add(passage)).await?;
    let Pager { text, first_line, ending, pages_seen, lines_seen, .. } = pager;
    if text.is_empty() && ending == Ending::EndOfFile {
        let message = format!("There is no text there. The file has {pages_seen} pages and {lines_seen} lines.");
        return Err(Error::invalid(message));
    }
    Ok(Stretch { text, first_line: first_line.unwrap_or(1), ending })
}

impl Pager {
    fn add(&mut self, passage: &Passage<'_>) -> ControlFlow<()> {
        self.pages_seen = passage.page;
        for (piece, line) in passage.fresh().split_inclusive('\n').zip(passage.line..) {
            self.lines_seen = line;
            if passage.page < self.from.page {
                continue;
            }
            let first_line = *self.first_line.get_or_insert(line.saturating_add(self.from.line - 1));
            if line >= first_line {
                self.mark_page(passage.page);
                self.add_piece(piece, line)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn mark_page(&mut self, page: usize) {
        if self.marked_page.replace(page) != Some(page) {
            self.text += &format!("[page {page}]\n");
        }
    }

    fn add_piece(&mut self, piece: &str, line: usize) -> ControlFlow<()> {
        let tokens = estimate(piece).max(1);
        if tokens <= self.tokens_left {
            self.tokens_left -= tokens;
            self.text += piece;
            return ControlFlow::Continue(());
        }
        if self.first_line == Some(line) {
            self.text += clip(piece, self.tokens_left);
            self.ending = Ending::LineCut { next_line: line + 1 };
        } else {
            self.ending = Ending::GoesOn { next_line: line };
        }
        ControlFlow::Break(())
    }
}
