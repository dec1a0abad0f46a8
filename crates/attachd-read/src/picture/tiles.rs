//! A long screenshot or a poster, cut into tiles in which its text can be read.

use attachd_core::Result;
use image::{RgbaImage, imageops::crop_imm};

use super::{Drawn, Fit, Nature, encode, luma, shrink};

/// Providers scale down whatever is longer or larger than these.
const TILE_SIDE: u32 = 1568;
const TILE_PIXELS: u32 = 1_150_000;
/// A line of text that one tile cuts is whole in the next.
const OVERLAP: u32 = 48;
const MAX_TILES: usize = 16;
/// Three tiles to a side.
const POSTER_SIDE: u32 = 3000;
const BLURRED: &str = "it is so long that it was scaled down, and small text may be unreadable";

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Strip,
    Poster,
}

impl Shape {
    /// `None` if one image shows all that there is to read.
    pub(super) fn of(pixels: &RgbaImage, fit: Fit) -> Option<Self> {
        let long = pixels.width().max(pixels.height());
        let scale = f64::from(fit.side.min(TILE_SIDE)) / f64::from(long);
        if Self::is_strip(pixels.width() as f32, pixels.height() as f32) {
            return (scale < 0.7 && Detail::of(pixels).has_ink()).then_some(Self::Strip);
        }
        (scale < 0.4 && long > POSTER_SIDE && Detail::of(pixels).is_print()).then_some(Self::Poster)
    }

    pub(crate) fn is_strip(width: f32, height: f32) -> bool {
        width.max(height) > 2.5 * width.min(height)
    }
}

/// What a sample of an image's pixels shows, each as a share of them.
struct Detail {
    /// Those that are at a sharp edge.
    edges: f64,
    /// Those of the commonest colour.
    ground: f64,
}

impl Detail {
    fn of(pixels: &RgbaImage) -> Self {
        let all = pixels.as_chunks::<4>().0;
        // An odd step, so that the samples do not fall in columns.
        let samples = all.chunks_exact((all.len() / 100_000).max(3) | 1);
        let count = samples.len().max(1) as f64;
        let mut colours = vec![0u32; 1 << 15];
        let mut edges = 0u32;
        for run in samples {
            let colour = run[0][..3].iter().fold(0, |colour, value| colour << 5 | usize::from(value >> 3));
            colours[colour] += 1;
            edges += u32::from(luma(&run[0]).abs_diff(luma(&run[2])) > 64);
        }
        Self { edges: f64::from(edges) / count, ground: f64::from(colours.into_iter().max().unwrap_or(0)) / count }
    }

    fn has_ink(&self) -> bool {
        self.edges > 0.001
    }

    /// Sharp marks on a plain ground, which few photographs have.
    fn is_print(&self) -> bool {
        self.edges > 0.002 && self.ground > 0.35
    }
}

pub(crate) fn in_tiles(pixels: RgbaImage, shape: Shape, nature: Nature, fit: Fit) -> Result<Drawn> {
    let side = fit.side.min(TILE_SIDE);
    let long = pixels.width().max(pixels.height());
    let short = pixels.width().min(pixels.height());
    let readable = match shape {
        Shape::Strip => (f64::from(side) / f64::from(short)).min(1.0),
        Shape::Poster => (f64::from(POSTER_SIDE) / f64::from(long)).min(1.0),
    };
    let scaled = |length: u32, scale: f64| ((f64::from(length) * scale) as u32).max(1);
    let mut scale = readable;
    while grid(scaled(pixels.width(), scale), scaled(pixels.height(), scale), side).len() >= MAX_TILES {
        scale *= 0.9;
    }
    let pixels = shrink(pixels, scaled(long, scale))?;
    let mut tiles = Vec::new();
    if let Shape::Poster = shape {
        // The whole comes first, to show how its tiles belong together.
        tiles.push(encode(pixels.clone(), nature, Fit { side: side.min(TILE_PIXELS.isqrt()), ..fit })?);
    }
    for Tile { across, down } in grid(pixels.width(), pixels.height(), side) {
        let tile = crop_imm(&pixels, across.start, down.start, across.length, down.length).to_image();
        tiles.push(encode(tile, nature, fit)?);
    }
    Ok(Drawn { tiles, flaw: (scale < 0.6 * readable).then(|| BLURRED.to_owned()) })
}

struct Tile {
    across: Stretch,
    down: Stretch,
}

#[derive(Clone, Copy)]
struct Stretch {
    start: u32,
    length: u32,
}

fn grid(width: u32, height: u32, side: u32) -> Vec<Tile> {
    let square = side.min(TILE_PIXELS.isqrt());
    let beside = |length: u32| (TILE_PIXELS / length).min(side);
    let (most_across, most_down) = if width <= side && width <= height {
        (width, beside(width))
    } else if height <= side {
        (beside(height), height)
    } else {
        (square, square)
    };
    let columns = stretches(width, most_across);
    let rows = stretches(height, most_down);
    rows.into_iter().flat_map(|down| columns.iter().map(move |&across| Tile { across, down })).collect()
}

/// The fewest equal stretches of at most `most` that cover `whole`, and overlap.
fn stretches(whole: u32, most: u32) -> Vec<Stretch> {
    if whole <= most {
        return vec![Stretch { start: 0, length: whole }];
    }
    let overlap = OVERLAP.min(most / 8);
    let count = (whole - overlap).div_ceil(most - overlap);
    let length = (whole - overlap).div_ceil(count) + overlap;
    (0..count).map(|index| Stretch { start: (index * (length - overlap)).min(whole - length), length }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn stretches_cover_the_whole_within_the_limit(whole in 1..50_000u32, most in 1..2000u32) {
            let mut covered = 0;
            for Stretch { start, length } in stretches(whole, most) {
                prop_assert!(start <= covered && length <= most);
                covered = start + length;
            }
            prop_assert_eq!(covered, whole);
        }
    }
}
