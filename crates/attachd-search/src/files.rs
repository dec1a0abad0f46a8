//! Which of several files a question is about, by their names, their first words and their subjects.

use std::sync::Arc;

use crate::{Index, Query, query::Phrase, scoring::Scorer, words::words};

/// What a word counts for in a file's name, beside one on its first page or all through its text.
const NAME_WEIGHT: f32 = 2.0;
/// What a word counts for when it is not written as a name is.
const COMMON_WORD_WEIGHT: f32 = 0.3;
/// A word in this share of a file's passages is half way to being its subject.
const SUBJECT_SHARE: f32 = 0.03;
/// A file that scores this much less than the best is about a third as likely.
const LEEWAY: f32 = 3.0;
/// So that "Best Buy" is `BESTBUY`.
const MOST_JOINED: usize = 3;
/// A shorter word in capitals is not taken for the start of a name.
const LEAST_ABBREVIATION: usize = 3;

/// A file that is searched.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub index: Arc<Index>,
}

/// What each file has of one of the question's terms.
pub(crate) struct Sign {
    weight: f32,
    is_name: bool,
    /// How many of its passages have it.
    pub(crate) counts: Vec<u64>,
    pub(crate) in_front: Vec<bool>,
}

impl Sign {
    pub(crate) fn of(term: &Phrase, counts: Vec<u64>, in_front: Vec<bool>) -> Self {
        let weight = term.weight * if term.is_name { 1.0 } else { COMMON_WORD_WEIGHT };
        Self { weight, is_name: term.is_name, counts, in_front }
    }
}

/// For each file, from 0 to 1. They are all 1 if the question singles out none.
pub(crate) fn likelihoods(files: &[Named], query: &Query, scorer: &Scorer<'_>) -> Vec<f32> {
    let mut seen = std::collections::HashSet::new();
    let phrases = (0..files.len()).flat_map(|file| scorer.phrases(file));
    let signs = phrases.filter(|it| it.terms.len() == 1 && seen.insert(&it.terms[0])).map(|phrase| {
        let in_front = files.iter().map(|file| file.index.front.contains(&phrase.terms[0])).collect();
        Sign::of(phrase, scorer.counts(&phrase.terms[0]).to_vec(), in_front)
    });
    let named: Vec<(&str, usize)> = files.iter().map(|it| (&*it.name, it.index.layout.passages.len())).collect();
    weighed(&named, query, signs.collect())
}

/// The same, of files that are each a name and a number of passages.
pub(crate) fn weighed(files: &[(&str, usize)], query: &Query, signs: Vec<Sign>) -> Vec<f32> {
    let mut scores = vec![0.0; files.len()];
    // A sign that every file has tells nothing. At least `holders` are taken to have it.
    let mut add = |weight: f32, holders: usize, signs: Vec<f32>| {
        let rarity = (files.len() as f32 / signs.iter().sum::<f32>().max(holders.max(1) as f32)).ln();
        scores.iter_mut().zip(signs).for_each(|(score, sign)| *score += weight * rarity * sign);
    };
    let names: Vec<Vec<String>> = files.iter().map(|(name, _)| words_of_name(name)).collect();
    for (word, weight) in spellings(query) {
        let is_meant = meaning(&word);
        add(
            weight * NAME_WEIGHT,
            0,
            names.iter().map(|name| f32::from(name.iter().any(|own| is_meant(own)))).collect(),
        );
    }
    for Sign { weight, is_name, counts, in_front } in signs {
        // A year on a cover says what the file is. A plain word that all the files have is on one's cover by chance.
        let holders = if is_name { 0 } else { counts.iter().filter(|&&count| count > 0).count() };
        add(weight, holders, in_front.into_iter().map(f32::from).collect());
        let spread = |(&(_, passages), count): (&(&str, usize), u64)| {
            count as f32 / (count as f32 + 1.0 + SUBJECT_SHARE * passages as f32)
        };
        add(weight, 0, files.iter().zip(counts).map(spread).collect());
    }
    let best = scores.iter().copied().fold(0.0, f32::max);
    scores.into_iter().map(|score| ((score - best) / LEEWAY).exp()).collect()
}

/// Without its extension.
fn words_of_name(name: &str) -> Vec<String> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let parted = |word: &str| -> Vec<String> {
        let letters: Vec<char> = word.to_lowercase().chars().collect();
        letters.chunk_by(|a, b| a.is_numeric() == b.is_numeric()).map(String::from_iter).collect()
    };
    words(stem).flat_map(parted).collect()
}

/// The question's words as they are written, each also joined to those after it, with their weights.
fn spellings(query: &Query) -> Vec<(String, f32)> {
    let mut all: Vec<(String, f32)> = Vec::new();
    for (text, weight) in query.weighted() {
        let words: Vec<&str> = words(text).collect();
        for word in (1..=MOST_JOINED).flat_map(|count| words.windows(count)).map(<[&str]>::concat) {
            if word.chars().nth(1).is_some() && all.iter().all(|(known, _)| !known.eq_ignore_ascii_case(&word)) {
                all.push((word, weight));
            }
        }
    }
    all
}

/// Tells whether a word of a file's name is meant by this one of the question.
fn meaning(word: &str) -> impl Fn(&str) -> bool + use<> {
    let is_abbreviation = word.len() >= LEAST_ABBREVIATION && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let word = word.to_lowercase();
    move |own| if is_abbreviation { own.starts_with(&word) } else { own == word }
}
