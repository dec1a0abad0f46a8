//! Some words as a person looks for them: in any letter case, with any kind of quotes, and across the ends of lines.

use std::ops::Range;

use attachd_core::{Error, Result};
use regex::{Regex, RegexBuilder};

const MAX_CHARS: usize = 1000;
const QUOTES: &str = "\"'`´‘’‚‛“”„«»‹›「」『』";
const DASHES: &str = "-‐‑‒–—−";
/// White space, with the markup that may stand in it.
const SPACE: &str = r"(?:[\s*~=|>\\]|<br>)+";
/// Emphasis may begin or end where a word does.
const MARKUP: &str = r"[*~=\\]{0,4}";
/// From here on, scripts put no spaces between words, and a line may end after any letter.
const UNSPACED: char = '\u{2e80}';

#[derive(Clone)]
pub struct Phrase(Regex);

impl Phrase {
    pub fn new(words: &str) -> Result<Self> {
        let words: Vec<&str> = words.split_whitespace().collect();
        let length: usize = words.iter().map(|word| word.chars().count()).sum();
        if !(1..=MAX_CHARS).contains(&length) {
            return Err(Error::invalid(format!("What is looked for has 1 to {MAX_CHARS} letters.")));
        }
        let pattern =
            words.iter().map(|word| of_number(word).unwrap_or_else(|| of_word(word))).collect::<Vec<_>>().join(SPACE);
        RegexBuilder::new(&pattern).case_insensitive(true).build().map(Self).map_err(Error::internal)
    }

    /// The bytes of each place that has it.
    pub fn find_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.0.find_iter(text).map(|found| found.range())
    }
}

/// A whole number, with or without the marks between its thousands.
fn of_number(word: &str) -> Option<String> {
    let groups: Vec<&str> = word.split(',').collect();
    let digits = groups.concat();
    let is_number = digits.len() > 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_number && groups[1..].iter().all(|group| group.len() == 3)).then(|| {
        let thousands = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
        thousands.collect::<Vec<_>>().join("[,'\u{202f}]?")
    })
}

fn of_word(word: &str) -> String {
    let mut pattern = String::new();
    let mut last: Option<char> = None;
    for letter in word.chars() {
        pattern += match last.replace(letter) {
            Some(last) if last >= UNSPACED || letter >= UNSPACED => r"[\s*~=]{0,4}",
            Some(last) if DASHES.contains(last) => r"[\s*~=\\]{0,4}",
            Some(last) if !last.is_alphanumeric() || !letter.is_alphanumeric() => MARKUP,
            _ => "",
        };
        pattern += &match [QUOTES, DASHES].into_iter().find(|kind| kind.contains(letter)) {
            Some(kind) => format!("[{}]", regex::escape(kind)),
            None => regex::escape(letter.encode_utf8(&mut [0; 4])),
        };
    }
    pattern
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const WORDS: &str = "([a-zé]{2,6}|[א-ת]{2,6}|[ا-ي&&\\p{L}]{2,6}|[一-丿]{2,6}|'[a-z]{3}')";

    #[test]
    fn a_number_is_found_with_or_without_its_commas() {
        for number in ["48,213", "48213"] {
            assert_eq!(Phrase::new(number).unwrap().find_in("48213, 48,213 and 48.213").count(), 2);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..ProptestConfig::default() })]

        #[test]
        fn it_is_found_however_it_is_set_and_not_with_a_word_changed(
            words in proptest::collection::vec(WORDS, 3..7),
            space in "( |\n|  |\u{a0}|\\*\\* )",
            changed in 0..3_usize,
        ) {
            let text = format!("1 {} 2", words.join(&space).to_uppercase().replace('\'', "”"));
            prop_assert_eq!(Phrase::new(&words.join(" ")).unwrap().find_in(&text).count(), 1);
            let mut other = words;
            other[changed] = "Ωmega".to_owned();
            prop_assert_eq!(Phrase::new(&other.join(" ")).unwrap().find_in(&text).count(), 0);
        }
    }
}
