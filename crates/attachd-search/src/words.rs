//! From text to the terms that are indexed and searched for.

use std::collections::{HashMap, HashSet};

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

/// The languages that have both a stemmer and a list of stop words, by their ISO 639-1 codes.
const LANGUAGES: [(&str, Algorithm); 18] = [
    ("ar", Algorithm::Arabic),
    ("da", Algorithm::Danish),
    ("de", Algorithm::German),
    ("el", Algorithm::Greek),
    ("es", Algorithm::Spanish),
    ("fi", Algorithm::Finnish),
    ("fr", Algorithm::French),
    ("hu", Algorithm::Hungarian),
    ("it", Algorithm::Italian),
    ("nl", Algorithm::Dutch),
    ("no", Algorithm::Norwegian),
    ("pt", Algorithm::Portuguese),
    ("ro", Algorithm::Romanian),
    ("ru", Algorithm::Russian),
    ("sv", Algorithm::Swedish),
    ("ta", Algorithm::Tamil),
    ("tr", Algorithm::Turkish),
    (ENGLISH, Algorithm::English),
];
pub(crate) const ENGLISH: &str = "en";
const SAMPLE_BYTES: usize = 200_000;
/// A text is in a language if one of this many of its words is among that language's stop words.
const WORDS_TO_A_STOP_WORD: usize = 12;
/// Where no stemmer knows a word, its first letters stand in for its stem.
const PREFIX_CHARS: usize = 5;
const MAX_WORD_BYTES: usize = 64;
const MAX_REMEMBERED: usize = 200_000;

/// Scripts that put no spaces between words, and Korean, which joins its particles on.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{e00}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{3040}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{20000}'..
    )
}

fn is_accent(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}

/// The words of `text` as they are written. In an unspaced script each character is one.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |c: char| c.is_alphanumeric() || is_accent(c);
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| !is_letter(c) && !is_unspaced(c));
        let first = rest.chars().next()?;
        let end = if is_unspaced(first) {
            first.len_utf8()
        } else {
            rest.find(|c| !is_letter(c) || is_unspaced(c)).unwrap_or(rest.len())
        };
        let (word, after) = rest.split_at(end_of_first_half(&rest[..end]));
        rest = after;
        Some(word)
    })
}

/// "FY2024" and "50mg" are two words each. An id such as "a3f9c2" is one.
fn end_of_first_half(word: &str) -> usize {
    let bytes = word.as_bytes();
    let mut changes = (1..bytes.len()).filter(|&at| bytes[at - 1].is_ascii_digit() != bytes[at].is_ascii_digit());
    match (changes.next(), changes.next()) {
        (Some(at), None) => at,
        _ => word.len(),
    }
}

fn stop_words(language: &str) -> HashSet<&'static str> {
    stop_words::lookup(language).unwrap_or_default().iter().copied().collect()
}

/// The language whose stop words a text uses most. Logs, tables and unknown languages count as English.
pub(crate) fn language_of(text: &str) -> &'static str {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in words(&text[..text.floor_char_boundary(SAMPLE_BYTES)]) {
        if word.chars().nth(1).is_some() && word.starts_with(char::is_alphabetic) {
            *counts.entry(word.to_lowercase()).or_default() += 1;
        }
    }
    let all: usize = counts.values().sum();
    let uses = |language| stop_words(language).into_iter().filter_map(|word| counts.get(word)).sum::<usize>();
    let best = LANGUAGES.iter().map(|&(language, _)| (language, uses(language))).max_by_key(|&(_, uses)| uses);
    best.filter(|&(_, uses)| uses * WORDS_TO_A_STOP_WORD > all).map_or(ENGLISH, |(language, _)| language)
}

/// Makes terms in one language.
pub(crate) struct Analyzer {
    is_english: bool,
    stemmer: Stemmer,
    stop_words: HashSet<&'static str>,
    /// Stemming is slow, and most words come again. A stop word's term is empty.
    remembered: HashMap<String, String>,
}

impl Analyzer {
    pub(crate) fn new(language: &str) -> Self {
        let known = LANGUAGES.iter().find(|(code, _)| *code == language);
        Self {
            is_english: language == ENGLISH,
            stemmer: Stemmer::create(known.map_or(Algorithm::English, |&(_, algorithm)| algorithm)),
            stop_words: stop_words(language),
            remembered: HashMap::new(),
        }
    }

    /// The terms of `text`, in order, each followed by a space.
    pub(crate) fn terms(&mut self, text: &str) -> String {
        let mut terms = String::new();
        for word in words(text) {
            let word = &word[..word.floor_char_boundary(MAX_WORD_BYTES)];
            let before = terms.len();
            if word.bytes().all(|byte| byte.is_ascii_digit()) {
                terms += word;
            } else if let Some(term) = self.remembered.get(word) {
                terms += term;
            } else {
                terms += &self.term(word);
                if self.remembered.len() < MAX_REMEMBERED {
                    self.remembered.insert(word.to_owned(), terms[before..].to_owned());
                }
            }
            if terms.len() > before {
                terms.push(' ');
            }
        }
        terms
    }

    fn term(&self, written: &str) -> String {
        let word = match written.is_ascii() {
            true => written.to_ascii_lowercase(),
            false => written.nfkc().collect::<String>().to_lowercase(),
        };
        // "IT" and "WHO" are names.
        let is_acronym = written.len() > 1 && written.len() < 4 && written.bytes().all(|it| it.is_ascii_uppercase());
        if self.stop_words.contains(word.as_str()) && !is_acronym {
            return String::new();
        }
        let plain = |word: &str| match word.is_ascii() {
            true => word.replace(' ', ""),
            false => word.nfd().filter(|&c| !is_accent(c) && c != ' ').nfc().collect::<String>(),
        };
        if word.contains(|c: char| c.is_ascii_digit()) {
            return plain(&word);
        }
        if !self.is_english {
            return plain(&self.stemmer.stem(&word));
        }
        match plain(&word) {
            word if word.is_ascii() => self.stemmer.stem(&word).into_owned(),
            word => word.chars().take(PREFIX_CHARS).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_follow_the_texts_language() {
        let german = "Die Verträge der Kunden werden von uns und nicht von ihnen geprüft.";
        assert_eq!(language_of(german), "de");
        assert_eq!(Analyzer::new("de").terms("die Verträge"), Analyzer::new("de").terms("der Vertrag"));
        assert_eq!(language_of("GET /index 200\nGET /about 404"), "en");
        let terms = Analyzer::new("en").terms("The cafés' FY2024 ｓａｌｅｓ in IT, a3f9c2, 預算");
        assert_eq!(terms, "cafe fy 2024 sale it a3f9c2 預 算 ");
    }
}
