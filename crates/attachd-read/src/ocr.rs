//! Text in pictures, read by the tesseract program.

use std::{ops::Range, path::PathBuf, process::Command, time::Duration};

use attachd_core::{
    Cause, Error, Result,
    document::{Block, Bounds, Text},
};
use image::{
    GrayImage, RgbaImage,
    imageops::{self, FilterType},
};

use crate::{Options, limits::RETRY_TIME, picture, program::pipe_through};

/// Tesseract takes no longer side than 32,767, and is slow long before.
const BAND_ROWS: u32 = 8000;
/// A screen's text is too small for it, so an image up to this wide is read at twice its size.
const SCREEN_WIDTH: u32 = 1600;
const MAX_WIDTH: u32 = 5000;
/// Below this mean confidence, a paragraph is a photograph's texture taken for letters.
const MIN_CONFIDENCE: f32 = 35.0;

#[derive(Clone)]
pub(crate) struct Tesseract {
    program: PathBuf,
    languages: String,
    pub(crate) max_pages: usize,
    /// No page is begun after this, so that the file is not lost to its time limit.
    pub(crate) time_for_pages: Duration,
}

/// The languages that tesseract has, if it is installed.
pub fn tesseract_languages() -> Option<Vec<String>> {
    let listed = Command::new("tesseract").arg("--list-langs").output().ok()?;
    Some(String::from_utf8_lossy(&listed.stdout).lines().skip(1).map(str::to_owned).collect())
}

impl Tesseract {
    pub(crate) fn find(options: &Options) -> Option<Self> {
        let program = which::which("tesseract").ok().filter(|_| options.ocr)?;
        Some(Self {
            program,
            languages: options.ocr_languages.join("+"),
            max_pages: options.ocr_max_pages,
            time_for_pages: options.ocr_time * 2 / 3,
        })
    }

    pub(crate) fn id(&self) -> String {
        format!("ocr-{}-{}", self.languages, self.max_pages)
    }

    /// The text in an image file.
    pub(crate) fn read_image(&self, bytes: &[u8], max_pixels: u64) -> Result<Vec<Block>> {
        let pixels = picture::decode(bytes, max_pixels)?;
        let most = u64::from(pixels.width().max(pixels.height())) * u64::from(MAX_WIDTH) / u64::from(pixels.width());
        let grey = greyed(&picture::shrink(pixels, most.try_into().unwrap_or(u32::MAX))?);
        let mut blocks = Vec::new();
        let mut top = 0;
        while top < grey.height() {
            let rows = end_of_band(&grey, top) - top;
            let mut band = imageops::crop_imm(&grey, 0, top, grey.width(), rows).to_image();
            if band.width() <= SCREEN_WIDTH {
                band = imageops::resize(&band, 2 * band.width(), 2 * rows, FilterType::CatmullRom);
            }
            let share = |row: u32| row as f32 / grey.height() as f32;
            blocks.extend(self.read(&band, 300.0, share(top)..share(top + rows))?);
            top += rows;
        }
        Ok(blocks)
    }

    /// `grey` is this `band` of its page, in fractions of the height.
    pub(crate) fn read(&self, grey: &GrayImage, dpi: f32, band: Range<f32>) -> Result<Vec<Block>> {
        let mut picture = format!("P5 {} {} 255\n", grey.width(), grey.height()).into_bytes();
        picture.extend_from_slice(grey);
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
        let table = pipe_through(command.env("OMP_THREAD_LIMIT", "1"), &picture).map_err(|_| {
            Error::unreadable(format!(
                "This file has no text layer, and OCR failed. Tesseract may lack the languages {}.",
                self.languages
            ))
            .with_retry_after(RETRY_TIME)
            .with_cause(Cause::OcrFailed)
        })?;
        let across = |x: f32| x / grey.width() as f32;
        let down = |y: f32| band.start + y / grey.height() as f32 * (band.end - band.start);
        let bounds =
            |[x, y, width, height]: [f32; 4]| Bounds::new([across(x), down(y), across(x + width), down(y + height)]);
        Ok(paragraphs(&String::from_utf8_lossy(&table), &bounds))
    }
}

pub(crate) fn greyed(pixels: &RgbaImage) -> GrayImage {
    let values = pixels.chunks_exact(4).map(picture::luma).collect();
    GrayImage::from_raw(pixels.width(), pixels.height(), values).unwrap_or_default()
}

/// A band ends at the plainest row near its limit, which is between two lines of text.
fn end_of_band(grey: &GrayImage, top: u32) -> u32 {
    let limit = top + BAND_ROWS;
    if limit >= grey.height() {
        return grey.height();
    }
    let contrast = |&y: &u32| -> u32 {
        (1..grey.width()).map(|x| u32::from(grey.get_pixel(x, y)[0].abs_diff(grey.get_pixel(x - 1, y)[0]))).sum()
    };
    (limit - 200..limit).min_by_key(contrast).unwrap_or(limit)
}

struct Word<'a> {
    paragraph: [&'a str; 2],
    line: &'a str,
    /// Its left, top, width and height, in pixels.
    pixels: [f32; 4],
    confidence: f32,
    text: &'a str,
}

impl<'a> Word<'a> {
    fn of_row(row: &'a str) -> Option<Self> {
        let cells: Vec<&str> = row.split('\t').collect();
        let ["5", _, block, paragraph, line, _, left, top, width, height, confidence, text] = cells[..] else {
            return None;
        };
        let pixels = [left, top, width, height].map(|number| number.parse().unwrap_or(0.0));
        let word = Self { paragraph: [block, paragraph], line, pixels, confidence: confidence.parse().ok()?, text };
        (!text.trim().is_empty()).then_some(word)
    }
}

/// The paragraphs in tesseract's table of words.
fn paragraphs(table: &str, bounds: &dyn Fn([f32; 4]) -> Bounds) -> Vec<Block> {
    let line = |words: &[Word<'_>]| {
        let text = Text::from(words.iter().map(|word| word.text).collect::<Vec<_>>().join(" "));
        text.with_bounds(words.iter().map(|word| bounds(word.pixels)).reduce(Bounds::union))
    };
    let paragraph = |words: &[Word<'_>]| {
        let confidence = words.iter().map(|word| word.confidence).sum::<f32>() / words.len() as f32;
        let lines: Vec<Text> = words.chunk_by(|a, b| a.line == b.line).map(line).collect();
        let mut block = Block::paragraph(Text::joined(&lines, "\n"));
        block.confidence = Some(confidence as u8);
        (confidence >= MIN_CONFIDENCE).then_some(block)
    };
    let words: Vec<Word<'_>> = table.lines().filter_map(Word::of_row).collect();
    words.chunk_by(|a, b| a.paragraph == b.paragraph).filter_map(paragraph).collect()
}
