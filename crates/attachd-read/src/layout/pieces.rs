//! A page's lines and tables in their order, in the groups that will be blocks.

use attachd_core::document::{Bounds, Text};

use super::{
    geometry::{Extent, median},
    lines::{self, Line},
    order::Unit,
    phrases::Phrase,
    tables::Table,
};

/// Steps between baselines that may be the page's leading, and the usual one, as shares of the size.
const LEADINGS: std::ops::Range<f32> = 0.8..2.6;
const USUAL_LEADING: f32 = 1.2;
/// A step this much wider than the page's usual one ends a block.
const BLOCK_STEP: f32 = 1.22;
/// Large type is often set more loosely than the body, up to this.
const LOOSEST_TITLE: f32 = 1.7;
/// Sizes that differ by less than this share are one.
const SAME_SIZE: f32 = 0.1;
/// Type is large from this many times the body's size.
pub(super) const LARGE: f32 = 1.12;
/// A paragraph's first line is indented by this many times its size.
const INDENTS: std::ops::Range<f32> = 0.7..5.0;
/// A running line is within this share of the page's edge, and this many points from the rest.
const MARGIN_SHARE: f32 = 0.13;
const MARGIN_GAP: f32 = 18.0;
/// Lines that differ by less than this many points are level.
const LEVEL: f32 = 2.0;

/// A line of text, or a whole table.
pub(crate) struct Piece {
    pub(super) unit: Unit,
    /// A line's. A table has none until it is written.
    pub(crate) text: Text,
    /// Whether it is a line at the very top or bottom of the page, with space between it and the rest.
    pub(super) in_margin: bool,
    /// Whether it is among the shapes of a chart or a diagram.
    pub(super) in_figure: bool,
    /// Whether it runs another way than the rest of its page.
    pub(super) is_aside: bool,
    pub(super) starts_block: bool,
    /// The size of most of the letters on its page.
    pub(super) body: f32,
    /// Its level, or 0.
    pub(super) heading: u8,
    /// The name of the rule that made it a heading, or kept it from being one.
    pub(super) rule: Option<&'static str>,
}

impl Piece {
    fn new(unit: Unit, body: f32) -> Self {
        let text = if let Unit::Line(line) = &unit { line.text() } else { Text::default() };
        Self {
            unit,
            text,
            in_margin: false,
            in_figure: false,
            is_aside: false,
            starts_block: true,
            body,
            heading: 0,
            rule: None,
        }
    }

    pub(super) fn of_table(table: Table) -> Self {
        Self::new(Unit::Table(table), 0.0)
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
    pub(super) fn is_large(&self) -> bool {
        self.line().is_some_and(|line| line.main().size >= LARGE * self.body) && self.text.contains(char::is_alphabetic)
    }

    /// Whether `words` stand apart from the rest of the line.
    pub(super) fn sets_apart(&self, words: &str) -> bool {
        self.line().is_some_and(|line| line.phrases.iter().any(|phrase| *phrase.text == *words))
    }

    /// Whether two lines, on any pages, are at one height.
    pub(super) fn is_level_with(&self, other: &Self) -> bool {
        self.line().zip(other.line()).is_some_and(|(a, b)| (a.baseline - b.baseline).abs() < LEVEL)
    }

    pub(super) fn ends_sentence(&self) -> bool {
        let closings = |c: char| ")]\"'”’»".contains(c) || (c.is_numeric() && !c.is_ascii_digit());
        self.text.trim_end_matches(closings).ends_with(['.', '!', '?', ':', '。', '！', '？'])
    }

    /// Whether it goes on with a sentence of the line above.
    pub(super) fn runs_on_from(&self, above: &Self) -> bool {
        self.text.starts_with(char::is_lowercase) && !above.ends_sentence()
    }

    /// The bullet or number with which it begins an item of a list.
    pub(super) fn marker(&self) -> Option<&str> {
        self.text.split_once(' ').map(|(first, _)| first).filter(|first| lines::is_marker(first))
    }

    pub(crate) fn bounds(&self) -> Option<Bounds> {
        self.table().map_or_else(|| self.text.bounds(), |table| table.block().bounds())
    }

    /// Those of a line, or of a table's cells.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let cells = self.table().into_iter().flat_map(|table| table.rows.iter().flatten());
        cells.chain([&self.text]).map(Text::as_str)
    }

    pub(super) fn line_count(&self) -> usize {
        self.table().map_or(1, |table| table.rows.len())
    }

    /// Whether it is a table in which a figure may stand in the wrong cell.
    pub(crate) fn is_doubtful_table(&self) -> bool {
        self.table().is_some_and(|table| table.is_doubtful)
    }
}

