//! Text that slants, such as a card that is pasted on askew, a watermark or a chart's labels. Each slant is turned
//! upright and laid out by itself.

use super::{
    Drawing, Piece, Run,
    geometry::{Area, Direction, Point},
};

/// Runs whose angles differ by less than this, in radians, have one slant.
const SAME_ANGLE: f32 = 0.03;
/// Text that is bent along a curve has more. It is read in the order of drawing.
const MAX_SLANTS: usize = 8;

pub(super) fn pieces(runs: &[&Run<'_>], drawing: &Drawing<'_>) -> Vec<Piece> {
    let angle = |run: &Run<'_>| (run.end.1 - run.start.1).atan2(run.end.0 - run.start.0);
    let mut slants: Vec<(f32, Vec<Run<'_>>)> = Vec::new();
    for &run in runs {
        match slants.iter_mut().find(|(known, _)| (known - angle(run)).abs() < SAME_ANGLE) {
            Some((known, own)) => own.push(upright(run, *known)),
            None => slants.push((angle(run), vec![upright(run, angle(run))])),
        }
        if slants.len() > MAX_SLANTS {
            return lay_out(&in_one_line(runs), &|_| Area::around(runs.iter().map(|run| run.area)), drawing);
        }
    }
    let each = slants.iter().flat_map(|(angle, runs)| {
        let on_page = |Area { x, y }: Area| {
            let corners = [(x.start, y.start), (x.end, y.start), (x.end, y.end), (x.start, y.end)];
            Area::around(corners.map(|corner| turned(corner, *angle)).map(|corner| Area::between(corner, corner)))
        };
        lay_out(runs, &on_page, drawing)
    });
    each.collect()
}

fn turned((x, y): Point, angle: f32) -> Point {
    let (sine, cosine) = angle.sin_cos();
    (x * cosine - y * sine, x * sine + y * cosine)
}

fn upright<'a>(run: &Run<'a>, angle: f32) -> Run<'a> {
    between(run, turned(run.start, -angle), turned(run.end, -angle).0)
}

fn between<'a>(run: &Run<'a>, start: Point, end: f32) -> Run<'a> {
    let area = Area::between(start, (end, start.1 - run.size.abs()));
    Run { start, end: (end, start.1), area, direction: Some(Direction::Right), ..run.clone() }
}

/// Each as far from the last as it is on the page, up to a space.
fn in_one_line<'a>(runs: &[&Run<'a>]) -> Vec<Run<'a>> {
    const SPACE: f32 = 0.3;
    let distance = |a: Point, b: Point| (a.0 - b.0).hypot(a.1 - b.1);
    let (mut pen, mut last) = (0.0, None);
    let place = |&run: &&Run<'a>| {
        let gap = last.replace(run.end).map_or(0.0, |last| distance(last, run.start));
        let start = pen + gap.min(SPACE * run.size.abs());
        pen = start + distance(run.start, run.end);
        between(run, (start, 0.0), pen)
    };
    runs.iter().map(place).collect()
}

fn lay_out(runs: &[Run<'_>], on_page: &dyn Fn(Area) -> Area, drawing: &Drawing<'_>) -> Vec<Piece> {
    let shown = |area| (drawing.shown)(on_page(area));
    let bare = Drawing { runs, strokes: &[], marks: &[], links: &[], values: &[], shown: &shown, ..*drawing };
    let mut pieces = super::of(&bare).pieces;
    // A watermark is large, and is no heading.
    pieces.iter_mut().for_each(|piece| (piece.in_margin, piece.is_aside) = (false, true));
    pieces
}
