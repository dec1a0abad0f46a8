//! What the parser finds on a page, in the terms of layout.

use attachd_core::document::{Bounds, Style};
use pdfboss_core::{
    Page, Rect,
    structure::{StandardType, StructureElement},
};
use pdfboss_output::{Output, ReadingOrder, page_layout};
use pdfboss_text::{Ruling, TextSpan};
use unicode_normalization::char::is_combining_mark;

use super::marks::{Kind, Mark};
use crate::layout::{self, Area, Direction, Face, MarkKind, Run};

const MONOSPACE_NAMES: [&str; 4] = ["Courier", "Mono", "Consol", "Menlo"];
/// A baseline that rises by more than this share of its length slants. The text that is laid over a scan follows
/// each crooked line.
const MOST_RISE: f32 = 0.025;
const MOST_RISE_ON_SCAN: f32 = 0.2;
/// A line that is thicker than this, in points, is a band of colour.
const THICKEST_RULE: f32 = 6.0;

/// A PDF's `y` grows upwards.
pub(super) fn area(rect: Rect) -> Area {
    Area::between((rect.x0, -rect.y0), (rect.x1, -rect.y1))
}

pub(super) fn of<'a>(spans: &'a [TextSpan], unseen: &[bool]) -> Vec<Run<'a>> {
    spans.iter().zip(unseen).enumerate().map(|(number, (span, &is_unseen))| run(number, span, is_unseen)).collect()
}

fn run(number: usize, span: &TextSpan, is_unseen: bool) -> Run<'_> {
    let mut style = Style::empty();
    style.set(Style::STRUCK, span.strikethrough);
    style.set(Style::HIDDEN, is_unseen);
    let face = Face {
        name: &span.font_name,
        is_bold: span.bold,
        is_italic: span.italic,
        is_monospace: span.monospace || MONOSPACE_NAMES.iter().any(|name| span.font_name.contains(name)),
        has_serifs: span.serif || span.font_name.contains("Times"),
    };
    Run {
        text: &span.text,
        number,
        start: (span.x, -span.y),
        end: (span.end_x, -span.end_y),
        area: area(span.bbox),
        size: span.size,
        direction: direction(span),
        face,
        colour: span.color,
        style,
        tagged_level: tagged_level(span),
        is_recognised: span.invisible,
        is_whole_word: false,
    }
}

fn tagged_level(span: &TextSpan) -> Option<u8> {
    use StandardType::{H1, H2, H3, H4, H5, H6};
    let level =
        |it: &StructureElement| [H1, H2, H3, H4, H5, H6].into_iter().zip(1..).find(|(tag, _)| *tag == it.standard_type);
    span.structure.as_ref()?.path.iter().find_map(level).map(|(_, level)| level)
}

fn direction(span: &TextSpan) -> Option<Direction> {
    let (across, up) = ((span.end_x - span.x).abs(), (span.end_y - span.y).abs());
    let most = if span.invisible { MOST_RISE_ON_SCAN } else { MOST_RISE };
    if across.min(up) > most * across.max(up) && !span.text.contains(is_combining_mark) {
        return None;
    }
    Some(match span.rotate {
        _ if span.vertical => Direction::Down,
        90 => Direction::Up,
        180 => Direction::Left,
        270 => Direction::Down,
        _ => Direction::Right,
    })
}

/// The library puts right-to-left letters in order, since it knows each one's glyph.
pub(super) fn in_reading_order(runs: &[&Run<'_>], spans: &[TextSpan]) -> String {
    let spans: Vec<TextSpan> = runs.iter().map(|run| spans[run.number].clone()).collect();
    pdfboss_output::Text.render(&[page_layout(&spans, ReadingOrder::Content)])
}

/// A page's rules, and all else that it paints.
pub(super) fn strokes_and_marks(rulings: &[Ruling], marks: &[Mark]) -> (Vec<Area>, Vec<layout::Mark>) {
    let (bands, rules): (Vec<&Ruling>, Vec<&Ruling>) = rulings.iter().partition(|it| it.width > THICKEST_RULE);
    let stroke = |Ruling { start, end, .. }: &Ruling| Area::between((start.x, -start.y), (end.x, -end.y));
    let band = |band: &Ruling| {
        let Area { x, y } = stroke(band);
        let (across, down) = if x.length() > y.length() { (0.0, band.width) } else { (band.width, 0.0) };
        layout::Mark { kind: MarkKind::Fill, area: Area { x: x.grown(across / 2.0), y: y.grown(down / 2.0) } }
    };
    (rules.into_iter().map(stroke).collect(), marks.iter().map(mark).chain(bands.into_iter().map(band)).collect())
}

fn mark(mark: &Mark) -> layout::Mark {
    let kind = match mark.kind {
        Kind::Box { .. } => MarkKind::Fill,
        Kind::Blank => MarkKind::Blank,
        Kind::Rule => MarkKind::Rule,
        Kind::Shape { .. } => MarkKind::Shape,
        Kind::Image { .. } | Kind::OddInk => MarkKind::Ground,
    };
    layout::Mark { kind, area: area(mark.area) }
}

/// Where an area is on its page, once that is turned as it is shown.
pub(super) fn shown(Area { x, y }: Area, page: &Page) -> Bounds {
    let whole = area(page.crop_box);
    let corner = |x: f32, y: f32| {
        let (across, down) = ((x - whole.x.start) / whole.x.length(), (y - whole.y.start) / whole.y.length());
        match page.rotate.rem_euclid(360) {
            90 => (1.0 - down, across),
            180 => (1.0 - across, 1.0 - down),
            270 => (down, 1.0 - across),
            _ => (across, down),
        }
    };
    let (first, opposite) = (corner(x.start, y.start), corner(x.end, y.end));
    Bounds::new([first.0, first.1, opposite.0, opposite.1])
}
