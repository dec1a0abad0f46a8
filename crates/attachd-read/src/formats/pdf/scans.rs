//! Scanned pages, drawn for OCR.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Instant,
};

use attachd_core::{Cause, Sink, document::Block};
use image::GrayImage;
use pdfboss_core::Document;
use rayon::prelude::*;

use super::drawing::Painter;
use crate::formats::ocr::{Tesseract, greyed};

const DPI: f32 = 300.0;
/// A little over A4 at that resolution. Larger pages are drawn smaller.
const MAX_PIXELS: f32 = 10e6;

/// Why a scanned page was not read.
pub(super) struct Unread {
    pub(super) cause: Cause,
    pub(super) reason: String,
}

impl Unread {
    pub(super) fn new(cause: Cause, reason: &str) -> Self {
        Self { cause, reason: reason.to_owned() }
    }
}

/// The text of each of these pages, read in parallel, or why there is none.
pub(super) fn read(
    tesseract: &Tesseract,
    document: &Document,
    pages: &[usize],
    sink: &Sink<'_>,
) -> Vec<Result<Vec<Block>, Unread>> {
    let began = Instant::now();
    let seed = document.seed();
    let painter = Painter::default();
    let done = AtomicUsize::new(0);
    let read = |document: &mut Document, &index: &usize| {
        if began.elapsed() > tesseract.time_for_pages {
            return Err(Unread::new(Cause::Limit, "OCR ran out of time"));
        }
        let text = match draw(&painter, document, index) {
            Some((picture, dpi)) => {
                tesseract.read(&picture, dpi, 0.0..1.0).map_err(|_| Unread::new(Cause::OcrFailed, "OCR failed there"))
            }
            None => Err(Unread::new(Cause::Damaged, "it could not be drawn for OCR")),
        };
        sink.progress(done.fetch_add(1, Ordering::Relaxed) + 1, pages.len());
        text
    };
    pages.par_iter().with_max_len(1).map_init(|| Document::from_seed(seed.clone()), read).collect()
}

/// A page in grey, and its resolution.
fn draw(painter: &Painter, document: &Document, index: usize) -> Option<(GrayImage, f32)> {
    let page = document.page(index).ok()?;
    let (width, height) = page.size();
    let scale = (DPI / 72.0).min((MAX_PIXELS / (width * height)).sqrt());
    let picture = greyed(&painter.paint(document, &page, scale).ok()?.pixels);
    // A page far larger than paper is a picture that was placed at one point a pixel.
    Some((picture, if scale < 2.0 { DPI } else { 72.0 * scale }))
}
