//! Finding words in a text, as a person does who has it open.

use std::ops::Range;

use attachd_core::{Result, document::map::Contents};

use super::{
    AttachedFile, Phrase,
    mapped::{Batch, Cursor},
};

const BYTES_BEFORE: usize = 100;
const BYTES_AFTER: usize = 160;
/// A phrase that begins in one batch is followed this far into the next.
const OVERLAP_BYTES: u64 = 8 << 10;

/// A place that has the words. Both count from 1, and `line` from the top of `page`.
pub struct Found {
    pub page: usize,
    pub line: usize,
    /// The words of the heading that it stands under.
    pub heading: Option<String>,
    /// The words, and some around them.
    pub text: String,
    /// Those of `text`, and of the words themselves.
    pub bytes: Range<u64>,
    pub own_bytes: Range<u64>,
}

#[derive(Default)]
pub struct Findings {
    /// Of all the places.
    pub total: usize,
    pub found: Vec<Found>,
}

impl AttachedFile {
    /// Counts every place on these `pages` that has the phrase, and gives the `wanted` ones, from 0.
    pub async fn find(&self, phrase: &Phrase, pages: Range<usize>, wanted: Range<usize>) -> Result<Findings> {
        let text = self.mapped_text().await?;
        let Some(first) = text.contents.pages.get(pages.start.saturating_sub(1)) else {
            return Ok(Findings::default());
        };
        let end = text.contents.pages.get(pages.end.saturating_sub(1)).map_or(text.contents.length, |it| it.start);
        let mut cursor = Cursor { byte: first.start, line: first.line };
        let mut findings = Findings::default();
        while let Some(batch) = text.batch(&mut cursor, end).await? {
            let next = text.read(cursor.byte..end.min(cursor.byte + OVERLAP_BYTES)).await?;
            let (contents, phrase, wanted) = (text.contents.clone(), phrase.clone(), wanted.clone());
            let search = move || {
                let Batch { start, text } = batch;
                let (own, text) = (text.len(), text + &next);
                for place in phrase.find_in(&text).take_while(|place| place.start < own) {
                    findings
                        .found
                        .extend(wanted.contains(&findings.total).then(|| Found::at(place, &text, start, &contents)));
                    findings.total += 1;
                }
                findings
            };
            findings = self.extractor().cores().run(search).await?;
        }
        Ok(findings)
    }
}

impl Found {
    /// `text` begins at `start`.
    fn at(place: Range<usize>, text: &str, start: Cursor, contents: &Contents) -> Self {
        let ends = ['\n', '\u{c}'];
        let before = &text[text.ceil_char_boundary(place.start.saturating_sub(BYTES_BEFORE))..place.start];
        let after = &text[place.end..text.floor_char_boundary(place.end + BYTES_AFTER)];
        let from = place.start - before.rsplit(ends).next().unwrap_or_default().len();
        let to = place.end + after.split(ends).next().unwrap_or_default().len();
        let byte = |at: usize| start.byte + at as u64;
        let page = contents.page_at(byte(place.start));
        let line = start.line + memchr::memchr_iter(b'\n', &text.as_bytes()[..place.start]).count();
        Self {
            page,
            line: (line + 1).saturating_sub(contents.pages[page - 1].line),
            heading: contents.heading_at(byte(place.start)).map(|heading| heading.shown()),
            text: contents.shown(&text[from..to], byte(from)).replace(ends, " ").trim().to_owned(),
            bytes: byte(from)..byte(to),
            own_bytes: byte(place.start)..byte(place.end),
        }
    }
}
