//! Finding words in a text, as a person does who has it open.

use attachd_core::Result;
use bytes::Bytes;
use futures::TryStreamExt;

use super::Document;

const FORM_FEED: u8 = 0x0c;
/// A longer line is searched in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;
const CHARS_BEFORE: usize = 60;
const CHARS_SHOWN: usize = 200;

/// A line that has the words. Both count from 1, and `line` from the top of `page`.
pub struct Found {
    pub page: usize,
    pub line: usize,
    /// The part of it around the words.
    pub text: String,
}

struct Finder {
    words: String,
    most: usize,
    page: usize,
    line: usize,
    piece: Vec<u8>,
    found: Vec<Found>,
}

impl Document {
    /// The first `most` lines that have these words, in any letter case.
    pub async fn find(&self, words: &str, most: usize) -> Result<Vec<Found>> {
        let text = self.open(&self.text().await?).await?;
        let mut chunks = text.read(0..text.reference().size).await?;
        let words = words.trim().to_lowercase();
        let mut finder = Finder { words, most, page: 1, line: 1, piece: Vec::new(), found: Vec::new() };
        while finder.found.len() < most
            && let Some(chunk) = chunks.try_next().await?
        {
            finder = self.reader().cores().run(move || finder.take(&chunk)).await?;
        }
        finder.search_piece();
        Ok(finder.found)
    }

    pub async fn page_count(&self) -> Result<usize> {
        let text = self.open(&self.text().await?).await?;
        let count = |pages, chunk: Bytes| async move { Ok(pages + memchr::memchr_iter(FORM_FEED, &chunk).count()) };
        text.read(0..text.reference().size).await?.try_fold(1, count).await
    }
}

impl Finder {
    fn take(mut self, chunk: &[u8]) -> Self {
        for bytes in chunk.split_inclusive(|&byte| byte == b'\n' || byte == FORM_FEED) {
            self.piece.extend(bytes);
            if self.piece.len() > MAX_LINE_BYTES || matches!(bytes.last(), Some(&(b'\n' | FORM_FEED))) {
                self.search_piece();
            }
            match bytes.last() {
                Some(b'\n') => self.line += 1,
                Some(&FORM_FEED) => (self.page, self.line) = (self.page + 1, 1),
                _ => {}
            }
        }
        self
    }

    fn search_piece(&mut self) {
        let piece = std::mem::take(&mut self.piece);
        let line = String::from_utf8_lossy(&piece);
        let lowered = line.to_lowercase();
        if let Some(at) = lowered.find(&self.words).filter(|_| self.found.len() < self.most) {
            let start = lowered[..at].chars().count().saturating_sub(CHARS_BEFORE);
            let text: String = line.chars().skip(start).take(CHARS_SHOWN).collect();
            self.found.push(Found { page: self.page, line: self.line, text: text.trim().to_owned() });
        }
    }
}
