//! The words in an EMF or WMF picture, such as a table that was pasted from a workbook. See [MS-EMF] and [MS-WMF].
//!
//! [MS-EMF]: https://learn.microsoft.com/openspecs/windows_protocols/ms-emf/
//! [MS-WMF]: https://learn.microsoft.com/openspecs/windows_protocols/ms-wmf/

use super::{
    compound::{u16_at, u32_at, utf16},
    decode,
};

const EMF_NARROW_TEXT: usize = 83;
const EMF_WIDE_TEXT: usize = 84;
const WMF_TEXT: usize = 0x0521;
const WMF_SPACED_TEXT: usize = 0x0a32;
/// Some programs put a header with the picture's size before a WMF.
const PLACEABLE: &[u8] = b"\xd7\xcd\xc6\x9a";
const PLACEABLE_BYTES: usize = 22;
const WMF_HEADER_BYTES: usize = 18;
const MAX_PIECES: usize = 20_000;

/// Letters that are drawn at once.
struct Piece {
    left: i64,
    /// The same as `left`, where the file does not say how wide its letters are.
    right: i64,
    top: i64,
    text: String,
}

/// `emf` or `wmf`, if it is either.
pub(crate) fn extension(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [1, 0, 0, 0, ..] if bytes.get(40..44) == Some(b" EMF") => Some("emf"),
        [1 | 2, 0, 9, 0, 0, 1 | 3, ..] => Some("wmf"),
        _ => bytes.starts_with(PLACEABLE).then_some("wmf"),
    }
}

/// A line for each row of text. What stands apart in a row is parted by a bar.
pub(super) fn words(bytes: &[u8]) -> String {
    let mut pieces: Vec<Piece> = match extension(bytes) {
        Some("emf") => records(bytes, |it| u32_at(it, 4)).filter_map(emf_piece).take(MAX_PIECES).collect(),
        _ => {
            let start = WMF_HEADER_BYTES + if bytes.starts_with(PLACEABLE) { PLACEABLE_BYTES } else { 0 };
            let all = records(bytes.get(start..).unwrap_or_default(), |it| Some(2 * u32_at(it, 0)?));
            all.filter_map(wmf_piece).take(MAX_PIECES).collect()
        }
    };
    pieces.retain(|piece| !piece.text.is_empty() && !piece.text.contains(char::is_control));
    pieces.sort_by_key(|piece| (piece.top.abs(), piece.left));
    let lines = pieces.chunk_by(|a, b| a.top == b.top).map(line).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

fn line(pieces: &[Piece]) -> String {
    let are_joined = |a: &Piece, b: &Piece| {
        let letter = (a.right - a.left) / a.text.chars().count() as i64;
        letter > 0 && b.left - a.right <= letter / 2
    };
    let cells = pieces.chunk_by(are_joined).map(|cell| cell.iter().map(|it| it.text.as_str()).collect::<String>());
    cells.map(|cell| cell.trim().to_owned()).filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" | ")
}

fn records(mut bytes: &[u8], length: fn(&[u8]) -> Option<usize>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || bytes.split_off(..length(bytes).filter(|&length| length > 0)?))
}

fn emf_piece(record: &[u8]) -> Option<Piece> {
    /// Its numbers are a font's glyphs, and not letters.
    const HAS_GLYPHS: usize = 0x10;
    let signed = |at: usize| Some(i64::from(u32_at(record, at)? as i32));
    let kind = u32_at(record, 0).filter(|kind| [EMF_NARROW_TEXT, EMF_WIDE_TEXT].contains(kind))?;
    let (count, letters) = (u32_at(record, 44)?, record.get(u32_at(record, 48)?..)?);
    let text = match kind {
        _ if u32_at(record, 52)? & HAS_GLYPHS != 0 => return None,
        EMF_WIDE_TEXT => utf16(letters.get(..2 * count)?),
        _ => decode(letters.get(..count)?).into_owned(),
    };
    let widths = u32_at(record, 72).filter(|&at| at > 0);
    let width: i64 = (0..count).map_while(|letter| signed(widths? + 4 * letter)).sum();
    let left = signed(36)?;
    Some(Piece { left, right: left + width, top: signed(40)?, text })
}

fn wmf_piece(record: &[u8]) -> Option<Piece> {
    const HAS_RECTANGLE: usize = 0x06;
    let signed = |at: usize| Some(i64::from(u16_at(record, at)? as i16));
    let (count, letters_at, place_at) = match u16_at(record, 4)? {
        WMF_TEXT => (u16_at(record, 6)?, 8, 8 + u16_at(record, 6)?.next_multiple_of(2)),
        WMF_SPACED_TEXT => (u16_at(record, 10)?, if u16_at(record, 12)? & HAS_RECTANGLE == 0 { 14 } else { 22 }, 6),
        _ => return None,
    };
    let text = decode(record.get(letters_at..letters_at + count)?).into_owned();
    let widths = Some(letters_at + count.next_multiple_of(2)).filter(|_| place_at < letters_at);
    let width: i64 = (0..count).map_while(|letter| signed(widths? + 2 * letter)).sum();
    let left = signed(place_at + 2)?;
    Some(Piece { left, right: left + width, top: signed(place_at)?, text })
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_wmf_gives_its_words_whatever_follows_them(word in "[a-z]{1,20}", rest in vec(any::<u8>(), 0..80)) {
            let mut letters = word.clone().into_bytes();
            letters.resize(word.len().next_multiple_of(2), 0);
            let length = (6 + letters.len() as u32 / 2).to_le_bytes();
            let head = [&[1, 0, 9, 0, 0, 3][..], &[0; 12], &length, &[0x21, 0x05, word.len() as u8, 0]].concat();
            prop_assert!(words(&[head, letters, vec![9, 0, 9, 0], rest].concat()).contains(&word));
        }
    }
}
