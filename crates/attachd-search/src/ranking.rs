//! How much each passage of some files bears on a question.

use std::{cmp::Ordering, ops::Range, sync::Arc};

use attachd_core::{Error, Result};

use crate::{
    Index, Layout, Named, Query, files,
    scoring::{Scorer, Scores},
};

/// What a passage takes from the best on its page, or beside it: an answer is often next to the question's words.
const CONTEXT_WEIGHT: f32 = 0.6;
const PAGE_REACH: usize = 3;
/// What a page takes from the better of those beside it.
const NEXT_PAGE_WEIGHT: f32 = 0.3;
/// What it takes from the mean of those this near, on any page: a subject goes on after it has been named.
const SECTION_WEIGHT: f32 = 1.0;
const SECTION_REACH: usize = 8;
/// What any passage has, as a share of the best score, by being early in its file and by having figures. Among
/// passages that barely match, a file's body and its tables are likelier to be wanted than its appendices.
const PRIOR_WEIGHT: f32 = 0.3;
/// A clause or a definition goes this share of the way to the score of a passage that refers to it.
const REFERRED_SHARE: f32 = 0.7;
/// So many passages at a document's start say what it is, and gain this share of its best passage's score.
const OPENING_PASSAGES: usize = 2;
const OPENING_SHARE: f32 = 0.5;
/// What a passage gains by being full of figures. A table says a thing once, where prose says it many times.
const FIGURES_GAIN: f32 = 0.3;
/// A passage is full of figures when this many of a hundred words are.
const FULL_OF_FIGURES: f32 = 35.0;
/// A label that is on more lines than this, such as "March 3", names no part.
const MAX_LABEL_USES: usize = 4;
const MAX_SECTION_PASSAGES: usize = 40;
/// What the lesser of a passage's scores, by words and by meaning, adds to the greater.
const AGREEMENT_WEIGHT: f32 = 0.6;
/// What a place in a reranker's order counts for, beside one in ours.
const RERANKER_WEIGHT: usize = 2;
/// A file with less of the likeliest's likelihood is not one that the question is about.
const LIKELY: f32 = 0.5;

/// A passage of one of the ranked files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hit {
    pub file: usize,
    pub passage: usize,
}

/// What the question names comes before all that only matches it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Relevance {
    pub is_named: bool,
    pub score: f32,
}

impl Relevance {
    /// For sorting the most relevant first.
    pub fn best_first(&self, other: &Self) -> Ordering {
        other.is_named.cmp(&self.is_named).then(other.score.total_cmp(&self.score))
    }

    fn matches(&self) -> bool {
        self.is_named || self.score > 0.0
    }
}

pub struct Ranking {
    pub(crate) files: Vec<Ranked>,
    pub(crate) query: Query,
}

pub(crate) struct Ranked {
    index: Arc<Index>,
    /// That the question is about it, beside the likeliest file.
    likelihood: f32,
    /// One for each passage.
    passages: Vec<Relevance>,
    /// Which passages have some of the question's words themselves.
    has_words: Vec<bool>,
    named_pages: Vec<usize>,
}

impl Ranking {
    /// Ranks by words. This reads the indexes, and blocks.
    pub fn new(named: &[Named], query: Query) -> Result<Self> {
        let scorer = Scorer::new(named.iter().map(|it| &*it.index).collect(), &query).map_err(Error::internal)?;
        let likelihoods = files::likelihoods(named, &query, &scorer);
        let labels = query.labels();
        let mut files = Vec::new();
        for (file, (Named { index, .. }, likelihood)) in named.iter().zip(likelihoods).enumerate() {
            let scores = summed(&index.layout, scorer.scores(file).map_err(Error::internal)?);
            let has_words = scores.iter().map(|&score| score > 0.0).collect();
            let relevance = |score: f32| Relevance { is_named: false, score: score * likelihood };
            let passages = in_context(&index.layout, &scores).map(relevance).collect();
            let mut ranked = Ranked { index: index.clone(), likelihood, passages, has_words, named_pages: Vec::new() };
            if ranked.is_likely() {
                ranked.name_labelled(&labels);
            }
            files.push(ranked);
        }
        Ok(Self { files, query })
    }

    /// Whether the question may well be about this file.
    pub fn is_likely(&self, file: usize) -> bool {
        self.files[file].is_likely()
    }

