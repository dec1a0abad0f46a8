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
    /// Whether any of its text was read by OCR.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_ocr: bool,
    /// Whether its reader looked at each page, so that the next two lists are whole.
    pub is_surveyed: bool,
    /// The pages of a PDF that show something which their text lacks, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pages_to_see: Vec<PageToSee>,
    /// The pages of a PDF that are printed with another number than their place in the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub printed_numbers: Vec<PrintedNumber>,
    /// How many pages it has, without those of its members. 0 in what an earlier version stored.
    pub page_count: usize,
}

/// A page that a model should get a picture of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PageToSee {
    /// From 1.
    pub page: usize,
    /// What its text lacks.
    pub shows: Shows,
}

/// What a page shows that its text lacks. The first is the most that a model would miss.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shows {
    /// Writing that OCR is not sure of, or could not read.
    Doubt,
    /// A picture, a chart, a diagram, a scan or handwriting.
    Artwork,
    /// Mathematics that is more than a line of symbols.
    Formulas,
    /// Rows of figures that were not read as a table, or a table that may be misread.
    Table,
}

impl Shows {
    /// Whether a model that does not see the page misses something that is not in its text at all.
    pub fn is_lost_in_text(self) -> bool {
        matches!(self, Self::Doubt | Self::Artwork)
    }
}

/// The number that a page is printed with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PrintedNumber {
    /// Its place in the file, from 1.
    pub page: usize,
    /// The number on it.
    pub printed: usize,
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
    /// The kind of reason.
    #[serde(default)]
    pub cause: Cause,
    /// Why, as a clause for the user: "OCR found no text there".
    pub reason: String,
}

/// Why something was not read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// It is damaged, cut off or missing.
    Damaged,
    /// It needs a password.
    Locked,
    /// It is only linked to, and links are not followed.
    Linked,
    /// It is of a kind that is not read.
    Unsupported,
    /// It is past a limit of size, count or time.
    Limit,
    /// Its type is not allowed where it was sent.
    NotAllowed,
    /// It needs OCR, which is off or not installed.
    NoOcr,
    /// OCR could not be run. Reading the file again may do better.
    OcrFailed,
    /// OCR has not reached it yet, and is still reading.
    Pending,
    /// OCR could not make it out.
    Illegible,
    /// An ingester has not said.
    #[default]
    Other,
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

/// Such as "pages 3-5".
impl std::fmt::Display for Omitted {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pages { first, last } if first == last => write!(out, "page {first}"),
            Self::Pages { first, last } => write!(out, "pages {first}-{last}"),
            Self::Other(words) => out.write_str(words),
        }
    }
}

/// Such as "page 3 (it is damaged)".
impl std::fmt::Display for Omission {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} ({})", self.what, self.reason)
    }
}
