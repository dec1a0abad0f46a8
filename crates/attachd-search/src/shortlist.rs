//! Which of thousands of files are worth ranking for a question.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use attachd_core::{Error, Result};
use tantivy::{DocSet, TERMINATED, Term, postings::Postings, schema::IndexRecordOption};

use crate::{
    Query, Segment,
    files::{self, Sign},
    index::BODY,
    query::Phrase,
    segment::Merged,
    words::Analyzer,
};

/// A term that is in more than this share of all passages is not looked up, if the question has a rarer one.
const COMMON_SHARE: f32 = 0.25;
/// BM25's `k1`. Passages are of about one length, so their lengths play no part.
const SATURATION: f32 = 1.2;
/// So many passages at a file's start say what it is.
const FRONT_PASSAGES: u32 = 2;
/// A file that scores less than these shares of the best is no candidate: by its name and subject too, and by its best
/// passage alone.
const LEAST_WEIGHED: f32 = 0.02;
const LEAST_PLAIN: f32 = 0.5;
/// For each file that its best passage alone puts forward, so many come by their names and subjects too.
const WEIGHED_TO_PLAIN: usize = 2;

/// Some files of some segments, each with its name.
pub struct Among<'a> {
    pub segments: &'a [Arc<Segment>],
    pub names: HashMap<i64, &'a str>,
}

/// One of a question's terms.
struct Sought {
    phrase: Phrase,
    languages: Vec<String>,
    /// How many passages have it.
    count: u64,
}

/// What the files have of the terms.
struct Tally<'a> {
    files: Vec<&'a Merged>,
    /// The score of each file's best passage.
    best: Vec<f32>,
    /// One for each term.
    signs: Vec<Sign>,
}

