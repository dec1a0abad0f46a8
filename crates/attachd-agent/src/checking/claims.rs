//! The figures and quotations of a reply, each with the citations that stand for it.

use std::ops::Range;

use attachd_search::figures::{self, Figure};

use super::{
    brackets::is_within,
    citations::Cited,
    spots::{self, Spot},
};

/// A smaller count is as often written as a word, and is the reply's own as often as a file's.
const LEAST_COUNT: f64 = 13.0;
/// What sums are done with.
const CONSTANTS: [f64; 4] = [100.0, 360.0, 365.0, 1000.0];
const QUOTATION_MARKS: [(char, char); 6] = [('"', '"'), ('“', '”'), ('„', '“'), ('«', '»'), ('「', '」'), ('『', '』')];
const MAX_QUOTATION_BYTES: usize = 2000;
/// Without a citation, fewer words between quotes are a term or a title.
const LEAST_WORDS: usize = 3;
const CONTEXT_BYTES: usize = 160;

pub(super) struct Claim {
    pub(super) bytes: Range<usize>,
    /// Nothing, if it is a quotation.
    pub(super) figure: Option<Figure>,
    /// Those of the words around it.
    pub(super) context: Range<usize>,
    /// Among the text's citations.
    pub(super) citations: Range<usize>,
}

/// In order. `code` are the parts of the text that are code.
pub(super) fn all(text: &str, code: &[Range<usize>], cited: &[Cited]) -> Vec<Claim> {
    let citations: Vec<Range<usize>> = cited.iter().map(|it| it.bytes.clone()).collect();
    let is_prose = |at: usize| !is_within(code, at) && !is_within(&citations, at);
    let mut claims = Vec::new();
    let mut start = 0;
    for paragraph in text.split_inclusive("\n\n") {
        let bytes = start..start + paragraph.len();
        let claim = |own: Range<usize>, figure| {
            let before = text.ceil_char_boundary(own.start.saturating_sub(CONTEXT_BYTES)).max(bytes.start);
            let context = before..text.floor_char_boundary(own.end + CONTEXT_BYTES / 2).min(bytes.end);
            Claim { citations: citations_for(&own, &bytes, text, cited), bytes: own, figure, context }
        };
        let moved = |range: &Range<usize>| start + range.start..start + range.end;
        let mut end = 0;
        for figure in figures::all(paragraph) {
            let is_new = figure.bytes.start >= end;
            end = end.max(figure.bytes.end);
            if is_new && is_prose(start + figure.bytes.start) && is_claimed(&figure, paragraph) {
                let bytes = moved(&figure.bytes);
                claims.push(claim(bytes.clone(), Some(figure.at(bytes))));
            }
        }
        let quoted = quotations(paragraph).filter(|it| is_prose(start + it.start)).map(|it| claim(moved(&it), None));
        claims.extend(quoted.filter(|it| !it.citations.is_empty() || is_long(&text[it.bytes.clone()])));
        start = bytes.end;
    }
    claims.sort_by_key(|claim| claim.bytes.start);
    claims
}

/// Those that follow it in its paragraph, or else those before it.
fn citations_for(claim: &Range<usize>, paragraph: &Range<usize>, text: &str, cited: &[Cited]) -> Range<usize> {
    let next = cited.partition_point(|it| it.bytes.start < claim.end);
    let is_in_paragraph = |index: &usize| cited.get(*index).is_some_and(|it| paragraph.contains(&it.bytes.start));
    let Some(nearest) = [next, next.wrapping_sub(1)].into_iter().find(is_in_paragraph) else { return 0..0 };
    let are_together = |index: &usize| {
        let between = text.get(cited[*index].bytes.end..cited[index + 1].bytes.start).unwrap_or_default();
        between.trim_matches([' ', ',', ';']).is_empty()
    };
    let first = (0..nearest).rev().take_while(are_together).last().unwrap_or(nearest);
    first..(nearest..cited.len() - 1).take_while(are_together).last().map_or(nearest + 1, |index| index + 2)
}

/// Not a list's number, a part of a name or an address, a place in a file, or today's date.
fn is_claimed(figure: &Figure, text: &str) -> bool {
    let (before, after) = (&text[..figure.bytes.start], &text[figure.bytes.end..]);
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES))..];
    let line = before.rsplit('\n').next().unwrap_or_default();
    let word = line.rsplit(' ').next().unwrap_or_default();
    let is_list_number =
        line.trim_start_matches([' ', '#', '*', '(', '-', '>']).is_empty() && after.starts_with(['.', ')']);
    let is_in_name =
        word.ends_with(|it: char| it.is_ascii_alphabetic() || it == '_') && !is_currency(word) || word.contains("://");
    let is_small = figure.is_count() && figure.value() < LEAST_COUNT && !word.ends_with(['$', '€', '£', '¥']);
    let lead = line.trim_end().rsplit([' ', '(']).next().unwrap_or_default();
    let place = format!("{lead} {}", &text[figure.bytes.clone()]);
    let is_place = match spots::parse(&place).first() {
        Some((_, Spot::Pages(_) | Spot::Lines(_) | Spot::Rows(_))) => {
            lead.starts_with(char::is_alphabetic) && lead.len() > 1 && lead != "at" && lead != "in"
        }
        _ => ["§", "section", "clause", "article"].contains(&lead.to_lowercase().as_str()),
    };
    let is_constant = figure.is_count() && CONSTANTS.contains(&figure.value()) && is_in_sum(line, after);
    !(is_list_number || is_in_name || is_small || is_place || is_constant || is_today(figure, before, after))
}

/// As in "EUR40".
fn is_currency(word: &str) -> bool {
    word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

fn is_in_sum(before: &str, after: &str) -> bool {
    let signs = ["*", "×", "/", "÷", " x", "times", "by", "cdot"];
    signs.iter().any(|sign| before.trim_end().ends_with(sign) || after.trim_start().starts_with(sign.trim_start()))
}

fn is_today(figure: &Figure, before: &str, after: &str) -> bool {
    const DATE_BYTES: usize = 16;
    let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now());
    let year = today.year().to_string();
    let near = [
        &before[before.ceil_char_boundary(before.len().saturating_sub(DATE_BYTES))..],
        &after[..after.floor_char_boundary(DATE_BYTES)],
    ];
    let is_day = (figure.value() - f64::from(today.day())).abs() <= 1.0 && near.iter().any(|it| it.contains(&year));
    figure.is_count() && (is_day || figure.value() == f64::from(today.year()))
}

/// Without their marks.
fn quotations(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let (at, mark) = text[from..].match_indices(QUOTATION_MARKS.map(|(opening, _)| opening)).next()?;
            // 12" is a length.
            let is_opening = mark != "\"" || !text[..from + at].ends_with(|it: char| it.is_ascii_alphanumeric());
            from += at + mark.len();
            let (_, closing) = QUOTATION_MARKS.into_iter().find(|(opening, _)| mark.starts_with(*opening))?;
            let within = &text[from..text.floor_char_boundary(from + MAX_QUOTATION_BYTES)];
            if let Some(length) = within.find(closing).filter(|_| is_opening) {
                let bytes = from..from + length;
                from = bytes.end + closing.len_utf8();
                let is_key = text[from..].starts_with(':');
                if text[bytes.clone()].contains(char::is_alphabetic) && !is_key {
                    return Some(bytes);
                }
            }
        }
    })
}

fn is_long(words: &str) -> bool {
    let unspaced = words.chars().filter(|&it| it >= '\u{2e80}').count();
    words.split_whitespace().count() + unspaced / 2 >= LEAST_WORDS
}
