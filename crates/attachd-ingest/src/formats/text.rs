//! Plain text, in whatever encoding it was saved.

use std::borrow::Cow;

use attachd_core::{Error, Result};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

pub(super) const TYPES: &[&str] =
    &["text/plain", "text/markdown", "application/json", "application/xml", "application/yaml", "image/svg+xml"];

/// Enough to tell an encoding, in lines that are not plain ASCII. The detector is too slow for the whole of a large
/// file.
const SAMPLE_BYTES: usize = 256 << 10;
const CONTEXT_BYTES: usize = 64;
const ESCAPE: u8 = 0x1b;

/// Text in any encoding that it is usually saved in.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).decode(bytes).0
}

pub(super) fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let telling = bytes[Encoding::iso_2022_jp_ascii_valid_up_to(bytes).saturating_sub(CONTEXT_BYTES)..]
        .split_inclusive(|&byte| byte == b'\n');
    let sample: Vec<u8> = telling
        .filter(|line| !line.is_ascii() || line.contains(&ESCAPE))
        .flatten()
        .copied()
        .take(SAMPLE_BYTES)
        .collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    let shown = without_signs(&without_strays(&sample));
    detector.feed(&shown, false);
    let had_only_signs = shown.is_ascii() && !sample.is_ascii();
    detector.guess(None, if had_only_signs { Utf8Detection::Deny } else { Utf8Detection::Allow })
}

/// The detector scores letters, so it would rather take `£5` for `Ł5`, and `µg` for `ľg`. It is not shown a byte that
/// stands alone, or with one letter.
fn without_signs(sample: &[u8]) -> Vec<u8> {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let is_sign = |word: &[u8]| word.len() <= 2 && word.iter().filter(|byte| !byte.is_ascii()).count() == 1;
    let words = sample.chunk_by(|a, b| is_letter(a) == is_letter(b));
    words.flat_map(|word| if is_sign(word) { b" " } else { word }).copied().collect()
}

/// The detector rules UTF-8 out for a single bad byte, so it is not shown those that are few beside the sound
/// characters.
fn without_strays(sample: &[u8]) -> Cow<'_, [u8]> {
    let strays = sample.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    let sound = || sample.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(|it| !it.is_ascii());
    if strays == 0 || sound().count() < 2 * strays - 1 {
        return sample.into();
    }
    sample.utf8_chunks().flat_map(|chunk| chunk.valid().bytes()).collect()
}

/// Whether a file that starts with `head` is text. A log may have a stray control character or two.
pub(crate) fn is_text(head: &[u8]) -> bool {
    if Encoding::for_bom(head).is_some() {
        return true;
    }
    let controls = head.iter().filter(|&&byte| matches!(byte, 1..=6 | 0x0e..=0x19 | 0x1c..=0x1f)).count();
    let zeros = head.iter().filter(|&&byte| byte == 0).count();
    controls * 200 + zeros * 25 <= head.len() || controls + zeros == 1 && head.len() > 8
}

/// The text, with every line ended by `\n` alone.
pub(super) fn read(bytes: &[u8]) -> Result<String> {
    if !is_text(&bytes[..bytes.len().min(8192)]) {
        return Err(Error::unreadable("The file holds binary data, not text. If it is text, save it as UTF-8."));
    }
    let text = decode(bytes);
    Ok(if text.contains(['\r', '\0']) {
        text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "")
    } else {
        text.into_owned()
    })
}
