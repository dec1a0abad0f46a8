//! The connected parts of a picture.

use image::{GrayImage, Luma};
use imageproc::{
    definitions::Image,
    region_labelling::{Connectivity, connected_components},
};

use crate::layout::Area;

#[derive(Clone, Copy)]
pub(super) struct Blob {
    pub(super) area: Area,
    pub(super) pixels: usize,
    /// Of its pixels' values.
    pub(super) sum: usize,
}

/// The blobs of the pixels that `is_in` takes, and for each pixel the number of its blob, from 1.
pub(super) fn labelled(picture: &GrayImage, is_in: impl Fn(u8) -> bool) -> (Vec<Blob>, Image<Luma<u32>>) {
    let mut mask = picture.clone();
    mask.iter_mut().for_each(|value| *value = u8::from(is_in(*value)));
    let labels = connected_components(&mask, Connectivity::Four, Luma([0]));
    let mut blobs: Vec<Blob> = Vec::new();
    for ((x, y, &Luma([label])), &value) in labels.enumerate_pixels().zip(picture.iter()) {
        let Some(index) = (label as usize).checked_sub(1) else { continue };
        let area = Area::between((x as f32, y as f32), (x as f32 + 1.0, y as f32 + 1.0));
        // Blobs are numbered in the order in which they are met.
        blobs.resize(blobs.len().max(index + 1), Blob { area, pixels: 0, sum: 0 });
        let blob = &mut blobs[index];
        *blob =
            Blob { area: Area::around([blob.area, area]), pixels: blob.pixels + 1, sum: blob.sum + usize::from(value) };
    }
    (blobs, labels)
}

pub(super) fn of(picture: &GrayImage, is_in: impl Fn(u8) -> bool) -> Vec<Blob> {
    labelled(picture, is_in).0
}
