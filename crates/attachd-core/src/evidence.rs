use serde::{Deserialize, Serialize};

use crate::Cid;

/// What the model that wrote a reply was given of one attachment, in its prompt or by its tools.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Given {
    /// What the model was told to call it. No two attachments of a conversation have the same.
    pub name: String,
    /// The attachment's CID.
    pub cid: Cid,
    /// How much of its text, or of an image.
    pub extent: Extent,
    /// The pages that it got some text of, if it got only a part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pages: Vec<PageRun>,
    /// The pages of a PDF that it got a picture of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub page_pictures: Vec<usize>,
    /// The pictures within the file that it got, by the numbers that the text marks them with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<usize>,
}

impl Given {
    /// Nothing of this attachment.
    pub fn new(name: String, cid: Cid) -> Self {
        Self { name, cid, extent: Extent::None, pages: Vec::new(), page_pictures: Vec::new(), pictures: Vec::new() }
    }
}

/// How much of something was given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extent {
    /// At most its name.
    None,
    /// Some passages, or an image's text alone.
    Part,
    /// All of it.
    Whole,
}

/// Pages in a row, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PageRun {
    /// The first of them.
    pub first: usize,
    /// The last of them.
    pub last: usize,
}

impl PageRun {
    /// The pages from `first` to `last`.
    pub fn new(first: usize, last: usize) -> Self {
        Self { first, last }
    }
}

/// A place at which a reply names its source, as in `[report.pdf, p. 3]`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Citation {
    /// The index of the reply's text part that has it.
    pub part: usize,
    /// Where its opening bracket is in that text, in characters (Unicode code points).
    pub start: usize,
    /// Where the text goes on after its closing bracket.
    pub end: usize,
    /// The name of the attachment, or the name that the reply wrote if there is none.
    pub name: String,
    /// The attachment's CID, if there is one of that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cid: Option<Cid>,
    /// The path of the file within the attachment that it names, if any. `pages` are then still the attachment's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// The pages that it names, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<PageRun>,
    /// Whether the model can have read what it cites.
    pub status: CitationStatus,
}

/// What a check of a [`Citation`] found. It does not say that the page supports the reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CitationStatus {
    /// The model was given text or a picture of each page, for this reply or an earlier one.
    Given,
    /// It was not.
    NotGiven,
    /// The file has fewer pages.
    NoSuchPage,
    /// The conversation has no file of that name.
    #[default]
    NoSuchFile,
}
