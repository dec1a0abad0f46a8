//! Reads a file as blocks with places: PDF, Office, mail, web pages, archives, tables and text.
//!
//! It is synchronous, and needs no server, runtime or network.
//!
//! ```
//! use attachd_read::document::Kind;
//!
//! let fares = attachd_read::read(b"Route;Fare\nNorth;12\nSouth;9\n", "fares.csv")?;
//! assert!(fares.markdown().contains("| North | 12 |"));
//! assert!(fares.omissions().is_empty());
//!
//! let table = fares.blocks().find(|block| matches!(block.kind, Kind::Table { .. })).unwrap();
//! assert_eq!(table.rows[2].cells[1].text.as_str(), "9");
//! # Ok::<(), attachd_read::Error>(())
//! ```
//!
//! A [`Reader`] takes [`Options`], and ingesters of your own.
#![warn(missing_docs)]

mod detect;
mod drawing;
mod formats;
mod layout;
mod libreoffice;
mod limits;
mod members;
mod ocr;
mod options;
mod picture;
mod program;
mod reader;
mod recording;
mod refusal;
mod registry;
mod text;

pub use attachd_core::{Cause, Document, Error, Omission, Omitted, Result, document};

pub use self::{
    detect::{ReadSeek, is_container},
    drawing::Printed,
    formats::{
        delimited::large::read_large_table,
        pdf::{Explained, explain, survey},
    },
    libreoffice::{LIBREOFFICE_ADVICE, libreoffice_program},
    ocr::{Memo, OCR_ADVICE, tesseract_languages, weights},
    options::Options,
    picture::{CONVERTED, Drawn, Fit, Fitted, HEIF_ADVICE, View, heif_program},
    program::Program,
    reader::Reader,
    recording::{
        FFMPEG_ADVICE, Piece, PieceLimit, extension_of as recording_extension, is_recording, recording_types,
        split_recording,
    },
    registry::Attempt,
    text::decode,
};

/// Where `attachd setup` installs the optional parts: `attachd` in `$XDG_CACHE_HOME`, or else in `~/.cache`.
pub fn cache_folder() -> std::path::PathBuf {
    let named = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    named.map_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"), Into::into).join("attachd")
}

/// Reads a file with the usual [`Options`]. Its bytes decide its type, and then its name.
pub fn read(bytes: &[u8], name: &str) -> Result<Document> {
    Reader::default().read(bytes, name)
}
