//! Cuts a stream of text into passages that overlap a little, so that no sentence is only ever in halves.

use std::{borrow::Cow, ops::ControlFlow};

use attachd_core::{ByteStream, Result};
use futures::TryStreamExt;

const PASSAGE_BYTES: usize = 900;
const OVERLAP_BYTES: usize = 220;
const FORM_FEED: u8 = 0x0c;

#[derive(Debug, Clone)]
pub struct Passage<'a> {
    pub text: Cow<'a, str>,
    /// Its place among the file's passages.
    pub number: usize,
    /// Where the text starts that the passage before did not have, and the line that this is on.
    pub fresh_at: usize,
    pub line: usize,
    pub page: usize,
}

impl Passage<'_> {
    pub fn fresh(&self) -> &str {
        self.text.get(self.fresh_at..).unwrap_or(&self.text)
    }

    pub(crate) fn to_owned(&self) -> Passage<'static> {
        Passage { text: self.text.clone().into_owned().into(), ..*self }
    }

    /// The line on which its text starts.
    pub fn first_line(&self) -> usize {
        self.line - self.text.bytes().take(self.fresh_at).filter(|&byte| byte == b'\n').count()
    }
}

/// Shows `visit` each passage in turn. Every page has at least one.
pub(crate) async fn walk(mut body: ByteStream, mut visit: impl FnMut(&Passage<'_>) -> ControlFlow<()>) -> Result<()> {
    let mut buffer = Vec::new();
    let mut number = 0;
    let mut fresh_at = 0;
    let mut line = 1;
    let mut page = 1;
    loop {
        let chunk = body.try_next().await?;
        buffer.extend_from_slice(chunk.as_deref().unwrap_or_default());
        let mut rest = &buffer[..];
        while rest.len() > PASSAGE_BYTES || chunk.is_none() {
            let form_feed = rest.iter().take(PASSAGE_BYTES).position(|&byte| byte == FORM_FEED);
            let end = form_feed.unwrap_or_else(|| end_of_passage(rest));
            let passage = Passage { text: String::from_utf8_lossy(&rest[..end]), number, fresh_at, line, page };
            if visit(&passage).is_break() || end == rest.len() {
                return Ok(());
            }
            line += rest[fresh_at.min(end)..end].iter().filter(|&&byte| byte == b'\n').count();
            let next = if form_feed.is_some() { end + 1 } else { start_of_overlap(&rest[..end]) };
            number += 1;
            fresh_at = end.saturating_sub(next);
            if form_feed.is_some() {
                page += 1;
            }
            rest = &rest[next..];
        }
        buffer.drain(..buffer.len() - rest.len());
        tokio::task::yield_now().await;
    }
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn end_of_passage(bytes: &[u8]) -> usize {
    if bytes.len() <= PASSAGE_BYTES {
        return bytes.len();
    }
    let ends = (PASSAGE_BYTES / 2..=PASSAGE_BYTES).rev();
    let after = |byte: u8| ends.clone().find(|&end| bytes[end - 1] == byte);
    after(b'\n')
        .or_else(|| after(b' '))
        .or_else(|| ends.clone().find(|&end| starts_character(bytes[end])))
        .unwrap_or(PASSAGE_BYTES)
}

fn start_of_overlap(passage: &[u8]) -> usize {
    let starts = passage.len() - OVERLAP_BYTES..passage.len();
    let after = |byte: u8| starts.clone().find(|&start| passage[start - 1] == byte);
    after(b'\n')
        .or_else(|| after(b' '))
        .or_else(|| starts.clone().find(|&start| starts_character(passage[start])))
        .unwrap_or(starts.end)
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use futures::{StreamExt, stream};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn passages_add_up_to_the_text(text in "([a-z語 ]{0,700}[\n\u{c}]?){0,12}", chunk in 1..2000usize) {
            let chunks: Vec<_> = text.as_bytes().chunks(chunk).map(|chunk| Ok(Bytes::copy_from_slice(chunk))).collect();
            let mut joined = String::new();
            let mut page = 1;
            let walked = walk(stream::iter(chunks).boxed(), |passage| {
                assert_eq!(passage.line, joined.matches('\n').count() + 1);
                if passage.page > page {
                    joined.push('\u{c}');
                }
                page = passage.page;
                joined += passage.fresh();
                ControlFlow::Continue(())
            });
            tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(walked).unwrap();
            prop_assert_eq!(joined, text);
        }
    }
}
