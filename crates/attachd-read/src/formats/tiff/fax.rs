//! Pages in black and white, as fax machines pack them. The general decoder has only one of their ways.

use fax::{
    Color,
    decoder::{decode_g3, decode_g4, pels},
};
use image::{DynamicImage, GrayImage, imageops, metadata::Orientation};

use super::Shape;

const WIDTH: usize = 256;
const HEIGHT: usize = 257;
const PACKING: usize = 259;
const BLACK_IS_ZERO: usize = 262;
const BIT_ORDER: usize = 266;
const STRIP_STARTS: usize = 273;
const ORIENTATION: usize = 274;
const STRIP_ROWS: usize = 278;
const STRIP_LENGTHS: usize = 279;
const RESOLUTIONS: [usize; 2] = [282, 283];
const GROUP_3_OPTIONS: usize = 292;

struct Tags<'a> {
    file: &'a [u8],
    shape: &'a Shape,
    page: usize,
}

impl Tags<'_> {
    /// A fraction is two numbers.
    fn all(&self, tag: usize) -> Option<Vec<usize>> {
        let number = |at, size| self.shape.number(self.file, at, size);
        let entry = (0..number(self.page, 2)?)
            .map(|index| self.page + 2 + 12 * index)
            .find(|&at| number(at, 2) == Some(tag))?;
        let (size, count) = match (number(entry + 2, 2)?, number(entry + 4, 4)?) {
            (3, count) => (2, count),
            (5, count) => (4, 2 * count),
            (_, count) => (4, count),
        };
        let start = if size * count <= 4 { entry + 8 } else { number(entry + 8, 4)? };
        (0..count).map(|index| number(start + size * index, size)).collect()
    }

    fn one(&self, tag: usize) -> Option<usize> {
        self.all(tag)?.first().copied()
    }
}

/// Nothing, unless the page at `page` is in Group 4, or in Group 3 line by line.
pub(super) fn decode(file: &[u8], shape: &Shape, page: usize, max_pixels: u64) -> Option<GrayImage> {
    let tags = Some(Tags { file, shape, page }).filter(|_| shape.offset_bytes == 4)?;
    let (width, height) = (u16::try_from(tags.one(WIDTH)?).ok()?, u16::try_from(tags.one(HEIGHT)?).ok()?);
    let size = Some(usize::from(width) * usize::from(height)).filter(|&size| size > 0 && size as u64 <= max_pixels)?;
    let paper = if tags.one(BLACK_IS_ZERO) == Some(1) { Color::Black } else { Color::White };
    let is_reversed = tags.one(BIT_ORDER) == Some(2);
    let strip_rows = tags.one(STRIP_ROWS).unwrap_or(usize::MAX).min(height.into());
    let mut pixels = Vec::new();
    for (start, length) in tags.all(STRIP_STARTS)?.into_iter().zip(tags.all(STRIP_LENGTHS)?) {
        let bytes =
            file.get(start..)?.get(..length)?.iter().map(|&byte| if is_reversed { byte.reverse_bits() } else { byte });
        let end = size.min(pixels.len() + strip_rows * usize::from(width));
        let line = |changes: &[u16]| {
            let room = end - pixels.len();
            pixels.extend(pels(changes, width).map(|colour| if colour == paper { 255 } else { 0 }).take(room));
        };
        match tags.one(PACKING)? {
            // A line is known to be whole only at the next one's mark.
            3 if tags.one(GROUP_3_OPTIONS).unwrap_or(0) & 1 == 0 => decode_g3(bytes.chain([0, 1].repeat(6)), line),
            4 => decode_g4(bytes, width, Some(strip_rows as u16), line),
            _ => return None,
        };
        if pixels.len() + usize::from(width) < end {
            return None;
        }
        pixels.resize(end, 255);
    }
    let page = GrayImage::from_raw(width.into(), height.into(), pixels)?;
    // In a fax's usual mode a line is twice as high as a dot is wide.
    let [across, down] = RESOLUTIONS.map(|tag| tags.all(tag).and_then(|it| it.first()?.checked_div(*it.get(1)?)));
    let mut page = DynamicImage::from(match across.zip(down) {
        Some((across, down)) if down > 0 && across > down * 3 / 2 => {
            imageops::resize(&page, page.width(), 2 * page.height(), imageops::Nearest)
        }
        _ => page,
    });
    let orientation = tags.one(ORIENTATION).and_then(|code| Orientation::from_exif(code.try_into().ok()?));
    page.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Some(page.into_luma8())
}
