//! Images: the pixel limit, and copies fitted to what providers take.

use std::io::{Cursor, Read};

use attachd_core::{Error, MediaType, Result};
use fast_image_resize::{PixelType, Resizer, images::Image};
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage, RgbaImage,
    codecs::{jpeg::JpegEncoder, png},
};
use serde::{Deserialize, Serialize};

use crate::known;

/// A photo's header, with its metadata, lies within this.
const HEADER_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy)]
enum Encoding {
    Png,
    Jpeg { quality: u8 },
}

/// What a photo is tried as, in this order.
const FOR_PHOTOS: &[Encoding] = &[Encoding::Jpeg { quality: 88 }, Encoding::Jpeg { quality: 70 }];
/// Lossless first for screenshots and drawings, whose small text JPEG would smear.
const FOR_DRAWINGS: &[Encoding] = &[Encoding::Png, Encoding::Jpeg { quality: 88 }, Encoding::Jpeg { quality: 70 }];

/// The most that a fitted copy may be.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Fit {
    pub side: u32,
    pub bytes: u64,
}

/// What a fitted copy is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Picture {
    pub mime_type: MediaType,
    pub width: u32,
    pub height: u32,
}

pub(crate) fn check_header(file: &mut dyn Read, max_pixels: u64) -> Result<()> {
    let mut head = Vec::new();
    file.take(HEADER_BYTES).read_to_end(&mut head)?;
    // A header that cannot be read here is the worker's to judge.
    let size = ImageReader::new(Cursor::new(head)).with_guessed_format()?.into_dimensions();
    size.map_or(Ok(()), |size| check_size(size, max_pixels))
}

fn check_size((width, height): (u32, u32), max_pixels: u64) -> Result<()> {
    if u64::from(width) * u64::from(height) > max_pixels {
        return Err(Error::unreadable(format!(
            "The image is {width}×{height} pixels, over the limit of {max_pixels} pixels."
        )));
    }
    Ok(())
}

fn undecodable(_: ImageError) -> Error {
    Error::unreadable("The image is damaged, and cannot be decoded.")
}

pub(crate) fn fit(bytes: &[u8], fit: Fit, max_pixels: u64) -> Result<(Picture, Vec<u8>)> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_photo = reader.format() == Some(ImageFormat::Jpeg);
    let encodings = if is_photo { FOR_PHOTOS } else { FOR_DRAWINGS };
    // The pixel limit and the worker's memory limit stand in for the library's own.
    reader.limits(Limits::no_limits());
    let mut decoder = reader.into_decoder().map_err(undecodable)?;
    check_size(decoder.dimensions(), max_pixels)?;
    let orientation = decoder.orientation().unwrap_or(image::metadata::Orientation::NoTransforms);
    let mut pixels = DynamicImage::from_decoder(decoder).map_err(undecodable)?.into_rgba8();

    let mut side = fit.side;
    loop {
        pixels = shrink(pixels, side)?;
        let mut upright = DynamicImage::from(flatten(&pixels));
        upright.apply_orientation(orientation);
        for &encoding in encodings {
            let (mime_type, encoded) = encode(&upright, encoding).map_err(undecodable)?;
            if encoded.len() as u64 <= fit.bytes {
                return Ok((Picture { mime_type, width: upright.width(), height: upright.height() }, encoded));
            }
        }
        side = pixels.width().max(pixels.height()) * 3 / 4;
        if side == 0 {
            return Err(Error::unreadable("The image cannot be made small enough for this model."));
        }
    }
}

fn shrink(pixels: RgbaImage, side: u32) -> Result<RgbaImage> {
    let (width, height) = pixels.dimensions();
    let longest = width.max(height);
    if longest <= side {
        return Ok(pixels);
    }
    let scaled = |length: u32| ((f64::from(length) * f64::from(side) / f64::from(longest)).round() as u32).max(1);
    let source = Image::from_vec_u8(width, height, pixels.into_raw(), PixelType::U8x4).map_err(Error::internal)?;
    let mut target = Image::new(scaled(width), scaled(height), PixelType::U8x4);
    Resizer::new().resize(&source, &mut target, None).map_err(Error::internal)?;
    RgbaImage::from_raw(target.width(), target.height(), target.into_vec())
        .ok_or_else(|| Error::internal("Resizing failed."))
}

/// Providers differ in what they put behind transparent pixels, so this puts white there, or dark
/// grey where what is drawn is itself nearly white.
fn flatten(pixels: &RgbaImage) -> RgbImage {
    let is_light = pixels.pixels().all(|pixel| pixel[3] < 128 || pixel.0[..3].iter().all(|&value| value > 200));
    let backdrop: u32 = if is_light { 48 } else { 255 };
    RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + backdrop * (255 - alpha)) / 255) as u8).into()
    })
}

fn encode(picture: &DynamicImage, encoding: Encoding) -> Result<(MediaType, Vec<u8>), ImageError> {
    let mut bytes = Vec::new();
    let mime_type = match encoding {
        Encoding::Jpeg { quality } => {
            picture.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
            "image/jpeg"
        }
        Encoding::Png => {
            let compression = png::CompressionType::Level(3);
            let encoder = png::PngEncoder::new_with_quality(&mut bytes, compression, png::FilterType::Adaptive);
            picture.write_with_encoder(encoder)?;
            "image/png"
        }
    };
    Ok((known(mime_type), bytes))
}
