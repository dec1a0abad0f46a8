//! How much each passage of some files bears on a question.

use std::{cmp::Ordering, ops::Range, sync::Arc};

use attachd_core::{Error, Result};

use crate::{Index, Layout, Query};

/// What a passage takes from the best on its page, or beside it: an answer is often next to the question's words.
const CONTEXT_WEIGHT: f32 = 0.3;
/// What it takes from the mean of those this near, on any page: a subject goes on after it has been named.
const SECTION_WEIGHT: f32 = 0.6;
const SECTION_REACH: usize = 8;
/// What any passage has, as a share of the best score, by being early in its file and by having figures. Among
/// passages that barely match, a file's body and its tables are likelier to be wanted than its appendices.
const PRIOR_WEIGHT: f32 = 0.2;
/// What a passage gains by being full of figures. A table says a thing once, where prose says it many times.
const FIGURES_GAIN: f32 = 0.5;
/// A passage is full of figures when this many of a hundred words are.
const FULL_OF_FIGURES: f32 = 35.0;
/// A label that is on more lines than this, such as "March 3", names no part.
const MAX_LABEL_USES: usize = 4;
const MAX_SECTION_PASSAGES: usize = 40;
/// The constant of reciprocal rank fusion. A low one trusts each ranking's first places.
const FUSION_PLACES: f32 = 20.0;

/// A passage of one of the ranked files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    /// One for each passage.
    passages: Vec<Relevance>,
    /// Which passages have some of the question's words themselves.
    has_words: Vec<bool>,
    named_pages: Vec<usize>,
}

impl Ranking {
    /// Ranks by words. This reads the indexes, and blocks.
    pub fn new(indexes: &[Arc<Index>], query: Query) -> Result<Self> {
        let mut files = Vec::new();
        for index in indexes {
            let scores = index.scores(&query, indexes).map_err(Error::internal)?;
            let has_words = scores.iter().map(|&score| score > 0.0).collect();
            let passages = in_context(&index.layout, &scores).map(|score| Relevance { is_named: false, score });
            let mut ranked =
                Ranked { index: index.clone(), passages: passages.collect(), has_words, named_pages: Vec::new() };
            ranked.name_labelled(&query.labels());
            files.push(ranked);
        }
        Ok(Self { files, query })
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
    pub fn fused(mut self, similarities: &[Vec<f32>]) -> Self {
        let by_words = self.matches();
        let mut by_meaning: Vec<(Hit, f32)> = Vec::new();
        for (file, (ranked, similarities)) in self.files.iter_mut().zip(similarities).enumerate() {
            let scores = in_context(&ranked.index.layout, &above_average(similarities)).collect::<Vec<_>>();
            by_meaning.extend(scores.into_iter().enumerate().map(|(passage, score)| (Hit { file, passage }, score)));
            ranked.passages.iter_mut().for_each(|relevance| relevance.score = 0.0);
            ranked.has_words.fill(true);
        }
        by_meaning.retain(|&(_, score)| score > 0.0);
        by_meaning.sort_by(|a, b| b.1.total_cmp(&a.1));
        let by_meaning = by_meaning.into_iter().map(|(hit, _)| hit);
        for (place, hit) in by_words.into_iter().enumerate().chain(by_meaning.enumerate()) {
            self.files[hit.file].passages[hit.passage].score += 1.0 / (FUSION_PLACES + place as f32);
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

    pub(crate) fn of_passage(&self, hit: Hit) -> Relevance {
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
            score: own.score + CONTEXT_WEIGHT * beside,
        }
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

/// Each passage's score, with what it gains from its figures and from the passages around it.
fn in_context<'a>(layout: &'a Layout, scores: &[f32]) -> impl Iterator<Item = f32> + use<'a> {
    let fullness = |number: usize| (f32::from(layout.passages[number].figures) / FULL_OF_FIGURES).min(1.0);
    let own: Vec<f32> =
        scores.iter().enumerate().map(|(number, score)| score * (1.0 + FIGURES_GAIN * fullness(number))).collect();
    let best = own.iter().copied().fold(0.0, f32::max);
    // Only a document has a body and appendices. A log or a table's rows are alike all through.
    let prior = if layout.pages > 1 { PRIOR_WEIGHT * best } else { 0.0 };
    (0..own.len()).map(move |number| {
        let within = |reach: usize| number.saturating_sub(reach)..own.len().min(number + reach + 1);
        let near = within(if layout.pages > 1 { 3 } else { 1 });
        let on_page = near.filter(|&other| layout.passages[other].page == layout.passages[number].page);
        let beside = on_page.map(|other| own[other]).fold(0.0, f32::max);
        let around = own[within(SECTION_REACH)].iter().sum::<f32>() / within(SECTION_REACH).len() as f32;
        let earliness = 1.0 - number as f32 / own.len() as f32;
        own[number] + CONTEXT_WEIGHT * beside + SECTION_WEIGHT * around + prior * earliness.midpoint(fullness(number))
    })
}

/// Embeddings find all of a text somewhat like any question. What tells is how far a passage stands out.
fn above_average(similarities: &[f32]) -> Vec<f32> {
    let mean = similarities.iter().sum::<f32>() / similarities.len().max(1) as f32;
    similarities.iter().map(|similarity| (similarity - mean).max(0.0)).collect()
}