/// Whether a piece is in the same block as the one before it.
pub(super) fn goes_on(_: &Piece, next: &Piece) -> bool {
    !next.starts_block
}

/// The size of most of the letters, given each text's size and length.
pub(super) fn usual_size(texts: impl Iterator<Item = (f32, usize)>) -> Option<f32> {
    let mut sizes: Vec<(f32, usize)> = texts.collect();
    sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut rest = sizes.iter().map(|&(_, letters)| letters).sum::<usize>() / 2;
    let middle = sizes.into_iter().find(|&(_, letters)| rest.checked_sub(letters).map(|left| rest = left).is_none());
    middle.map(|(size, _)| size)
}

pub(super) fn body_size(phrases: &[Phrase]) -> f32 {
    const WITHOUT_TEXT: f32 = 10.0;
    usual_size(phrases.iter().map(|phrase| (phrase.size, phrase.text.len()))).unwrap_or(WITHOUT_TEXT)
}

/// `height` is the page's.
pub(super) fn of(units: Vec<Unit>, body: f32, height: Extent) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = units.into_iter().map(|unit| Piece::new(unit, body)).collect();
    let steps = pieces.windows(2).filter_map(|pair| step(&pair[0], &pair[1]));
    let leading = median(steps.filter(|step| LEADINGS.contains(step))).unwrap_or(USUAL_LEADING);
    let mut first = 0;
    for index in 1..pieces.len() {
        pieces[index].starts_block = !continues(&pieces[first..index], &pieces[index], leading);
        first = if pieces[index].starts_block { index } else { first };
    }
    mark_margins(&mut pieces, height);
    pieces
}

fn step(above: &Piece, piece: &Piece) -> Option<f32> {
    let (above, line) = (above.line()?, piece.line()?);
    Some((line.baseline - above.baseline) / line.main().size)
}

/// A block ends at a wider step than the page's usual one, where the type changes, and where an item or an indented
/// paragraph begins.
fn continues(block: &[Piece], piece: &Piece, leading: f32) -> bool {
    let last = &block[block.len() - 1];
    let (Some(above), Some(line), Some(step)) = (last.line(), piece.line(), step(last, piece)) else { return false };
    let runs_on = piece.runs_on_from(last);
    // A word that is broken at the end of a line goes on in the next, whatever the spacing.
    if runs_on && last.text.ends_with('-') && last.is_large() == piece.is_large() {
        return true;
    }
    let (upper, lower) = (above.main(), line.main());
    let is_alike = (upper.size / lower.size - 1.0).abs() < SAME_SIZE
        && upper.tagged_level == lower.tagged_level
        && (runs_on || (above.is_bold(), above.is_monospace()) == (line.is_bold(), line.is_monospace()));
    let widest = if piece.is_large() { (BLOCK_STEP * leading).max(LOOSEST_TITLE) } else { BLOCK_STEP * leading };
    // A step upwards is to the next column.
    let is_next = (0.0..widest).contains(&step) || (step < 0.0 && runs_on);
    if !is_alike || !is_next || line.is_monospace() {
        return is_alike && is_next;
    }
    let is_after_short = block.len() > 1 && block[0].line().is_some_and(|it| above.x().end < it.x().end - upper.size);
    let is_bulleted = piece.marker().is_some_and(|marker| !marker.is_ascii());
    let is_numbered =
        piece.marker().is_some() && (last.ends_sentence() || is_after_short || block[0].marker().is_some());
    let is_indented = INDENTS.contains(&((line.x().start - above.x().start) / lower.size));
    let is_left_of_item = |first: &Line| block[0].marker().is_some() && line.x().start < first.x().start - lower.size;
    let ends_list =
        !runs_on && block[0].line().is_some_and(is_left_of_item) && (last.ends_sentence() || !above.main().is_prose);
    !(is_bulleted || is_numbered || ends_list || (is_indented && block.len() > 1 && last.ends_sentence()))
}

fn mark_margins(pieces: &mut [Piece], height: Extent) {
    for edge in [height.start, height.end] {
        let depth = |piece: &Piece| match &piece.unit {
            Unit::Line(line) => (line.baseline - edge).abs(),
            Unit::Table(table) => (table.area.y.start - edge).abs().min((table.area.y.end - edge).abs()),
        };
        let outermost = pieces.iter().map(depth).fold(f32::INFINITY, f32::min);
        let next = pieces.iter().map(depth).filter(|depth| *depth > outermost + LEVEL).fold(f32::INFINITY, f32::min);
        if outermost < MARGIN_SHARE * height.length() && next - outermost > MARGIN_GAP {
            for piece in pieces.iter_mut().filter(|piece| piece.line().is_some() && depth(piece) <= outermost + LEVEL) {
                piece.in_margin = true;
            }
        }
    }
}
