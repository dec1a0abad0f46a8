//! How files are read.

use std::time::Duration;

use crate::Program;

/// Start from [`Options::default`], and change what you need.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Whether text in pictures is read, if an engine is installed.
    pub ocr: bool,
    /// Tesseract's names for them, such as `eng` and `deu`. Others are chosen by the script of the page.
    pub ocr_languages: Vec<String>,
    /// The most pages of one file that OCR reads.
    pub ocr_max_pages: usize,
    /// Whether LibreOffice is used, if it is installed. It is only as confined as your own process is.
    pub libreoffice: bool,
    /// The time for a file, apart from its OCR. An archive's members that are not begun well within it are omissions.
    pub time: Duration,
    /// The largest picture that is decoded.
    pub max_pixels: u64,
    /// Other programs that read files.
    pub programs: Vec<Program>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ocr: true,
            ocr_languages: vec!["eng".to_owned()],
            ocr_max_pages: 2000,
            libreoffice: true,
            time: Duration::from_secs(60),
            max_pixels: 120_000_000,
            programs: Vec::new(),
        }
    }
}
