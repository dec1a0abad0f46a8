//! Pixels as PNG or JPEG, within a size.

use attachd_core::{Error, Result};
use image::{
    ExtendedColorType, ImageEncoder, RgbaImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
};
use pdfboss_render::{ImageFormat, Pixmap};

use super::{Fit, Fitted, shrink};

/// What a picture is of, which decides how it is best encoded.
#[derive(Clone, Copy)]
pub(crate) enum Nature {
    Photo,
    /// A screenshot or a drawing, whose small text JPEG would smear.
    Drawing,
    /// Many pages go in one request, so their size counts for more.
    Page,
    ScannedPage,
}

#[derive(Clone, Copy)]
enum Encoding {
    Png(CompressionType, FilterType),
    Jpeg { quality: u8 },
}

impl Nature {
    /// What it is tried as, in this order.
    fn encodings(self) -> &'static [Encoding] {
        const GOOD: Encoding = Encoding::Jpeg { quality: 88 };
        const FAIR: Encoding = Encoding::Jpeg { quality: 70 };
        match self {
            Self::Photo => &[GOOD, FAIR],
            Self::Drawing => &[Encoding::Png(CompressionType::Level(3), FilterType::Adaptive), GOOD, FAIR],
            Self::Page => &[Encoding::Png(CompressionType::Level(2), FilterType::NoFilter), GOOD, FAIR],
            Self::ScannedPage => &[Encoding::Jpeg { quality: 78 }, FAIR],
        }
    }

    /// A page counts as scanned if many of its pixels differ from their neighbours, as in a photo.
    pub(crate) fn of_page(pixels: &RgbaImage) -> Self {
        let all = pixels.as_chunks::<4>().0;
        let samples = all.chunks_exact(61);
        let count = samples.len();
        let changing = samples.filter(|run| run[0] != run[1]).count();
        if changing * 4 > count { Self::ScannedPage } else { Self::Page }
    }
}

/// `pixels` must be opaque.
pub(crate) fn encode(mut pixels: RgbaImage, nature: Nature, fit: Fit) -> Result<Fitted> {
    let mut side = fit.side.min(u16::MAX.into());
    while side > 0 {
        pixels = shrink(pixels, side)?;
        for &encoding in nature.encodings() {
            let fitted = encode_as(&pixels, encoding)?;
            if fitted.size as u64 <= fit.bytes {
                return Ok(fitted);
            }
        }
        side = pixels.width().max(pixels.height()) * 3 / 4;
    }
    Err(Error::unreadable("The image cannot be made small enough for this model."))
}

fn encode_as(pixels: &RgbaImage, encoding: Encoding) -> Result<Fitted> {
    let (width, height) = pixels.dimensions();
    let mut bytes = Vec::new();
    let mime_type = match encoding {
        Encoding::Jpeg { quality } => {
            let pixmap = Pixmap { width, height, data: pixels.to_vec() };
            // It keeps all the colours. Halving them would blur thin lines and labels.
            bytes = pixmap.encode(ImageFormat::Jpeg { quality }).map_err(Error::internal)?;
            "image/jpeg"
        }
        Encoding::Png(compression, filter) => {
            let rgba = pixels.as_chunks::<4>().0;
            let (samples, colours) = if rgba.iter().all(|it| it[0] == it[1] && it[1] == it[2]) {
                (rgba.iter().map(|it| it[0]).collect(), ExtendedColorType::L8)
            } else {
                let rgb: Vec<[u8; 3]> = rgba.iter().map(|it| [it[0], it[1], it[2]]).collect();
                (rgb.into_flattened(), ExtendedColorType::Rgb8)
            };
            let encoder = PngEncoder::new_with_quality(&mut bytes, compression, filter);
            encoder.write_image(&samples, width, height, colours).map_err(Error::internal)?;
            "image/png"
        }
    };
    Ok(Fitted { mime_type: mime_type.parse()?, width, height, size: bytes.len(), bytes: bytes.into() })
}
