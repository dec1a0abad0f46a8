//! How crooked a page is: the angle at which its rows, or its columns, of ink are sharpest.

use image::GrayImage;
use imageproc::geometric_transformations::Projection;

use super::page::INK;
use crate::layout::Point;

const MAX_POINTS: usize = 20_000;
/// Each search goes so many steps to both sides of the best angle so far, in degrees.
const SEARCHES: [(i16, f32); 3] = [(45, 1.0), (5, 0.2), (5, 0.04)];
/// A page is turned only if that makes it this much sharper. A few words are as sharp at many angles.
const LEAST_GAIN: f32 = 1.04;
/// The rows into which the ink is counted are so many pixels high.
const ROW_PIXELS: f32 = 3.0;

/// Clockwise and in radians, within an eighth of a turn, once the picture has gone through `flattening`.
pub(super) fn angle(even: &GrayImage, flattening: Projection) -> f32 {
    let count = even.iter().filter(|&&value| value < INK).count();
    let inked = even.enumerate_pixels().filter(|(.., value)| value[0] < INK);
    let sample = inked.step_by(count.div_ceil(MAX_POINTS).max(1));
    let points: Vec<Point> = sample.map(|(x, y, _)| flattening * (x as f32, y as f32)).collect();
    let rows = ((even.width() + even.height()) as f32 / ROW_PIXELS) as usize;
    let mut best = (0.0, sharpness(&points, 0.0, rows) * LEAST_GAIN);
    for (steps, step) in SEARCHES {
        let around = best.0;
        for degrees in (-steps..=steps).map(|number| around + f32::from(number) * step) {
            let sharpness = sharpness(&points, degrees, rows);
            if sharpness > best.1 {
                best = (degrees, sharpness);
            }
        }
    }
    f32::to_radians(best.0)
}

fn sharpness(points: &[Point], degrees: f32, rows: usize) -> f32 {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let along = |(across, down): Point| {
        let mut ink = vec![0.0_f32; 2 * rows + 2];
        for (x, y) in points {
            // A point is shared between two rows, or the pixels' own grid would be sharp.
            let place = ((x * across + y * down) / ROW_PIXELS + rows as f32).clamp(0.0, 2.0 * rows as f32);
            let row = place as usize;
            ink[row] += 1.0 - (place - row as f32);
            ink[row + 1] += place - row as f32;
        }
        ink.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f32>()
    };
    along((-sine, cosine)) + along((cosine, sine))
}
