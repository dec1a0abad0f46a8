//! Words with their styles and places.

use std::{
    fmt,
    ops::{Deref, Range},
};

use serde::{Deserialize, Serialize};

use super::Bounds;

bitflags::bitflags! {
    /// What is known of some words, besides what they say.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
    #[serde(transparent)]
    pub struct Style: u16 {
        /// Written `**so**`.
        const BOLD = 1;
        /// Written `*so*`.
        const ITALIC = 1 << 1;
        /// Written between backticks.
        const CODE = 1 << 2;
        /// Struck out. Written `~~so~~`.
        const STRUCK = 1 << 3;
        /// In the file, but not seen by a person who opens it. Written `[Hidden: so]`.
        const HIDDEN = 1 << 4;
        /// Marked as with a highlighter. Written `==so==`.
        const HIGHLIGHTED = 1 << 5;
        /// OCR is not sure of it. Written `so[?]`.
        const DOUBTFUL = 1 << 6;
        /// The reader's own words and not the file's, such as `[Picture 1]`.
        const ADDED = 1 << 7;
    }
}

/// A stretch of a [`Text`] that is all alike.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Span<'a> {
    /// Its words.
    pub text: &'a str,
    /// How they are set.
    pub style: Style,
    /// The address that they link to.
    pub link: Option<&'a str>,
    /// Where they are on their page.
    pub bounds: Option<Bounds>,
    /// The number of the picture that they stand for.
    pub picture: Option<usize>,
}

impl<'a> Span<'a> {
    /// Words in a style.
    pub fn styled(text: &'a str, style: Style) -> Self {
        Self { text, style, ..Self::default() }
    }

    pub(super) fn is_plain(&self) -> bool {
        self.is_like(&Self::default())
    }

    pub(super) fn is_like(&self, other: &Span<'_>) -> bool {
        (self.style, self.link, self.bounds, self.picture) == (other.style, other.link, other.bounds, other.picture)
    }
}

/// The content of a block or a cell. It has no markup: what is struck, hidden or linked is in its [`Span`]s.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Text {
    words: String,
    /// They cover the words from the start. Any words after the last are plain.
    runs: Vec<Run>,
}

/// A span as it is kept.
#[derive(Debug, Clone, PartialEq)]
struct Run {
    end: usize,
    style: Style,
    link: Option<Box<str>>,
    bounds: Option<Bounds>,
    picture: Option<usize>,
}

impl Run {
    fn of(span: Span<'_>, end: usize) -> Self {
        Self { end, style: span.style, link: span.link.map(Box::from), bounds: span.bounds, picture: span.picture }
    }

    fn span<'a>(&'a self, text: &'a str) -> Span<'a> {
        Span { text, style: self.style, link: self.link.as_deref(), bounds: self.bounds, picture: self.picture }
    }
}

impl Text {
    /// Words in a style.
    pub fn styled(words: &str, style: Style) -> Self {
        Self::from_iter([Span::styled(words, style)])
    }

    /// A reader's own remark, such as `[Page 3 is damaged.]`. It must have none of a file's words.
    pub fn added(words: &str) -> Self {
        Self::styled(words, Style::ADDED)
    }

    /// Its words alone.
    pub fn as_str(&self) -> &str {
        &self.words
    }

    /// Whether it has nothing but white space.
    pub fn is_blank(&self) -> bool {
        self.words.trim_start().is_empty()
    }

    /// Whether no span has a style, a link or a place.
    pub fn is_plain(&self) -> bool {
        self.runs.is_empty()
    }

    /// Empties it, and keeps its memory for the next use.
    pub fn clear(&mut self) {
        self.words.clear();
        self.runs.clear();
    }

    /// Adds plain words.
    pub fn push_str(&mut self, words: &str) {
        self.words.push_str(words);
    }

