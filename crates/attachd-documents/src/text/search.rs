//! The passages that best match a question, by BM25.

use std::collections::HashSet;

use bm25::{EmbedderBuilder, Scorer, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};

use super::{Match, Passage};

/// A long question is searched for by its start and its end.
const MAX_TERMS: usize = 128;
/// Passages that match are kept up to this many, and ranked exactly. Past it the pool is thinned.
const POOL: usize = 3000;

/// Scripts that put no spaces between words, and Korean, which joins its particles on.
fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{e00}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{3040}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{20000}'..
    )
}

/// Shows `visit` each word in lower case, and each character and pair of characters of unspaced text.
fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    let mut word = String::new();
    // Where the character before is, if it is unspaced.
    let mut pair_from: Option<usize> = None;
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        if c.is_ascii_alphanumeric() {
            word.push(c.to_ascii_lowercase());
        } else if !c.is_ascii() && !is_unspaced(c) && c.is_alphanumeric() {
            word.extend(c.to_lowercase());
        } else if !word.is_empty() {
            visit(&word);
            word.clear();
        }
        if is_unspaced(c) {
            let end = at + c.len_utf8();
            if let Some(from) = pair_from {
                visit(&text[from..end]);
            }
            visit(&text[at..end]);
            pair_from = Some(at);
        } else {
            pair_from = None;
        }
    }
}

/// The question's terms. To the ranker, every other word is one filler that only gives a passage its length.
struct Terms {
    stems: Vec<String>,
    /// Stemming is slow, so it is done only for words that start as a term does.
    may_match: Vec<bool>,
    stemmer: Stemmer,
    /// Terms that follow each other in the question. Each pair is a term too, numbered after the stems,
    /// or a table with the two words in different rows would rank as high as the row that has both.
    pairs: Vec<(usize, usize)>,
}

impl Terms {
    fn of(query: &str) -> Self {
        let mut terms = Self {
            stems: Vec::new(),
            pairs: Vec::new(),
            may_match: vec![false; 1 << 16],
            stemmer: Stemmer::create(Algorithm::English),
        };
        terms.add_stems(query);
        terms.pairs = terms.pairs_in(query);
        terms
    }

    fn add_stems(&mut self, query: &str) {
        let mut stems: Vec<(usize, String)> = Vec::new();
        let mut seen = HashSet::new();
        each_word(query, |word| {
            let stem = self.stem(word);
            if seen.insert(stem.clone()) {
                stems.push((Self::start(word), stem));
            }
        });
        if stems.len() > MAX_TERMS {
            stems.drain(MAX_TERMS / 2..stems.len() - MAX_TERMS / 2);
        }
        for (start, stem) in stems {
            self.may_match[start] = true;
            self.stems.push(stem);
        }
    }

    /// As many of the question's pairs as there is room for beside the stems.
    fn pairs_in(&self, query: &str) -> Vec<(usize, usize)> {
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        let mut before: Option<usize> = None;
        each_word(query, |word| {
            let term = if word.starts_with(is_unspaced) { None } else { self.find(word) };
            if let Some(pair) = before.zip(term)
                && !pairs.contains(&pair)
            {
                pairs.push(pair);
            }
            before = term;
        });
        pairs.truncate(MAX_TERMS - self.stems.len());
        pairs
    }

    /// Shows `visit` the term that each word is, if any, and each pair that it ends.
    fn each(&self, text: &str, mut visit: impl FnMut(Option<usize>)) {
        let mut before: Option<usize> = None;
        each_word(text, |word| {
            let term = self.find(word);
            visit(term);
            if let Some(pair) = before.zip(term)
                && let Some(index) = self.pairs.iter().position(|known| *known == pair)
            {
                visit(Some(self.stems.len() + index));
            }
            before = term;
        });
    }

    fn start(word: &str) -> usize {
        word.bytes().take(3).fold(0u16, |hash, byte| hash.wrapping_mul(251).wrapping_add(byte.into())).into()
    }

    /// In other alphabets, the first letters stand in for a stem.
    fn stem(&self, word: &str) -> String {
        if word.contains(|c: char| c.is_ascii_digit()) {
            word.to_owned()
        } else if word.is_ascii() {
            self.stemmer.stem(word).into_owned()
        } else {
            word.chars().take(5).collect()
        }
    }

    fn find(&self, word: &str) -> Option<usize> {
        if !self.may_match[Self::start(word)] {
            return None;
        }
        let stem = self.stem(word);
        self.stems.iter().position(|term| *term == stem)
    }
}

impl Tokenizer for &Terms {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let mut tokens = Vec::new();
        self.each(text, |term| tokens.push(term.map_or_else(String::new, |term| term.to_string())));
        tokens
    }
}

struct Candidate {
    file: usize,
    passage: Passage<'static>,
    /// A bit for each term that it has.
    terms: u128,
}

/// A search over the passages of any number of files, in bounded memory.
pub(crate) struct Search {
    terms: Terms,
    pool: Vec<Candidate>,
    /// For each term, the passages that have it.
    counts: [f32; MAX_TERMS],
}

impl Search {
    pub(crate) fn new(query: &str) -> Self {
        Self { terms: Terms::of(query), pool: Vec::new(), counts: [1.0; MAX_TERMS] }
    }

    pub(crate) fn offer(&mut self, file: usize, passage: &Passage<'_>) {
        let mut terms = 0u128;
        self.terms.each(&passage.text, |term| terms |= term.map_or(0, |term| 1 << term));
        if terms == 0 {
            return;
        }
        for term in bits(terms) {
            self.counts[term] += 1.0;
        }
        self.pool.push(Candidate { file, passage: passage.to_owned(), terms });
        if self.pool.len() >= POOL {
            self.thin();
        }
    }

    /// Keeps the passages with the rarest terms, and a sample of the rest, from which the ranker
    /// learns which terms are common.
    fn thin(&mut self) {
        let commonest = self.counts.into_iter().fold(1.0, f32::max);
        let rarity = |candidate: &Candidate| {
            bits(candidate.terms).map(|term| (1.0 + commonest / self.counts[term]).ln()).sum::<f32>()
        };
        self.pool.sort_by_cached_key(|candidate| std::cmp::Reverse(rarity(candidate).to_bits()));
        let mut place = 0..;
        self.pool.retain(|_| place.next().is_some_and(|place| place < POOL / 30 || place % 2 == 0));
    }

    /// The passages that match, best first.
    pub(crate) fn ranked(self) -> Vec<Match> {
        let texts: Vec<&str> = self.pool.iter().map(|candidate| &*candidate.passage.text).collect();
        let embedder = EmbedderBuilder::<u32, _>::with_tokenizer_and_fit_to_corpus(&self.terms, &texts).build();
        let mut scorer = Scorer::<usize, u32>::new();
        for (index, text) in texts.iter().enumerate() {
            scorer.upsert(&index, embedder.embed(text));
        }
        let query = (0..self.terms.stems.len() + self.terms.pairs.len()).map(|term| bm25::TokenEmbedding {
            index: <u32 as bm25::TokenEmbedder>::embed(&term.to_string()),
            value: 1.0,
        });
        let mut scored = scorer.matches(&bm25::Embedding(query.collect()));
        scored.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        let candidates = scored.iter().map(|found| &self.pool[found.id]);
        candidates.map(|candidate| Match { text: candidate.file, passage: candidate.passage.clone() }).collect()
    }
}

fn bits(mut set: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if set == 0 {
            return None;
        }
        let lowest = set.trailing_zeros() as usize;
        set &= set - 1;
        Some(lowest)
    })
}
