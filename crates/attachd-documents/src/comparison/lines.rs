//! A text as the lines that are compared: those of its blocks, and its tables' rows.

use std::{ops::Range, rc::Rc};

use attachd_core::document::{
    Kind, Span, Style,
    map::{Entry, Piece},
    marks,
};

use super::Spot;

const HEADING_CHARS: usize = 60;
/// A PDF has its bullets as text.
const BULLETS: [&str; 3] = ["-", "•", "*"];

pub(super) struct Line {
    /// With one space between its words. A row has bars between its cells.
    pub(super) words: String,
    page: usize,
    number: usize,
    heading: Rc<str>,
    pub(super) row: Option<Row>,
}

pub(super) struct Row {
    pub(super) cells: Rc<[String]>,
    /// The first row of its table.
    pub(super) header: Rc<[String]>,
}

impl Line {
    pub(super) fn spot(&self) -> Spot {
        Spot { page: self.page, line: self.number, heading: self.heading.to_string() }
    }
}

pub(super) fn of<'a>(entries: impl Iterator<Item = Entry<'a>>, pages: &Range<usize>) -> Vec<Line> {
    let mut lines = Vec::new();
    let (mut heading, mut header): (Rc<str>, Rc<[String]>) = Default::default();
    for entry in entries.filter(|entry| pages.contains(&entry.page)) {
        let line = |words, number, row| Line { words, page: entry.page, number, heading: heading.clone(), row };
        if let Kind::Table { continues } = entry.kind {
            let cells: Rc<[String]> = entry.row().cells.iter().map(|it| one_line(&written(it.text.spans()))).collect();
            if !continues {
                header = cells.clone();
            }
            let words = format!("| {} |", cells.join(" | "));
            lines.push(line(words, entry.line, Some(Row { cells, header: header.clone() })));
            continue;
        }
        let is_heading = matches!(entry.kind, Kind::Heading { .. } | Kind::Member);
        // A slide's number changes with every slide that is added, and two members are compared under their own names.
        let is_frame = |piece: &&Piece<'_>| {
            is_heading && piece.span.style.contains(Style::ADDED) || entry.kind == Kind::Member && pages.start > 1
        };
        let text = written(entry.pieces.iter().filter(|piece| !is_frame(piece)).map(|piece| piece.span));
        let own = text.split('\n').map(without_bullet).map(one_line).zip(entry.line..);
        lines.extend(own.filter(|(words, _)| !words.is_empty()).map(|(words, number)| line(words, number, None)));
        if is_heading {
            heading = one_line(&written(entry.text().spans())).chars().take(HEADING_CHARS).collect::<String>().into();
        }
    }
    lines
}

/// Emphasis makes no difference. What is struck, hidden or linked does.
fn written<'a>(spans: impl Iterator<Item = Span<'a>>) -> String {
    let meaning = |span: &Span<'a>| (span.style & (Style::STRUCK | Style::HIDDEN | Style::ADDED), span.link);
    let spans: Vec<Span<'a>> = spans.collect();
    let mut all = String::new();
    for alike in spans.chunk_by(|a, b| meaning(a) == meaning(b)) {
        let (style, link) = meaning(&alike[0]);
        let own: String = alike.iter().map(|span| span.text).collect();
        let mut words = own.trim().to_owned();
        if !style.contains(Style::ADDED) {
            words = marks::escaped(&words).into_owned();
        }
        if style.contains(Style::STRUCK) && !words.is_empty() {
            words = format!("~~{words}~~");
        }
        if let Some(address) = link.filter(|address| !words.is_empty() && !address.ends_with(&words)) {
            words = format!("[{words}]({address})");
        }
        if style.contains(Style::HIDDEN) && !words.is_empty() {
            words = marks::hidden(&words);
        }
        let lead = &own[..own.len() - own.trim_start().len()];
        all.extend([lead, &words, &own[own.trim_end().len().max(lead.len())..]]);
    }
    all
}

fn without_bullet(line: &str) -> &str {
    line.trim_start().split_once(' ').filter(|(first, _)| BULLETS.contains(first)).map_or(line, |(_, rest)| rest)
}

/// Formats differ in spaces, and in the shapes of quotation marks.
fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_ascii() { line } else { line.replace(['‘', '’'], "'").replace(['“', '”'], "\"") }
}
