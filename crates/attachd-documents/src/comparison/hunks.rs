//! Where two lists of words or lines differ, in a time that grows with their length alone.

use std::{collections::HashMap, hash::Hash, ops::Range};

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

/// The library's time grows with the length times the number of changes. So it is given about this many at once,
const USUAL_PIECE: usize = 500;
/// and no more than this.
const LONGEST_PIECE: usize = 5000;
/// So many words in a row, if they stand once in each text, are taken to be the same place.
const ANCHOR_WORDS: usize = 3;

/// What stands in one list in place of what stands in another.
#[derive(Clone, Default)]
pub(super) struct Hunk {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
}

pub(super) fn of<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Hunk> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len()) };
    input.update_before(old.iter());
    input.update_after(new.iter());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let range = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Hunk { old: range(hunk.before), new: range(hunk.after) }).collect()
}

/// As [`of`], for the words of texts that may be changed all through.
pub(super) fn of_words(old: &[&str], new: &[&str]) -> Vec<Hunk> {
    if old.len().min(new.len()) <= LONGEST_PIECE {
        return of(old, new);
    }
    let mut cuts = vec![(0, 0)];
    let end = (old.len(), new.len());
    for next in anchors(old, new).into_iter().chain([end]) {
        let last = cuts[cuts.len() - 1];
        let lengths = (next.0 - last.0, next.1 - last.1);
        // Texts with no anchor between them are cut in proportion.
        let pieces = lengths.0.min(lengths.1) / LONGEST_PIECE + 1;
        if lengths.0.max(lengths.1) >= USUAL_PIECE || next == end {
            cuts.extend((1..=pieces).map(|it| (last.0 + lengths.0 * it / pieces, last.1 + lengths.1 * it / pieces)));
        }
    }
    let between = |cuts: &[(usize, usize)]| {
        let (from, to) = (cuts[0], cuts[1]);
        let moved = |range: Range<usize>, by: usize| range.start + by..range.end + by;
        let hunks = of(&old[from.0..to.0], &new[from.1..to.1]).into_iter();
        hunks.map(move |hunk| Hunk { old: moved(hunk.old, from.0), new: moved(hunk.new, from.1) })
    };
    cuts.windows(2).flat_map(between).collect()
}

/// Places that are the same in both, in order.
fn anchors(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let in_new = single_runs(new);
    let mut shared: Vec<(usize, usize)> =
        single_runs(old).into_iter().filter_map(|(run, at)| Some((at?, (*in_new.get(run)?)?))).collect();
    shared.sort_unstable();
    longest_rising(&shared)
}

/// Where each run of words is, if it stands only once.
fn single_runs<'a>(words: &'a [&'a str]) -> HashMap<&'a [&'a str], Option<usize>> {
    let mut places = HashMap::new();
    for (at, run) in words.windows(ANCHOR_WORDS).enumerate() {
        places.entry(run).and_modify(|place| *place = None).or_insert(Some(at));
    }
    places
}

/// The most of `pairs` whose second numbers rise too. The others were moved.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends a rising list of it lowest.
    let mut ends: Vec<usize> = Vec::new();
    let mut before = vec![None; pairs.len()];
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        before[index] = ends[..length].last().copied();
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut rising: Vec<_> =
        std::iter::successors(ends.last().copied(), |&it| before[it]).map(|it| pairs[it]).collect();
    rising.reverse();
    rising
}
