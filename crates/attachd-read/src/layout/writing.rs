//! Lines and tables in their order, as blocks.

use attachd_core::document::{Block, Kind, Text};

use super::{
    geometry::{Extent, median},
    lines::{Line, is_caption},
    order::Unit,
    phrases::{Phrase, join},
    tables::Table,
};

/// The sizes, as multiples of the body's, from which a line is a heading of the first level, and so on.
const HEADING_SIZES: [f32; 3] = [1.5, 1.25, 1.12];
const BOLD_HEADING: u8 = 4;
const HEADING_WORDS: usize = 24;
const HEADING_LINES: usize = 3;

/// A line of text, or a whole table.
pub(crate) struct Piece {
    pub(super) unit: Unit,
    /// A line's. A table has none until it is written.
    pub(crate) text: Text,
    /// Whether it is a line at the very top or bottom of the page, with space between it and the rest.
    pub(crate) in_margin: bool,
    /// Its level, or 0.
    heading: u8,
    starts_block: bool,
}

impl Piece {
    pub(super) fn of_table(table: Table) -> Self {
        Self { unit: Unit::Table(table), text: Text::default(), in_margin: false, heading: 0, starts_block: true }
    }

    pub(super) fn line(&self) -> Option<&Line> {
        match &self.unit {
            Unit::Line(line) => Some(line),
            Unit::Table(_) => None,
        }
    }

    pub(super) fn table(&self) -> Option<&Table> {
        match &self.unit {
            Unit::Table(table) => Some(table),
            Unit::Line(_) => None,
        }
    }

    /// Whether it is set larger than the body.
    pub(crate) fn is_large(&self) -> bool {
        (1..BOLD_HEADING).contains(&self.heading)
    }

    /// Whether `words` stand apart from the rest of the line.
    pub(crate) fn sets_apart(&self, words: &str) -> bool {
        self.line().is_some_and(|line| line.phrases.iter().any(|phrase| *phrase.text == *words))
    }

    /// Whether two lines, on any pages, are at one height.
    pub(crate) fn is_level_with(&self, other: &Self) -> bool {
        self.line().zip(other.line()).is_some_and(|(a, b)| (a.baseline - b.baseline).abs() < 2.0)
    }

    pub(crate) fn line_count(&self) -> usize {
        self.table().map_or(1, |table| table.rows.len())
    }

    /// Whether it is a table whose structure the Markdown may not do justice to.
    pub(crate) fn is_intricate_table(&self) -> bool {
        self.table().is_some_and(|table| table.is_intricate)
    }
}

/// The size of most of the letters.
pub(super) fn body_size(phrases: &[Phrase]) -> f32 {
    let mut sizes: Vec<(f32, usize)> = phrases.iter().map(|phrase| (phrase.size, phrase.text.len())).collect();
    sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut rest = sizes.iter().map(|&(_, letters)| letters).sum::<usize>() / 2;
    let middle = sizes.into_iter().find(|&(_, letters)| rest.checked_sub(letters).map(|left| rest = left).is_none());
    middle.map_or(10.0, |(size, _)| size)
}

fn is_bold(line: &Line) -> bool {
    line.phrases.iter().all(|phrase| phrase.is_bold)
}

/// The size of a line's longest phrase.
fn size_of(line: &Line) -> f32 {
    line.phrases.iter().max_by_key(|phrase| phrase.text.len()).map_or(line.size, |phrase| phrase.size)
}

/// `height` is the page's.
pub(super) fn pieces(units: Vec<Unit>, body: f32, height: Extent) -> Vec<Piece> {
    let of_unit = |unit| match unit {
        Unit::Line(line) => {
            Piece { text: line.text(), unit: Unit::Line(line), in_margin: false, heading: 0, starts_block: true }
        }
        Unit::Table(table) => Piece::of_table(table),
    };
    let mut pieces: Vec<Piece> = units.into_iter().map(of_unit).collect();
    mark_blocks(&mut pieces);
    let is_body_bold = 2 * pieces.iter().filter_map(Piece::line).filter(|line| is_bold(line)).count() > pieces.len();
    for block in pieces.chunk_by_mut(|_, next| !next.starts_block) {
        let level = heading_level(block, body, is_body_bold);
        block.iter_mut().for_each(|piece| piece.heading = level);
    }
    mark_margins(&mut pieces, height);
    pieces
}

