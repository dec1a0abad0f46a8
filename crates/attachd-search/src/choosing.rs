//! The passages that a budget holds.

use std::collections::BTreeSet;

use crate::{Hit, Layout, Ranking};

/// The mark of a gap, and the place at which the text goes on.
const GAP_TOKENS: usize = 10;
const PAGE_MARK_TOKENS: usize = 6;
/// What a passage's marks and lead may add to its bytes, for each of their tokens.
const BYTES_A_TOKEN: usize = 6;

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    pub tokens: usize,
    pub bytes: usize,
}

impl Ranking {
    /// For each of `files`, the passages to send. What the question names comes first, then what matches it,
    /// then passages from all through each file.
    pub fn choose(&self, files: &[usize], mut budget: Budget) -> Vec<BTreeSet<usize>> {
        let mut chosen = vec![BTreeSet::new(); self.files.len()];
        for Hit { file, passage } in self.order(files) {
            if !chosen[file].contains(&passage) && take(self.layout(file), passage, &chosen[file], &mut budget) {
                chosen[file].insert(passage);
            }
        }
        files.iter().map(|&file| std::mem::take(&mut chosen[file])).collect()
    }

    fn order(&self, files: &[usize]) -> Vec<Hit> {
        let mut matches = self.matches();
        matches.retain(|hit| files.contains(&hit.file));
        let of_file = |file: usize| matches.iter().copied().filter(move |hit| hit.file == file);
        let spread = |file: usize| spread(self.layout(file).passages.len()).map(move |passage| Hit { file, passage });

        let mut order: Vec<Hit> = matches.iter().copied().take_while(|&hit| self.of_passage(hit).is_named).collect();
        if self.query.asks_for_summary() || (files.len() > 1 && self.query.asks_for_comparison()) {
            let queue = |&file: &usize| {
                self.in_turns(vec![of_file(file).filter(|&hit| self.has_words(hit)).collect(), spread(file).collect()])
            };
            order.extend(self.in_turns(files.iter().map(queue).collect()));
        } else {
            // No file that matches at all goes unheard.
            order.extend(matches.first());
            order.extend(files.iter().filter_map(|&file| of_file(file).next()));
            order.extend(&matches);
            order.extend(self.in_turns(files.iter().map(|&file| spread(file).collect()).collect()));
        }
        order
    }

    /// Merges queues so that, up to any point, each has had about as many tokens. No passage comes twice.
    fn in_turns(&self, queues: Vec<Vec<Hit>>) -> Vec<Hit> {
        let mut timed: Vec<(usize, Hit)> = Vec::new();
        for queue in queues {
            let mut spent = 0;
            for hit in queue {
                timed.push((spent, hit));
                spent += self.layout(hit.file).passages[hit.passage].tokens;
            }
        }
        timed.sort_by_key(|&(spent, _)| spent);
        let mut seen: Vec<Vec<bool>> = self.files.iter().map(|it| vec![false; it.layout().passages.len()]).collect();
        let hits = timed.into_iter().map(|(_, hit)| hit);
        hits.filter(|hit| !std::mem::replace(&mut seen[hit.file][hit.passage], true)).collect()
    }
}

impl Layout {
    /// What some passages take as one excerpt, with its marks.
    pub fn tokens_of(&self, passages: &BTreeSet<usize>) -> usize {
        passages.iter().map(|&number| self.passages[number].tokens + self.frame(number, passages)).sum()
    }

    /// The tokens of what goes before a passage, among those `chosen`.
    fn frame(&self, number: usize, chosen: &BTreeSet<usize>) -> usize {
        let passage = &self.passages[number];
        match number.checked_sub(1).filter(|before| chosen.contains(before)) {
            Some(before) if self.passages[before].page == passage.page => 0,
            Some(_) => PAGE_MARK_TOKENS,
            None => PAGE_MARK_TOKENS + GAP_TOKENS + passage.lead_tokens,
        }
    }
}

/// Takes a passage's cost from the budget, if it holds that. One that closes a gap costs less.
fn take(layout: &Layout, number: usize, chosen: &BTreeSet<usize>, budget: &mut Budget) -> bool {
    let passage = &layout.passages[number];
    let frame = layout.frame(number, chosen);
    let saved = if chosen.contains(&(number + 1)) { GAP_TOKENS + layout.passages[number + 1].lead_tokens } else { 0 };
    let tokens = (budget.tokens + saved).checked_sub(passage.tokens + frame);
    let length = (passage.bytes.end - passage.bytes.start) as usize;
    // JSON's escapes add to them.
    let bytes = budget.bytes.checked_sub(length * 9 / 8 + frame * BYTES_A_TOKEN);
    let Some((tokens, bytes)) = tokens.zip(bytes) else { return false };
    *budget = Budget { tokens, bytes };
    true
}

/// The numbers below `count`: the first, the last, the middle, the quarters, and so on.
fn spread(count: usize) -> impl Iterator<Item = usize> {
    let bits = count.next_power_of_two().trailing_zeros();
    let fractions = (1..1u64 << bits).map(move |step| step.reverse_bits() >> (u64::BITS - bits));
    let between = fractions.map(move |fraction| ((fraction * count as u64) >> bits) as usize);
    [0, count.saturating_sub(1)].into_iter().take(count).chain(between)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_reaches_every_passage_and_the_far_ones_first() {
        for count in 0..70 {
            assert_eq!(spread(count).collect::<BTreeSet<_>>(), (0..count).collect());
        }
        assert_eq!(spread(100).take(5).collect::<Vec<_>>(), [0, 99, 50, 25, 75]);
    }
}
