//! Where the lines of text are.

use attachd_core::Result;
use image::{GrayImage, imageops};
use rten::Model;
use rten_tensor::prelude::*;

use super::run;
use crate::{
    layout::{Area, Direction, Extent, median},
    ocr::{
        blobs,
        page::{INK, Page, resized},
    },
};

/// The network sees a page at about this size. Its time grows with it, and at less, lines of small print run together.
const PIXELS: f32 = 1.0e6;
/// A long strip keeps this width, and is looked at in parts of this length that overlap by that.
const STRIP_WIDTH: f32 = 640.0;
const PART_ROWS: u32 = 1600;
const OVERLAP_ROWS: u32 = 64;
/// Small print in a small picture is enlarged no more than this.
const MAX_SCALE: f32 = 1.5;
/// The network's sides are multiples of this.
const STRIDE: u32 = 32;
/// How likely a pixel must be to be text, and all of a line's on average, out of 255.
const LEAST_PIXEL: u8 = 70;
const LEAST_MEAN: usize = 115;
/// The network marks a line's core. Its letters reach this many times its area over its perimeter beyond that.
const REACH: f32 = 1.5;

pub(super) fn lines(network: &Model, page: &Page) -> Result<Vec<Area>> {
    let Some(inked) = inked_area(page) else { return Ok(Vec::new()) };
    let (width, height) = (page.pixels.width() as f32, page.pixels.height() as f32);
    let scale = (PIXELS / (width * height)).sqrt().max(STRIP_WIDTH / width.min(height)).min(MAX_SCALE);
    let side = |length: f32| ((length * scale) as u32).next_multiple_of(STRIDE).max(STRIDE);
    let small = resized(&page.upright(inked, Direction::Right), side(inked.x.length()), side(inked.y.length()));
    let (across, down) = (inked.x.length() / small.width() as f32, inked.y.length() / small.height() as f32);
    let cores = blobs::of(&likelihoods(network, &small)?, |likelihood| likelihood >= LEAST_PIXEL);
    let line = |Area { x, y }: Area| {
        let (x, y) = (x.scaled(across).moved(inked.x.start), y.scaled(down).moved(inked.y.start));
        let reach = REACH * x.length() * y.length() / (2.0 * (x.length() + y.length()));
        to_ends_of_ink(page.within(Area { x: x.grown(reach), y: y.grown(reach) }), page)
    };
    let mut lines: Vec<Area> =
        cores.iter().filter(|it| it.sum >= LEAST_MEAN * it.pixels).map(|it| line(it.area)).collect();
    lines.extend(missed(page, &lines));
    Ok(lines)
}

/// A line's area may end within its first or last letter. This widens it to the blank beyond, by no more than its
/// height.
fn to_ends_of_ink(line: Area, page: &Page) -> Area {
    let height = line.y.length() as u32;
    if line.x.length() < line.y.length() {
        return line;
    }
    let rows = line.y.start as u32 + height / 4..line.y.end as u32 - height / 4;
    let has_ink = |x: u32| rows.clone().any(|y| page.pixels.get_pixel_checked(x, y).is_some_and(|it| it[0] < INK));
    let blank = (height / 6).max(2);
    let is_clear_from = |start: u32| !(start..start + blank).any(has_ink);
    let (left, right) = (line.x.start as u32, line.x.end as u32);
    let start = (left.saturating_sub(height)..=left).rev().find(|&x| is_clear_from(x)).unwrap_or(left);
    let end = (right..=right + height).find(|&x| is_clear_from(x.saturating_sub(blank))).unwrap_or(right);
    page.within(Area { x: Extent::between(start as f32, end as f32), ..line })
}

/// The part of the page that has ink, with a margin. The rest is not worth the network's time.
fn inked_area(page: &Page) -> Option<Area> {
    const MARGIN: f32 = 24.0;
    let rows = page.pixels.chunks_exact(page.pixels.width().max(1) as usize).zip(0_u32..);
    let inked = rows.filter_map(|(row, y)| {
        let (first, last) = (row.iter().position(|&it| it < INK)?, row.iter().rposition(|&it| it < INK)?);
        Some(Area::between((first as f32, y as f32), (last as f32, y as f32)))
    });
    let Area { x, y } = inked.reduce(|a, b| Area::around([a, b]))?;
    Some(page.within(Area { x: x.grown(MARGIN), y: y.grown(MARGIN) }))
}

/// For each pixel, how likely it is to be within a line of text.
fn likelihoods(network: &Model, picture: &GrayImage) -> Result<GrayImage> {
    let mut all = GrayImage::new(picture.width(), picture.height());
    for top in (0..picture.height().saturating_sub(OVERLAP_ROWS).max(1)).step_by((PART_ROWS - OVERLAP_ROWS) as usize) {
        let part = imageops::crop_imm(picture, 0, top, picture.width(), PART_ROWS).to_image();
        let known = all.iter_mut().skip((top * picture.width()) as usize);
        for (known, found) in known.zip(run(network, &part)?.iter()) {
            *known = (*known).max((found * f32::from(u8::MAX)) as u8);
        }
    }
    Ok(all)
}

/// The network often misses a lone digit in a table. These are the blobs of a letter's size that no line has.
fn missed(page: &Page, lines: &[Area]) -> Vec<Area> {
    /// Of a letter, as shares of the usual line's height.
    const HEIGHTS: std::ops::Range<f32> = 0.35..0.9;
    /// With more, they are a picture's specks.
    const MAX_MISSED: usize = 60;
    let Some(height) = median(lines.iter().map(|line| line.x.length().min(line.y.length()))) else { return Vec::new() };
    let rest = page.without(lines.iter().copied());
    let is_letter = |area: &Area| HEIGHTS.contains(&(area.y.length() / height)) && area.x.length() < 2.0 * height;
    let letters = blobs::of(&rest.pixels, |value| value < INK).into_iter().map(|blob| blob.area).filter(is_letter);
    let mut words: Vec<Area> = Vec::new();
    for Area { x, y } in letters {
        let margin = (height - y.length()) / 2.0;
        let area = page.within(Area { x: x.grown(margin), y: y.grown(margin) });
        let is_beside = |word: &mut Area| word.x.overlap(area.x) > 0.0 && word.y.has(y.middle());
        let beside: Vec<Area> = words.extract_if(.., is_beside).collect();
        words.push(Area::around(beside.into_iter().chain([area])));
        if words.len() > MAX_MISSED {
            return Vec::new();
        }
    }
    // A figure is in a row with other words, and clear of them.
    let is_in_a_row = |word: &Area| lines.iter().any(|line| line.y.has(word.y.middle()));
    words.retain(|word| {
        is_in_a_row(word) && lines.iter().all(|it| it.x.overlap(word.x).min(it.y.overlap(word.y)) < height / 4.0)
    });
    words
}

/// A line in parts, where rules run through it.
pub(super) fn cut_at_rules(line: Area, direction: Direction, page: &Page) -> Vec<Area> {
    let Area { x, y } = direction.area(line);
    let inner = x.grown(-y.length() / 2.0);
    let rules = page.rules.iter().map(|&rule| direction.area(rule));
    let cutting = rules.filter(|rule| rule.x.length() == 0.0 && inner.has(rule.x.start) && rule.y.has(y.middle()));
    let mut cuts: Vec<f32> = cutting.map(|rule| rule.x.start.round()).chain([x.start, x.end]).collect();
    cuts.sort_by(f32::total_cmp);
    cuts.windows(2).map(|ends| direction.on_page(Area { x: Extent::between(ends[0], ends[1]), y })).collect()
}
