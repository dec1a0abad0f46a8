//! A text's spans as Markdown.

use std::ops::Range;

use super::Writer;
use crate::document::{Span, Style, Text, map::Step, marks};

const LINE_ENDS: [char; 3] = ['\n', '\r', '\u{c}'];
const EMPHASIS: Style = Style::BOLD.union(Style::ITALIC).union(Style::CODE);

/// What a text is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting<'a> {
    /// It has no line break.
    Line,
    /// Each further line begins with this.
    Lines(&'a str),
    /// The same, but nothing in it is taken for markup.
    Code(&'a str),
    Cell,
    /// A sheet's cell that is in no table.
    LoneCell,
}

/// A span, or the white space at one of its ends, with the markup around it.
struct Part<'a> {
    span: Span<'a>,
    start: usize,
    before: String,
    after: String,
}

/// The places in a text that need a backslash, from the last to the first.
pub(super) struct Escapes(Vec<usize>);

impl Escapes {
    pub(super) fn at(mut places: Vec<usize>) -> Self {
        places.sort_unstable_by(|a, b| b.cmp(a));
        places.dedup();
        Self(places)
    }

    fn of(words: &str, setting: Setting<'_>) -> Self {
        let mut places = marks::look_alikes(words);
        if !matches!(setting, Setting::Code(_)) && words.contains('~') {
            places.extend(words.match_indices("~~").flat_map(|(at, _)| [at, at + 1]));
        }
        match setting {
            Setting::Cell => places.extend(memchr::memchr_iter(b'|', words.as_bytes())),
            Setting::Lines(_) => {
                let lines = words.split(LINE_ENDS).filter(|line| seems_structure(line));
                places.extend(lines.map(|line| line.as_ptr() as usize - words.as_ptr() as usize));
            }
            _ => {}
        }
        Self::at(places)
    }

    /// Takes those that are before this byte, from the first on.
    pub(super) fn next_before(&mut self, end: usize) -> Option<usize> {
        self.0.pop_if(|at| *at < end)
    }
}

/// A line that a person typed is not to be taken for a heading or a table's row.
fn seems_structure(line: &str) -> bool {
    line.starts_with('|') || (line.starts_with('#') && line.trim_start_matches('#').starts_with(' '))
}

impl Writer {
    pub(super) fn inline(&mut self, text: &Text, setting: Setting<'_>) {
        if matches!(setting, Setting::Cell | Setting::LoneCell) && has_loose_space(text.as_str()) {
            let lines = text.as_str().split(LINE_ENDS).map(|line| text.spans_of(line.trim()).collect());
            return self.inline(&Text::joined(&lines.collect::<Vec<Text>>(), "\n"), setting);
        }
        let mut escapes = Escapes::of(text.as_str(), setting);
        if text.spans().all(|span| (span.style - Style::ADDED).is_empty() && span.link.is_none()) {
            let mut start = 0;
            for span in text.spans() {
                self.escaped(span, start, &mut escapes, setting);
                start += span.text.len();
            }
            return;
        }
        let mut parts = parts(text);
        mark_up(&mut parts, text.as_str(), matches!(setting, Setting::Code(_)));
        for Part { span, start, before, after } in parts {
            self.text += &before;
            self.escaped(span, start, &mut escapes, setting);
            self.text += &if setting == Setting::Cell { after.replace('|', "%7C") } else { after };
        }
    }

    /// Writes a span that begins at this byte of its text.
    fn escaped(&mut self, span: Span<'_>, start: usize, escapes: &mut Escapes, setting: Setting<'_>) {
        let mut written = 0;
        while let Some(at) = escapes.next_before(start + span.text.len()) {
            if !span.style.contains(Style::ADDED) {
                self.lines(Span { text: &span.text[written..at - start], ..span }, setting);
                self.text.push('\\');
                written = at - start;
            }
        }
        self.lines(Span { text: &span.text[written..], ..span }, setting);
    }

    fn lines(&mut self, span: Span<'_>, setting: Setting<'_>) {
        let has_break = memchr::memchr3(b'\n', b'\r', 0x0c, span.text.as_bytes()).is_some();
        if !has_break {
            return self.span(span);
        }
        for (index, text) in span.text.split(LINE_ENDS).enumerate() {
            match setting {
                _ if index == 0 => {}
                Setting::Line => self.span(Span::styled(" ", span.style)),
                Setting::Lines(indent) | Setting::Code(indent) => {
                    self.span(Span::styled("\n", span.style));
                    self.text += indent;
                }
                Setting::Cell | Setting::LoneCell => {
                    Step::Break.write(&mut self.steps);
                    self.text += "<br>";
                }
            }
            self.span(Span { text, ..span });
        }
    }
}

