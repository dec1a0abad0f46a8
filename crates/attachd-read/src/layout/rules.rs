//! The level and upright lines of a page.

use super::geometry::{Area, Extent};

/// Lines this close are one: a double rule, or the borders of two cells.
const THICKNESS: f32 = 2.6;
/// A rule goes on over a break of this length.
const BREAK: f32 = 3.5;
/// A question about a place looks at no more rules than this, however many a drawing has there.
const MAX_LOOKED_AT: usize = 256;

#[derive(Debug, Clone, Copy)]
pub(super) struct Rule {
    /// The `y` of a level rule, and the `x` of an upright one.
    pub(super) at: f32,
    pub(super) extent: Extent,
}

/// Rules of one direction, in the order of their places.
#[derive(Debug, Clone, Default)]
pub(super) struct Parallels(pub(super) Vec<Rule>);

#[derive(Debug, Clone, Default)]
pub(super) struct Rules {
    pub(super) level: Parallels,
    pub(super) upright: Parallels,
}

impl Rules {
    /// From strokes, each of which is an area with no height or no width.
    pub(super) fn of(strokes: impl IntoIterator<Item = Area>) -> Self {
        let (mut level, mut upright) = (Vec::new(), Vec::new());
        for Area { x, y } in strokes {
            if x.length() > y.length() {
                level.push(Rule { at: y.middle(), extent: x });
            } else {
                upright.push(Rule { at: x.middle(), extent: y });
            }
        }
        Self { level: Parallels::joined(level), upright: Parallels::joined(upright) }
    }
}

impl Parallels {
    pub(super) fn joined(mut pieces: Vec<Rule>) -> Self {
        pieces.sort_by(|a, b| a.at.total_cmp(&b.at));
        let mut rules = Vec::new();
        let mut rest = &pieces[..];
        while let Some(first) = rest.first() {
            let (line, after) = rest.split_at(rest.partition_point(|rule| rule.at <= first.at + THICKNESS).max(1));
            let at = line.iter().map(|rule| rule.at).sum::<f32>() / line.len() as f32;
            let extents = Extent::merged(line.iter().map(|rule| rule.extent), BREAK);
            rules.extend(extents.into_iter().map(|extent| Rule { at, extent }));
            rest = after;
        }
        Self(rules)
    }

    /// Those whose place is within `places`.
    pub(super) fn within(&self, places: Extent) -> impl Iterator<Item = &Rule> {
        let first = self.0.partition_point(|rule| rule.at < places.start);
        self.0[first..].iter().take_while(move |rule| rule.at <= places.end).take(MAX_LOOKED_AT)
    }

    /// Whether one of them passes `point`, at a place within `places`.
    pub(super) fn passes(&self, places: Extent, point: f32) -> bool {
        self.within(places).any(|rule| rule.extent.has(point))
    }

    /// The share of `extent` that those within `places` cover.
    pub(super) fn coverage(&self, places: Extent, extent: Extent) -> f32 {
        let covered = Extent::merged(self.within(places).map(|rule| rule.extent), 0.0);
        covered.iter().map(|it| it.overlap(extent).max(0.0)).sum::<f32>() / extent.length().max(0.1)
    }
}
