//! Finds the sheet of paper in a photo, by its edges: a shadow's are soft, and the paper's are sharp.

use image::{GrayImage, Luma};
use imageproc::{
    geometric_transformations::Projection,
    geometry::{contour_area, convex_hull},
    point::Point as Pixel,
};

use super::{blobs, lighting::Ground, page::corners};
use crate::layout::Point;

/// Across an edge, the ground changes by more than this many percent within a few pixels.
const EDGE_PERCENT: u8 = 12;
const EDGE_REACH: u32 = 2;
/// The paper takes at least this share of the photo.
const LEAST_SHARE: f32 = 0.15;
/// Four corners must hold this share of its outline, and it must fill this share of them.
const LEAST_FIT: f64 = 0.95;
const LEAST_FILL: f64 = 0.5;

/// What makes the paper a rectangle. Nothing, unless all four of its corners are in the picture.
pub(super) fn flattening(ground: &Ground) -> Option<Projection> {
    let (width, height) = (ground.pixels.width() as f32, ground.pixels.height() as f32);
    let (all, labels) = blobs::labelled(&contrasts(&ground.pixels), |percent| percent < EDGE_PERCENT);
    let is_inside = |blob: &&blobs::Blob| {
        blob.area.x.start > 0.0 && blob.area.y.start > 0.0 && blob.area.x.end < width && blob.area.y.end < height
    };
    let (largest, label) = all.iter().zip(1..).filter(|(blob, _)| is_inside(blob)).max_by_key(|(it, _)| it.pixels)?;
    if (largest.pixels as f32) < LEAST_SHARE * width * height {
        return None;
    }
    let ends_of_row = |row: image::buffer::EnumeratePixels<'_, Luma<u32>>| {
        let mut own = row.filter(|(.., it)| it[0] == label).map(|(x, y, _)| Pixel::new(x as i32, y as i32));
        [own.next(), own.last()]
    };
    let ends: Vec<Pixel<i32>> = labels.enumerate_rows().flat_map(|(_, row)| ends_of_row(row)).flatten().collect();
    let outline = convex_hull(ends);
    let found = four_corners(&outline)?;
    let fits = contour_area(&found) >= LEAST_FIT * contour_area(&outline);
    if !fits || (largest.pixels as f64) < LEAST_FILL * contour_area(&found) {
        return None;
    }
    let from = found.map(|corner| (corner.x as f32 * ground.step, corner.y as f32 * ground.step));
    let side = |a: usize, b: usize| distance(from[a], from[b]);
    Projection::from_control_points(from, corners(side(0, 1).max(side(3, 2)), side(0, 3).max(side(1, 2))))
}

/// For each pixel, by how many percent the ground differs around it.
fn contrasts(ground: &GrayImage) -> GrayImage {
    /// So that the noise of a dark desk is no edge.
    const FLOOR: u32 = 20;
    let at = |x: u32, y: u32| u32::from(ground.get_pixel(x.min(ground.width() - 1), y.min(ground.height() - 1))[0]);
    let percent = |a: u32, b: u32| (100 * a.abs_diff(b) / (a.max(b) + FLOOR)) as u8;
    GrayImage::from_fn(ground.width(), ground.height(), |x, y| {
        let across = percent(at(x.saturating_sub(EDGE_REACH), y), at(x + EDGE_REACH, y));
        Luma([across.max(percent(at(x, y.saturating_sub(EDGE_REACH)), at(x, y + EDGE_REACH)))])
    })
}

/// The points that lie furthest along each diagonal, clockwise from the top left.
fn four_corners(outline: &[Pixel<i32>]) -> Option<[Pixel<i32>; 4]> {
    let furthest = |x: i32, y: i32| outline.iter().copied().max_by_key(|point| x * point.x + y * point.y);
    Some([furthest(-1, -1)?, furthest(1, -1)?, furthest(1, 1)?, furthest(-1, 1)?])
}

fn distance(a: Point, b: Point) -> f32 {
    (a.0 - b.0).hypot(a.1 - b.1)
}
