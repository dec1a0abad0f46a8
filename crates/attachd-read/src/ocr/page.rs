//! A picture, prepared for reading: flat, straight, evenly lit, and without its rules.

use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer, images, pixels::U8};
use image::{GrayImage, Luma, RgbaImage, imageops};
use imageproc::geometric_transformations::{Border, Interpolation, Projection, warp_into};

use super::{lighting, paper, print, rules, skew};
use crate::{
    layout::{Area, Direction, Point},
    picture,
};

/// A little over A4 at 220 dots an inch, which is all that print needs.
const MAX_PIXELS: f32 = 5.5e6;
/// A long screenshot or till roll keeps this width, however many pixels that makes.
const STRIP_WIDTH: f32 = 1400.0;
/// Tesseract takes no longer side.
const MAX_SIDE: f32 = 30_000.0;
/// Flattening may not make a picture larger than this many times its size.
const MAX_GROWTH: f32 = 2.5;
pub(super) const PAPER: u8 = u8::MAX;
/// A prepared pixel that is darker than this is ink.
pub(super) const INK: u8 = 170;

#[derive(Clone)]
pub(super) struct Page {
    pub(super) pixels: GrayImage,
    /// Level and upright lines.
    pub(super) rules: Vec<Area>,
    /// Where its corners are in the original, in fractions of that, clockwise from the top left.
    pub(super) corners: [Point; 4],
}

impl Page {
    pub(super) fn prepare(original: GrayImage) -> Self {
        let original = at_working_size(original);
        let (width, height) = (original.width() as f32, original.height() as f32);
        let ground = lighting::Ground::of(&original);
        let even = ground.evened(&original);
        let flattening = paper::flattening(&ground).unwrap_or(Projection::scale(1.0, 1.0));
        let straightening = flattening.and_then(skew::straightening(&even, flattening));
        let (mut pixels, projection) = projected(even, straightening);
        let back = |corner: Point| {
            let (x, y) = projection.invert() * corner;
            (x / width, y / height)
        };
        let corners = corners(pixels.width() as f32, pixels.height() as f32).map(back);
        let rules = rules::take(&mut pixels);
        Self { pixels, rules, corners }
    }

    /// An area of it, turned so that text which runs that way is upright.
    pub(super) fn upright(&self, area: Area, direction: Direction) -> GrayImage {
        let (left, top) = (area.x.start as u32, area.y.start as u32);
        let (width, height) = ((area.x.end as u32).saturating_sub(left), (area.y.end as u32).saturating_sub(top));
        let part = imageops::crop_imm(&self.pixels, left, top, width, height).to_image();
        match direction {
            Direction::Right => part,
            Direction::Up => imageops::rotate90(&part),
            Direction::Left => imageops::rotate180(&part),
            Direction::Down => imageops::rotate270(&part),
        }
    }

    pub(super) fn area(&self) -> Area {
        Area::between((0.0, 0.0), (self.pixels.width() as f32, self.pixels.height() as f32))
    }

    /// The whole pixels of it that an area has.
    pub(super) fn within(&self, Area { x, y }: Area) -> Area {
        let whole = self.area();
        let corner = |x: f32, y: f32| (x.round().clamp(0.0, whole.x.end), y.round().clamp(0.0, whole.y.end));
        Area::between(corner(x.start, y.start), corner(x.end, y.end))
    }

    /// The same, with these areas blank.
    pub(super) fn without(&self, areas: impl Iterator<Item = Area>) -> Self {
        let mut rest = self.clone();
        for Area { x, y } in areas.map(|area| self.within(area)) {
            for row in y.start as u32..y.end as u32 {
                (x.start as u32..x.end as u32).for_each(|column| rest.pixels.put_pixel(column, row, Luma([PAPER])));
            }
        }
        rest
    }
}

pub(crate) fn greyed(pixels: &RgbaImage) -> GrayImage {
    let values = pixels.chunks_exact(4).map(picture::luma).collect();
    GrayImage::from_raw(pixels.width(), pixels.height(), values).unwrap_or_default()
}

/// Whether a picture is mostly lines of print, as a photograph, a logo and a chart are not.
pub(crate) fn is_print(picture: &GrayImage) -> bool {
    const SIDE: f32 = 1200.0;
    let small = scaled(picture, (SIDE / picture.width().max(picture.height()) as f32).min(1.0));
    print::fills(&Page::prepare(small).pixels)
}

/// Clockwise from the top left.
pub(super) fn corners(width: f32, height: f32) -> [Point; 4] {
    [(0.0, 0.0), (width, 0.0), (width, height), (0.0, height)]
}

pub(super) fn scaled(picture: &GrayImage, scale: f32) -> GrayImage {
    let side = |side: u32| (side as f32 * scale).round() as u32;
    resized(picture, side(picture.width()), side(picture.height()))
}

pub(super) fn resized(picture: &GrayImage, width: u32, height: u32) -> GrayImage {
    let mut target = GrayImage::from_pixel(width.max(1), height.max(1), Luma([PAPER]));
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    let source = images::TypedImageRef::<U8>::from_buffer(picture.width(), picture.height(), picture);
    let view = images::TypedImage::<U8>::from_buffer(target.width(), target.height(), &mut target);
    if let (Ok(source), Ok(mut view)) = (source, view) {
        // It fails only for a picture with no pixels, which is as good as blank.
        let _ = Resizer::new().resize_typed(&source, &mut view, &options);
    }
    target
}

fn at_working_size(picture: GrayImage) -> GrayImage {
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    let wanted = (MAX_PIXELS / (width * height)).sqrt().max(STRIP_WIDTH / width.min(height));
    let scale = wanted.min(MAX_SIDE / width.max(height));
    if scale < 1.0 { scaled(&picture, scale) } else { picture }
}

/// All of a picture through a projection, since words may lie outside what was taken for the paper. With it comes the
/// projection that was used: none, if it would change nothing or too much.
fn projected(picture: GrayImage, projection: Projection) -> (GrayImage, Projection) {
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    let moved = corners(width, height).map(|corner| projection * corner);
    let Area { x, y } = Area::around(moved.map(|corner| Area::between(corner, corner)));
    let is_bounded = x.length() * y.length() < MAX_GROWTH * width * height && x.length().max(y.length()) <= MAX_SIDE;
    let is_still = |(to, from): (&Point, Point)| (to.0 - from.0).hypot(to.1 - from.1) < 1.0;
    if moved.iter().zip(corners(width, height)).all(is_still) || !is_bounded {
        return (picture, Projection::scale(1.0, 1.0));
    }
    let projection = projection.and_then(Projection::translate(-x.start, -y.start));
    let mut flat = GrayImage::new(x.length().ceil() as u32, y.length().ceil() as u32);
    warp_into(&picture, projection, Interpolation::Bilinear, Border::Constant(Luma([PAPER])), &mut flat);
    (flat, projection)
}
