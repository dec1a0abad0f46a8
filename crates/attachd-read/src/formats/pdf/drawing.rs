//! A page as a picture.

use std::sync::Arc;

use attachd_core::{Error, Result};
use image::RgbaImage;
use pdfboss_core::{Document, Page};
use pdfboss_render::{
    GlyphPainting, RenderCache, RenderOptions, RenderReport, SkippedKind, SubstituteSource, render_page_reporting,
};
use pdfboss_text::{ReadingOrder, extract_spans};
use rayon::prelude::*;

use super::{numbering, open, stand_in_fonts};
use crate::picture::{Drawn, Fit, Nature, Shape, encode, in_tiles};

/// About 100 dots an inch on A4, at which a chart's smallest labels can be read. No provider scales it down far.
const PAGE_PIXELS: f32 = 950_000.0;
/// A page of this many points is no larger than A3, and its text is meant to be read whole.
const PAPER_SIDE: f32 = 1250.0;
/// Text of fewer pixels than this cannot be read.
const LEGIBLE_PIXELS: f32 = 7.0;
const POSTER_PIXELS: f32 = 6.5e6;
const STRIP_WIDTH: f32 = 1000.0;
const STRIP_PIXELS: f32 = 20e6;

/// These pages, counted from 1.
pub(crate) fn draw_pages(bytes: &[u8], numbers: &[usize], fit: Fit) -> Result<Vec<Result<Drawn>>> {
    let document = open(bytes)?;
    let (seed, slots) = (document.seed(), numbering::slots(&document));
    let painter = Painter::default();
    let draw = |document: &mut Document, &number: &usize| match slots.get(number.wrapping_sub(1)) {
        Some(slot) => painter.draw(document, slot.ok_or_else(undrawable)?, fit),
        None => Err(Error::unreadable(format!("There is no page {number}: the file has {} pages.", slots.len()))),
    };
    Ok(numbers.par_iter().map_init(|| Document::from_seed(seed.clone()), draw).collect())
}

/// With at most `scale` pixels to a point.
pub(crate) fn paint_first_page(bytes: &[u8], scale: f32) -> Result<RgbaImage> {
    let document = open(bytes)?;
    let page = document.page(0).map_err(|_| undrawable())?;
    let (width, height) = page.size();
    Ok(Painter::default().paint(&document, &page, scale.min((POSTER_PIXELS / (width * height)).sqrt()))?.pixels)
}

/// Draws the pages of one document, and loads each font once.
pub(super) struct Painter(RenderOptions);

pub(super) struct Painted {
    pub(super) pixels: RgbaImage,
    flaw: Option<&'static str>,
}

impl Default for Painter {
    fn default() -> Self {
        Self(RenderOptions {
            glyph_painting: GlyphPainting::Full,
            substitutes: SubstituteSource::Builtin,
            cache: Some(Arc::new(RenderCache::default())),
            oc: None,
        })
    }
}

impl Painter {
    fn draw(&self, document: &Document, index: usize, fit: Fit) -> Result<Drawn> {
        let page = document.page(index).map_err(|_| undrawable())?;
        let (width, height) = page.size();
        let at = |pixels: f32| (pixels / (width * height)).sqrt();
        let usual = at(PAGE_PIXELS).min((fit.side as f32 - 0.5) / width.max(height));
        let (scale, shape) = match tiled_shape(document, &page, usual) {
            Some(Shape::Strip) => ((STRIP_WIDTH / width.min(height)).min(at(STRIP_PIXELS)), Some(Shape::Strip)),
            Some(Shape::Poster) => (at(POSTER_PIXELS), Some(Shape::Poster)),
            None => (usual, None),
        };
        let Painted { pixels, flaw } = self.paint(document, &page, scale)?;
        let nature = Nature::of_page(&pixels);
        let mut drawn = match shape {
            Some(shape) => in_tiles(pixels, shape, nature, fit)?,
            None => Drawn { tiles: vec![encode(pixels, nature, fit)?], flaw: None },
        };
        drawn.flaw = flaw.map(str::to_owned).or(drawn.flaw);
        Ok(drawn)
    }

    pub(super) fn paint(&self, document: &Document, page: &Page, scale: f32) -> Result<Painted> {
        let (pixmap, report) = render_page_reporting(document, page, scale, &self.0).map_err(|_| undrawable())?;
        if report.skipped.iter().any(|skipped| skipped.kind == SkippedKind::PageContents) {
            return Err(undrawable());
        }
        let mut pixels = RgbaImage::from_raw(pixmap.width, pixmap.height, pixmap.data).ok_or_else(undrawable)?;
        let has_all_text = stand_in_fonts::paint(document, page, scale, &mut pixels);
        let flaw =
            if has_all_text { flaw_in(&report) } else { Some("some of its text is in a font that this server lacks") };
        Ok(Painted { pixels, flaw })
    }
}

/// `None` for a page that can be read in one picture at `scale`.
fn tiled_shape(document: &Document, page: &Page, scale: f32) -> Option<Shape> {
    let (width, height) = page.size();
    if width.max(height) <= PAPER_SIDE {
        return None;
    }
    if Shape::is_strip(width, height) {
        return Some(Shape::Strip);
    }
    let spans = extract_spans(document, page, ReadingOrder::Content).unwrap_or_default();
    let too_small: usize = spans.iter().filter(|it| it.size * scale < LEGIBLE_PIXELS).map(|it| it.text.len()).sum();
    (too_small > 200).then_some(Shape::Poster)
}

fn flaw_in(report: &RenderReport) -> Option<&'static str> {
    let lacks = |kind| report.skipped.iter().any(|skipped| skipped.kind == kind);
    let lacks_any = [SkippedKind::Image, SkippedKind::Form, SkippedKind::XObject].into_iter().any(lacks);
    lacks_any.then_some("some of its images could not be drawn")
}

fn undrawable() -> Error {
    Error::unreadable("The page is damaged, and cannot be drawn.")
}
