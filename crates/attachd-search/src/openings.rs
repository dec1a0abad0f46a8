//! The titles that stand within a text's lines, as in contracts and laws: a clause's, and a term that is defined.

use crate::labels;

const MAX_TITLE_WORDS: usize = 14;
const MAX_TERM_WORDS: usize = 6;
const MARKUP: [char; 6] = ['*', '_', '-', '>', ' ', '\u{a0}'];
const OPENING_QUOTES: [char; 5] = ['“', '"', '„', '«', '「'];
const CLOSING_QUOTES: [char; 5] = ['”', '"', '“', '»', '」'];

/// A clause's number and title, such as "7.2 Late payment".
pub(crate) struct Clause<'a> {
    pub(crate) title: &'a str,
    /// How many parts its number has.
    pub(crate) depth: usize,
}

/// The clause that a line begins, if it has a title before its first sentence.
pub(crate) fn clause(line: &str) -> Option<Clause<'_>> {
    let line = line.trim_start_matches(MARKUP);
    let (number, rest) = labels::leading_number(line)?;
    let words = rest.trim_start_matches(['.', ')', ':', '\t']).trim_start_matches(MARKUP);
    let end = [". ", ".\u{a0}", ".*", "\n"].iter().filter_map(|stop| words.find(stop)).min().unwrap_or(words.len());
    let title = &words[..end];
    let is_number =
        number.starts_with(|it: char| it.is_ascii_digit()) && (number.contains('.') || rest.starts_with('.'));
    let is_title = title.starts_with(char::is_uppercase) && title.split_whitespace().count() <= MAX_TITLE_WORDS;
    let depth = number.split('.').count();
    (is_number && is_title).then(|| Clause { title: &line[..line.len() - words.len() + end], depth })
}

/// Whether a line begins by defining a term.
pub(crate) fn begins_definition(line: &str) -> bool {
    let line = line.trim_start_matches(MARKUP);
    let after_letter = line.strip_prefix('(').and_then(|rest| Some(rest.split_once(')')?.1.trim_start_matches(MARKUP)));
    let line = after_letter.unwrap_or(line);
    line.starts_with(OPENING_QUOTES) && defined_terms(line).next().is_some_and(|term| line.find(term) <= Some(8))
}

/// A term is given between quotation marks where it is defined, and only there.
pub(crate) fn defined_terms(line: &str) -> impl Iterator<Item = &str> {
    let quoted = line.match_indices(OPENING_QUOTES).filter_map(|(at, mark)| {
        let (term, _) = line[at + mark.len()..].split_once(CLOSING_QUOTES)?;
        Some(term.trim_matches(['*', ',', '.']))
    });
    quoted.filter(|term| term.starts_with(char::is_alphabetic) && term.split_whitespace().count() <= MAX_TERM_WORDS)
}