    /// Adds a span.
    pub fn push(&mut self, span: Span<'_>) {
        let start = self.words.len();
        self.words.push_str(span.text);
        if span.is_plain() || span.text.is_empty() {
            return;
        }
        match self.runs.last_mut() {
            Some(last) if last.end == start && span.picture.is_none() && last.span("").is_like(&span) => {
                last.end = self.words.len();
            }
            last => {
                if last.map_or(0, |last| last.end) < start {
                    self.runs.push(Run::of(Span::default(), start));
                }
                self.runs.push(Run::of(span, self.words.len()));
            }
        }
    }

    /// Adds another text.
    pub fn append(&mut self, other: &Self) {
        self.extend(other.spans());
    }

    /// Its spans, in order.
    pub fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        self.spans_in(0..self.words.len())
    }

    /// The spans of these bytes of its words.
    pub fn spans_in(&self, bytes: Range<usize>) -> impl Iterator<Item = Span<'_>> {
        let mut runs = self.runs[self.runs.partition_point(|run| run.end <= bytes.start)..].iter();
        let mut start = bytes.start;
        std::iter::from_fn(move || {
            let run = runs.next();
            let end = run.map_or(bytes.end, |run| run.end.min(bytes.end));
            let text = self.words.get(std::mem::replace(&mut start, end)..end).filter(|text| !text.is_empty())?;
            Some(run.map_or(Span { text, ..Span::default() }, |run| run.span(text)))
        })
    }

    /// The spans of `part`, which is a slice of [`Self::as_str`].
    pub fn spans_of(&self, part: &str) -> impl Iterator<Item = Span<'_>> + use<'_> {
        self.spans_in(self.range_of(part))
    }

    /// The span that follows `part`, which is a slice of [`Self::as_str`].
    pub fn span_after(&self, part: &str) -> Option<Span<'_>> {
        self.spans_in(self.range_of(part).end..self.words.len()).next()
    }

    pub(crate) fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr() as usize - self.words.as_ptr() as usize;
        start..start + part.len()
    }

    /// With `style` added to all of it.
    pub fn with_style(&self, style: Style) -> Self {
        self.spans().map(|span| Span { style: span.style | style, ..span }).collect()
    }

    /// With all of it in this box, or in none.
    pub fn with_bounds(&self, bounds: Option<Bounds>) -> Self {
        self.spans().map(|span| Span { bounds, ..span }).collect()
    }

    /// Without white space at its ends.
    pub fn trimmed(&self) -> Self {
        self.spans_of(self.words.trim()).collect()
    }

    /// With one space between its words, and none at its ends.
    pub fn one_line(&self) -> Self {
        let mut line = Self::default();
        let mut last_end = None;
        for word in self.words.split_whitespace().map(|word| self.range_of(word)) {
            let gap = last_end.replace(word.end).and_then(|end| self.spans_in(end..word.start).next());
            line.extend(gap.map(|gap| Span { text: " ", ..gap }));
            line.extend(self.spans_in(word));
        }
        line
    }

    /// The texts that are not blank, with `separator` between them.
    pub fn joined<'a>(texts: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let mut all = Self::default();
        for text in texts.into_iter().filter(|text| !text.is_blank()) {
            all.push_str(if all.words.is_empty() { "" } else { separator });
            all.append(text);
        }
        all
    }

    /// The box around all its spans that have one.
    pub fn bounds(&self) -> Option<Bounds> {
        self.runs.iter().filter_map(|run| run.bounds).reduce(Bounds::union)
    }
}

impl<'a> Extend<Span<'a>> for Text {
    fn extend<T: IntoIterator<Item = Span<'a>>>(&mut self, spans: T) {
        spans.into_iter().for_each(|span| self.push(span));
    }
}

impl<'a> FromIterator<Span<'a>> for Text {
    fn from_iter<T: IntoIterator<Item = Span<'a>>>(spans: T) -> Self {
        let mut text = Self::default();
        text.extend(spans);
        text
    }
}

impl From<String> for Text {
    fn from(words: String) -> Self {
        Self { words, runs: Vec::new() }
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.words
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.words)
    }
}
