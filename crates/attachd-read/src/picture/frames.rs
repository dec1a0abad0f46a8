//! Files that hold several pictures, of which one is shown.

use std::io::Cursor;

use image::{
    AnimationDecoder, ImageFormat,
    codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder},
};

use super::heif::{self, is_heif};

/// As a clause, if the file has more than the picture that is decoded.
pub(crate) fn unshown_frames(bytes: &[u8]) -> Option<String> {
    if is_heif(bytes) {
        let count = heif::Contents::of(bytes).ok()?.count;
        return (count > 1).then(|| format!("the file holds {count} pictures, and only its main one is shown"));
    }
    let file = Cursor::new(bytes);
    let is_animated = match image::guess_format(bytes).ok()? {
        ImageFormat::Gif => GifDecoder::new(file).ok()?.into_frames().nth(1).is_some(),
        ImageFormat::Png => PngDecoder::new(file).ok()?.is_apng().ok()?,
        ImageFormat::WebP => WebPDecoder::new(file).ok()?.has_animation(),
        _ => false,
    };
    is_animated.then(|| "it is an animation, and only its first frame is shown".to_owned())
}
