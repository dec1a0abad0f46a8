//! The runs of one paragraph as Markdown.

use super::{Run, Script};
use crate::formats::table::is_figure;

/// A raised ending of an ordinal is no exponent.
const ORDINAL_ENDINGS: [&str; 12] = ["st", "nd", "rd", "th", "er", "re", "e", "ère", "ème", "o", "º", "ª"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Emphasis {
    Kept,
    /// As in a heading, where bold says nothing.
    Dropped,
}

/// What is shown reads on without a break, and what is hidden follows it.
pub(super) fn markdown(runs: &[Run], emphasis: Emphasis) -> String {
    let shown: Vec<&Run> = runs.iter().filter(|run| run.look.is_shown()).collect();
    let mut text = tidied(&linked(&shown, emphasis));
    let kept: Vec<&Run> = runs.iter().filter(|run| !run.look.is_removed()).collect();
    for stretch in kept.chunk_by(|a, b| a.look.is_hidden == b.look.is_hidden).filter(|it| it[0].look.is_hidden) {
        let hidden = one_line(&linked(stretch, Emphasis::Dropped));
        if !hidden.is_empty() {
            text.extend([if text.is_empty() { "" } else { " " }, "[Hidden: ", &hidden, "]"]);
        }
    }
    text
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// One tab only parts a label from its text. Several may be columns, and so is one between figures.
fn tidied(text: &str) -> String {
    if !text.contains(['\t', '\n']) {
        return text.trim().to_owned();
    }
    let line = |line: &str| {
        let pieces: Vec<&str> = line.split('\t').map(str::trim).filter(|piece| !piece.is_empty()).collect();
        let tabs = |text: &str| text.matches('\t').count();
        let ends_in_figure = pieces.last().is_some_and(|last| is_figure(last));
        match pieces[..] {
            // The tabs before a figure tell its column.
            _ if ends_in_figure && tabs(line.trim_end()) >= 2 => line.trim_matches(' ').trim_end().to_owned(),
            [label, _] if ends_in_figure && label.ends_with(|c: char| c.is_ascii_digit()) => line.trim().to_owned(),
            [_, _, ..] if tabs(line.trim()) >= 2 => line.trim().to_owned(),
            _ => pieces.join(" "),
        }
    };
    text.lines().map(line).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn linked(runs: &[&Run], emphasis: Emphasis) -> String {
    let mut out = String::new();
    for stretch in runs.chunk_by(|a, b| a.look.link == b.look.link) {
        let start = out.len();
        for part in stretch.chunk_by(|a, b| a.look.is_struck == b.look.is_struck) {
            let start = out.len();
            emphasised(&mut out, part, emphasis);
            if part[0].look.is_struck {
                enclose(&mut out, start, "~~", "~~");
            }
        }
        if let Some(address) = &stretch[0].look.link
            && out[start..].trim() != address.trim_start_matches("mailto:")
        {
            let address = address.replace(' ', "%20").replace(')', "%29").replace(char::is_control, "");
            enclose(&mut out, start, "[", &format!("]({address})"));
        }
    }
    out
}

/// Puts marks around the words from `start` on, and leaves the spaces at their ends outside.
fn enclose(out: &mut String, start: usize, opening: &str, closing: &str) {
    let words = out[start..].trim();
    if !words.is_empty() {
        let first = out.len() - out[start..].trim_start().len();
        out.insert_str(first + words.len(), closing);
        out.insert_str(first, opening);
    }
}

fn emphasised(out: &mut String, runs: &[&Run], emphasis: Emphasis) {
    let mark = |run: &Run| match (run.look.is_bold, run.look.is_italic) {
        _ if run.look.is_code => "`",
        _ if emphasis == Emphasis::Dropped || run.is_markup => "",
        (true, true) => "***",
        (true, false) => "**",
        (false, true) => "*",
        (false, false) => "",
    };
    let mut rest = runs;
    for stretch in runs.chunk_by(|a, b| mark(a) == mark(b)) {
        rest = &rest[stretch.len()..];
        let next = rest.first().map_or("", |run| run.text.as_str());
        let start = out.len();
        scripted(out, stretch, next);
        // A mark within a word or a number would hide it from search.
        let (before, own) = out.split_at(start);
        if !mark(stretch[0]).is_empty()
            && own.contains(char::is_alphanumeric)
            && !joins(before, own)
            && !joins(own, next)
        {
            enclose(out, start, mark(stretch[0]), mark(stretch[0]));
        }
    }
}

fn joins(before: &str, after: &str) -> bool {
    let is_of_word = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    let is_digit = |c: char| c.is_ascii_digit();
    let has_point = before.trim_end_matches(['.', ',']).ends_with(is_digit)
        && after.trim_start_matches(['.', ',']).starts_with(is_digit);
    has_point || (before.ends_with(is_of_word) && after.starts_with(is_of_word))
}

/// Without a mark, 10^6 would read as 106.
fn scripted(out: &mut String, runs: &[&Run], next: &str) {
    let mut rest = runs;
    for stretch in runs.chunk_by(|a, b| a.look.script == b.look.script) {
        rest = &rest[stretch.len()..];
        let next = rest.first().map_or(next, |run| run.text.as_str());
        let start = out.len();
        for run in stretch {
            if run.is_markup || !run.text.contains("~~") {
                out.push_str(&run.text);
            } else {
                out.push_str(&run.text.replace("~~", "\\~\\~"));
            }
        }
        let (before, own) = out.split_at(start);
        let follows_digit = before.ends_with(|c: char| c.is_ascii_digit());
        let words = own.trim();
        let mark = match stretch[0].look.script {
            Script::Raised if follows_digit && ORDINAL_ENDINGS.contains(&words) => continue,
            Script::Raised if words.starts_with(|c: char| c.is_alphanumeric() || "-−–+(".contains(c)) => "^",
            // CO2 is found by search as people type it.
            Script::Lowered
                if follows_digit
                    || next.starts_with(|c: char| c.is_ascii_digit())
                    || words.starts_with(char::is_alphabetic) =>
            {
                "_"
            }
            _ => continue,
        };
        if words.contains(' ') || joins(own, next) {
            enclose(out, start, &format!("{mark}("), ")");
        } else {
            enclose(out, start, mark, "");
        }
    }
}
