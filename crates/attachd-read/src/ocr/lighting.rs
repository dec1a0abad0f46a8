//! Evens out shadow and coloured ground, so that all print is dark on white.

use image::GrayImage;
use imageproc::filter::median_filter;

use super::page::{PAPER, resized, scaled};

/// The ground is found in a copy with about this many pixels across.
const SMALL_SIDE: f32 = 420.0;
/// In that copy's pixels. Its square is higher than a line of print, so most of it is never ink.
const RADIUS: u32 = 6;
/// Added to both sides of a ratio, so that the noise of a dark ground is not taken for ink.
const NOISE: f32 = 24.0;
/// Print that is lighter than its ground is read only on a ground darker than this.
const DARK: f32 = 150.0;
/// Within this share of its ground, a pixel is ground.
const GRAIN: f32 = 0.06;

/// A small copy of a picture without its print.
pub(super) struct Ground {
    pub(super) pixels: GrayImage,
    /// The pixels of the picture to one of these.
    pub(super) step: f32,
}

impl Ground {
    pub(super) fn of(picture: &GrayImage) -> Self {
        /// A narrow picture, such as a receipt or one word, has large print for its width.
        const LEAST_STEP: f32 = 3.0;
        let step = (picture.width().min(picture.height()) as f32 / SMALL_SIDE).max(LEAST_STEP);
        Self { pixels: median_filter(&scaled(picture, 1.0 / step), RADIUS, RADIUS), step }
    }

    pub(super) fn evened(&self, picture: &GrayImage) -> GrayImage {
        let table: Vec<u8> = (0..=u8::MAX).flat_map(|ground| (0..=u8::MAX).map(move |it| even(it, ground))).collect();
        let mut evened = resized(&self.pixels, picture.width(), picture.height());
        for (ground, &pixel) in evened.iter_mut().zip(picture.iter()) {
            *ground = table[usize::from(u16::from_be_bytes([*ground, pixel]))];
        }
        evened
    }
}

fn even(pixel: u8, ground: u8) -> u8 {
    let (pixel, ground, white) = (f32::from(pixel), f32::from(ground), f32::from(PAPER));
    let share = if pixel <= ground {
        1.0 - (ground - pixel) / ground.max(2.0 * NOISE)
    } else if ground < DARK {
        (white - pixel + NOISE) / (white - ground + NOISE)
    } else {
        1.0
    };
    (white * share / (1.0 - GRAIN)) as u8
}
