//! What layout is given: all that a page shows, whether a PDF drew it or OCR read it.
//!
//! Places are in points, with `y` growing downwards.

use attachd_core::document::{Bounds, Style};

use super::geometry::{Area, Direction, Point};

pub(crate) struct Drawing<'a> {
    pub(crate) page: Area,
    /// In the order of drawing.
    pub(crate) runs: &'a [Run<'a>],
    /// Level and upright lines, each an area with no height or no width.
    pub(crate) strokes: &'a [Area],
    pub(crate) marks: &'a [Mark],
    /// With their addresses.
    pub(crate) links: &'a [Overlay],
    /// Those of a form's fields.
    pub(crate) values: &'a [Overlay],
    /// Where an area is on the page as a person sees it.
    pub(crate) shown: &'a dyn Fn(Area) -> Bounds,
    /// The text of runs that stand from left to right, and of which some are read from right to left.
    pub(crate) in_reading_order: &'a dyn Fn(&[&Run<'_>]) -> String,
}

/// Letters in one type on one line: a word, a part of one, or several.
#[derive(Debug, Clone)]
pub(crate) struct Run<'a> {
    pub(crate) text: &'a str,
    /// Its place among those of its page, as its source counts them.
    pub(crate) number: usize,
    /// Where its baseline starts and ends.
    pub(crate) start: Point,
    pub(crate) end: Point,
    pub(crate) area: Area,
    pub(crate) size: f32,
    /// `None` for slanting text, such as a watermark.
    pub(crate) direction: Option<Direction>,
    pub(crate) face: Face<'a>,
    /// Red, green and blue, from 0 to 1.
    pub(crate) colour: Option<(f32, f32, f32)>,
    /// What its source knows of it, such as that it is in doubt.
    pub(crate) style: Style,
    /// OCR read it, here or in the program that made the file.
    pub(crate) is_recognised: bool,
    /// It is one word, however near the next is and however wide its letters are.
    pub(crate) is_whole_word: bool,
    /// Its level, if its file calls it a heading.
    pub(crate) tagged_level: Option<u8>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Face<'a> {
    pub(crate) name: &'a str,
    pub(crate) is_bold: bool,
    pub(crate) is_italic: bool,
    pub(crate) is_monospace: bool,
    pub(crate) has_serifs: bool,
}

/// Something that is painted, and is no text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) kind: MarkKind,
    pub(crate) area: Area,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MarkKind {
    /// A box in a colour.
    Fill,
    /// A white box, which shows only by what it covers.
    Blank,
    Rule,
    /// It has curves or slanting lines.
    Shape,
    /// Anything else that white letters may show against.
    Ground,
}

/// Something that an annotation puts at a place on the page.
pub(crate) struct Overlay {
    pub(crate) area: Area,
    pub(crate) text: String,
}
