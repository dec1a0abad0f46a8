//! Text that a person cannot see: clipped away, transparent, invisible, tiny, or in the colour of its ground.

use std::cell::LazyCell;

use image::GrayImage;
use pdfboss_core::{Document, Page, Point, Rect};
use pdfboss_text::TextSpan;

use super::{
    drawing::Painter,
    marks::{Kind, Mark, Painting, Veil},
    runs,
};
use crate::ocr::greyed;

/// A letter that is narrower and lower than this, in points, is a speck.
const TINY: f32 = 1.6;
/// A span of which less than this share is within its clip is cut away.
const LEAST_SHOWN: f32 = 0.15;
/// Colours, and shades of grey, that differ by no more than this are one to the eye.
const SAME_COLOUR: u8 = 12;
/// In pixels to a point, for looking at a span.
const SCALE: f32 = 1.5;
const MAX_PIXELS: f32 = 4e6;
const SAME_PLACE: f32 = 0.5;
/// So many spans of a page are compared with its marks.
const MAX_COMPARED: usize = 4000;

/// For each span, whether it is unseen. White on bare paper is left to layout.
pub(super) fn of(spans: &[TextSpan], painting: &Painting, document: &Document, page: &Page) -> Vec<bool> {
    let mut colours: Vec<[u8; 3]> = painting.marks.iter().filter_map(fill).collect();
    colours.sort_unstable();
    colours.dedup();
    let pixels = LazyCell::new(|| {
        let (width, height) = page.size();
        let scale = SCALE.min((MAX_PIXELS / (width * height)).sqrt());
        Painter::default().paint(document, page, scale).ok().map(|painted| greyed(&painted.pixels))
    });
    let mut compared = 0..MAX_COMPARED;
    let mut last: Option<(&Veil, Point)> = None;
    let is_unseen = |span: &TextSpan| {
        // A veil's place is that of the first span after a move of the pen. The next go on where that ends.
        let starts_at = |at: Point| (at.x - span.x).abs().max((at.y - span.y).abs()) < SAME_PLACE;
        let going_on = last.filter(|(_, end)| starts_at(*end)).map(|(veil, _)| veil);
        let veil = painting.veils.iter().find(|veil| starts_at(veil.at)).or(going_on);
        last = veil.map(|veil| (veil, Point { x: span.end_x, y: span.end_y }));
        if veil.is_some_and(|veil| veil.clip.is_none_or(|clip| shown_share(span.bbox, clip) < LEAST_SHOWN))
            || is_tiny(span)
        {
            return true;
        }
        let under = || painting.marks.iter().rfind(|it| it.kind != Kind::Rule && it.area.contains(middle(span.bbox)));
        if span.invisible {
            // A searchable scan's text lies over its picture, and outlined text's over its shapes.
            let is_over = |it: &Mark| {
                matches!(it.kind, Kind::Image { .. } | Kind::Shape { .. } | Kind::OddInk)
                    && it.area.intersect(span.bbox).is_some()
            };
            return compared.next().is_some() && !painting.marks.iter().any(is_over);
        }
        let is_own = |colour: [u8; 3]| is_same(colour, span.color.unwrap_or_default());
        colours.iter().copied().any(is_own)
            && !span.text.trim().is_empty()
            && compared.next().is_some()
            && under().and_then(fill).is_some_and(is_own)
            // Paths may have holes, and clips any shape. Only the page itself is sure.
            && pixels.as_ref().is_some_and(|pixels| is_plain(pixels, span.bbox, page))
    };
    spans.iter().map(is_unseen).collect()
}

fn fill(mark: &Mark) -> Option<[u8; 3]> {
    if let Kind::Box { colour } = mark.kind { Some(colour) } else { None }
}

fn is_same(fill: [u8; 3], (red, green, blue): (f32, f32, f32)) -> bool {
    let own = [red, green, blue].map(|part| (part * f32::from(u8::MAX)) as u8);
    fill.iter().zip(own).all(|(a, b)| a.abs_diff(b) <= SAME_COLOUR)
}

fn is_tiny(span: &TextSpan) -> bool {
    let length = (span.end_x - span.x).hypot(span.end_y - span.y);
    span.size.abs() < TINY && length > 0.0 && length < TINY / 2.0 * span.text.chars().count() as f32
}

fn shown_share(area: Rect, clip: Rect) -> f32 {
    let size = |it: Rect| it.width() * it.height();
    if size(area) > 0.0 { area.intersect(clip).map_or(0.0, size) / size(area) } else { 1.0 }
}

fn middle(area: Rect) -> Point {
    Point { x: area.x0.midpoint(area.x1), y: area.y0.midpoint(area.y1) }
}

/// Whether the middle third of an area is all of one shade.
fn is_plain(pixels: &GrayImage, area: Rect, page: &Page) -> bool {
    let third = area.height() / 3.0;
    let band = Rect { y0: area.y0 + third, y1: area.y1 - third, ..area };
    let [left, top, right, bottom] = runs::shown(runs::area(band), page).edges();
    let pixel = |share: f64, side: u32| ((share * f64::from(side)) as u32).min(side.saturating_sub(1));
    let rows = pixel(top, pixels.height())..=pixel(bottom, pixels.height());
    let shades: Vec<u8> = rows
        .flat_map(|y| {
            (pixel(left, pixels.width()) + 1..pixel(right, pixels.width())).map(move |x| pixels.get_pixel(x, y)[0])
        })
        .collect();
    shades.iter().max().zip(shades.iter().min()).is_some_and(|(most, least)| most - least <= SAME_COLOUR)
}