    pub fn layout(&self, file: usize) -> &Layout {
        &self.files[file].index.layout
    }

    /// Puts first some pages that the question names.
    pub fn name_pages(&mut self, file: usize, pages: Vec<usize>) {
        let ranked = &mut self.files[file];
        for &page in &pages {
            ranked.name(ranked.index.layout.on_page(page));
        }
        ranked.named_pages.extend(pages);
    }

    /// Fuses in a second ranking. `similarities` has one for each passage of each file, from -1 to 1.
    ///
    /// The best by words and the best by meaning both stay near the top, so a model that does not know the text's
    /// language can only add to what the words find.
    pub fn fused(mut self, similarities: &[Vec<f32>]) -> Self {
        let of_file = |(ranked, similarities): (&Ranked, &Vec<f32>)| -> Vec<f32> {
            in_context(ranked.layout(), &above_average(similarities)).map(|it| it * ranked.likelihood).collect()
        };
        let by_meaning: Vec<Vec<f32>> = self.files.iter().zip(similarities).map(of_file).collect();
        let best_meaning = by_meaning.iter().flatten().copied().fold(f32::MIN_POSITIVE, f32::max);
        let by_words = self.files.iter().flat_map(|ranked| &ranked.passages).map(|it| it.score);
        let best_words = by_words.fold(f32::MIN_POSITIVE, f32::max);
        for (ranked, by_meaning) in self.files.iter_mut().zip(by_meaning) {
            for (relevance, meaning) in ranked.passages.iter_mut().zip(by_meaning) {
                let (words, meaning) = (relevance.score / best_words, meaning / best_meaning);
                relevance.score = words.max(meaning) + AGREEMENT_WEIGHT * words.min(meaning);
            }
            ranked.has_words.fill(true);
        }
        self
    }

    /// Puts the best `hits`, which are in their order, in that of a reranker's `scores` and their own together.
    pub fn reranked(mut self, hits: &[Hit], scores: &[f32]) -> Self {
        let mut by_score: Vec<usize> = (0..hits.len()).collect();
        by_score.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut places: Vec<(usize, usize)> = by_score.into_iter().enumerate().collect();
        places.sort_by_key(|&(new, old)| RERANKER_WEIGHT * new + old);
        let relevances: Vec<f32> = hits.iter().map(|&hit| self.of_passage(hit).score).collect();
        for ((_, old), score) in places.into_iter().zip(relevances) {
            self.files[hits[old].file].passages[hits[old].passage].score = score;
        }
        self
    }

    /// The passages that match or are near one that does, best first.
    pub(crate) fn matches(&self) -> Vec<Hit> {
        let mut hits = Vec::new();
        for (file, ranked) in self.files.iter().enumerate() {
            let matching = ranked.passages.iter().enumerate().filter(|(_, relevance)| relevance.matches());
            hits.extend(matching.map(|(passage, &relevance)| (Hit { file, passage }, relevance)));
        }
        hits.sort_by(|a, b| a.1.best_first(&b.1));
        hits.into_iter().map(|(hit, _)| hit).collect()
    }

    /// The passages that match by themselves, best first.
    pub fn hits(&self) -> Vec<Hit> {
        let mut hits = self.matches();
        hits.retain(|&hit| self.has_words(hit) || self.of_passage(hit).is_named);
        hits
    }

    pub(crate) fn has_words(&self, hit: Hit) -> bool {
        self.files[hit.file].has_words[hit.passage]
    }

    pub fn of_passage(&self, hit: Hit) -> Relevance {
        self.files[hit.file].passages[hit.passage]
    }

    /// A page's relevance. One with little text, such as a chart's, takes some from the pages beside it.
    pub fn of_page(&self, file: usize, page: usize) -> Relevance {
        let ranked = &self.files[file];
        let best = |page: usize| ranked.best(ranked.index.layout.on_page(page));
        let beside = best(page.saturating_sub(1)).score.max(best(page + 1).score);
        let own = best(page);
        Relevance {
            is_named: own.is_named || ranked.named_pages.contains(&page),
            score: own.score + NEXT_PAGE_WEIGHT * beside,
        }
    }

    /// About the highest score that [`Self::of_page`] gives.
    pub fn best_page_score(&self) -> f32 {
        self.files.iter().flat_map(|ranked| &ranked.passages).map(|it| it.score).fold(0.0, f32::max)
    }

