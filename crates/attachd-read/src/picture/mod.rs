//! Pictures as providers take them: upright, without metadata, within their limits, and in tiles where one would blur.

mod encoding;
mod frames;
mod heif;
mod tiles;
mod wholeness;

use std::io::{Cursor, Read};

use attachd_core::{Error, MediaType, Result, document::Cells};
use bytes::Bytes;
use fast_image_resize::{
    Resizer,
    images::{TypedImage, TypedImageRef},
    pixels::U8x4,
};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbaImage};
use serde::{Deserialize, Serialize};

pub use self::heif::{HEIF_ADVICE, heif_program};
pub(crate) use self::{
    encoding::{Nature, encode},
    frames::unshown_frames,
    heif::is_heif,
    tiles::{Shape, in_tiles},
    wholeness::check_whole,
};

/// The types of picture that go into a message as a copy in JPEG or PNG.
pub const CONVERTED: &[&str] = &["image/heic", "image/heif", "image/avif", "image/bmp"];
/// Such a copy is within the limits of every door.
const COPY: Fit = Fit { side: 16_000, bytes: 10_000_000 };
/// A photo's header, with its metadata, lies within this.
const HEADER_BYTES: u64 = 256 << 10;

/// The most that a fitted copy may be.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Fit {
    /// Its longer side, in pixels.
    pub side: u32,
    /// Its size when it is encoded.
    pub bytes: u64,
}

impl Fit {
    /// Within the published limits of every provider.
    pub const USUAL: Self = Self { side: 2000, bytes: 3_750_000 };
}

/// Something in a file that can be drawn. Numbers count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum View {
    /// The file, which is an image.
    Whole,
    /// A page of a PDF. With LibreOffice, also a slide or a page of a text.
    Page(usize),
    /// These cells of a workbook's sheet, or else its top.
    Sheet(usize, Option<Cells>),
    /// What a document's text marks as `[Picture N]`.
    Picture(usize),
}

impl View {
    /// The page's or the picture's, from 1.
    pub fn number(self) -> usize {
        match self {
            Self::Whole => 1,
            Self::Page(number) | Self::Sheet(number, _) | Self::Picture(number) => number,
        }
    }
}

/// A view as a provider is sent it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Drawn {
    /// One, unless its text could not be read in one. They go along each row, from the top.
    pub tiles: Vec<Fitted>,
    /// What it lacks, as a clause: "some of its images could not be drawn".
    pub flaw: Option<String>,
}

impl Drawn {
    /// Gives each tile its bytes, from the start of `bytes`.
    pub fn take_bytes(&mut self, bytes: &mut Bytes) {
        for tile in &mut self.tiles {
            tile.bytes = bytes.split_to(tile.size.min(bytes.len()));
        }
    }
}

/// One encoded image. Its bytes travel and are stored apart from the rest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fitted {
    /// PNG or JPEG, as a rule.
    pub mime_type: MediaType,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The length of `bytes`.
    pub size: usize,
    /// The image file.
    #[serde(skip)]
    pub bytes: Bytes,
}

pub(crate) fn check_header(file: &mut dyn Read, max_pixels: u64) -> Result<()> {
    let mut head = Vec::new();
    file.take(HEADER_BYTES).read_to_end(&mut head)?;
    // A header that cannot be read here is the worker's to judge.
    dimensions(&head).map_or(Ok(()), |size| check_size(size, max_pixels))
}

/// `None` for what is no image that can be decoded here.
pub(crate) fn dimensions(bytes: &[u8]) -> Option<(u32, u32)> {
    ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?.into_dimensions().ok()
}

fn check_size((width, height): (u32, u32), max_pixels: u64) -> Result<()> {
    if u64::from(width) * u64::from(height) > max_pixels {
        return Err(Error::unreadable(format!(
            "The image is {width}×{height} pixels, over the limit of {max_pixels} pixels."
        )));
    }
    Ok(())
}

fn undecodable(error: ImageError) -> Error {
    Error::unreadable(match error {
        ImageError::Unsupported(_) => "The image is packed in a way that cannot be decoded. Save it as PNG or PDF.",
        _ => "The image is damaged, and cannot be decoded.",
    })
}

