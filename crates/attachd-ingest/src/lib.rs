//! Internal to attachd, with no stable API: from bytes to something that a model can take.
//!
//! [`Ingest`] is the server's side. It reads headers and archive directories itself. All else is
//! parsed and decoded in a [`worker`] process.

mod detect;
mod formats;
mod picture;
mod pool;
mod registry;
mod settings;
mod wire;
pub mod worker;

use std::{io::Read, sync::Arc, time::Duration};

use attachd_core::{ByteStream, Error, ErrorKind, FileName, Ingester, MediaType, Method, Result};
use futures::future::BoxFuture;

pub use self::{
    detect::ReadSeek,
    formats::{decode, tesseract_languages},
    picture::{Fit, Picture},
    settings::{Ocr, Program, Settings},
};
use self::{
    pool::Pool,
    registry::Registry,
    wire::{Done, Job},
};

/// The most text that one file may give.
const MAX_TEXT_BYTES: u64 = 256 << 20;

/// Opens a file's bytes, once for each ingester that tries it.
pub type Source<'a> = &'a (dyn Fn() -> BoxFuture<'a, Result<ByteStream>> + Sync);

/// Tells types, and has workers extract text and fit images.
pub struct Ingest {
    settings: Settings,
    registry: Registry,
    pool: Arc<Pool>,
}

impl Ingest {
    /// `custom` must be what this program gives to [`worker::run`].
    pub fn new(settings: Settings, custom: Vec<Arc<dyn Ingester>>) -> Result<Self> {
        let registry = Registry::new(&settings, custom);
        Ok(Self { pool: Pool::new(&settings)?, registry, settings })
    }

    /// Starts a worker, so that the first file does not wait for one.
    pub async fn warm(&self) -> Result<()> {
        self.pool.warm().await
    }

    /// A file's real type: the bytes decide, then the name, then the declared label.
    pub fn detect(&self, file: &mut dyn ReadSeek, name: &FileName, label: Option<&str>) -> std::io::Result<MediaType> {
        detect::detect(file, name, label, &|mime_type| self.registry.claimed_from_outside(mime_type))
    }

    /// Refuses an image whose header declares too many pixels. It decodes nothing.
    pub fn check_pixels(&self, file: &mut dyn Read) -> Result<()> {
        picture::check_header(file, self.settings.max_pixels)
    }

    /// Every type, or pattern of types, that has an ingester.
    pub fn types(&self) -> Vec<String> {
        self.registry.types()
    }

    /// Refuses a type that is no image and has no ingester.
    pub fn check_type(&self, mime_type: &MediaType) -> Result<()> {
        if mime_type.is_image() || self.registry.matching(mime_type).next().is_some() {
            return Ok(());
        }
        let message = match mime_type.as_str().strip_prefix("image/") {
            Some(kind) => {
                let kind = if kind.starts_with("hei") {
                    "HEIC".to_owned()
                } else {
                    kind.trim_start_matches("x-").to_uppercase()
                };
                format!("{kind} images ({mime_type}) are not supported. Convert the picture to JPEG or PNG.")
            }
            None => format!("Files of type {mime_type} are not supported."),
        };
        Err(Error::new(ErrorKind::UnsupportedMediaType, message))
    }

    /// Changes whenever the text for a file of this type might.
    pub fn version(&self, mime_type: &MediaType) -> String {
        let each =
            self.registry.matching(mime_type).map(|(_, ingester)| format!(" {}@{}", ingester.id(), ingester.version()));
        format!("{mime_type}{}", each.collect::<String>())
    }

    /// A file's text, from the first ingester that finds any.
    pub async fn text(
        &self,
        source: Source<'_>,
        size: u64,
        mime_type: &MediaType,
        name: &FileName,
    ) -> Result<(Method, ByteStream)> {
        self.check_type(mime_type)?;
        if size == 0 {
            return Err(Error::unreadable("The file is empty."));
        }
        for (index, ingester) in self.registry.matching(mime_type) {
            let job = Job::Ingest { ingester: index, mime_type: mime_type.clone(), name: name.clone() };
            let seconds = match ingester.method() {
                Method::Ocr => self.settings.ocr_timeout_seconds,
                _ => self.settings.timeout_seconds,
            };
            if let (Done::Text, text) = self.pool.run(job, source, size, Duration::from_secs(seconds)).await? {
                return Ok((ingester.method(), text));
            }
        }
        Err(Error::unreadable(match mime_type {
            pdf if *pdf != MediaType::PDF => "The file has no text.",
            _ if self.registry.has_ocr() => "This PDF has no text layer, and OCR found no text in it.",
            _ => {
                "This PDF has no text layer. It may be a scan, which needs OCR, and this server has OCR turned off or not installed."
            }
        }))
    }

    /// A copy of an image that is upright, has no metadata, and is within `fit`.
    pub async fn fit(&self, source: Source<'_>, size: u64, fit: Fit) -> Result<(Picture, ByteStream)> {
        match self.pool.run(Job::Fit(fit), source, size, Duration::from_secs(self.settings.timeout_seconds)).await? {
            (Done::Picture(picture), bytes) => Ok((picture, bytes)),
            _ => Err(Error::internal("A worker answered another question.")),
        }
    }
}

/// One of the types that this crate spells out itself.
fn known(mime_type: &str) -> MediaType {
    mime_type.parse().unwrap_or(MediaType::BINARY)
}
