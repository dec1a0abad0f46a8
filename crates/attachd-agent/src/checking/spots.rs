//! The places that a citation names after its file, as models write them in many languages.

use attachd_core::{PageRun, document::Cells};
use attachd_search::{PAGE_SUFFIXES, PAGE_WORDS};

pub(super) const QUOTES: [char; 9] = ['"', '`', '*', '“', '”', '\'', '„', '«', '»'];
const JOINTS: [&str; 7] = [" and ", " und ", " et ", " y ", "，", "、", "&"];
const LINE_WORDS: [&str; 8] = ["l", "ll", "line", "lines", "zeile", "ligne", "línea", "строка"];
const ROW_WORDS: [&str; 2] = ["row", "rows"];
const CELL_WORDS: [&str; 7] = ["cell", "cells", "range", "zelle", "cellule", "celda", "ячейка"];
const SHEET_WORDS: [&str; 9] =
    ["sheet", "tab", "worksheet", "blatt", "tabellenblatt", "feuille", "hoja", "лист", "工作表"];
const PARAGRAPH_WORDS: [&str; 6] = ["¶", "para", "paragraph", "absatz", "paragraphe", "párrafo"];
/// How the words for a clause begin.
const CLAUSE_WORDS: [&str; 14] =
    ["§", "sec", "cl", "art", "para", "sub", "absch", "ziff", "klau", "ст", "п", "разд", "条", "條"];
