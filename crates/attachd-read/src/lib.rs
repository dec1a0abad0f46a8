//! Reads a file as Markdown.
#![warn(missing_docs)]

mod detect;
mod formats;
mod limits;
mod members;
mod ocr;
mod options;
mod picture;
mod program;
mod reader;
mod recording;
mod registry;
mod text;

use attachd_core::Result;

pub use self::{
    detect::{ReadSeek, is_container},
    formats::pdf::{Folio, Shows, Sight, Survey, survey},
    ocr::{OCR_FAILED, tesseract_languages},
    options::Options,
    picture::{CONVERTED, Drawn, Fit, Fitted, HEIF_ADVICE, View, heif_program},
    program::Program,
    reader::{Document, Reader},
    recording::{FFMPEG_ADVICE, Piece, RECORDINGS, extension_of as recording_extension, split_recording},
    registry::Attempt,
    text::decode,
};

/// Reads a file with the usual [`Options`]. Its bytes decide its type, and then its name.
pub fn read(bytes: &[u8], name: &str) -> Result<Document> {
    Reader::default().read(bytes, name)
}
