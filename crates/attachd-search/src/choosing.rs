//! The passages that a budget holds.

use std::collections::{BTreeSet, HashSet};

use crate::{Hit, Layout, Ranking};

/// The mark of a gap, and the place at which the text goes on.
const GAP_TOKENS: usize = 12;
const PAGE_MARK_TOKENS: usize = 6;
/// What a passage's marks and lead may add to its bytes, for each of their tokens.
const BYTES_A_TOKEN: usize = 6;

/// The line that names a file's excerpts, and their fence.
pub const FILE_TOKENS: usize = 40;
/// A row matches if it scores this many times what most do.
const STANDING_OUT: f32 = 1.15;
const MAX_HEARD: usize = 4;
/// What each file should get of a question about each: its best passage.
const EACH_TOKENS: usize = 600;

/// Which of a file's passages may be chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Want {
    Nothing,
    /// Only those that have the question's words, as for a table's rows.
    Matches,
    All,
}

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    pub tokens: usize,
    pub bytes: usize,
}

impl Ranking {
    /// For each file, the passages to send. What the question names comes first, then what matches it, then passages
    /// from all through each file.
    pub fn choose(&self, wants: &[Want], mut budget: Budget) -> Vec<BTreeSet<usize>> {
        let mut chosen = vec![BTreeSet::new(); self.files.len()];
        for Hit { file, passage } in self.order(wants) {
            let frame = if chosen[file].is_empty() { FILE_TOKENS } else { 0 };
            if !chosen[file].contains(&passage) && take(self.layout(file), passage, &chosen[file], frame, &mut budget) {
                chosen[file].insert(passage);
            }
        }
        chosen
    }

    /// The least that a question about each of the files needs. Any other needs none.
    pub fn tokens_for_each(&self) -> usize {
        let likely = (0..self.files.len()).filter(|&file| self.is_likely(file)).count();
        if likely > 1 && self.query.asks_about_each() { likely * EACH_TOKENS } else { 0 }
    }

    fn order(&self, wants: &[Want]) -> Vec<Hit> {
        let mut matches = self.matches();
        // Every row has its table's header, and so some of the question's words.
        let usual: Vec<f32> = self.files.iter().map(|file| STANDING_OUT * file.median_score()).collect();
        matches.retain(|&hit| match wants[hit.file] {
            Want::Nothing => false,
            Want::Matches => self.has_words(hit) && self.of_passage(hit).score > usual[hit.file],
            Want::All => true,
        });
        let mut of_files = vec![Vec::new(); self.files.len()];
        matches.iter().for_each(|&hit| of_files[hit.file].push(hit));
        let spread = |file: usize| {
            let count = if wants[file] == Want::All { self.layout(file).passages.len() } else { 0 };
            spread(count).map(|passage| Hit { file, passage }).collect::<Vec<_>>()
        };
        let likely: Vec<usize> =
            (0..wants.len()).filter(|&it| wants[it] != Want::Nothing && self.is_likely(it)).collect();

        let mut order: Vec<Hit> = matches.iter().copied().take_while(|&hit| self.of_passage(hit).is_named).collect();
        let with_words = |file: usize| of_files[file].iter().copied().filter(|&hit| self.has_words(hit)).collect();
        if self.query.asks_for_summary() {
            order.extend(
                self.in_turns(likely.iter().map(|&it| self.in_turns(vec![with_words(it), spread(it)])).collect()),
            );
        } else if likely.len() > 1 && self.query.asks_about_each() {
            order.extend(self.in_turns(likely.iter().map(|&it| [of_files[it].clone(), spread(it)].concat()).collect()));
        } else if likely.len() <= MAX_HEARD {
            // None of a few files goes unheard.
            order.extend(matches.first());
            order.extend(likely.iter().filter_map(|&file| of_files[file].first()));
        }
        order.extend(&matches);
        order.extend(self.in_turns((0..wants.len()).map(spread).collect()));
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
        let mut seen = HashSet::new();
        timed.into_iter().map(|(_, hit)| hit).filter(|&hit| seen.insert(hit)).collect()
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
fn take(layout: &Layout, number: usize, chosen: &BTreeSet<usize>, frame: usize, budget: &mut Budget) -> bool {
    let passage = &layout.passages[number];
    let frame = frame + layout.frame(number, chosen);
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
