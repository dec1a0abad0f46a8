//! From a page's runs of text to Markdown.

use std::collections::HashSet;

use pdfboss_core::Page;
use pdfboss_output::{BBox, Block, Cell, Line, ReadingOrder, page_layout, page_layout_with_rulings};
use pdfboss_text::{Ruling, TextSpan};
use unicode_normalization::UnicodeNormalization;

use crate::formats::table;

/// A line of text, or a whole table.
pub(super) struct Piece {
    pub(super) text: String,
    /// Whether it is a line at the very top or bottom of the page, with space between it and the rest.
    pub(super) in_margin: bool,
    starts_block: bool,
    heading: u8,
    x: f32,
    y: f32,
}

/// The order comes from the layout without rulings, which is the more reliable. A ruled table takes
/// the place of its lines only if it has all their letters.
pub(super) fn pieces(spans: &[TextSpan], rulings: &[Ruling], page: &Page) -> Vec<Piece> {
    let mut tables = Vec::new();
    if rulings.len() >= 3 {
        tables = page_layout_with_rulings(spans, rulings, ReadingOrder::Content).blocks;
    }
    let mut pieces = Vec::new();
    for block in page_layout(spans, ReadingOrder::Content).blocks {
        let (heading, lines) = match &block {
            Block::Heading { level, lines, .. } => (*level, lines.iter().map(|line| (line, text_of(line))).collect()),
            Block::Paragraph { lines, .. } => (0, lines.iter().map(|line| (line, text_of(line))).collect()),
            Block::List { items, .. } => {
                (0, items.iter().flat_map(|item| &item.lines).map(|line| (line, text_of(line))).collect())
            }
            Block::Table { rows, .. } => (
                0,
                rows.iter()
                    .filter_map(|row| Some((row.iter().find_map(|cell| cell.line.as_ref())?, cells(row).join(" "))))
                    .collect::<Vec<_>>(),
            ),
        };
        pieces.extend(lines.into_iter().filter(|(_, text)| !text.trim().is_empty()).enumerate().map(
            |(index, (line, text))| Piece {
                text,
                in_margin: false,
                starts_block: index == 0,
                heading,
                x: line.x,
                y: line.y,
            },
        ));
        tables.push(block);
    }
    mark_margins(&mut pieces, page);
    for block in tables.iter().rev() {
        if let Block::Table { rows, bbox } = block {
            put_table(&mut pieces, &rows.iter().map(|row| cells(row)).collect::<Vec<_>>(), bbox);
        }
    }
    pieces
}

fn mark_margins(pieces: &mut [Piece], page: &Page) {
    /// More than the leading of ordinary text, in points.
    const GAP: f32 = 18.0;
    for (edge, inward) in [(page.crop_box.y0, 1.0), (page.crop_box.y1, -1.0)] {
        let depth = |piece: &Piece| (piece.y - edge) * inward;
        let outermost = pieces.iter().map(depth).fold(f32::INFINITY, f32::min);
        let next = pieces.iter().map(depth).filter(|depth| *depth > outermost + 2.0).fold(f32::INFINITY, f32::min);
        if outermost < 0.13 * page.crop_box.height() && next - outermost > GAP {
            pieces.iter_mut().filter(|piece| depth(piece) <= outermost + 2.0).for_each(|piece| piece.in_margin = true);
        }
    }
}

fn put_table(pieces: &mut Vec<Piece>, rows: &[Vec<String>], area: &BBox) {
    let filled = rows.iter().flatten().filter(|cell| !cell.is_empty()).count();
    let spread = rows.iter().filter(|row| row.iter().filter(|cell| !cell.is_empty()).count() > 1).count();
    // The grid of a chart has few cells filled.
    if spread < 2 || filled * 3 < rows.iter().map(Vec::len).sum() {
        return;
    }
    let is_inside = |piece: &Piece| {
        (area.x0 - 2.0..=area.x1).contains(&piece.x) && (area.y0 - 2.0..=area.y1 + 2.0).contains(&piece.y)
    };
    let sorted = |texts: &mut dyn Iterator<Item = &String>| {
        let mut letters: Vec<char> = texts.flat_map(|text| text.chars()).filter(|c| c.is_alphanumeric()).collect();
        letters.sort_unstable();
        letters
    };
    let Some(first) = pieces.iter().position(is_inside) else { return };
    // Figures with no rule between their rows would all land in one cell, and lose their rows.
    let (digits, all) = rows
        .iter()
        .flatten()
        .flat_map(|cell| cell.chars())
        .fold((0, 0), |(digits, all), c| (digits + usize::from(c.is_ascii_digit()), all + 1));
    let baselines: HashSet<i32> =
        pieces.iter().filter(|piece| is_inside(piece)).map(|piece| (piece.y / 4.0) as i32).collect();
    if digits * 5 > all && baselines.len() > rows.len() * 3 / 2 + 1 {
        return;
    }
    if sorted(&mut pieces.iter().filter(|piece| is_inside(piece)).map(|piece| &piece.text))
        == sorted(&mut rows.iter().flatten())
    {
        pieces.retain(|piece| !is_inside(piece));
        pieces.insert(
            first,
            Piece {
                text: table::render(rows),
                in_margin: false,
                starts_block: true,
                heading: 0,
                x: f32::NAN,
                y: f32::NAN,
            },
        );
    }
}

fn cells(row: &[Cell]) -> Vec<String> {
    let texts = |cell: &Cell| {
        [cell.line.as_ref().map(text_of).unwrap_or_default()]
            .into_iter()
            .chain((1..cell.colspan).map(|_| String::new()))
    };
    row.iter().flat_map(texts).collect()
}

/// A line's text, with ligatures and Arabic presentation forms folded.
fn text_of(line: &Line) -> String {
    let mut text = String::new();
    for c in line.inlines.iter().flat_map(|inline| inline.text.chars()) {
        match c {
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fdf}' => text.extend(c.nfkc()),
            // Word's bullets, in the Symbol and Wingdings fonts.
            '\u{f0b7}' | '\u{f0a7}' => text.push('•'),
            _ if c.is_control() => text.push(' '),
            _ => text.push(c),
        }
    }
    text.trim().to_owned()
}

pub(super) fn write(pieces: &[Piece]) -> String {
    let mut out = String::new();
    for piece in pieces {
        // A word that is broken at the end of a line goes on in the next, whatever the spacing.
        let goes_on = out.ends_with('-') && piece.text.starts_with(char::is_lowercase);
        out += match (out.is_empty(), piece.starts_block && !goes_on) {
            (true, _) => "",
            (_, true) => "\n\n",
            _ if piece.heading > 0 && !goes_on => " ",
            _ => "\n",
        };
        if piece.starts_block && !goes_on && piece.heading > 0 {
            out += &"#".repeat(usize::from(piece.heading).min(6));
            out += " ";
        }
        out += piece.text.trim_end();
    }
    if out.is_empty() { out } else { out + "\n" }
}
