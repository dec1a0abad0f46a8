//! The columns of some lines, by the gaps that run down through them.

use std::ops::Range;

use super::super::{
    geometry::{Extent, median},
    lines::{Line, is_figure, is_year},
    phrases::Phrase,
};

/// Lines with more gaps are a scatter of labels.
const MAX_COLUMNS: usize = 100;

/// Where each column's own text lies, from left to right.
pub(super) struct Columns(pub(super) Vec<Extent>);

impl Columns {
    /// Lines of one phrase have no say: they are headings, or the rest of a cell.
    pub(super) fn of(lines: &[Line]) -> Self {
        let rows: Vec<&Line> = lines.iter().filter(|line| line.phrases.len() > 1).collect();
        let mut borders = valleys(&rows);
        if borders.len() > MAX_COLUMNS {
            return Self(Vec::new());
        }
        while let Some(weakest) = weakest_border(&rows, &borders) {
            borders.remove(weakest);
        }
        let mut columns: Vec<Option<Extent>> = vec![None; borders.len() + 1];
        for phrase in rows.iter().flat_map(|line| &line.phrases) {
            let covered = between(&borders, phrase);
            if covered.len() == 1 {
                columns[covered.start] =
                    Some(columns[covered.start].map_or(phrase.area.x, |it| it.union(phrase.area.x)));
            }
        }
        Self(columns.into_iter().flatten().collect())
    }

    /// The columns that a phrase lies in. One in a gap goes to the nearest.
    pub(super) fn covered_by(&self, x: Extent) -> Range<usize> {
        let is_in = |column: &Extent| column.overlap(x) > (0.15 * column.length().min(x.length())).min(4.0);
        match (self.0.iter().position(is_in), self.0.iter().rposition(is_in)) {
            (Some(first), Some(last)) => first..last + 1,
            _ => {
                let nearest = (0..self.0.len()).max_by(|&a, &b| self.0[a].overlap(x).total_cmp(&self.0[b].overlap(x)));
                nearest.map_or(0..0, |nearest| nearest..nearest + 1)
            }
        }
    }

    /// The share of the phrases that start, end or are centred where others of their column are.
    pub(super) fn alignment(&self, lines: &[Line]) -> f32 {
        let mut members: Vec<Vec<&Phrase>> = vec![Vec::new(); self.0.len()];
        for phrase in lines.iter().filter(|line| line.phrases.len() > 1).flat_map(|line| &line.phrases) {
            members[self.covered_by(phrase.area.x).start].push(phrase);
        }
        let edges: [fn(Extent) -> f32; 3] = [|x| x.start, |x| x.end, Extent::middle];
        let aligned = |column: &Vec<&Phrase>| {
            let by_edge = |edge: &fn(Extent) -> f32| {
                let mut places: Vec<f32> = column.iter().map(|phrase| edge(phrase.area.x)).collect();
                places.sort_by(f32::total_cmp);
                let reach = 0.15 * median(column.iter().map(|phrase| phrase.size)).unwrap_or(0.0);
                places.chunk_by(|a, b| b - a < reach).map(<[f32]>::len).filter(|&count| count > 1).sum::<usize>()
            };
            edges.iter().map(by_edge).max().unwrap_or(0)
        };
        // The first column is flush with the margin in any text.
        let all: usize = members.iter().skip(1).map(Vec::len).sum();
        members.iter().skip(1).map(aligned).sum::<usize>() as f32 / all.max(1) as f32
    }
}

/// The columns that a phrase is in, given their borders.
fn between(borders: &[f32], phrase: &Phrase) -> Range<usize> {
    let column = |x: f32| borders.partition_point(|&border| border < x);
    column(phrase.area.x.start)..column(phrase.area.x.end) + 1
}

/// The middles of the stretches in which fewer lines have ink than on either side.
fn valleys(rows: &[&Line]) -> Vec<f32> {
    let edges = rows.iter().flat_map(|line| &line.phrases).flat_map(|it| [(it.area.x.start, 1), (it.area.x.end, -1)]);
    let mut edges: Vec<(f32, i32)> = edges.collect();
    edges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut ink = 0;
    let mut found = Vec::new();
    for pair in edges.windows(2) {
        ink += pair[0].1;
        if (pair[0].1, pair[1].1) == (-1, 1) && pair[1].0 - pair[0].0 > 0.5 && 2 * ink as usize <= rows.len() {
            found.push(pair[0].0.midpoint(pair[1].0));
        }
    }
    found
}

/// What the lines say of one border.
#[derive(Clone, Copy, Default)]
struct Votes {
    /// Lines with a phrase across it.
    crossing: usize,
    /// Lines with a phrase of their own in the columns on both sides.
    parted: usize,
}

/// A border that the lines do not bear out, if there is one.
fn weakest_border(rows: &[&Line], borders: &[f32]) -> Option<usize> {
    let mut votes = vec![Votes::default(); borders.len()];
    // For each column, the lines that have a phrase in it alone.
    let mut entries: Vec<Vec<usize>> = vec![Vec::new(); borders.len() + 1];
    let mut has_figures = vec![false; borders.len() + 1];
    for (number, line) in rows.iter().enumerate() {
        let covered: Vec<Range<usize>> = line.phrases.iter().map(|phrase| between(borders, phrase)).collect();
        for (columns, phrase) in covered.iter().zip(&line.phrases) {
            votes[columns.start..columns.end - 1].iter_mut().for_each(|it| it.crossing += 1);
            if columns.len() == 1 && entries[columns.start].last() != Some(&number) {
                entries[columns.start].push(number);
                has_figures[columns.start] |= is_figure(&phrase.text) && !is_year(&phrase.text);
            }
        }
        for pair in covered.windows(2).filter(|pair| pair[0].end == pair[1].start) {
            votes[pair[0].end - 1].parted += 1;
        }
    }
    let weakness = |border: usize| {
        let Votes { crossing, parted } = votes[border];
        let (left, right) = (&entries[border], &entries[border + 1]);
        // A header that is set a little to one side of its figures.
        let is_above = |a: &[usize], b: &[usize]| a.len() <= 3 && a.last() < b.first() && a.last() < Some(&3);
        let is_offset = parted == 0
            && ((is_above(left, right) && !has_figures[border]) || (is_above(right, left) && !has_figures[border + 1]));
        let is_stray = crossing > 0 && left.len().min(right.len()) <= crossing && parted <= crossing;
        let is_weak =
            left.is_empty() || right.is_empty() || is_stray || (crossing >= parted && crossing > 0 && parted <= 1);
        let gap = |other: usize| borders.get(other).map_or(f32::MAX, |it| (it - borders[border]).abs());
        (is_weak || is_offset).then(|| {
            (crossing as f32 + 0.5) / (parted as f32 + 1.0) + 0.01 / gap(border + 1).min(gap(border.wrapping_sub(1)))
        })
    };
    let weak = (0..borders.len()).filter_map(|border| Some((border, weakness(border)?)));
    weak.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(border, _)| border)
}
