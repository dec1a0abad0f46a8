use serde::{Deserialize, Serialize};

use crate::{Cid, document::Bounds};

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
    /// The passages that it got, if it got only a part: the first byte of each in the file's text, and the byte after.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<[u64; 2]>,
}

impl Given {
    /// Nothing of this attachment.
    pub fn new(name: String, cid: Cid) -> Self {
        let (pages, page_pictures, pictures, passages) = Default::default();
        Self { name, cid, extent: Extent::None, pages, page_pictures, pictures, passages }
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
    /// The clause, heading, cells or other place that it names, as the reply wrote it. `pages` has its page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The line of its page at which that place begins, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The file's words there. They are never stored, so that they go when the file does.
    #[serde(skip)]
    pub words: String,
    /// Whether the model can have read what it cites.
    pub status: CitationStatus,
}

/// What a check of a [`Citation`] found. It does not say that the page supports the reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CitationStatus {
    /// The model was given the passage that it cites, or a picture of its page, for this reply or an earlier one.
    Given,
    /// It was not.
    NotGiven,
    /// The file has fewer pages.
    NoSuchPage,
    /// The file has no such clause, heading, cell or line.
    NoSuchPlace,
    /// What follows the file's name is no place that is understood.
    NotUnderstood,
    /// The conversation has no file of that name.
    #[default]
    NoSuchFile,
}

/// A figure or a quotation of a reply, and whether its files have it. That does not show that it answers the question.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// The index of the reply's text part that has it.
    pub part: usize,
    /// Where it begins in that text, in characters (Unicode code points).
    pub start: usize,
    /// Where the text goes on after it.
    pub end: usize,
    /// What it is.
    pub kind: CheckKind,
    /// What was found.
    pub status: CheckStatus,
    /// Whether the reply cites a file for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cited: bool,
    /// The attachment that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// That attachment's CID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cid: Option<Cid>,
    /// The page that has it, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<usize>,
    /// The line of that page, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Its clause, cell or time, such as `§7.2 (b)` or `Costs!H4`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// Left, top, right and bottom, as fractions of the page.
    #[serde(default, rename = "box", with = "edges", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<f64>>))]
    pub bounds: Option<Bounds>,
    /// Whether OCR was not sure of it in the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubtful: bool,
}

/// What a [`Check`] is of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckKind {
    /// A number.
    #[default]
    Figure,
    /// Words between quotation marks.
    Quotation,
}

/// What a [`Check`] found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckStatus {
    /// It is at the place that the reply cites or, if that cites none, in a file.
    Found,
    /// It is in a file, but not at the place that the reply cites.
    Elsewhere,
    /// Code printed it, or it follows by plain arithmetic from figures that were found.
    Calculated,
    /// It is in no text, but may be in a picture that the model saw.
    Unchecked,
    /// It is in no file.
    #[default]
    NotFound,
}

/// A box as its fractions.
mod edges {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::document::Bounds;

    pub(super) fn serialize<S: Serializer>(bounds: &Option<Bounds>, out: S) -> Result<S::Ok, S::Error> {
        bounds.map(Bounds::edges).serialize(out)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Bounds>, D::Error> {
        Ok(Option::deserialize(from)?.map(Bounds::of_edges))
    }
}
