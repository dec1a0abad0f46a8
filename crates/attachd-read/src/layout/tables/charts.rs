//! Tells a chart's labels from a table's cells.

use super::{
    super::{
        geometry::{Area, Extent},
        lines::Line,
        phrases::Phrase,
    },
    Paint,
};

/// An axis has at least so many numbers, whose steps differ by less than this share.
const LEAST_TICKS: usize = 4;
const EVEN: f32 = 0.08;
/// Shapes cover at least this share of a chart.
const SHAPES_SHARE: f32 = 0.15;
/// A shape that is this share of an area's width is a row's ground, and one that is no larger than a letter is a sign.
const ROW_SHARE: f32 = 0.95;
const SIGN_SIZE: f32 = 1.2;
const MAX_FILLS: usize = 2000;
/// Edges that are nearer than this, in points, are one.
const SAME_EDGE: f32 = 1.5;
/// An upright bar is this many lines high, and no more than this share of the chart's width.
const BAR_LINES: f32 = 3.0;
const BAR_SHARE: f32 = 0.3;
const LEAST_STACKED: usize = 6;

/// Whether the lines begin with numbers that fall by even steps to zero, as an upright axis does, and are no full rows.
pub(super) fn has_axis(lines: &[Line]) -> bool {
    let number = |phrase: &Phrase| {
        phrase.text.trim_end_matches('%').replace([',', ' ', '$'], "").replace('−', "-").parse::<f32>().ok()
    };
    let numbered = || lines.iter().filter_map(|line| Some((line, number(&line.phrases[0])?)));
    let Some((zero, _)) = numbered().find(|(_, number)| *number == 0.0) else { return false };
    let is_flush = |line: &Line| line.phrases[0].area.x.overlap(zero.phrases[0].area.x) > 0.0;
    let ticks: Vec<(&Line, f32)> =
        numbered().filter(|(line, _)| is_flush(line) && line.baseline <= zero.baseline).collect();
    let ticks = &ticks[ticks.len().saturating_sub(LEAST_TICKS)..];
    let steps: Vec<(f32, f32)> =
        ticks.windows(2).map(|it| (it[1].0.baseline - it[0].0.baseline, it[0].1 - it[1].1)).collect();
    let is_even = |step: &(f32, f32)| {
        step.1 > 0.0 && (step.0 / steps[0].0 - 1.0).abs() < EVEN && (step.1 / steps[0].1 - 1.0).abs() < EVEN
    };
    let are_rows = ticks.iter().all(|(line, _)| line.phrases.len() > 1 && line.phrases.len() == zero.phrases.len());
    ticks.len() == LEAST_TICKS && steps.iter().all(is_even) && !are_rows
}

impl Paint {
    /// Whether lines, slices or bars are drawn over much of an area, as in a chart.
    pub(super) fn has_chart_in(&self, area: Area, size: f32) -> bool {
        let is_inside =
            |shape: &&Area| area.has_middle_of(**shape) && shape.x.length().min(shape.y.length()) > SIGN_SIZE * size;
        let is_row = |shape: &&Area| shape.x.length() > ROW_SHARE * area.x.length();
        let shapes = Area::around(self.shapes.iter().filter(is_inside).filter(|it| !is_row(it)).copied());
        shapes.x.length() * shapes.y.length() > SHAPES_SHARE * area.x.length() * area.y.length()
            || self.has_bars_in(area, size)
    }

    /// Bars are as thick as each other and of many lengths. Cells' fills have a few widths, each in every row.
    fn has_bars_in(&self, area: Area, size: f32) -> bool {
        let inside: Vec<&Area> = self.fills.iter().filter(|fill| area.has_middle_of(**fill)).take(MAX_FILLS).collect();
        let edges = |edge: fn(&Area) -> f32| {
            Extent::merged(inside.iter().map(|it| Extent::between(edge(it), edge(it))), SAME_EDGE).len()
        };
        let (lefts, rights) = (edges(|it| it.x.start), edges(|it| it.x.end));
        let (tops, bottoms) = (edges(|it| it.y.start), edges(|it| it.y.end));
        let is_tall = inside
            .iter()
            .any(|fill| fill.y.length() > BAR_LINES * size && fill.x.length() < BAR_SHARE * area.x.length());
        let is_ragged =
            |ends: usize, other: usize| ends >= LEAST_TICKS && 2 * ends > inside.len() && 2 * other <= ends + 1;
        let is_stacked = inside.len() >= LEAST_STACKED
            && 3 * lefts.min(rights) > inside.len()
            && tops >= 3
            && lefts.min(rights) > tops;
        is_ragged(rights, lefts) || is_ragged(lefts, rights) || is_stacked || (is_tall && is_ragged(tops, bottoms))
    }
}