/// They may stand before any place, and say nothing.
const FILLERS: [&str; 5] = ["at", "under", "heading", "see", "in"];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Spot<'a> {
    Pages(PageRun),
    /// From the top of the file, as excerpts count them.
    Lines(PageRun),
    Rows(PageRun),
    /// By its count under a heading.
    Paragraph(usize),
    /// In seconds.
    Time(u32),
    Sheet(&'a str),
    Cells(Option<&'a str>, Cells),
    /// A clause such as `2.05(b)`, or with a `word` something like "Table 3".
    Numbered {
        word: Option<&'a str>,
        number: &'a str,
    },
    /// Perhaps a heading's, or a sheet's name.
    Words(&'a str),
}

/// Each with its own words.
pub(super) fn parse(text: &str) -> Vec<(&str, Spot<'_>)> {
    let mut items = vec![text];
    // A heading in quotes may have a joint within it.
    let is_quoted = text.trim().starts_with(QUOTES) && text.trim().ends_with(QUOTES);
    for joint in [","].into_iter().chain(JOINTS).filter(|_| !is_quoted) {
        items = items.into_iter().flat_map(|item| item.split(joint)).collect();
    }
    let mut spots: Vec<(&str, Spot<'_>)> = Vec::new();
    for item in items.into_iter().map(|item| item.trim().trim_end_matches('.')).filter(|item| !item.is_empty()) {
        spots.push((item, spot(item, spots.last().map(|(_, last)| last))));
    }
    spots
}

pub(super) fn is_clause_word(word: &str) -> bool {
    let word = word.to_lowercase();
    CLAUSE_WORDS.iter().any(|start| word.starts_with(start))
}

/// A number by itself goes on with the kind of the `last`.
fn spot<'a>(item: &'a str, last: Option<&Spot<'_>>) -> Spot<'a> {
    let (word, rest) = first_word(item);
    let is = |words: &[&str]| words.contains(&word.to_lowercase().as_str());
    let counted = item.trim_start_matches('第').trim_start();
    let unit = counted.trim_start_matches(|it: char| it.is_ascii_digit() || "-–. ".contains(it));
    let number = Some(rest).filter(|it| is_number(it));
    match (run(rest), last) {
        _ if is(&FILLERS) && !rest.is_empty() => spot(rest, last),
        _ if PAGE_SUFFIXES.iter().any(|it| unit.starts_with(it)) => run(counted).map_or(Spot::Words(item), Spot::Pages),
        _ if unit.len() < counted.len() && unit.starts_with(['条', '條']) => {
            Spot::Numbered { word: None, number: counted[..counted.len() - unit.len()].trim() }
        }
        _ if word.is_empty() && item.contains(':') => seconds(item).map_or(Spot::Words(item), Spot::Time),
        (Some(run), _) if is(&PAGE_WORDS) && !item.contains('!') || is(&["s", "с"]) && item.contains(['.', ' ']) => {
            Spot::Pages(run)
        }
        (Some(run), _) if is(&LINE_WORDS) && item.contains(['.', ' ']) => Spot::Lines(run),
        (Some(run), _) if is(&ROW_WORDS) => Spot::Rows(run),
        (Some(run), _) if is(&PARAGRAPH_WORDS) && !rest.contains(['.', '(']) => Spot::Paragraph(run.first),
        (Some(_), Some(Spot::Numbered { .. })) if word.is_empty() => Spot::Numbered { word: None, number: item },
        (Some(_), _) if word.is_empty() && item.contains('.') => Spot::Numbered { word: None, number: numeral(item) },
        (Some(run), Some(Spot::Lines(_))) if word.is_empty() => Spot::Lines(run),
        (Some(run), Some(Spot::Rows(_))) if word.is_empty() => Spot::Rows(run),
        (Some(run), _) if word.is_empty() && !item.contains(char::is_alphabetic) => Spot::Pages(run),
        _ if is(&CELL_WORDS) => cells(rest).unwrap_or(Spot::Words(item)),
        _ if is(&SHEET_WORDS) && item[word.len()..].starts_with([' ', ':']) => {
            cells(rest).filter(|_| rest.contains('!')).unwrap_or(Spot::Sheet(rest.trim_matches(QUOTES)))
        }
        _ => {
            let numbered = number
                .map(|it| Spot::Numbered { word: Some(word).filter(|it| !is_clause_word(it)), number: numeral(it) });
            cells(item).or(numbered).unwrap_or(Spot::Words(item.trim_matches(QUOTES)))
        }
    }
}

/// The letters or the sign that a text begins with, and what follows them.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let rest = text.trim_start_matches(|it: char| it.is_alphabetic() || matches!(it, '§' | '¶'));
    (&text[..text.len() - rest.len()], rest.trim_start_matches(['.', ':', ' ', '\u{a0}', '#']))
}

/// As `7.2`, `IV` and `B` are.
fn is_number(text: &str) -> bool {
    let number = numeral(text);
    let is_roman = !number.is_empty() && number.chars().all(|it| "IVXL".contains(it));
    number.starts_with(|it: char| it.is_ascii_digit())
        || is_roman
        || number.len() == 1 && number == number.to_uppercase()
}

/// The `2.05 (b)` of "2.05 (b) Removal".
fn numeral(text: &str) -> &str {
    let mut rest = text.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '.');
    while let Some((letter, after)) = rest.trim_start().strip_prefix('(').and_then(|it| it.split_once(')')) {
        if letter.len() > "viii".len() {
            break;
        }
        rest = after;
    }
    text[..text.len() - rest.len()].trim_end_matches('.')
}

fn run(text: &str) -> Option<PageRun> {
    let number = |text: &str| {
        let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
        Some((text[..text.len() - rest.len()].parse::<usize>().ok()?, text.len() - rest.len()))
    };
    let (first, length) = number(text)?;
    let rest = text[length..].trim_start();
    let second = rest.strip_prefix(['-', '–', '—']).or_else(|| rest.strip_prefix("to "));
    let last = second.and_then(|it| number(it.trim_start())).map_or(first, |(last, _)| last);
    Some(PageRun::new(first.min(last), first.max(last)))
}

/// From `2:15`, or the start of `1:02:15-1:03:00`.
fn seconds(text: &str) -> Option<u32> {
    let mut parts = text.split(['-', '–']).next()?.trim().split(':');
    parts.try_fold(0, |sum: u32, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?))
}

fn cells(text: &str) -> Option<Spot<'_>> {
    let (sheet, range) =
        text.rsplit_once('!').map_or((None, text), |(sheet, range)| (Some(sheet.trim_matches(QUOTES)), range));
    let is_address = |it: &str| {
        let letters = it.trim_end_matches(|it: char| it.is_ascii_digit()).replace('$', "");
        (1..=3).contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    Some(Spot::Cells(sheet, Cells::parse(range).filter(|_| range.split(':').all(is_address))?))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_page_is_understood_in_any_language_whatever_follows_it(
            form in proptest::sample::select(vec![
                "p. N", "pg. N", "S. N", "第N页", "Nページ", "стр. N", "Slide N", "page N", "N",
            ]),
            page in 1..2000_usize,
            rest in "[§第a-cA-C1-3 .:!()条-]{0,12}",
        ) {
            let text = format!("{}, {rest}", form.replace('N', &page.to_string()));
            prop_assert_eq!(&parse(&text)[0].1, &Spot::Pages(PageRun::new(page, page)));
        }
    }
}
