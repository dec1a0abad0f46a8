use serde::{Deserialize, Serialize};

use crate::{BlobRef, Cid, FileName, Method};

/// One piece of a message. In JSON, `$type` tells which.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "$type")]
#[non_exhaustive]
pub enum Part {
    /// What the user typed, or the model wrote.
    #[serde(rename = "network.sharedcomputer.chat.defs#textPart")]
    Text(TextPart),
    /// A picture.
    #[serde(rename = "network.sharedcomputer.chat.defs#imagePart")]
    Image(ImagePart),
    /// Any other file.
    #[serde(rename = "network.sharedcomputer.chat.defs#filePart")]
    File(FilePart),
    /// The model's call of a tool.
    #[serde(rename = "network.sharedcomputer.chat.defs#toolCallPart")]
    ToolCall(ToolCallPart),
    /// What the tool answered.
    #[serde(rename = "network.sharedcomputer.chat.defs#toolResultPart")]
    ToolResult(ToolResultPart),
    /// A model's thinking, which another app has kept.
    #[serde(rename = "network.sharedcomputer.chat.defs#reasoningPart")]
    Reasoning(ReasoningPart),
    /// A web page that another app's model cited.
    #[serde(rename = "network.sharedcomputer.chat.defs#sourcePart")]
    Source(SourcePart),
    /// A collection of files. The lexicon has no such part, so no PDS holds one.
    #[serde(rename = "attachd.defs#collectionPart")]
    Collection(CollectionPart),
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(TextPart { text: text.into(), provider_data: None })
    }

    /// An image part.
    pub fn image(image: BlobRef, name: Option<FileName>) -> Self {
        Self::Image(ImagePart { image, original: None, omission: None, alt: None, name })
    }

    /// An image part for a picture that no model takes as it is, such as HEIC, with its copy in JPEG or PNG.
    pub fn converted_image(copy: BlobRef, original: BlobRef, omission: Option<String>, name: Option<FileName>) -> Self {
        Self::Image(ImagePart { image: copy, original: Some(original), omission, alt: None, name })
    }

    /// A file part.
    pub fn file(file: BlobRef, name: Option<FileName>, extracted: Option<Extracted>) -> Self {
        Self::File(FilePart { file, name, extracted })
    }

    /// A part that attaches the collection with this id.
    pub fn collection(id: String, name: String) -> Self {
        Self::Collection(CollectionPart { id, name })
    }

    /// A call of `tool`, whose `input` is JSON.
    pub fn tool_call(call_id: String, tool: String, input: String) -> Self {
        Self::ToolCall(ToolCallPart { call_id, tool, input, provider_data: None })
    }

    /// The answer to a call, which drew on no attachment.
    pub fn tool_result(call_id: String, output: String, is_error: bool) -> Self {
        Self::tool_result_from(Vec::new(), call_id, output, is_error)
    }

    /// The answer to a call that read the attachments with these CIDs.
    pub fn tool_result_from(sources: Vec<Cid>, call_id: String, output: String, is_error: bool) -> Self {
        Self::ToolResult(ToolResultPart { call_id, output, output_blob: None, is_error, sources: Some(sources) })
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(part) => Some(&part.text),
            _ => None,
        }
    }

    /// The attached blob and its name, if this is an image or a file.
    pub fn attachment(&self) -> Option<(&BlobRef, Option<&FileName>)> {
        match self {
            Self::Image(part) => Some((&part.image, part.name.as_ref())),
            Self::File(part) => Some((&part.file, part.name.as_ref())),
            _ => None,
        }
    }

    /// As [`Self::attachment`], with a converted picture's original in place of its copy.
    pub fn original(&self) -> Option<(&BlobRef, Option<&FileName>)> {
        match self {
            Self::Image(ImagePart { original: Some(original), name, .. }) => Some((original, name.as_ref())),
            _ => self.attachment(),
        }
    }

    /// Every blob of an attachment: the file, and its text or its original.
    pub fn blobs(&self) -> impl Iterator<Item = &BlobRef> {
        let beside = match self {
            Self::Image(part) => part.original.as_ref(),
            _ => self.extracted().map(|extracted| &extracted.text),
        };
        self.attachment().map(|(blob, _)| blob).into_iter().chain(beside)
    }

    /// The text that was extracted from the file, if there is any.
    pub fn extracted(&self) -> Option<&Extracted> {
        match self {
            Self::File(part) => part.extracted.as_ref(),
            _ => None,
        }
    }
}

/// See [`Part::Text`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TextPart {
    /// The text.
    pub text: String,
    /// What another app keeps for its provider, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<String>,
}

/// See [`Part::Image`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ImagePart {
    /// The picture, in PNG, JPEG, WebP or GIF.
    pub image: BlobRef,
    /// The file as it was uploaded, if `image` is a copy of it in another type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<BlobRef>,
    /// What the copy lacks of the original, as a clause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omission: Option<String>,
    /// A description of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alt: Option<String>,
    /// The name of its file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<FileName>,
}

/// See [`Part::File`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct FilePart {
    /// The original file.
    pub file: BlobRef,
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<FileName>,
    /// Its text, unless it could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extracted: Option<Extracted>,
}

/// See [`Part::Collection`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct CollectionPart {
    /// Its id.
    pub id: String,
    /// What it was called when it was attached.
    #[serde(default)]
    pub name: String,
}

/// The text of a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Extracted {
    /// A `text/plain` blob of UTF-8 Markdown, with a form feed between pages.
    pub text: BlobRef,
    /// How it was got.
    pub method: Method,
}

impl Extracted {
    /// The text in this blob, got by this method.
    pub fn new(text: BlobRef, method: Method) -> Self {
        Self { text, method }
    }
}

/// See [`Part::Reasoning`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReasoningPart {
    /// The thinking, where its provider shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What another app keeps for its provider, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<String>,
}

/// See [`Part::Source`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SourcePart {
    /// Its address.
    pub url: String,
    /// Its title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// See [`Part::ToolCall`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCallPart {
    /// Ties the call to its result.
    pub call_id: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments, as JSON text.
    pub input: String,
    /// What another app keeps for its provider, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<String>,
}

/// See [`Part::ToolResult`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolResultPart {
    /// The call that this answers.
    pub call_id: String,
    /// What the model was told.
    pub output: String,
    /// The whole output, where a PDS had no room for it and `output` is its start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_blob: Option<BlobRef>,
    /// Whether the tool failed.
    #[serde(default)]
    pub is_error: bool,
    /// The attachments that the output came from. Deleting one of them deletes the output. Where this is missing, the
    /// output may be from any file of its conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Vec<Cid>>,
}
