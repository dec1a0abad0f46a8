use serde::{Deserialize, Serialize};

use crate::{FileName, Label, MediaType, Result, Sink};

/// How a file's text was got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// The file holds the text.
    #[default]
    Text,
    /// Some or all of it was recognised in pictures, and may have errors.
    Ocr,
}

/// The file that an [`Ingester`] is asked to read.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Input<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// Its real type.
    pub mime_type: &'a MediaType,
    /// Its name.
    pub name: &'a FileName,
}

impl<'a> Input<'a> {
    /// A file to read.
    pub fn new(bytes: &'a [u8], mime_type: &'a MediaType, name: &'a FileName) -> Self {
        Self { bytes, mime_type, name }
    }
}

/// Reads one family of files as Markdown.
///
/// Ingesters run in a worker process with limits on time and memory, so one may block, and one
/// that panics or hangs fails only its own file. Of those that accept a type, the highest priority
/// runs first. If it finds no text, the next one runs.
pub trait Ingester: Send + Sync {
    /// A short name that no other ingester has.
    fn id(&self) -> &str;

    /// The media types that it reads. Patterns such as `text/*` are allowed.
    fn accepts(&self) -> Vec<String>;

    /// The file as Markdown, with a form feed between pages. Empty if it has no text.
    ///
    /// An error's message is shown to the user: see [`Error::unreadable`](crate::Error::unreadable).
    fn ingest(&self, input: Input<'_>) -> Result<String>;

    /// Writes the file's reading: its pages, its pictures, what was not read, and progress on the way.
    ///
    /// This is what attachd calls. By default it writes what [`Self::ingest`] gives.
    fn ingest_into(&self, input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
        sink.page(Label::Page, &self.ingest(input)?);
        Ok(())
    }

    /// Higher runs first. The built-in ingesters have 0, and OCR has -10. On a tie, yours runs first.
    fn priority(&self) -> i32 {
        0
    }

    /// What is written to `extracted.method`.
    fn method(&self) -> Method {
        Method::Text
    }

    /// Extracted text is cached under this. Change it when the output changes.
    fn version(&self) -> String {
        "1".to_owned()
    }
}
