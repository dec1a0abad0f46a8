//! Scanned pages, read by the tesseract program.

use std::{
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
};

use attachd_core::{Error, Result, Sink};
use pdfboss_core::Document;
use pdfboss_render::{GlyphPainting, RenderOptions, SubstituteSource, render_page_with_options};
use rayon::prelude::*;

use crate::{Ocr, Settings, formats::program::pipe_through};

const DPI: f32 = 300.0;
/// A little over A4 at that resolution. Larger pages are drawn smaller.
const MAX_PIXELS: f32 = 10e6;
/// Below this mean confidence, a paragraph is a photograph's texture taken for letters.
const MIN_CONFIDENCE: f32 = 35.0;

pub(in crate::formats) struct Tesseract {
    program: PathBuf,
    languages: String,
    pub(super) max_pages: usize,
}

/// The languages that tesseract has, if it is installed.
pub fn tesseract_languages() -> Option<Vec<String>> {
    let listed = Command::new("tesseract").arg("--list-langs").output().ok()?;
    Some(String::from_utf8_lossy(&listed.stdout).lines().skip(1).map(str::to_owned).collect())
}

impl Tesseract {
    pub(in crate::formats) fn find(settings: &Settings) -> Option<Self> {
        let program = which::which("tesseract").ok().filter(|_| settings.ocr == Ocr::Auto)?;
        Some(Self { program, languages: settings.ocr_languages.join("+"), max_pages: settings.ocr_max_pages })
    }

    pub(in crate::formats) fn id(&self) -> String {
        format!("ocr-{}-{}", self.languages, self.max_pages)
    }

    /// The text of each of these pages, read in parallel.
    pub(super) fn read_pages(&self, document: &Document, pages: &[usize], sink: &Sink<'_>) -> Result<Vec<String>> {
        let seed = document.seed();
        let done = AtomicUsize::new(0);
        let read = |document: &mut Document, &index: &usize| {
            let text = match draw(document, index) {
                Some((picture, dpi)) => self.read(&picture, dpi)?,
                None => String::new(),
            };
            sink.progress(done.fetch_add(1, Ordering::Relaxed) + 1, pages.len());
            Ok(text)
        };
        pages.par_iter().with_max_len(1).map_init(|| Document::from_seed(seed.clone()), read).collect()
    }

    fn read(&self, picture: &[u8], dpi: f32) -> Result<String> {
        let mut command = Command::new(&self.program);
        // Mode 1 finds which way up the page is. Its own threads only slow it beside ours.
        command.args([
            "stdin",
            "stdout",
            "--psm",
            "1",
            "--dpi",
            &format!("{dpi:.0}"),
            "-l",
            &self.languages,
            "-c",
            "tessedit_create_tsv=1",
        ]);
        let table = pipe_through(command.env("OMP_THREAD_LIMIT", "1"), picture).map_err(|_| {
            Error::unreadable(format!(
                "This PDF has no text layer, and OCR failed. Tesseract may lack the languages {}.",
                self.languages
            ))
        })?;
        Ok(text_of(&String::from_utf8_lossy(&table)))
    }
}

/// A page as a grey PGM picture, and its resolution.
fn draw(document: &Document, index: usize) -> Option<(Vec<u8>, f32)> {
    let page = document.page(index).ok()?;
    let (width, height) = page.size();
    let scale = (DPI / 72.0).min((MAX_PIXELS / (width * height)).sqrt());
    let options = RenderOptions {
        glyph_painting: GlyphPainting::Full,
        substitutes: SubstituteSource::Builtin,
        ..RenderOptions::default()
    };
    let drawn = render_page_with_options(document, &page, scale, &options).ok()?;
    let mut picture = format!("P5 {} {} 255\n", drawn.width, drawn.height).into_bytes();
    picture.extend(
        drawn.data.chunks_exact(4).map(|pixel| {
            ((77 * u32::from(pixel[0]) + 150 * u32::from(pixel[1]) + 29 * u32::from(pixel[2])) >> 8) as u8
        }),
    );
    // A page far larger than paper is a picture that was placed at one point a pixel.
    Some((picture, if scale < 2.0 { DPI } else { 72.0 * scale }))
}

struct Word<'a> {
    paragraph: [&'a str; 2],
    line: &'a str,
    confidence: f32,
    text: &'a str,
}

/// The text in tesseract's table of words.
fn text_of(table: &str) -> String {
    let words: Vec<Word<'_>> = table
        .lines()
        .filter_map(|row| match row.split('\t').collect::<Vec<_>>()[..] {
            ["5", _, block, paragraph, line, .., confidence, text] if !text.trim().is_empty() => {
                Some(Word { paragraph: [block, paragraph], line, confidence: confidence.parse().ok()?, text })
            }
            _ => None,
        })
        .collect();
    let is_sure = |words: &&[Word<'_>]| {
        words.iter().map(|word| word.confidence).sum::<f32>() >= MIN_CONFIDENCE * words.len() as f32
    };
    let line = |words: &[Word<'_>]| words.iter().map(|word| word.text).collect::<Vec<_>>().join(" ") + "\n";
    let paragraphs = words.chunk_by(|a, b| a.paragraph == b.paragraph).filter(is_sure);
    paragraphs
        .map(|words| words.chunk_by(|a, b| a.line == b.line).map(line).collect::<String>())
        .collect::<Vec<_>>()
        .join("\n")
}
