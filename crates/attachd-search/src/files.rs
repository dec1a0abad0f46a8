//! Which of several files a question is about, by their names, their first words and their subjects.

use std::sync::Arc;

use crate::{Index, Query, scoring::Scorer, words::words};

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

/// For each file, from 0 to 1. They are all 1 if the question singles out none.
pub(crate) fn likelihoods(files: &[Named], query: &Query, scorer: &Scorer<'_>) -> Vec<f32> {
    let mut scores = vec![0.0; files.len()];
    let mut add = |weight: f32, signs: Vec<f32>| {
        // A sign that every file has tells nothing.
        let rarity = (files.len() as f32 / signs.iter().sum::<f32>().max(1.0)).ln();
        scores.iter_mut().zip(signs).for_each(|(score, sign)| *score += weight * rarity * sign);
    };
    let names: Vec<Vec<String>> = files.iter().map(|file| words_of_name(&file.name)).collect();
    for (word, weight) in spellings(query) {
        add(
            weight * NAME_WEIGHT,
            names.iter().map(|name| f32::from(name.iter().any(|own| is_meant(&word, own)))).collect(),
        );
    }
    let mut seen = std::collections::HashSet::new();
    for phrase in (0..files.len()).flat_map(|file| scorer.phrases(file)) {
        let [term] = &phrase.terms[..] else { continue };
        if !seen.insert(term) {
            continue;
        }
        let weight = phrase.weight * if phrase.is_name { 1.0 } else { COMMON_WORD_WEIGHT };
        add(weight, files.iter().map(|file| f32::from(file.index.front.contains(term))).collect());
        let spread = |(file, &count): (&Named, &u64)| {
            count as f32 / (count as f32 + 1.0 + SUBJECT_SHARE * file.index.layout.passages.len() as f32)
        };
        add(weight, files.iter().zip(scorer.counts(term)).map(spread).collect());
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

fn is_meant(word: &str, own: &str) -> bool {
    let is_abbreviation = word.len() >= LEAST_ABBREVIATION && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let word = word.to_lowercase();
    if is_abbreviation { own.starts_with(&word) } else { own == word }
}