impl Among<'_> {
    /// The ids of the files that the question may be about, likeliest first.
    pub fn shortlist(&self, query: &Query, most: usize) -> Result<Vec<i64>> {
        let Tally { files, best, signs } = self.tally(&self.sought(query)?).map_err(Error::internal)?;
        let named: Vec<(&str, usize)> = files.iter().map(|it| (self.names[&it.id], it.passages as usize)).collect();
        let likelihoods = files::weighed(&named, query, signs);
        // A file may be asked for by its name alone.
        let usual = likelihoods.iter().copied().fold(1.0, f32::min);
        let weighed = |(&best, &likelihood): (&f32, &f32)| likelihood * (best + f32::from(likelihood > usual));
        let weighed = leading(&best.iter().zip(&likelihoods).map(weighed).collect::<Vec<_>>(), LEAST_WEIGHED);

        let mut turns: Vec<(usize, usize)> = weighed.into_iter().enumerate().collect();
        turns.extend((1..).map(|place| place * WEIGHED_TO_PLAIN).zip(leading(&best, LEAST_PLAIN)));
        turns.sort_by_key(|&(turn, _)| turn);
        let mut seen = HashSet::new();
        Ok(turns.into_iter().filter(|&(_, file)| seen.insert(file)).take(most).map(|(_, it)| files[it].id).collect())
    }

    /// The ids of the files that may have a phrase, since they have its words. Those that have them together are first.
    pub fn having(&self, phrase: &str) -> Result<Vec<i64>> {
        let sought = self.sought(&Query::new([phrase.to_owned()]))?;
        let Tally { files, best, signs } = self.tally(&sought).map_err(Error::internal)?;
        let lacks = |file: usize, (term, sign): (&Sought, &Sign)| {
            sign.counts[file] == 0 && term.languages.contains(&files[file].language)
        };
        let has_all = |&file: &usize| !sought.iter().zip(&signs).any(|term| lacks(file, term));
        let mut having: Vec<usize> = (0..files.len()).filter(has_all).collect();
        having.sort_by(|&a, &b| best[b].total_cmp(&best[a]));
        Ok(having.into_iter().map(|file| files[file].id).collect())
    }

    fn passages(&self) -> f32 {
        self.segments.iter().map(|segment| segment.searcher.num_docs()).sum::<u64>() as f32
    }

    fn sought(&self, query: &Query) -> Result<Vec<Sought>> {
        let languages: HashSet<&String> =
            self.segments.iter().flat_map(|it| &it.files).map(|it| &it.language).collect();
        let mut all: Vec<Sought> = Vec::new();
        for language in languages {
            for phrase in query.phrases(&mut Analyzer::new(language)).into_iter().filter(|it| it.terms.len() == 1) {
                if let Some(known) = all.iter_mut().find(|known| known.phrase.terms == phrase.terms) {
                    known.languages.push(language.clone());
                    continue;
                }
                let term = Term::from_field_text(BODY, &phrase.terms[0]);
                let counts = self.segments.iter().map(|segment| segment.searcher.doc_freq(&term));
                let count = counts.sum::<tantivy::Result<u64>>().map_err(Error::internal)?;
                all.push(Sought { phrase, languages: vec![language.clone()], count });
            }
        }
        let is_common = |term: &Sought| term.count as f32 > COMMON_SHARE * self.passages();
        if all.iter().any(|term| term.count > 0 && !is_common(term)) {
            all.retain(|term| !is_common(term));
        }
        // Sums of floats depend on their order, and every node must choose alike.
        all.sort_by(|a, b| a.phrase.terms.cmp(&b.phrase.terms));
        Ok(all)
    }

    fn tally(&self, sought: &[Sought]) -> tantivy::Result<Tally<'_>> {
        let signs = sought.iter().map(|term| Sign::of(&term.phrase, Vec::new(), Vec::new())).collect();
        let (mut tally, passages) = (Tally { files: Vec::new(), best: Vec::new(), signs }, self.passages());
        for segment in self.segments {
            let Some(reader) = segment.searcher.segment_readers().first() else { continue };
            let (body, mut scores) = (reader.inverted_index(BODY)?, vec![0.0; reader.max_doc() as usize]);
            let mut end = 0;
            let with_passages = segment.files.iter().map(|file| {
                let start = end;
                end += file.passages;
                (file, start..end)
            });
            let wanted: Vec<_> = with_passages.filter(|(file, _)| self.names.contains_key(&file.id)).collect();
            for (term, sign) in sought.iter().zip(&mut tally.signs) {
                let weight = term.phrase.weight * (1.0 + passages / (term.count as f32 + 0.5)).ln();
                let term = Term::from_field_text(BODY, &term.phrase.terms[0]);
                let mut postings = body.read_postings(&term, IndexRecordOption::WithFreqs)?;
                for (_, own) in &wanted {
                    let (mut count, mut is_in_front) = (0, false);
                    while let Some(postings) = postings.as_mut().filter(|it| it.doc() < own.end.min(TERMINATED)) {
                        if postings.doc() < own.start {
                            postings.seek(own.start);
                            continue;
                        }
                        let times = postings.term_freq() as f32;
                        scores[postings.doc() as usize] += weight * times / (times + SATURATION);
                        count += 1;
                        is_in_front |= postings.doc() < own.start + FRONT_PASSAGES;
                        postings.advance();
                    }
                    sign.counts.push(count);
                    sign.in_front.push(is_in_front);
                }
            }
            for (file, own) in wanted {
                tally.files.push(file);
                tally.best.push(scores[own.start as usize..own.end as usize].iter().copied().fold(0.0, f32::max));
            }
        }
        Ok(tally)
    }
}

/// The places of the scores that are at least this share of the best, best first.
fn leading(scores: &[f32], share: f32) -> Vec<usize> {
    let least = share * scores.iter().copied().fold(0.0, f32::max);
    let mut places: Vec<usize> = (0..scores.len()).filter(|&it| scores[it] > 0.0 && scores[it] >= least).collect();
    places.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    places
}
