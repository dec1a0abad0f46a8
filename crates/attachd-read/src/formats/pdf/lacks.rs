//! What a page's text layer lacks, and OCR may supply. Finding it costs an ordinary page nothing.

use std::collections::HashSet;

use pdfboss_core::{Document, Page, Rect};
use pdfboss_text::TextSpan;

use super::marks::{Kind, Mark};

/// A scanner's stamp or a page number is no text layer.
const STAMP_LETTERS: usize = 50;
/// Nor is a longer stamp, on a page that is shaped like paper, or any that keeps to the margins.
const LONG_STAMP_LETTERS: usize = 200;
const MAX_MARGIN_LETTERS: usize = 1000;
const MARGIN_SHARE: f32 = 0.12;
/// Pictures cover at least this share of a scanned page, and that of one with no text at all.
const SCAN_SHARE: f32 = 0.6;
const BARE_SHARE: f32 = 0.02;
/// A page with no text and a longer content stream has its text as outlines.
const OUTLINED_BYTES: usize = 10_000;
/// A picture that may be a table or a text is at least this wide and high, in points.
const LEAST_PICTURE: (f32, f32) = (170.0, 40.0);
/// One with more bytes to a square point is a photograph.
const MOST_DENSITY: f32 = 6.0;
/// Outlined text has so many shapes of a letter's size, of so many kinds, and is a fair part of its page's.
const LETTER_POINTS: std::ops::Range<f32> = 2.5..90.0;
const LEAST_OUTLINES: usize = 40;
const LEAST_KINDS: usize = 12;

#[derive(Default)]
pub(super) struct Lacks {
    /// The page is a picture, or its letters cannot be decoded.
    pub(super) all_text: bool,
    /// Much of its text is drawn as shapes.
    pub(super) outlined_text: bool,
    /// Large pictures with no text over them.
    pub(super) pictures: Vec<Picture>,
    pub(super) signs: Vec<super::signs::Sign>,
}

#[derive(Clone, Copy)]
pub(super) struct Picture {
    pub(super) area: Rect,
    /// Its bytes to a square point. Print has few.
    pub(super) density: f32,
}

pub(super) fn letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphanumeric()).count()
}

/// Fonts with no map to Unicode, or a wrong one, are as good as a picture.
pub(super) fn is_garbled(spans: &[TextSpan], letters: usize) -> bool {
    /// Cyrillic or Greek that is mapped as Latin has accents on nearly all its letters, as no language does.
    const MOST_ACCENTED_PERCENT: usize = 60;
    let foreign = || spans.iter().filter(|span| !span.text.is_ascii()).flat_map(|span| span.text.chars());
    let accented = foreign().filter(|c| ('À'..='ÿ').contains(c) && c.is_alphabetic()).count();
    foreign().filter(|&c| c == char::REPLACEMENT_CHARACTER).count() > letters
        || (letters >= STAMP_LETTERS / 2 && 100 * accented > MOST_ACCENTED_PERCENT * letters)
}

/// Whether a page shows a picture of text, and holds no more than a stamp.
pub(super) fn is_scan(document: &Document, page: &Page, spans: &[TextSpan], marks: &[Mark], letters: usize) -> bool {
    let images = marks.iter().filter(|mark| matches!(mark.kind, Kind::Image { .. }));
    let share = images.map(|image| size(image.area)).sum::<f32>() / size(page.crop_box);
    if letters == 0 {
        return share > BARE_SHARE || page.content(document).is_ok_and(|content| content.len() > OUTLINED_BYTES);
    }
    share > SCAN_SHARE && may_be_stamp(page, spans, letters)
}

fn may_be_stamp(page: &Page, spans: &[TextSpan], all: usize) -> bool {
    let bounds = page.crop_box;
    let is_in_margin = |span: &&TextSpan| {
        let across = (span.x - bounds.x0).min(bounds.x1 - span.x) / bounds.width();
        let down = (span.y - bounds.y0).min(bounds.y1 - span.y) / bounds.height();
        down < MARGIN_SHARE || (span.rotate != 0 && across < MARGIN_SHARE)
    };
    let (width, height) = page.size();
    let most = if height > width { LONG_STAMP_LETTERS } else { STAMP_LETTERS };
    let is_recognised = spans.iter().any(|span| span.invisible);
    let in_body = || spans.iter().filter(|span| !is_in_margin(span)).map(|span| letters(&span.text)).sum::<usize>();
    all < STAMP_LETTERS || (all < MAX_MARGIN_LETTERS && !is_recognised && in_body() < most)
}

pub(super) fn has_outlined_text(marks: &[Mark], letters: usize) -> bool {
    let is_letter = |mark: &&Mark| {
        matches!(mark.kind, Kind::Shape { .. })
            && [mark.area.width(), mark.area.height()].iter().all(|it| LETTER_POINTS.contains(it))
    };
    let shapes = || marks.iter().filter(is_letter);
    // A chart's markers are all of a few kinds.
    shapes().count() >= LEAST_OUTLINES.max(letters / 2)
        && shapes().map(|mark| mark.kind).collect::<HashSet<_>>().len() >= LEAST_KINDS
}

pub(super) fn pictures(marks: &[Mark], spans: &[TextSpan]) -> Vec<Picture> {
    let picture = |&Mark { kind, area }: &Mark| match kind {
        Kind::Image { length } => Some(Picture { area, density: length as f32 / size(area) }),
        _ => None,
    };
    let is_large = |it: &Picture| it.area.width() >= LEAST_PICTURE.0 && it.area.height() >= LEAST_PICTURE.1;
    let is_bare = |it: &Picture| {
        let is_over =
            |span: &&TextSpan| (it.area.x0..it.area.x1).contains(&span.x) && (it.area.y0..it.area.y1).contains(&span.y);
        spans.iter().filter(is_over).all(|span| span.text.trim().is_empty())
    };
    marks.iter().filter_map(picture).filter(|it| is_large(it) && it.density < MOST_DENSITY && is_bare(it)).collect()
}

fn size(area: Rect) -> f32 {
    area.width() * area.height()
}