/// An image, upright and opaque.
pub(crate) fn decode(bytes: &[u8], max_pixels: u64) -> Result<RgbaImage> {
    let unpacked = is_heif(bytes).then(|| heif::decoded(bytes)).transpose()?;
    let mut reader = ImageReader::new(Cursor::new(unpacked.as_deref().unwrap_or(bytes))).with_guessed_format()?;
    // The pixel limit and the worker's memory limit stand in for the library's own.
    reader.limits(Limits::no_limits());
    let mut decoder = reader.into_decoder().map_err(undecodable)?;
    check_size(decoder.dimensions(), max_pixels)?;
    let orientation =
        decoder.orientation().ok().filter(|_| unpacked.is_none()).unwrap_or(image::metadata::Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    let has_alpha = image.has_alpha();
    image.apply_orientation(orientation);
    let mut pixels = image.into_rgba8();
    if has_alpha {
        flatten(&mut pixels);
    }
    Ok(pixels)
}

fn nature_of(bytes: &[u8]) -> Nature {
    let is_photo = is_heif(bytes) || image::guess_format(bytes).is_ok_and(|format| format == ImageFormat::Jpeg);
    if is_photo { Nature::Photo } else { Nature::Drawing }
}

/// A copy at its own size, upright and without metadata.
pub(crate) fn converted(bytes: &[u8], max_pixels: u64) -> Result<Fitted> {
    encode(decode(bytes, max_pixels)?, nature_of(bytes), COPY)
}

pub(crate) fn copy_of_grey(pixels: image::GrayImage) -> Result<Fitted> {
    encode(DynamicImage::from(pixels).into_rgba8(), Nature::Drawing, COPY)
}

pub(crate) fn draw(bytes: &[u8], fit: Fit, max_pixels: u64) -> Result<Drawn> {
    let pixels = decode(bytes, max_pixels)?;
    let nature = nature_of(bytes);
    let drawn = match Shape::of(&pixels, fit) {
        Some(shape) => in_tiles(pixels, shape, nature, fit)?,
        None => Drawn { tiles: vec![encode(pixels, nature, fit)?], flaw: None },
    };
    Ok(Drawn { flaw: drawn.flaw.or_else(|| unshown_frames(bytes)), ..drawn })
}

/// `pixels` with no side over `side`.
pub(crate) fn shrink(pixels: RgbaImage, side: u32) -> Result<RgbaImage> {
    let (width, height) = pixels.dimensions();
    let longest = width.max(height);
    if longest <= side {
        return Ok(pixels);
    }
    let scaled = |length: u32| ((f64::from(length) * f64::from(side) / f64::from(longest)).round() as u32).max(1);
    let source = TypedImageRef::<U8x4>::from_buffer(width, height, &pixels).map_err(Error::internal)?;
    let mut small = RgbaImage::new(scaled(width), scaled(height));
    let target = TypedImage::<U8x4>::from_buffer(small.width(), small.height(), &mut small);
    let opaque = fast_image_resize::ResizeOptions::new().use_alpha(false);
    Resizer::new().resize_typed(&source, &mut target.map_err(Error::internal)?, &opaque).map_err(Error::internal)?;
    Ok(small)
}

/// Providers differ in what they put behind transparent pixels, so this puts white there, or dark
/// grey where what is drawn is itself nearly white.
fn flatten(pixels: &mut RgbaImage) {
    let is_light = pixels.pixels().all(|pixel| pixel[3] < 128 || pixel.0[..3].iter().all(|&value| value > 200));
    let backdrop: u32 = if is_light { 48 } else { 255 };
    for pixel in pixels.as_chunks_mut::<4>().0.iter_mut().filter(|pixel| pixel[3] < 255) {
        let alpha = u32::from(std::mem::replace(&mut pixel[3], 255));
        for value in &mut pixel[..3] {
            *value = ((u32::from(*value) * alpha + backdrop * (255 - alpha)) / 255) as u8;
        }
    }
}

/// How bright a pixel looks.
pub(crate) fn luma(pixel: &[u8]) -> u8 {
    ((77 * u32::from(pixel[0]) + 150 * u32::from(pixel[1]) + 29 * u32::from(pixel[2])) >> 8) as u8
}
