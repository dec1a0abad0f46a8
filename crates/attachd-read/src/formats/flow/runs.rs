//! The runs of one paragraph as a block's text.

use attachd_core::document::{Span, Style, Text, are_one_word, figure::is_figure};

use super::{Colour, Look, Run, Script, Source};

/// A raised ending of an ordinal is no exponent.
const ORDINAL_ENDINGS: [&str; 12] = ["st", "nd", "rd", "th", "er", "re", "e", "ère", "ème", "o", "º", "ª"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Emphasis {
    Kept,
    /// As in a heading, where bold says nothing.
    Dropped,
}

/// What is shown reads on without a break, and what is hidden follows it.
pub(super) fn text(runs: &[Run], emphasis: Emphasis) -> Text {
    let named = with_highlights_named(runs);
    let shown: Vec<&Run> = named.as_deref().unwrap_or(runs).iter().filter(|run| run.look.is_shown()).collect();
    let mut text = tidied(&scripted(&shown, emphasis));
    let kept: Vec<&Run> = runs.iter().filter(|run| !run.look.is_removed()).collect();
    let stretches = kept.chunk_by(|a, b| a.look.is_hidden == b.look.is_hidden).filter(|it| it[0].look.is_hidden);
    for hidden in stretches.map(|stretch| scripted(stretch, Emphasis::Dropped).one_line()).filter(|it| !it.is_blank()) {
        text.push_str(if text.is_blank() { "" } else { " " });
        text.append(&hidden);
    }
    text
}

/// A highlight that is not yellow is followed by its colour. Nothing, if there is none such.
fn with_highlights_named(runs: &[Run]) -> Option<Vec<Run>> {
    let name = |run: &Run| run.look.highlight.map(Colour::name).filter(|&name| name != Colour::YELLOW.name());
    runs.iter().find_map(name)?;
    let named = runs.chunk_by(|a, b| a.look.highlight == b.look.highlight).flat_map(|stretch| {
        let has_words = stretch.iter().any(|run| run.look.is_shown() && !run.text.trim().is_empty());
        let remark = name(&stretch[0]).filter(|_| has_words).map(|name| Run {
            text: format!(
                " [highlighted {name}]{}",
                if stretch[stretch.len() - 1].text.ends_with(' ') { " " } else { "" }
            ),
            look: Look::default(),
            source: Source::Mark { style: Style::ADDED, picture: None },
        });
        stretch.iter().cloned().chain(remark)
    });
    Some(named.collect())
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

impl Run {
    fn span(&self, emphasis: Emphasis) -> Span<'_> {
        let look = &self.look;
        let (mut style, picture) = match self.source {
            Source::Mark { style, picture } => (style, picture),
            Source::Typed | Source::Formula => (Style::empty(), None),
        };
        for (own, has_it) in [
            (Style::BOLD, look.is_bold && emphasis == Emphasis::Kept),
            (Style::ITALIC, look.is_italic && emphasis == Emphasis::Kept),
            (Style::CODE, look.is_code),
            (Style::STRUCK, look.is_struck),
            (Style::HIDDEN, look.is_hidden),
            (Style::HIGHLIGHTED, look.highlight.is_some()),
        ] {
            style |= if has_it { own } else { Style::empty() };
        }
        Span { text: &self.text, style, link: look.link.as_deref(), bounds: None, picture }
    }
}

/// Without empty lines, and without the tabs that are no columns.
fn tidied(text: &Text) -> Text {
    if !text.as_str().contains(['\t', '\n']) {
        return text.trimmed();
    }
    let mut tidy = Text::default();
    let mut last_end = None;
    for line in text.as_str().split_inclusive('\n') {
        for (index, piece) in pieces(line.trim_end_matches('\n')).into_iter().enumerate() {
            // The joint has the style of what it replaces, so that markup goes on across it.
            let joint = if index == 0 { "\n" } else { " " };
            tidy.extend(last_end.map(|like| Span { text: joint, picture: None, ..like }));
            tidy.extend(text.spans_of(piece));
            last_end = text.span_after(piece);
        }
    }
    tidy
}

/// The parts of a line that stay. One tab only parts a label from its text. Several may be columns, and so is one
/// between figures.
fn pieces(line: &str) -> Vec<&str> {
    let pieces: Vec<&str> = line.split('\t').map(str::trim).filter(|piece| !piece.is_empty()).collect();
    let tabs = |text: &str| text.matches('\t').count();
    let ends_in_figure = pieces.last().is_some_and(|last| is_figure(last));
    match pieces[..] {
        // The tabs before a figure tell its column.
        _ if ends_in_figure && tabs(line.trim_end()) >= 2 => vec![line.trim_matches(' ').trim_end()],
        [label, _] if ends_in_figure && label.ends_with(|c: char| c.is_ascii_digit()) => vec![line.trim()],
        [_, _, ..] if tabs(line.trim()) >= 2 => vec![line.trim()],
        _ => pieces,
    }
}

/// The runs, with a mark before what is raised or lowered. Without one, 10^6 would read as 106.
fn scripted(runs: &[&Run], emphasis: Emphasis) -> Text {
    let mut text = Text::default();
    let mut rest = runs;
    for stretch in runs.chunk_by(|a, b| a.look.script == b.look.script) {
        rest = &rest[stretch.len()..];
        let spans = stretch.iter().map(|run| run.span(emphasis));
        let script = stretch[0].look.script;
        if script == Script::Level {
            text.extend(spans);
            continue;
        }
        let own: Text = spans.collect();
        let next = rest.first().map_or("", |run| run.text.as_str());
        let (all, words) = (own.as_str(), own.as_str().trim());
        let Some(mark) = script_mark(script, text.as_str(), words, next) else {
            text.append(&own);
            continue;
        };
        let needs_brackets = words.contains(' ') || are_one_word(all, next);
        let (opening, closing) = if needs_brackets { (format!("{mark}("), ")") } else { (mark.to_owned(), "") };
        let like = Span { picture: None, ..stretch[0].span(emphasis) };
        text.extend(own.spans_of(&all[..all.len() - all.trim_start().len()]));
        text.push(Span { text: &opening, ..like });
        text.extend(own.spans_of(words));
        text.push(Span { text: closing, ..like });
        text.extend(own.spans_of(&all[all.trim_end().len()..]));
    }
    text
}

fn script_mark(script: Script, before: &str, words: &str, next: &str) -> Option<&'static str> {
    let is_digit = |c: char| c.is_ascii_digit();
    match script {
        _ if words.is_empty() => None,
        Script::Raised if before.ends_with(is_digit) && ORDINAL_ENDINGS.contains(&words) => None,
        Script::Raised => words.starts_with(|c: char| c.is_alphanumeric() || "-−–+(".contains(c)).then_some("^"),
        // CO2 is found by search as people type it.
        Script::Lowered => {
            (before.ends_with(is_digit) || next.starts_with(is_digit) || words.starts_with(char::is_alphabetic))
                .then_some("_")
        }
        Script::Level => None,
    }
}
