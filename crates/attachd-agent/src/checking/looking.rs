//! Looks for a reply's claims in one text.

use std::ops::Range;

use attachd_core::document::map::Contents;
use attachd_documents::Phrase;
use attachd_search::figures::{self, Sighting, Sought, Standing};

use super::{claims::Claim, places::Places};

/// What an ellipsis may stand for.
const MAX_LEFT_OUT_BYTES: usize = 3000;
const MAX_TRIED: usize = 1000;

/// The claims of one text of a reply.
pub(super) struct Claims {
    pub(super) text: String,
    pub(super) all: Vec<Claim>,
    /// For each quotation, its parts between ellipses.
    phrases: Vec<Vec<Phrase>>,
}

impl Claims {
    pub(super) fn new(text: &str, all: Vec<Claim>) -> Self {
        let phrases =
            all.iter().map(|it| if it.figure.is_some() { Vec::new() } else { phrases(&text[it.bytes.clone()]) });
        Self { phrases: phrases.collect(), text: text.to_owned(), all }
    }

    /// The best place for each. `cited` gives the bytes of `text` that are cited for a claim, by its number.
    pub(super) fn sight(
        &self,
        text: &str,
        contents: &Contents,
        cited: impl Fn(usize) -> Places,
        is_given: &dyn Fn(&Range<u64>) -> bool,
    ) -> Vec<Option<Sighting>> {
        let sought = self.all.iter().enumerate().filter_map(|(index, claim)| {
            Some(Sought {
                figure: claim.figure.clone()?,
                context: &self.text[claim.context.clone()],
                cited: cited(index),
            })
        });
        let mut of_figures = figures::sight(text, contents, &sought.collect::<Vec<_>>(), is_given).into_iter();
        let each = self.all.iter().zip(&self.phrases).enumerate().map(|(index, (claim, phrases))| match claim.figure {
            Some(_) => of_figures.next().flatten(),
            None => quotation(text, phrases, &cited(index), is_given),
        });
        each.collect()
    }
}

/// What a writer has put in brackets is their own, and so is the stop at a quotation's end.
fn phrases(quotation: &str) -> Vec<Phrase> {
    let own: Vec<&str> =
        quotation.split('[').map(|part| part.split_once(']').map_or(part, |(_, after)| after)).collect();
    let parts = own.iter().flat_map(|it| it.split('…')).flat_map(|it| it.split("...")).flat_map(|it| it.split(". . ."));
    let bare = parts.map(|part| part.trim_matches(|it: char| !it.is_alphanumeric()).replace(['*', '\\'], ""));
    bare.filter_map(|words| Phrase::new(&words).ok()).collect()
}

fn quotation(
    text: &str,
    phrases: &[Phrase],
    cited: &Places,
    is_given: &dyn Fn(&Range<u64>) -> bool,
) -> Option<Sighting> {
    let (first, rest) = phrases.split_first()?;
    // "likely" is not in "unlikely".
    let is_letter = |it: char| it.is_alphanumeric() && it < '\u{2e80}';
    let is_whole = |it: &Range<usize>| {
        let words = &text[it.clone()];
        let runs_in = text[..it.start].ends_with(is_letter) && words.starts_with(is_letter);
        !(runs_in || text[it.end..].starts_with(is_letter) && words.ends_with(is_letter))
    };
    let sightings = first.find_in(text).filter(is_whole).take(MAX_TRIED).filter_map(|start| {
        let end = rest.iter().try_fold(start.end, |from, phrase| {
            let near = &text[from..text.floor_char_boundary(from + MAX_LEFT_OUT_BYTES)];
            Some(from + phrase.find_in(near).next()?.end)
        })?;
        let bytes = start.start as u64..end as u64;
        let is_cited = cited.iter().any(|it| it.start < bytes.end && bytes.start < it.end);
        Some(Sighting {
            standing: Standing { is_cited, is_exact: true, is_given: is_given(&bytes), has_label: true },
            bytes,
        })
    });
    sightings.min_by_key(|sighting| std::cmp::Reverse(sighting.standing))
}
