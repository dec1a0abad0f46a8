//! The headers, footers and comments of a Word 97 file. See [MS-DOC].
//!
//! [MS-DOC]: https://learn.microsoft.com/openspecs/office_file_formats/ms-doc/

use std::io::Cursor;

use super::{Compound, stream, u32_at, word::Margins};

// Offsets in the file information block.
const FLAGS: usize = 0x0b;
const STORY_LENGTHS: usize = 0x4c;
const HEADER_TABLE: usize = 0xf2;
const PIECE_TABLE: usize = 0x1a2;

/// Set in the place of a piece whose characters take one byte each.
const IS_NARROW: usize = 0x4000_0000;

// The characters around a field's code, and around what it shows.
const FIELD_BEGIN: u16 = 0x13;
const FIELD_SEPARATOR: u16 = 0x14;
const FIELD_END: u16 = 0x15;

pub(super) fn margins(bytes: &[u8]) -> Option<Margins> {
    let mut file = Compound::open(Cursor::new(bytes)).ok()?;
    let document = stream(&mut file, "WordDocument")?;
    let tables = stream(&mut file, if document.get(FLAGS)? & 2 == 0 { "0Table" } else { "1Table" })?;
    let table = |at: usize| tables.get(u32_at(&document, at)?..)?.get(..u32_at(&document, at + 4)?);
    let text = characters(&document, table(PIECE_TABLE)?)?;
    // The stories follow each other: body, footnotes, headers, an unused one, comments.
    let length = |story: usize| u32_at(&document, STORY_LENGTHS + 4 * story);
    let bands = text.get(length(0)? + length(1)?..)?;
    let comments = bands.get(length(2)? + length(3)?..)?.get(..length(4)?)?;

    let mut margins = Margins {
        comments: comments.split(|&unit| unit == 5).map(plain).filter(|text| !text.is_empty()).collect(),
        ..Margins::default()
    };
    let starts: Vec<usize> = table(HEADER_TABLE)?.chunks_exact(4).filter_map(|start| u32_at(start, 0)).collect();
    // Six separators come first. Then each section has two headers, two footers, a header and a footer.
    for (index, band) in starts.windows(2).enumerate().skip(6) {
        let list = if matches!(index % 6, 0 | 1 | 4) { &mut margins.headers } else { &mut margins.footers };
        let end = band[1].min(length(2)?);
        if let Some(units) = bands.get(band[0]..end) {
            list.push(plain(units));
        }
    }
    Some(margins)
}

/// The document's text, from its table of pieces.
fn characters(document: &[u8], mut table: &[u8]) -> Option<Vec<u16>> {
    while let [1, low, high, rest @ ..] = table {
        table = rest.get(usize::from(u16::from_le_bytes([*low, *high]))..)?;
    }
    let count = u32_at(table, 1)?.checked_sub(4)? / 12;
    let pieces = table.get(5..)?;
    let mut text = Vec::new();
    for index in 0..count {
        let length = u32_at(pieces, 4 * index + 4)?.checked_sub(u32_at(pieces, 4 * index)?)?;
        let at = u32_at(pieces, 4 * (count + 1) + 8 * index + 2)?;
        if at & IS_NARROW == 0 {
            let bytes = document.get(at..at + 2 * length)?;
            text.extend(bytes.chunks_exact(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]])));
        } else {
            let start = (at & (IS_NARROW - 1)) / 2;
            let bytes = document.get(start..)?.get(..length)?;
            let (decoded, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes);
            text.extend(decoded.encode_utf16());
        }
    }
    Some(text)
}

/// The words, without the codes of fields.
fn plain(units: &[u16]) -> String {
    let mut in_code = false;
    let mut shown = Vec::new();
    for &unit in units {
        match unit {
            FIELD_BEGIN => in_code = true,
            FIELD_SEPARATOR | FIELD_END => in_code = false,
            _ => {}
        }
        if !in_code {
            shown.push(unit);
        }
    }
    let text = String::from_utf16_lossy(&shown);
    text.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
