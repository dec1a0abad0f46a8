//! The `ingest` section of the configuration.

use std::{path::PathBuf, time::Duration};

use attachd_read::{Options, Program};
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub ocr: Switch,
    /// Tesseract's names for them, such as `eng` and `deu`.
    pub ocr_languages: Vec<String>,
    pub ocr_max_pages: usize,
    /// For one stretch of a scan, and for splitting a recording.
    pub ocr_timeout_seconds: u64,
    pub libreoffice: Switch,
    pub timeout_seconds: u64,
    /// For each worker.
    pub memory_mb: u64,
    pub max_pixels: u64,
    /// Files being read at once.
    pub workers: usize,
    /// Each user's files that are waiting for a worker.
    pub queue: usize,
    pub programs: Vec<Program>,
    pub transcription: Option<Transcription>,
    /// Further folders that an operator's ingesters may write in.
    pub writable: Vec<PathBuf>,
    /// Whether they, and so all parsers, may use the network.
    pub network: bool,
    /// What no parser may see: the data directory and the configuration.
    #[serde(skip)]
    pub hidden: Vec<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let usual = Options::default();
        Self {
            ocr: Switch::Auto,
            ocr_languages: usual.ocr_languages,
            ocr_max_pages: usual.ocr_max_pages,
            ocr_timeout_seconds: 300,
            libreoffice: Switch::Auto,
            timeout_seconds: usual.time.as_secs(),
            memory_mb: 2048,
            max_pixels: usual.max_pixels,
            // More than the cores, so that a few slow files do not hold up the quick ones.
            workers: (2 * cores()).clamp(4, 16),
            queue: 128,
            programs: Vec::new(),
            transcription: None,
            writable: Vec::new(),
            network: false,
            hidden: Vec::new(),
        }
    }
}

impl Settings {
    /// OCR stops after so long to have its pages saved. An archive's time must hold a stretch too.
    pub(crate) fn ocr_stretch(&self) -> Duration {
        const LONGEST: Duration = Duration::from_secs(10);
        LONGEST.min(Duration::from_secs(self.ocr_timeout_seconds.min(self.timeout_seconds)) / 4)
    }

    /// It follows a file's links, so it never runs where it could reach the network.
    pub fn uses_libreoffice(&self) -> bool {
        self.libreoffice == Switch::Auto && !self.network
    }

    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.ocr = self.ocr == Switch::Auto;
        options.ocr_languages.clone_from(&self.ocr_languages);
        options.ocr_max_pages = self.ocr_max_pages;
        options.libreoffice = self.uses_libreoffice();
        options.time = Duration::from_secs(self.timeout_seconds);
        options.max_pixels = self.max_pixels;
        options.programs.clone_from(&self.programs);
        options
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    /// On when it is installed.
    Auto,
    Off,
}

/// A service that turns speech into text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transcription {
    pub model: String,
    /// Default: OpenAI's own.
    pub base_url: Option<Url>,
    pub api_key_env: Option<String>,
    /// The largest file that it takes.
    #[serde(default = "usual_max_bytes")]
    pub max_bytes: u64,
}

/// OpenAI's limit of 25 MB, less room for the form around the file.
fn usual_max_bytes() -> u64 {
    24_000_000
}
