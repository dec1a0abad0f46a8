//! What is drawn over words and changes their meaning: a line that strikes them out, and a link.

use super::{
    geometry::{Area, Extent},
    rules::Parallels,
    words::Word,
};

/// Past so many words on a rule's line, or links on a page, there is no text to speak of.
const MAX_LOOKED_AT: usize = 2000;

/// The words in the order of their baselines.
pub(super) struct ByBaseline(Vec<usize>);

impl ByBaseline {
    pub(super) fn new(words: &[Word<'_>]) -> Self {
        let mut order: Vec<usize> = (0..words.len()).collect();
        order.sort_by(|&a, &b| words[a].baseline.total_cmp(&words[b].baseline));
        Self(order)
    }

    fn within<'a>(&'a self, words: &'a [Word<'_>], baselines: Extent) -> impl Iterator<Item = usize> {
        let first = self.0.partition_point(|&word| words[word].baseline < baselines.start);
        self.0[first..]
            .iter()
            .copied()
            .take_while(move |&word| words[word].baseline <= baselines.end)
            .take(MAX_LOOKED_AT)
    }
}

/// Marks the words that a rule runs through, and takes those rules away. A chart's grid line runs far past its label.
pub(super) fn strike(words: &mut [Word<'_>], order: &ByBaseline, level: &mut Parallels) {
    const LARGEST_TEXT: f32 = 30.0;
    let mut looked_at = 0;
    level.0.retain(|rule| {
        looked_at += 1;
        let is_crossed = |&index: &usize| {
            let word = &words[index];
            let height = (word.baseline - rule.at) / word.size();
            (0.15..=0.5).contains(&height) && word.x.overlap(rule.extent) > 0.55 * word.x.length()
        };
        if looked_at > MAX_LOOKED_AT {
            return true;
        }
        let near = Extent { start: rule.at, end: rule.at + 0.5 * LARGEST_TEXT };
        let crossed: Vec<usize> = order.within(words, near).filter(is_crossed).collect();
        let ink: f32 = crossed.iter().map(|&index| words[index].x.length()).sum();
        let is_strike = ink > 0.55 * rule.extent.length();
        if is_strike {
            crossed.into_iter().for_each(|index| words[index].is_struck = true);
        }
        !is_strike
    });
}

/// Puts the words that lie in each of `areas` in its link. Gives the links that have a word.
pub(super) fn link(words: &mut [Word<'_>], order: &ByBaseline, areas: &[Area]) -> Vec<usize> {
    let mut placed = Vec::new();
    for (link, area) in areas.iter().enumerate().take(MAX_LOOKED_AT) {
        let is_inside = |&index: &usize| area.has_middle_of(words[index].area());
        let inside: Vec<usize> = order.within(words, area.y.grown(4.0)).filter(is_inside).collect();
        placed.extend(inside.first().map(|_| link));
        inside.into_iter().for_each(|index| words[index].link = Some(link));
    }
    placed
}
