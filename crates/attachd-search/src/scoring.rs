//! How well each passage of a file has each of a question's words, by BM25.

use std::collections::HashMap;

use tantivy::{
    Term,
    query::{self, Bm25StatisticsProvider, EnableScoring, PhraseQuery, TermQuery},
    schema::{Field, IndexRecordOption},
};

use crate::{
    Index, Query,
    index::{BODY, TITLE},
    query::Phrase,
    words::Analyzer,
};

/// What two of the question's words count for when they stand together, beside each by itself.
const PAIR_WEIGHT: f32 = 0.4;
/// What a word counts for in the headings above a passage, or in the term that it defines.
const TITLE_WEIGHT: f32 = 0.8;
/// What a name counts for in a file that has it on its title page. It says which file is meant, and not which passage.
const SUBJECT_WEIGHT: f32 = 0.4;
/// The rarity, as an inverse document frequency, at which a word has its plain weight.
const USUAL_RARITY: f32 = 3.0;
const LEAST_RARITY: f32 = 0.05;
/// A shorter word that no file has is not taken for a misspelling.
const LEAST_MISSPELT: usize = 6;
/// A misspelling is taken to begin rightly.
const RIGHT_LETTERS: usize = 2;

/// A question, as it is put to some files. What holds for all of them is worked out once.
pub(crate) struct Scorer<'a> {
    indexes: Vec<&'a Index>,
    /// By language.
    phrases: HashMap<&'a str, Vec<Phrase>>,
    /// How many passages have each term, in each file.
    counts: HashMap<String, Vec<u64>>,
    passages: u64,
    /// The terms in each field.
    lengths: [u64; 2],
}

/// For each of the question's phrases, the passages that have it and their scores.
pub(crate) type Scores = Vec<Vec<(u32, f32)>>;

impl<'a> Scorer<'a> {
    pub(crate) fn new(indexes: Vec<&'a Index>, query: &Query) -> tantivy::Result<Self> {
        let length = |field| indexes.iter().map(|it| it.searcher.total_num_tokens(field)).sum::<tantivy::Result<u64>>();
        let (lengths, passages) =
            ([length(BODY)?, length(TITLE)?], indexes.iter().map(|it| it.searcher.num_docs()).sum());
        let mut scorer = Self { indexes, phrases: HashMap::new(), counts: HashMap::new(), passages, lengths };
        for index in scorer.indexes.clone() {
            if scorer.phrases.contains_key(index.language.as_str()) {
                continue;
            }
            let mut phrases = query.phrases(&mut Analyzer::new(&index.language));
            for term in phrases.iter_mut().flat_map(|phrase| &mut phrase.terms) {
                if scorer.count(term)? == 0
                    && let Some(meant) = meant_by(term, index)?
                {
                    scorer.count(&meant)?;
                    *term = meant;
                }
            }
            scorer.phrases.insert(&index.language, phrases);
        }
        Ok(scorer)
    }

    fn count(&mut self, term: &str) -> tantivy::Result<u64> {
        if !self.counts.contains_key(term) {
            let counts = self.indexes.iter().map(|index| index.searcher.doc_freq(&Term::from_field_text(BODY, term)));
            self.counts.insert(term.to_owned(), counts.collect::<tantivy::Result<_>>()?);
        }
        Ok(self.counts[term].iter().sum())
    }

    pub(crate) fn phrases(&self, file: usize) -> &[Phrase] {
        &self.phrases[self.indexes[file].language.as_str()]
    }

    /// How many passages of each file have one of the question's terms.
    pub(crate) fn counts(&self, term: &str) -> &[u64] {
        &self.counts[term]
    }

    pub(crate) fn scores(&self, file: usize) -> tantivy::Result<Scores> {
        let searcher = &self.indexes[file].searcher;
        let Some(segment) = searcher.segment_readers().first() else { return Ok(Vec::new()) };
        let statistics = Statistics { scorer: self, file };
        let scoring = EnableScoring::enabled_from_statistics_provider(&statistics, searcher);
        let mut all = Vec::new();
        for phrase in self.phrases(file).iter().filter(|it| it.terms.iter().all(|term| self.counts[term][file] > 0)) {
            let weight = self.weight(phrase, file);
            let mut scores = Vec::new();
            for (field, weight) in [(BODY, weight), (TITLE, weight * TITLE_WEIGHT)] {
                let mut add = |passage: u32, score: f32| scores.push((passage, weight * score));
                in_field(phrase, field).weight(scoring)?.for_each(segment, &mut add)?;
            }
            all.push(scores);
        }
        Ok(all)
    }

    /// A rare word counts for more than BM25 gives it, so that many common ones do not outweigh it.
    fn weight(&self, phrase: &Phrase, file: usize) -> f32 {
        let index = self.indexes[file];
        let pair = if phrase.terms.len() > 1 { PAIR_WEIGHT } else { 1.0 };
        let subject = if phrase.is_name && index.front.contains(&phrase.terms[0]) { SUBJECT_WEIGHT } else { 1.0 };
        let having = phrase.terms.iter().map(|term| self.counts[term][file]).max().unwrap_or_default();
        let rarity = ((index.searcher.num_docs() + 1) as f32 / (having as f32 + 0.5)).ln().max(LEAST_RARITY);
        phrase.weight * pair * subject * (rarity / USUAL_RARITY).sqrt()
    }
}

/// The commonest of a file's terms that is one slip of the keys away.
fn meant_by(term: &str, index: &Index) -> tantivy::Result<Option<String>> {
    let is_word = term.len() >= LEAST_MISSPELT && term.bytes().all(|byte| byte.is_ascii_alphabetic());
    let Some(segment) = index.searcher.segment_readers().first().filter(|_| is_word) else { return Ok(None) };
    let (body, start) = (segment.inverted_index(BODY)?, &term[..RIGHT_LETTERS]);
    let mut terms = body.terms().range().ge(start).lt(format!("{start}\u{7f}")).into_stream()?;
    let mut best: Option<(u32, String)> = None;
    while let Some((other, about)) = terms.next() {
        let other = String::from_utf8_lossy(other);
        if other.len().abs_diff(term.len()) <= 1 && strsim::osa_distance(term, &other) == 1 {
            best = best.max(Some((about.doc_freq, other.into_owned())));
        }
    }
    Ok(best.map(|(_, term)| term))
}

fn in_field(phrase: &Phrase, field: Field) -> Box<dyn query::Query> {
    let terms: Vec<Term> = phrase.terms.iter().map(|term| Term::from_field_text(field, term)).collect();
    match &terms[..] {
        [term] => Box::new(TermQuery::new(term.clone(), IndexRecordOption::WithFreqs)),
        _ => Box::new(PhraseQuery::new(terms)),
    }
}

/// Those of all the files, so that their scores compare.
struct Statistics<'a> {
    scorer: &'a Scorer<'a>,
    file: usize,
}

impl Bm25StatisticsProvider for Statistics<'_> {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        Ok(self.scorer.lengths[field.field_id() as usize])
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(self.scorer.passages)
    }

    /// A word that is all through one file, as its subject's name is, tells nothing of that file's passages. And a word
    /// is as rare in a title as in the text, since most words are in few titles.
    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        let counts = self.scorer.counts(&String::from_utf8_lossy(term.serialized_value_bytes()));
        let own_passages = self.scorer.indexes[self.file].searcher.num_docs().max(1);
        let own = counts[self.file] * self.scorer.passages / own_passages;
        Ok(own.max(counts.iter().sum()))
    }
}