/// Whether a cell's text has an empty line, or space at the end of one.
fn has_loose_space(words: &str) -> bool {
    !words.is_empty()
        && (words.contains(['\r', '\u{c}']) || words.split('\n').any(|it| it.is_empty() || it.trim() != it))
}

/// The white space at a span's ends stands apart, so that markup can go inside it.
fn parts(text: &Text) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for span in text.spans() {
        let (lead, rest) = span.text.split_at(span.text.len() - span.text.trim_start().len());
        let (words, trail) = rest.split_at(rest.trim_end().len());
        for text in [lead, words, trail].into_iter().filter(|text| !text.is_empty()) {
            parts.push(Part { span: Span { text, ..span }, start, before: String::new(), after: String::new() });
            start += text.len();
        }
    }
    parts
}

/// From the innermost markup out. Each kind ends wherever one around it does.
fn mark_up(parts: &mut [Part<'_>], words: &str, is_code: bool) {
    let alike = |styles: Style| {
        move |a: &Part<'_>, b: &Part<'_>| a.span.style & styles == b.span.style & styles && a.span.link == b.span.link
    };
    let [hidden, struck, highlighted] = [Style::HIDDEN, Style::STRUCK, Style::HIGHLIGHTED];
    for part in parts.iter_mut().filter(|part| part.span.style.contains(Style::DOUBTFUL)) {
        enclose(std::slice::from_mut(part), "", marks::DOUBT);
    }
    for stretch in parts.chunk_by_mut(alike(hidden | struck | highlighted | EMPHASIS)).filter(|_| !is_code) {
        emphasise(stretch, words);
    }
    for (style, around, mark) in [(highlighted, hidden | struck, "=="), (struck, hidden, "~~")] {
        let stretches = parts.chunk_by_mut(alike(style | around));
        stretches.filter(|it| it[0].span.style.contains(style)).for_each(|stretch| enclose(stretch, mark, mark));
    }
    for stretch in parts.chunk_by_mut(alike(hidden)).filter(|_| !is_code) {
        link(stretch, words);
    }
    for stretch in parts.chunk_by_mut(|a, b| a.span.style & hidden == b.span.style & hidden) {
        if stretch[0].span.style.contains(hidden) {
            enclose(stretch, marks::HIDDEN, "]");
        }
    }
}

fn bytes_of(stretch: &[Part<'_>]) -> Range<usize> {
    stretch[0].start..stretch[stretch.len() - 1].start + stretch[stretch.len() - 1].span.text.len()
}

fn enclose(stretch: &mut [Part<'_>], opening: &str, closing: &str) {
    let is_written = |part: &&mut Part<'_>| !part.span.text.trim_start().is_empty();
    stretch.iter_mut().find(is_written).into_iter().for_each(|first| first.before.insert_str(0, opening));
    stretch.iter_mut().rfind(is_written).into_iter().for_each(|last| last.after += closing);
}

fn emphasise(stretch: &mut [Part<'_>], words: &str) {
    let style = stretch[0].span.style;
    let mark = match (style.contains(Style::BOLD), style.contains(Style::ITALIC)) {
        _ if style.contains(Style::CODE) => "`",
        (true, true) => "***",
        (true, false) => "**",
        (false, true) => "*",
        (false, false) => return,
    };
    let bytes = bytes_of(stretch);
    let (before, own, after) = (&words[..bytes.start], &words[bytes.clone()], &words[bytes.end..]);
    // A mark within a word or a number would hide it from search.
    if own.contains(char::is_alphanumeric) && !are_one_word(before, own) && !are_one_word(own, after) {
        enclose(stretch, mark, mark);
    }
}

/// Whether the end of `before` and the start of `after` are one word, or one number.
pub fn are_one_word(before: &str, after: &str) -> bool {
    const FIRST_UNSPACED: char = '\u{2e80}';
    let is_of_word = |c: char| c.is_alphanumeric() && c < FIRST_UNSPACED;
    let is_digit = |c: char| c.is_ascii_digit();
    let has_point = before.trim_end_matches(['.', ',']).ends_with(is_digit)
        && after.trim_start_matches(['.', ',']).starts_with(is_digit);
    has_point || (before.ends_with(is_of_word) && after.starts_with(is_of_word))
}

fn link(stretch: &mut [Part<'_>], words: &str) {
    let Some(address) = stretch[0].span.link else { return };
    if words[bytes_of(stretch)].trim() != address.trim_start_matches("mailto:") {
        let address = address.replace(' ', "%20").replace(')', "%29").replace(char::is_control, "");
        enclose(stretch, "[", &format!("]({address})"));
    }
}
