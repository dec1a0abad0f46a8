//! Tells print from other pictures without reading it: by its many small blobs that stand in rows.

use image::GrayImage;

use super::{
    blobs::{self, Blob},
    page::INK,
};
use crate::layout::Area;

/// Of a letter, or of a word whose letters touch, in pixels.
const HEIGHTS: std::ops::Range<f32> = 4.0..80.0;
const LEAST_LETTERS: usize = 12;
/// The share of the ink that is letters, and the share of the inked part of the picture that they cover.
const LEAST_INK: f32 = 0.5;
const LEAST_COVER: f32 = 0.02;
/// A letter's neighbour is among so many blobs of about its baseline.
const NEAREST: usize = 3;

/// The blobs that stand in rows as letters do.
pub(super) fn letters(all: &[Blob]) -> Vec<&Blob> {
    let mut sized: Vec<_> = all.iter().filter(|blob| HEIGHTS.contains(&blob.area.y.length())).collect();
    sized.sort_by_key(|blob| ((blob.area.y.end / HEIGHTS.start) as u32, blob.area.x.start as u32));
    let has_neighbour = |&index: &usize| {
        let near = &sized[index.saturating_sub(NEAREST)..sized.len().min(index + NEAREST + 1)];
        near.iter().filter(|other| are_neighbours(sized[index].area, other.area)).count() > 1
    };
    (0..sized.len()).filter(has_neighbour).map(|index| sized[index]).collect()
}

/// `prepared` is straight, even and without rules.
pub(super) fn fills(prepared: &GrayImage) -> bool {
    let all = blobs::of(prepared, |value| value < INK);
    let letters = letters(&all);
    let size = |area: Area| area.x.length() * area.y.length();
    let ink = letters.iter().map(|blob| blob.pixels).sum::<usize>() as f32;
    let cover: f32 = letters.iter().map(|blob| size(blob.area)).sum();
    letters.len() >= LEAST_LETTERS
        && ink >= LEAST_INK * all.iter().map(|blob| blob.pixels).sum::<usize>() as f32
        && cover >= LEAST_COVER * size(Area::around(all.iter().map(|blob| blob.area)))
}

/// They stand on one baseline, are of like heights, and are no further apart than they are high.
fn are_neighbours(a: Area, b: Area) -> bool {
    const BASELINE_SHARE: f32 = 0.15;
    let (lower, higher) = (a.y.length().min(b.y.length()), a.y.length().max(b.y.length()));
    (a.y.end - b.y.end).abs() <= BASELINE_SHARE * higher && 2.0 * lower > higher && a.x.overlap(b.x) > -higher
}
