//! A page's rules: long, thin runs of ink. They part a table's cells, and an engine would take them for letters.

use std::ops::Range;

use image::{GrayImage, imageops};

use super::{
    blobs::{self, Blob},
    page::{INK, PAPER},
};
use crate::layout::{Area, Direction, Extent};

/// A rule is at least this share of the page's shorter side, and this many times the height of its taller letters.
const LEAST_LENGTH: f32 = 0.03;
const LEAST_LETTERS: f32 = 1.6;
const LEAST_PIXELS: f32 = 40.0;
/// A blob may be a large letter if it is no larger than this many of the shortest rules, and this much of it is ink.
const LARGEST_LETTER: f32 = 3.0;
const LETTER_FILL: f32 = 0.22;
/// There is paper on both sides of a rule, this share of its least length away.
const REACH: f32 = 0.09;
/// Even a faint rule is darker than this, and by this much darker than the paper beside it.
const FAINT: u8 = 228;
const CONTRAST: u8 = 22;
/// A stroke's faint edge reaches so many pixels beyond its ink.
const EDGE: f32 = 4.0;
/// Letters and other rules may touch the rest of it.
const LEAST_THIN_SHARE: f32 = 0.75;

/// Rubs the rules out, and gives them.
pub(super) fn take(pixels: &mut GrayImage) -> Vec<Area> {
    let by_page = (LEAST_LENGTH * pixels.width().min(pixels.height()) as f32).max(LEAST_PIXELS);
    let mut letters = blobs::of(pixels, |value| value < INK);
    letters.retain(|blob| is_letter(blob, LARGEST_LETTER * by_page));
    let least = by_page.max(LEAST_LETTERS * taller_height(&letters));
    letters.retain(|blob| blob.area.x.length().max(blob.area.y.length()) >= least - EDGE);
    let is_stroke = |run: &Area| letters.iter().any(|letter| is_within(*run, letter.area));
    let height = pixels.height() as f32;
    let turned = imageops::rotate90(pixels);
    let level: Vec<Area> = runs(pixels, least).into_iter().filter(|run| !is_stroke(run)).collect();
    let turned_back = |Area { x, y }: Area| Direction::Up.on_page(Area { x: x.moved(-height), y });
    let upright: Vec<Area> = runs(&turned, least).into_iter().map(turned_back).filter(|run| !is_stroke(run)).collect();
    let reach = (REACH * least) as u32;
    level.iter().for_each(|&run| rub_out(pixels, run, (0, reach)));
    upright.iter().for_each(|&run| rub_out(pixels, run, (reach, 0)));
    [joined(level, Direction::Right), joined(upright, Direction::Up)].concat()
}

/// Chinese letters, and those of a heading, have strokes as long as a short rule.
fn is_letter(blob: &Blob, largest: f32) -> bool {
    const NARROWEST: f32 = 0.25;
    let (width, height) = (blob.area.x.length(), blob.area.y.length());
    let (shorter, longer) = (width.min(height), width.max(height));
    (EDGE..largest).contains(&longer)
        && shorter > NARROWEST * longer
        && blob.pixels as f32 > LETTER_FILL * width * height
}

/// The height that a tenth of them pass. A few blobs tell nothing.
fn taller_height(letters: &[Blob]) -> f32 {
    const PARTS: usize = 10;
    let mut heights: Vec<f32> = letters.iter().map(|blob| blob.area.y.length()).collect();
    heights.sort_by(|a, b| b.total_cmp(a));
    if heights.len() < PARTS { 0.0 } else { heights[heights.len() / PARTS] }
}

fn is_within(run: Area, letter: Area) -> bool {
    let is_inside = |own: Extent, other: Extent| own.start >= other.start - EDGE && own.end <= other.end + EDGE;
    is_inside(run.x, letter.x) && is_inside(run.y, letter.y)
}

/// The level ones, one pixel high, from the top down.
fn runs(pixels: &GrayImage, least: f32) -> Vec<Area> {
    let reach = (REACH * least) as usize;
    let rows: Vec<&[u8]> = pixels.chunks_exact(pixels.width().max(1) as usize).collect();
    let mut found = Vec::new();
    for (y, near) in (reach..).zip(rows.windows(2 * reach + 1)) {
        // A rule that is not quite level wanders between rows.
        let darkest: Vec<u8> = near[reach].iter().zip(near[reach + 1]).map(|(a, b)| *a.min(b)).collect();
        let is_thin = |&x: &usize| near[0][x].min(near[2 * reach][x]).saturating_sub(darkest[x]) >= CONTRAST;
        let is_rule = |run: &Range<usize>| {
            run.len() as f32 >= least
                && run.clone().filter(is_thin).count() as f32 >= LEAST_THIN_SHARE * run.len() as f32
        };
        let mut start = 0;
        for alike in darkest.chunk_by(|a, b| (*a < FAINT) == (*b < FAINT)) {
            let run = start..start + alike.len();
            start = run.end;
            if alike[0] < FAINT && is_rule(&run) {
                found.push(Area::between((run.start as f32, y as f32), (run.end as f32, y as f32 + 2.0)));
            }
        }
    }
    found
}

/// Leaves the pixels at which a letter crosses the run: those with ink on both sides, `reach` away.
fn rub_out(pixels: &mut GrayImage, Area { x, y }: Area, reach: (u32, u32)) {
    for row in y.start as u32..y.end as u32 {
        for column in x.start as u32..x.end as u32 {
            let has_ink = |x: u32, y: u32| pixels.get_pixel_checked(x, y).is_some_and(|it| it[0] < INK);
            let is_crossed = has_ink(column.wrapping_sub(reach.0), row.wrapping_sub(reach.1))
                && has_ink(column + reach.0, row + reach.1);
            if let Some(pixel) = pixels.get_pixel_mut_checked(column, row).filter(|_| !is_crossed) {
                pixel[0] = PAPER;
            }
        }
    }
}

/// Makes one rule, with no thickness, of the runs that touch. They are level for a reader of `direction`.
fn joined(runs: Vec<Area>, direction: Direction) -> Vec<Area> {
    let (mut ended, mut open): (Vec<Area>, Vec<Area>) = (Vec::new(), Vec::new());
    for run in runs.into_iter().map(|run| direction.area(run)) {
        ended.extend(open.extract_if(.., |rule| rule.y.end < run.y.start));
        let touched: Vec<Area> = open.extract_if(.., |rule| rule.x.overlap(run.x) >= 0.0).collect();
        open.push(Area::around(touched.into_iter().chain([run])));
    }
    let thin = |Area { x, y }: Area| direction.on_page(Area { x, y: Extent::between(y.middle(), y.middle()) });
    ended.into_iter().chain(open).map(thin).collect()
}
