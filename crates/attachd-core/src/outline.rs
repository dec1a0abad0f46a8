use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::MediaType;

/// What a reading knows of a file besides its text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Outline {
    /// Its first 5,000 pages, in order. A file without pages has one.
    pub pages: Vec<Page>,
    /// Each place at which the text marks a picture.
    pub pictures: Vec<PictureMark>,
    /// What was not read.
    pub omissions: Vec<Omission>,
    /// The files within it, at any depth.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
}

/// A file within a file. Its text is a part of that file's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Such as `logs/old.zip/app.log`.
    pub path: String,
    /// Its real type.
    pub mime_type: MediaType,
    /// In bytes, unpacked.
    pub size: u64,
    /// Its pages among those of the outer file, from 1. It has none if it was not read.
    pub pages: Range<usize>,
}

impl Member {
    #[doc(hidden)]
    pub fn new(path: String, mime_type: MediaType, size: u64, pages: Range<usize>) -> Self {
        Self { path, mime_type, size, pages }
    }
}

/// One page of a file's text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page {
    /// The byte of the text at which it starts.
    pub start: u64,
    /// What a person would call it.
    pub label: Label,
}

/// Where a text says `[Picture N]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PictureMark {
    /// The picture's number in its file, from 1. A picture that is repeated keeps it.
    pub number: usize,
    /// The page that it is on, from 1.
    pub page: usize,
    /// The byte of the text at which the mark starts.
    pub at: u64,
}

/// What a page is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Label {
    /// A page of a document.
    #[default]
    Page,
    /// A slide of a presentation.
    Slide,
    /// The sheet of a workbook that has this name.
    Sheet(String),
    /// The minute of a recording that begins at this second.
    Time(u32),
}

/// Something in a file that was not read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Omission {
    /// What it is.
    pub what: Omitted,
    /// Why, as a clause for the user: "OCR found no text there".
    pub reason: String,
}

/// The subject of an [`Omission`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Omitted {
    /// A run of pages, counted from 1.
    Pages {
        /// The first of them.
        first: usize,
        /// The last of them.
        last: usize,
    },
    /// Anything else, in words: "the attachment invoice.pdf".
    Other(String),
}

impl Omitted {
    /// One page, counted from 1.
    pub fn page(number: usize) -> Self {
        Self::Pages { first: number, last: number }
    }
}

/// Such as "page 3 (it is damaged)".
impl std::fmt::Display for Omission {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let reason = &self.reason;
        match &self.what {
            Omitted::Pages { first, last } if first == last => write!(out, "page {first} ({reason})"),
            Omitted::Pages { first, last } => write!(out, "pages {first}-{last} ({reason})"),
            Omitted::Other(words) => write!(out, "{words} ({reason})"),
        }
    }
}
