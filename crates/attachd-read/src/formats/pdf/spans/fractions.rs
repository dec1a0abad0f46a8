//! Fractions, which without their bars would read as other numbers.

use std::ops::Range;

use pdfboss_core::Rect;
use pdfboss_text::{Ruling, TextSpan};

use crate::formats::pdf::marks::{Kind, Mark};

/// A bar's length and thickness, in points.
const LENGTHS: Range<f32> = 3.0..320.0;
const MAX_THICKNESS: f32 = 1.6;
/// A page with more is ruled, or a drawing.
const MAX_BARS: usize = 400;
/// As shares of the size: how far a floor's baseline is from the bar, above it and under it,
const ABOVE: Range<f32> = 0.05..1.1;
const UNDER: Range<f32> = 0.5..1.7;
/// how far the floors may be off its middle, or shorter than it,
const SLACK: f32 = 0.35;
/// and how far the bar is above the baseline of its line.
const AXIS: f32 = 0.27;

/// Makes one span, `a/b`, of each fraction's floors. Its bar leaves `rulings`, where it would strike that out.
pub(super) fn joined(mut spans: Vec<TextSpan>, marks: &[Mark], rulings: &mut Vec<Ruling>) -> Vec<TextSpan> {
    let is_bar =
        |it: &&Mark| it.kind == Kind::Rule && it.area.height() < MAX_THICKNESS && LENGTHS.contains(&it.area.width());
    let mut bars: Vec<Rect> = marks.iter().filter(is_bar).map(|mark| mark.area).take(MAX_BARS + 1).collect();
    if bars.len() > MAX_BARS {
        return spans;
    }
    // One within another's floor comes first.
    bars.sort_by(|a, b| a.width().total_cmp(&b.width()));
    // A denominator is drawn straight after its numerator, further back and down.
    let is_drop = |pair: &[TextSpan]| {
        pair[1].x < pair[0].end_x
            && (0.0..3.0 * pair[0].size).contains(&(pair[0].y - pair[1].y))
            && pair[0].y != pair[1].y
    };
    let mut drops: Vec<usize> = if bars.is_empty() {
        Vec::new()
    } else {
        (1..spans.len()).filter(|&it| is_drop(&spans[it - 1..=it])).collect()
    };
    for bar in bars {
        let found = drops.iter().find_map(|&drop| Some((drop, floors(&spans, drop, bar)?)));
        let Some((drop, all)) = found.filter(|(_, all)| is_in_a_line(&spans, all, bar)) else { continue };
        let text = format!("{}/{}", floor(&spans[all.start..drop]), floor(&spans[drop..all.end]));
        let line = [all.start.wrapping_sub(1), all.end]
            .into_iter()
            .filter_map(|it| spans.get(it))
            .find(|it| is_on_axis(it, bar));
        let (y, size) = line.map_or((bar.y0, spans[drop].size), |it| (it.y, it.size));
        // A whole number before it must not become its first digit.
        let whole = TextSpan {
            text: format!(" {text}"),
            x: bar.x0,
            end_x: bar.x1,
            y,
            end_y: y,
            size,
            glyph_x: Box::default(),
            // The bar may have been taken for that.
            strikethrough: false,
            ..spans[drop].clone()
        };
        drops.retain(|it| !(all.start + 1..all.end).contains(it));
        drops.iter_mut().filter(|it| **it >= all.end).for_each(|it| *it -= all.len() - 1);
        spans.splice(all, [whole]);
        let is_on_bar = |x: f32, y: f32| {
            (y - bar.y0).abs() < MAX_THICKNESS && (bar.x0 - MAX_THICKNESS..bar.x1 + MAX_THICKNESS).contains(&x)
        };
        rulings.retain(|it| !(is_on_bar(it.start.x, it.start.y) && is_on_bar(it.end.x, it.end.y)));
    }
    spans
}

/// The spans of a fraction whose denominator begins at `drop`, if they fit the bar.
fn floors(spans: &[TextSpan], drop: usize, bar: Rect) -> Option<Range<usize>> {
    let size = spans[drop].size;
    let is_within = |span: &TextSpan| span.x > bar.x0 - SLACK * size && span.end_x < bar.x1 + SLACK * size;
    let is_above = |span: &&TextSpan| is_within(span) && ABOVE.contains(&((span.y - bar.y0) / size));
    let is_under = |span: &&TextSpan| is_within(span) && ((bar.y0 - span.y) / size) < UNDER.end && span.y < bar.y0;
    let start = drop - spans[..drop].iter().rev().take_while(is_above).count();
    if start == drop || !UNDER.contains(&((bar.y0 - spans[drop].y) / size)) {
        return None;
    }
    let end = drop + spans[drop..].iter().take_while(is_under).count();
    let extent = |floor: &[TextSpan]| Some((floor.first()?.x, floor.last()?.end_x));
    let both = [extent(&spans[start..drop])?, extent(&spans[drop..end])?];
    let is_centred =
        |(left, right): &(f32, f32)| (left.midpoint(*right) - bar.x0.midpoint(bar.x1)).abs() < SLACK * size;
    let fills = |(left, right): &(f32, f32)| bar.width() - (right - left) < 2.0 * SLACK * size;
    (both.iter().all(is_centred) && both.iter().any(fills)).then_some(start..end)
}

fn is_on_axis(span: &TextSpan, bar: Rect) -> bool {
    ((bar.y0 - span.y) / span.size - AXIS).abs() < SLACK / 2.0
}

/// A sum's last figure is over a rule and its total too, but no line of text is level with that rule.
fn is_in_a_line(spans: &[TextSpan], all: &Range<usize>, bar: Rect) -> bool {
    let mut neighbours = [all.start.wrapping_sub(1), all.end].into_iter().filter_map(|it| spans.get(it));
    neighbours.any(|it| is_on_axis(it, bar) && (bar.x0 - it.end_x).max(it.x - bar.x1) < 2.0 * it.size)
}

/// In brackets, if it has more than one term.
fn floor(spans: &[TextSpan]) -> String {
    let text: String = super::with_scripts(spans.to_vec()).into_iter().map(|span| span.text).collect();
    let text = text.trim();
    if text.contains([' ', '+', '-', '−', '×', '·', '/']) { format!("({text})") } else { text.to_owned() }
}
