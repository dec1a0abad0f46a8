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
        push_lines(&mut pieces, &block);
        tables.push(block);
    }
    mark_margins(&mut pieces, page);
    for block in tables.iter().rev() {
        if let Block::Table { rows, bbox } = block {
            let rows: Vec<Vec<String>> = rows.iter().map(|row| cells(row)).collect();
            put_table(&mut pieces, &rows, bbox);
        }
    }
    pieces
}

/// Adds a piece for each line of `block` that has text. A table's row counts as a line.
fn push_lines(pieces: &mut Vec<Piece>, block: &Block) {
    let heading = match block {
        Block::Heading { level, .. } => *level,
        _ => 0,
    };
    let mut starts_block = true;
    let mut push = |line: &Line, text: String| {
        if !text.trim().is_empty() {
            pieces.push(Piece { text, in_margin: false, starts_block, heading, x: line.x, y: line.y });
            starts_block = false;
        }
    };
    match block {
        Block::Heading { lines, .. } | Block::Paragraph { lines, .. } => {
            for line in lines {
                push(line, text_of(line));
            }
        }
        Block::List { items, .. } => {
            for line in items.iter().flat_map(|item| &item.lines) {
                push(line, text_of(line));
            }
        }
        Block::Table { rows, .. } => {
            for row in rows {
                if let Some(first) = row.iter().find_map(|cell| cell.line.as_ref()) {
                    push(first, cells(row).join(" "));
                }
            }
        }
    }
}

fn mark_margins(pieces: &mut [Piece], page: &Page) {
    /// More than the leading of ordinary text, in points.
    const GAP: f32 = 18.0;
    for (edge, inward) in [(page.crop_box.y0, 1.0), (page.crop_box.y1, -1.0)] {
        let depth = |piece: &Piece| (piece.y - edge) * inward;
        let outermost = pieces.iter().map(depth).fold(f32::INFINITY, f32::min);
        let next = pieces.iter().map(depth).filter(|depth| *depth > outermost + 2.0).fold(f32::INFINITY, f32::min);
        if outermost < 0.13 * page.crop_box.height() && next - outermost > GAP {
            for piece in pieces.iter_mut().filter(|piece| depth(piece) <= outermost + 2.0) {
                piece.in_margin = true;
            }
        }
    }
}

fn put_table(pieces: &mut Vec<Piece>, rows: &[Vec<String>], area: &BBox) {
    if is_sparse(rows) {
        return;
    }
    let is_inside = |piece: &Piece| {
        (area.x0 - 2.0..=area.x1).contains(&piece.x) && (area.y0 - 2.0..=area.y1 + 2.0).contains(&piece.y)
    };
    let Some(first) = pieces.iter().position(is_inside) else { return };
    let inside = || pieces.iter().filter(|piece| is_inside(piece));
    // Figures with no rule between their rows would all land in one cell, and lose their rows.
    let baselines: HashSet<i32> = inside().map(|piece| (piece.y / 4.0) as i32).collect();
    if is_of_figures(rows) && baselines.len() > rows.len() * 3 / 2 + 1 {
        return;
    }
    if sorted_letters(inside().map(|piece| &piece.text)) != sorted_letters(rows.iter().flatten()) {
        return;
    }
    let text = table::render(rows);
    pieces.retain(|piece| !is_inside(piece));
    pieces.insert(first, Piece { text, in_margin: false, starts_block: true, heading: 0, x: f32::NAN, y: f32::NAN });
}

/// The grid of a chart has few cells filled.
fn is_sparse(rows: &[Vec<String>]) -> bool {
    let all: usize = rows.iter().map(Vec::len).sum();
    let filled = rows.iter().flatten().filter(|cell| !cell.is_empty()).count();
    let spread = rows.iter().filter(|row| row.iter().filter(|cell| !cell.is_empty()).count() > 1).count();
    spread < 2 || filled * 3 < all
}

/// Whether over a fifth of the characters are digits.
fn is_of_figures(rows: &[Vec<String>]) -> bool {
    let mut digits: usize = 0;
    let mut all: usize = 0;
    for c in rows.iter().flatten().flat_map(|cell| cell.chars()) {
        digits += usize::from(c.is_ascii_digit());
        all += 1;
    }
    digits * 5 > all
}

fn sorted_letters<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<char> {
    let mut letters: Vec<char> = texts.flat_map(|text| text.chars()).filter(|c| c.is_alphanumeric()).collect();
    letters.sort_unstable();
    letters
}

/// A row's texts, with an empty one for each further column that a cell spans.
fn cells(row: &[Cell]) -> Vec<String> {
    let mut texts = Vec::with_capacity(row.len());
    for cell in row {
        texts.push(cell.line.as_ref().map(text_of).unwrap_or_default());
        for _ in 1..cell.colspan {
            texts.push(String::new());
        }
    }
    texts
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
        let starts_block = piece.starts_block && !goes_on;
        let is_heading = piece.heading > 0 && !goes_on;
        if !out.is_empty() {
            out += if starts_block {
                "\n\n"
            } else if is_heading {
                " "
            } else {
                "\n"
            };
        }
        if starts_block && is_heading {
            out += &"#".repeat(usize::from(piece.heading).min(6));
            out += " ";
        }
        out += piece.text.trim_end();
    }
    if out.is_empty() { out } else { out + "\n" }
}
