//! A text as the lines that are compared: its paragraphs and its tables' rows, without their markup.

use std::{borrow::Cow, ops::Range};

use attachd_search::MEMBER_HEADING;

use super::Spot;

const HEADING_CHARS: usize = 60;

pub(super) struct Line<'a> {
    /// With one space between its words. A row keeps its bars.
    pub(super) words: String,
    page: usize,
    number: usize,
    heading: &'a str,
    /// The first row of its table, if it is a row.
    pub(super) header: Option<&'a str>,
}

impl Line<'_> {
    pub(super) fn spot(&self) -> Spot {
        Spot { page: self.page, line: self.number, heading: plain(self.heading).chars().take(HEADING_CHARS).collect() }
    }
}

pub(super) fn of<'a>(text: &'a str, pages: &Range<usize>) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    let (mut page, mut heading, mut header) = (1, "", None);
    for (line, number) in text.split('\n').zip(1..) {
        for (index, piece) in line.split('\u{c}').map(str::trim).enumerate() {
            page += usize::from(index > 0);
            header = if piece.starts_with('|') { header.or(Some(piece)) } else { None };
            let words = plain(piece);
            let is_own_name = pages.start > 1 && piece.starts_with(MEMBER_HEADING);
            if pages.contains(&page) && !words.is_empty() && !is_frame(piece) && !is_own_name {
                lines.push(Line { words, page, number, heading, header });
            }
            if piece.starts_with('#') {
                heading = piece;
            }
        }
    }
    lines
}

/// What the reading adds, and what changes with every row or slide that is added.
fn is_frame(line: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_cell =
        |text: &str| text.starts_with(char::is_uppercase) && is_number(text.trim_start_matches(char::is_uppercase));
    let range = line.strip_suffix(", without its empty rows").unwrap_or(line).split_once(':');
    line.starts_with("| ---")
        || line.strip_prefix("# Slide ").is_some_and(is_number)
        || range.is_some_and(|(a, b)| is_cell(a) && is_cell(b))
}

/// Formats differ in emphasis, bullets, spaces and the shapes of quotation marks.
pub(super) fn plain(line: &str) -> String {
    let mut words = line.split_whitespace().peekable();
    words.next_if(|first| matches!(*first, "-" | "•" | "*" | ">") || first.bytes().all(|byte| byte == b'#'));
    let mut out = String::with_capacity(line.len());
    for word in words.map(without_emphasis) {
        if !out.is_empty() {
            out.push(' ');
        }
        out.extend(word.chars().map(|char| match char {
            '‘' | '’' => '\'',
            '“' | '”' => '"',
            other => other,
        }));
    }
    out
}

/// An asterisk between letters or figures is a sign of its own.
fn without_emphasis(word: &str) -> Cow<'_, str> {
    let is_sign = |part: &str| part.contains(char::is_alphanumeric);
    if !word.contains('*') || word == "*" || word.contains("\\*") || word.split('*').all(is_sign) {
        return word.into();
    }
    word.replace('*', "").into()
}