    /// The relevance of the passage that has this byte of the text.
    pub fn of_byte(&self, file: usize, byte: u64) -> Relevance {
        let passage = self.layout(file).passages.partition_point(|passage| passage.bytes.end <= byte);
        self.files[file].passages.get(passage).copied().unwrap_or_default()
    }
}

impl Ranked {
    pub(crate) fn layout(&self) -> &Layout {
        &self.index.layout
    }

    pub(crate) fn median_score(&self) -> f32 {
        let mut scores: Vec<f32> = self.passages.iter().map(|it| it.score).collect();
        let middle = scores.len() / 2;
        if scores.is_empty() { 0.0 } else { *scores.select_nth_unstable_by(middle, f32::total_cmp).1 }
    }

    fn is_likely(&self) -> bool {
        self.likelihood >= LIKELY
    }

    fn best(&self, passages: Range<usize>) -> Relevance {
        self.passages[passages].iter().copied().min_by(Relevance::best_first).unwrap_or_default()
    }

    fn name(&mut self, passages: Range<usize>) {
        self.passages[passages].iter_mut().for_each(|relevance| relevance.is_named = true);
    }

    /// Names the captions that have these labels, and the sections.
    fn name_labelled(&mut self, keys: &[String]) {
        let index = self.index.clone();
        let layout = &index.layout;
        for key in keys {
            let uses: Vec<_> = layout.labels.iter().filter(|label| label.key == *key).collect();
            for label in uses.iter().filter(|_| uses.len() <= MAX_LABEL_USES) {
                let later = layout.passages[label.passage + 1..].iter().take(MAX_SECTION_PASSAGES);
                let under = later.take_while(|it| layout.path(it.heading).any(|above| Some(above) == label.heading));
                self.name(label.passage..label.passage + 1 + under.count());
            }
        }
    }
}

/// Each passage's score for all the phrases.
fn summed(layout: &Layout, scores: Scores) -> Vec<f32> {
    let mut sums = vec![0.0; layout.passages.len()];
    for (passage, score) in scores.into_iter().flatten() {
        sums[passage as usize] += score;
    }
    sums
}

/// Each passage's score, with what it gains from its figures, its place, and the passages around it.
fn in_context<'a>(layout: &'a Layout, scores: &[f32]) -> impl Iterator<Item = f32> + use<'a> {
    let fullness = |number: usize| (f32::from(layout.passages[number].figures) / FULL_OF_FIGURES).min(1.0);
    let with_figures = |(number, score): (usize, &f32)| score * (1.0 + FIGURES_GAIN * fullness(number));
    let own: Vec<f32> = scores.iter().enumerate().map(with_figures).collect();
    // Only a document has an opening, a body and appendices. A log or a table's rows are alike all through.
    let is_paged = layout.pages > 1;
    let best = if is_paged { own.iter().copied().fold(0.0, f32::max) } else { 0.0 };
    let mut referred = own.clone();
    for (passage, score) in layout.passages.iter().zip(&own) {
        for &target in &passage.refers_to {
            referred[target] = referred[target].max(own[target] + REFERRED_SHARE * (score - own[target]));
        }
    }
    (0..own.len()).map(move |number| {
        let within = |reach: usize| number.saturating_sub(reach)..own.len().min(number + reach + 1);
        let near = within(if is_paged { PAGE_REACH } else { 1 });
        let on_page = near.filter(|&other| layout.passages[other].page == layout.passages[number].page);
        let beside = on_page.map(|other| own[other]).fold(0.0, f32::max);
        let around = own[within(SECTION_REACH)].iter().sum::<f32>() / within(SECTION_REACH).len() as f32;
        let earliness = 1.0 - number as f32 / own.len() as f32;
        let opening = if number < OPENING_PASSAGES { OPENING_SHARE } else { 0.0 };
        let by_place = PRIOR_WEIGHT * (earliness + fullness(number)) + opening;
        referred[number] + CONTEXT_WEIGHT * beside + SECTION_WEIGHT * around + best * by_place
    })
}

/// Embeddings find all of a text somewhat like any question. What tells is how far a passage stands out.
fn above_average(similarities: &[f32]) -> Vec<f32> {
    let mean = similarities.iter().sum::<f32>() / similarities.len().max(1) as f32;
    similarities.iter().map(|similarity| (similarity - mean).max(0.0)).collect()
}
