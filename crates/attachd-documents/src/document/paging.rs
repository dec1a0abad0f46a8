//! Reading on through a text, a stretch at a time.

use std::ops::{ControlFlow, RangeInclusive};

use attachd_core::{ByteStream, Error, Result};
use attachd_search::{clip, compact, count_tokens};
use futures::TryStreamExt;

use super::Document;

const FORM_FEED: u8 = 0x0c;
/// No more of a line than this is held for each token of the room.
const MAX_BYTES_A_TOKEN: usize = 16;

/// Both count from 1, and `line` from the top of `page`.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    pub page: usize,
    pub line: usize,
    /// The reading ends before this page.
    pub end_page: usize,
}

impl Position {
    pub const START: Self = Self { page: 1, line: 1, end_page: usize::MAX };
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
    /// Where the bytes being read are.
    page: usize,
    line: usize,
    /// The line being read, if it is wanted.
    piece: Vec<u8>,
    /// Known once the first page is reached.
    first_line: Option<usize>,
    text: String,
    pages: Option<RangeInclusive<usize>>,
    /// The page that the text so far is on, as far as its reader knows.
    marked_page: Option<usize>,
}

impl Document {
    /// As much of the text, from a position on, as `tokens` hold.
    pub async fn page_through(&self, from: Position, tokens: usize) -> Result<Stretch> {
        let text = self.open(&self.text().await?).await?;
        page_through(text.read(0..text.reference().size).await?, self.is_pdf(), from, tokens).await
    }
}

/// Page 1 is marked only if the file `has_pages` even when it has just one.
async fn page_through(text: ByteStream, has_pages: bool, from: Position, tokens: usize) -> Result<Stretch> {
    let mut pager = Pager {
        from: Position { page: from.page.max(1), line: from.line.max(1), ..from },
        tokens_left: tokens,
        page: 1,
        line: 1,
        piece: Vec::new(),
        first_line: None,
        text: String::new(),
        pages: None,
        marked_page: if has_pages { None } else { Some(1) },
    };
    let ending = pager.read(text).await?;
    let Pager { text, first_line, pages, page, line, .. } = pager;
    let Some(pages) = pages else {
        return Err(Error::invalid(format!("There is no text there. The file has {page} pages and {line} lines.")));
    };
    Ok(Stretch { text, first_line: first_line.unwrap_or(1), pages, ending })
}

impl Pager {
    async fn read(&mut self, mut text: ByteStream) -> Result<Ending> {
        let mut ends_in_newline = false;
        while let Some(chunk) = text.try_next().await? {
            for piece in chunk.split_inclusive(|&byte| byte == b'\n' || byte == FORM_FEED) {
                ends_in_newline = piece.ends_with(b"\n");
                if let ControlFlow::Break(ending) = self.take(piece) {
                    return Ok(ending);
                }
            }
            tokio::task::yield_now().await;
        }
        let ending = self.end_piece().break_value().unwrap_or(Ending::EndOfFile);
        self.line -= usize::from(ends_in_newline);
        Ok(ending)
    }

    /// Takes bytes of which only the last may end a line or a page.
    fn take(&mut self, bytes: &[u8]) -> ControlFlow<Ending> {
        if self.page >= self.from.page {
            let first_line = *self.first_line.get_or_insert(self.line.saturating_add(self.from.line - 1));
            if self.line >= first_line && self.piece.len() <= self.tokens_left * MAX_BYTES_A_TOKEN {
                self.piece.extend(bytes.strip_suffix(&[FORM_FEED]).unwrap_or(bytes));
            } else if self.line >= first_line {
                return ControlFlow::Break(self.stop());
            }
        }
        match bytes.last() {
            Some(b'\n') => {
                self.end_piece()?;
                self.line += 1;
            }
            Some(&FORM_FEED) => {
                self.end_piece()?;
                self.page += 1;
                if self.page >= self.from.end_page {
                    return ControlFlow::Break(Ending::EndOfFile);
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn end_piece(&mut self) -> ControlFlow<Ending> {
        if self.piece.is_empty() {
            return ControlFlow::Continue(());
        }
        let piece = self.marked_piece();
        let Some(left) = self.tokens_left.checked_sub(count_tokens(&piece)) else {
            return ControlFlow::Break(self.stop());
        };
        self.tokens_left = left;
        self.write(&piece);
        ControlFlow::Continue(())
    }

    /// Ends at a line that does not fit.
    fn stop(&mut self) -> Ending {
        if self.first_line != Some(self.line) {
            return Ending::GoesOn { next_line: self.line };
        }
        let piece = self.marked_piece();
        self.write(clip(&piece, self.tokens_left));
        Ending::LineCut { next_line: self.line + 1 }
    }

    fn marked_piece(&self) -> String {
        let piece = compact(&String::from_utf8_lossy(&self.piece));
        if self.marked_page == Some(self.page) {
            return piece;
        }
        let newline = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
        format!("{newline}[page {}]\n{piece}", self.page)
    }

    fn write(&mut self, piece: &str) {
        self.text += piece;
        self.piece.clear();
        self.marked_page = Some(self.page);
        self.pages = Some(self.pages.as_ref().map_or(self.page, |pages| *pages.start())..=self.page);
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use futures::{StreamExt, stream};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn stretches_add_up_to_the_text(text in "([a-z語 ]{1,40}\n){1,30}", chunk in 1..200usize) {
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let mut joined = String::new();
            let mut line = 1;
            loop {
                let chunks: Vec<_> = text.as_bytes().chunks(chunk).map(|it| Ok(Bytes::copy_from_slice(it))).collect();
                let read = page_through(stream::iter(chunks).boxed(), false, Position { line, ..Position::START }, 90);
                let stretch = runtime.block_on(read).unwrap();
                joined += &stretch.text;
                let Ending::GoesOn { next_line } = stretch.ending else { break };
                line = next_line;
            }
            prop_assert_eq!(joined, text);
        }
    }
}