/// A block ends at a wider step than the page's usual one, and where the type changes.
fn mark_blocks(pieces: &mut [Piece]) {
    let step = |pair: &[Piece]| {
        let (above, line) = (pair[0].line()?, pair[1].line()?);
        Some((line.baseline - above.baseline) / size_of(line))
    };
    let usual = median(pieces.windows(2).filter_map(step).filter(|step| (0.8..2.6).contains(step))).unwrap_or(1.2);
    for index in 1..pieces.len() {
        let pair = &pieces[index - 1..=index];
        let (Some(above), Some(line), Some(step)) = (pair[0].line(), pair[1].line(), step(pair)) else { continue };
        let runs_on = pair[1].text.starts_with(char::is_lowercase) && !pair[0].text.ends_with(['.', ':']);
        let is_alike =
            (size_of(above) / size_of(line) - 1.0).abs() < 0.1 && (runs_on || is_bold(above) == is_bold(line));
        let is_next = (0.0..1.22 * usual).contains(&step) || (step < 0.0 && runs_on);
        pieces[index].starts_block = !(is_alike && is_next);
    }
}

fn heading_level(block: &[Piece], body: f32, is_body_bold: bool) -> u8 {
    let Some(line) = block[0].line() else { return 0 };
    let words: usize = block.iter().map(|piece| piece.text.split(' ').count()).sum();
    let has_word = block[0].text.chars().filter(|c| c.is_alphabetic()).nth(1).is_some();
    if block.len() > HEADING_LINES || words > HEADING_WORDS || !has_word || line.phrases[0].is_item() {
        return 0;
    }
    if block.last().is_some_and(|last| last.text.ends_with(['.', ',', ';']) && words > 6) {
        return 0;
    }
    match HEADING_SIZES.iter().position(|least| size_of(line) >= least * body) {
        Some(level) => level as u8 + 1,
        None if block.iter().filter_map(Piece::line).all(is_bold)
            && !is_body_bold
            && line.phrases.len() <= 2
            && size_of(line) > 0.9 * body =>
        {
            BOLD_HEADING
        }
        None => 0,
    }
}

fn mark_margins(pieces: &mut [Piece], height: Extent) {
    /// More than the leading of ordinary text, in points.
    const GAP: f32 = 18.0;
    for edge in [height.start, height.end] {
        let depth = |piece: &Piece| match &piece.unit {
            Unit::Line(line) => (line.baseline - edge).abs(),
            Unit::Table(table) => (table.area.y.start - edge).abs().min((table.area.y.end - edge).abs()),
        };
        let outermost = pieces.iter().map(depth).fold(f32::INFINITY, f32::min);
        let next = pieces.iter().map(depth).filter(|depth| *depth > outermost + 2.0).fold(f32::INFINITY, f32::min);
        if outermost < 0.13 * height.length() && next - outermost > GAP {
            for piece in pieces.iter_mut().filter(|piece| piece.line().is_some() && depth(piece) <= outermost + 2.0) {
                piece.in_margin = true;
            }
        }
    }
}

pub(crate) fn blocks(pieces: &[Piece]) -> Vec<Block> {
    let goes_on = |last: &Piece, next: &Piece| {
        // A word that is broken at the end of a line goes on in the next, whatever the spacing.
        let is_broken = last.text.ends_with('-') && next.text.starts_with(char::is_lowercase);
        last.line().is_some() && (is_broken || !next.starts_block)
    };
    pieces.chunk_by(goes_on).map(block).collect()
}

fn block(pieces: &[Piece]) -> Block {
    let first = &pieces[0];
    let mut text = first.text.clone();
    pieces[1..].iter().for_each(|line| join(&mut text, "\n", &line.text));
    match first.table() {
        Some(table) => table.block(),
        None if first.heading > 0 => Block::heading(first.heading, text),
        None if is_caption(&text) => Block::new(Kind::Caption, text),
        None => Block::paragraph(text),
    }
}
