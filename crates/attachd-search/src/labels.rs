//! The names by which a text and a question point at a part: "Figure 3", "Tabelle 2.1", "Annex B", "图3".
//!
//! No list of such words is needed. A label is any word with a short number, at the start of a line.

use crate::words::is_unspaced;

/// What stands for the word in the label of a heading that has only a number.
const NO_WORD: &str = "#";
/// So that "Fig." and "Figures" are "Figure".
const WORD_CHARS: usize = 3;
const SECTION_WORDS: [&str; 9] = ["sec", "sub", "cha", "cla", "par", "kap", "abs", "cap", "§"];

/// A word and the number that follows it.
#[derive(Debug, Clone, Copy)]
struct Numbered<'a> {
    word: &'a str,
    number: &'a str,
    rest: &'a str,
}

impl Numbered<'_> {
    fn short_word(&self) -> String {
        self.word.chars().take(WORD_CHARS).flat_map(char::to_lowercase).collect()
    }

    fn key(&self) -> String {
        format!("{} {}", self.short_word(), self.number)
    }
}

/// The label that a line begins with, if it is a heading or reads like a caption.
pub(crate) fn of_line(line: &str, is_heading: bool) -> Option<String> {
    let line = line.trim_start_matches(['#', '*', '_', '|', ' ']);
    if let Some(number) = number_at(line).filter(|_| line.starts_with(|c: char| c.is_ascii_digit())) {
        return is_heading.then(|| format!("{NO_WORD} {number}"));
    }
    let numbered = numbered_at(line)?;
    let goes_on_as_sentence = numbered.rest.trim_start().starts_with(|c: char| c.is_lowercase() || c == ',');
    (is_heading || !(goes_on_as_sentence || line.starts_with(char::is_lowercase))).then(|| numbered.key())
}

/// The number that a line begins with, by itself or after one word, and the rest of the line.
pub(crate) fn leading_number(line: &str) -> Option<(&str, &str)> {
    match number_at(line).filter(|_| line.starts_with(|c: char| c.is_ascii_digit())) {
        Some(number) => Some((number, &line[number.len()..])),
        None => numbered_at(line).filter(|_| !line.starts_with(char::is_lowercase)).map(|it| (it.number, it.rest)),
    }
}

/// The clauses that a text refers to, as in "subject to section 4.2".
pub(crate) fn referred_to(text: &str) -> impl Iterator<Item = String> {
    let sections =
        each_numbered(text).filter(|it| it.number.contains('.') && SECTION_WORDS.contains(&it.short_word().as_str()));
    sections.map(|it| of_clause(it.number))
}

pub(crate) fn of_clause(number: &str) -> String {
    format!("{NO_WORD} {number}")
}

/// Each label that a question may mean.
pub(crate) fn in_question(question: &str) -> Vec<String> {
    let mut keys = Vec::new();
    for numbered in each_numbered(question) {
        keys.push(numbered.key());
        if SECTION_WORDS.contains(&numbered.short_word().as_str()) {
            keys.push(format!("{NO_WORD} {}", numbered.number));
        }
        if let Some(number) = second_number(numbered.rest) {
            keys.push(Numbered { number, ..numbered }.key());
        }
    }
    keys
}

/// The 4 of "tables 2 and 4".
fn second_number(rest: &str) -> Option<&str> {
    let rest = [", ", " and ", " & ", " vs ", " or "].into_iter().find_map(|joint| rest.strip_prefix(joint))?;
    number_at(rest)
}

fn each_numbered(text: &str) -> impl Iterator<Item = Numbered<'_>> {
    let starts_word = move |&(at, c): &(usize, char)| {
        is_unspaced(c) || !text[..at].ends_with(|before: char| before.is_alphabetic() && !is_unspaced(before))
    };
    text.char_indices().filter(starts_word).filter_map(|(at, _)| numbered_at(&text[at..]))
}

fn numbered_at(text: &str) -> Option<Numbered<'_>> {
    let first = text.chars().next()?;
    let end = match first {
        _ if first == '§' || is_unspaced(first) => first.len_utf8(),
        _ => text.find(|c: char| !c.is_alphabetic()).filter(|&end| end > 0)?,
    };
    let after = text[end..].strip_prefix('.').unwrap_or(&text[end..]).trim_start_matches([' ', '\u{a0}', '#']);
    let number = number_at(after)?;
    Some(Numbered { word: &text[..end], number, rest: &after[number.len()..] })
}

/// "3", "2.1", "4-2", "7A", "B" or "IV". A year is none.
fn number_at(text: &str) -> Option<&str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-').unwrap_or(text.len());
    let number = text[..end].trim_end_matches(['.', '-']);
    let is_short = |part: &str| {
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        let is_letter = part.len() == 1 && part.bytes().all(|byte| byte.is_ascii_uppercase());
        let is_roman = (1..=4).contains(&part.len()) && part.bytes().all(|byte| b"IVX".contains(&byte));
        is_letter || is_roman || ((1..=3).contains(&digits) && part.len() <= digits + 1)
    };
    let ends_word = !text[end..].starts_with(|c: char| c.is_alphabetic() && !is_unspaced(c));
    (ends_word && number.split(['.', '-']).all(is_short)).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_and_a_caption_meet_in_any_language() {
        for (question, line) in [
            ("What does fig. 3 show?", "**Figure 3:** Rainfall"),
            ("Was steht in Tabelle 2.1?", "Tabelle 2.1 Umsatz"),
            ("请解释图3的内容", "图 3 降雨量"),
            ("Compare tables 2 and 4.", "Table 4. Costs"),
            ("Is annex B binding?", "## ANNEX B"),
            ("Explain section 4.2.", "## 4.2 Results"),
        ] {
            let label = of_line(line, line.starts_with('#')).unwrap();
            assert!(in_question(question).contains(&label), "{question}");
        }
        for line in ["Figure 3 shows the rain.", "Fiscal 2019 Results", "December 31, 2019", "4.2 litres"] {
            assert_eq!(of_line(line, false), None, "{line}");
        }
    }
}
