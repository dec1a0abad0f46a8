//! Boxes and ticks that are drawn as lines, as on a form that was flattened or printed.

use pdfboss_core::{Point, Rect};
use pdfboss_text::TextSpan;

use super::{
    marks::{Kind, Mark},
    runs,
};
use crate::layout::Overlay;

/// The sides of a box that is there to be ticked, in points.
const SIDES: std::ops::RangeInclusive<f32> = 6.0..=16.0;
/// A page with more small squares or strokes than this is a plot.
const MAX_BOXES: usize = 300;

struct CheckBox {
    area: Rect,
    is_ticked: bool,
}

/// Each box as `☑` or `☐`. Boxes that are all alike may be icons, so they are given only if some of each are there.
pub(super) fn states(marks: &[Mark], spans: &[TextSpan]) -> Vec<Overlay> {
    let mut boxes = boxes(marks, spans);
    let Some(side) = boxes.iter().find(|it| it.is_ticked).map(|it| it.area.width()) else { return Vec::new() };
    boxes.retain(|it| (it.area.width() - side).abs() < 1.5);
    if boxes.iter().all(|it| it.is_ticked) {
        return Vec::new();
    }
    let state = |it: &CheckBox| Overlay {
        area: runs::area(it.area),
        text: if it.is_ticked { "☑" } else { "☐" }.to_owned(),
    };
    boxes.iter().map(state).collect()
}

fn boxes(marks: &[Mark], spans: &[TextSpan]) -> Vec<CheckBox> {
    let is_stroke =
        |it: &&Mark| matches!(it.kind, Kind::Shape { curves: 0, slants: 1.. }) && it.area.width() < 2.0 * SIDES.end();
    let strokes: Vec<Rect> = marks.iter().filter(is_stroke).map(|it| it.area).collect();
    let squares: Vec<&Mark> = marks.iter().filter(|it| is_square(it)).collect();
    if strokes.is_empty() || strokes.len().max(squares.len()) > MAX_BOXES {
        return Vec::new();
    }
    let mut boxes: Vec<CheckBox> = Vec::new();
    for &Mark { kind, area } in squares {
        let is_ticked = strokes.iter().any(|&stroke| area.contains(middle(stroke)));
        // One that is only filled is a bullet, or a key to a chart's colours.
        let is_key = !is_ticked && matches!(kind, Kind::Box { .. });
        let is_known = boxes.iter().any(|it| it.area.contains(middle(area)));
        if !is_key && !is_known && has_label(area, spans) {
            boxes.push(CheckBox { area, is_ticked });
        }
    }
    boxes
}

/// Its corners may be rounded.
fn is_square(Mark { kind, area }: &Mark) -> bool {
    matches!(kind, Kind::Rule | Kind::Box { .. } | Kind::Shape { curves: 4, slants: 0 })
        && SIDES.contains(&area.width())
        && (area.width() - area.height()).abs() < 0.15 * area.width()
}

/// Whether there is text on its line, and none within it.
fn has_label(area: Rect, spans: &[TextSpan]) -> bool {
    let is_level = |span: &&TextSpan| (area.y0..area.y1).contains(&middle(span.bbox).y) && !span.text.trim().is_empty();
    let mut beside = spans.iter().filter(is_level).peekable();
    beside.peek().is_some() && beside.all(|span| !area.contains(middle(span.bbox)))
}

fn middle(area: Rect) -> Point {
    Point { x: area.x0.midpoint(area.x1), y: area.y0.midpoint(area.y1) }
}
