//! A page's pieces as blocks: headings, paragraphs, items, code, captions, notes and tables.

use attachd_core::document::{Block, Kind, Text};

use super::{
    geometry::Extent,
    lines::{Line, is_caption},
    phrases::{is_unspaced, join},
    pieces::{Piece, goes_on},
};

/// A note is set no larger than this share of the body.
const NOTE_SIZE: f32 = 0.9;
/// A line is full if less than the next word's width and this many times its size is left of it.
const SLACK: f32 = 2.5;
/// A gap of this many times its size makes a line a row, which is not joined to the next.
const ROW_GAP: f32 = 2.0;
/// An item that starts this many times its size further in is within the one before.
const NESTING: f32 = 0.8;
/// The width of a monospace letter, as a share of its size.
const MONOSPACE_WIDTH: f32 = 0.6;
const MAX_INDENT: usize = 80;

/// A block, and the name of the rule that decided its kind.
pub(crate) struct Decided {
    pub(crate) block: Block,
    pub(crate) rule: String,
}

pub(crate) fn blocks(pieces: &[Piece]) -> Vec<Block> {
    decided(pieces).map(|decided| decided.block).collect()
}

pub(crate) fn decided(pieces: &[Piece]) -> impl Iterator<Item = Decided> {
    let lines = || pieces.iter().filter_map(Piece::line);
    // A typewriter's page is not all code.
    let is_typed = 10 * lines().filter(|line| line.is_monospace()).count() > 9 * lines().count();
    // Where the open lists' items start, from the outermost in.
    let mut indents: Vec<f32> = Vec::new();
    let mut end = 0;
    pieces.chunk_by(goes_on).map(move |group| {
        end += group.len();
        let first = &group[0];
        let Some(line) = first.line() else {
            indents.clear();
            let (block, rule) = first.table().map(|table| (table.block(), table.rule)).unwrap_or_default();
            return Decided { block, rule: rule.to_owned() };
        };
        let (block, rule) = match first.marker() {
            _ if first.heading > 0 => (Block::heading(first.heading, joined(group, |_| true)), "a heading"),
            _ if is_caption(&first.text) => (Block::new(Kind::Caption, flowed(group)), "begins as a caption"),
            _ if first.in_margin && pieces.len() > 1 => (Block::new(Kind::Note, flowed(group)), "in the margin"),
            _ if is_footnote(group, &pieces[end..]) => {
                (Block::new(Kind::Note, flowed(group)), "small, marked and last")
            }
            _ if line.is_monospace() && !is_typed && group.len() > 1 => (code(group), "monospace"),
            Some(marker) => (item(group, marker, depth(&mut indents, line)), "begins with a bullet or a number"),
            None => (Block::paragraph(flowed(group)), "text"),
        };
        if !matches!(block.kind, Kind::ListItem { .. }) {
            indents.clear();
        }
        let rule = match first.rule {
            Some(sign) if first.heading > 0 => sign.to_owned(),
            Some(veto) => format!("{rule}; no heading, since it is {veto}"),
            None => rule.to_owned(),
        };
        Decided { block, rule }
    })
}

fn is_footnote(group: &[Piece], after: &[Piece]) -> bool {
    let is_small = |piece: &Piece| piece.line().is_some_and(|line| line.main().size <= NOTE_SIZE * piece.body);
    let is_marked = group[0].text.starts_with(|c: char| c.is_numeric() || "*†‡^".contains(c));
    let is_words = group[0].text.matches(char::is_alphabetic).count() > group[0].text.len() / 2;
    is_small(&group[0]) && is_marked && is_words && after.iter().all(|piece| piece.in_margin || is_small(piece))
}

fn depth(indents: &mut Vec<f32>, line: &Line) -> u8 {
    let start = line.x().start;
    indents.retain(|outer| *outer < start - NESTING * line.size);
    indents.push(start);
    (indents.len() - 1).try_into().unwrap_or(u8::MAX)
}

fn item(group: &[Piece], marker: &str, depth: u8) -> Block {
    let text = flowed(group);
    let is_bulleted = !marker.is_ascii();
    let words = if is_bulleted {
        text.spans_of(text.strip_prefix(marker).unwrap_or(&text).trim_start()).collect()
    } else {
        text
    };
    Block::new(Kind::ListItem { depth, is_bulleted }, words)
}

/// With the indentation of its lines, and the gaps in them.
fn code(group: &[Piece]) -> Block {
    let lines = || group.iter().filter_map(Piece::line);
    let left = Extent::around(lines().map(Line::x)).start;
    let mut text = Text::default();
    for line in lines() {
        text.push_str(if text.is_empty() { "" } else { "\n" });
        let mut pen = left;
        for phrase in &line.phrases {
            let spaces = ((phrase.area.x.start - pen) / (MONOSPACE_WIDTH * phrase.size)).round() as usize;
            text.push_str(&" ".repeat(spaces.min(MAX_INDENT)));
            text.append(&phrase.text);
            pen = phrase.area.x.end;
        }
    }
    Block::code("", text)
}

/// A paragraph's lines are joined where they were only wrapped. An address, a verse and a form keep theirs.
fn flowed(group: &[Piece]) -> Text {
    let is_wrapped = |pair: &[Piece]| {
        pair[1].runs_on_from(&pair[0]) || pair[0].text.ends_with(is_unspaced) && !pair[0].ends_sentence()
    };
    let is_long = |piece: &Piece| piece.line().is_some_and(|line| line.main().is_prose);
    if !group.windows(2).any(|pair| is_wrapped(pair) || is_long(&pair[0])) {
        return joined(group, |_| false);
    }
    let is_full = |index: usize| {
        let (Some(line), Some(next)) = (group[index].line(), group[index + 1].line()) else { return false };
        let near = group[index.saturating_sub(1)..group.len().min(index + 3)].iter().filter_map(Piece::line);
        let right = Extent::around(near.map(Line::x).filter(|x| x.overlap(line.x()) > 0.0)).end;
        let text = &group[index + 1].text;
        let word = next.x().length() * text.find(' ').unwrap_or(text.len()) as f32 / text.len().max(1) as f32;
        let is_row =
            |line: &Line| line.phrases.windows(2).any(|it| it[1].area.x.start - it[0].area.x.end > ROW_GAP * line.size);
        let are_entries = is_row(line) || is_row(next) || [line, next].iter().all(|it| it.main().is_index_entry());
        !are_entries && (is_wrapped(&group[index..]) || right - line.x().end < word + SLACK * line.size)
    };
    joined(group, is_full)
}

/// `runs_on` says whether the line with an index goes on in the next.
fn joined(group: &[Piece], runs_on: impl Fn(usize) -> bool) -> Text {
    let mut text = group[0].text.clone();
    for (index, next) in group[1..].iter().enumerate().filter(|(_, next)| !next.text.is_empty()) {
        let joint = match runs_on(index) {
            _ if text.is_empty() => "",
            true if text.ends_with(is_unspaced) && next.text.starts_with(is_unspaced) => "",
            true => " ",
            false => "\n",
        };
        join(&mut text, joint, &next.text);
    }
    text
}
