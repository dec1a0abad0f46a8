use serde::{Deserialize, Serialize};

use crate::{Check, Citation, Given, Part};

/// Who wrote a message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The user.
    #[default]
    User,
    /// The model.
    Assistant,
}

/// How far a reply has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It is being written.
    Pending,
    /// The model finished it.
    Complete,
    /// It failed, and `error` says why.
    Error,
    /// The user stopped it.
    Cancelled,
}

/// A message of a conversation. In JSON it is a `network.sharedcomputer.chat.message` record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "$type", rename = "network.sharedcomputer.chat.message", rename_all = "camelCase")]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// When, in RFC 3339.
    pub created_at: String,
    /// The key of the message that it follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// What it says.
    #[serde(rename = "content", with = "content")]
    #[cfg_attr(feature = "openapi", schema(value_type = content::Plain, inline))]
    pub parts: Vec<Part>,
    /// What a user's message asked of its reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<Generation>,
    /// How hard the model was asked to think, such as `low`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// The model that wrote a reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    /// How far a reply has got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// Why a reply failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// A stable name for the cause of `error`, such as `rate_limit_exceeded`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    /// How long the provider of a reply that failed asked to be left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u64>,
    /// The tokens that a reply took, where the provider says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// What the model was not shown, or could not finish.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// What the model was given of each attachment, to write a reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given: Vec<Given>,
    /// The sources that a reply names, checked against what its model was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub citations: Vec<Citation>,
    /// Its figures and quotations, checked against its files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
}

impl Message {
    /// An undated message of these parts.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self { role, parts, ..Self::default() }
    }

    /// The words of one of its checks.
    pub fn words_of(&self, check: &Check) -> String {
        let text = self.parts.get(check.part).and_then(Part::as_text).unwrap_or_default();
        text.chars().take(check.end).skip(check.start).collect()
    }

    /// Whether the built-in `preview` model wrote it, so that it repeats its whole prompt.
    pub fn is_preview(&self) -> bool {
        self.model.as_ref().is_some_and(|model| model.provider == "preview")
    }

    /// Its text parts, a blank line apart.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect::<Vec<_>>().join("\n\n")
    }
}

mod content {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Part;

    #[derive(Serialize, Deserialize)]
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    #[serde(tag = "$type", rename = "network.sharedcomputer.chat.defs#plainContent")]
    pub(super) struct Plain {
        parts: Vec<Part>,
    }

    pub(super) fn serialize<S: Serializer>(parts: &[Part], serializer: S) -> Result<S::Ok, S::Error> {
        Plain { parts: parts.to_vec() }.serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Part>, D::Error> {
        Ok(Plain::deserialize(deserializer)?.parts)
    }
}

/// Asks for a reply.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Generation {
    /// The model that is to write it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    /// How hard that is to think: `none`, `low`, `medium`, `high` or `max`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// The number at the end of the reply's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// The ids of tools that it may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Whether the model is first to read every part of the files for the question.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub review_files: bool,
}

/// Names a configured model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ModelRef {
    /// The kind of service that runs it.
    #[serde(default)]
    pub provider: String,
    /// Its id in the configuration.
    pub id: String,
}

impl ModelRef {
    /// The model with this id.
    pub fn new(provider: impl Into<String>, id: impl Into<String>) -> Self {
        Self { provider: provider.into(), id: id.into() }
    }
}

/// The tokens that a reply took, over all its steps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Usage {
    /// Sent to the model.
    pub input_tokens: u64,
    /// Of those, the ones that the provider had cached, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
    /// Of those, the ones that the provider put in its cache, at a higher price. They are not stored with a message.
    #[serde(skip)]
    pub cache_write_tokens: u64,
    /// Written by the model.
    pub output_tokens: u64,
    /// Of those, the ones that were thinking, where another app has said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
}

impl Usage {
    /// This many tokens in and out.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// The same, with this many of its input tokens cached.
    pub fn with_cached(self, tokens: u64) -> Self {
        Self { cached_input_tokens: Some(tokens.min(self.input_tokens)).filter(|tokens| *tokens > 0), ..self }
    }

    /// The same, with this many of its input tokens written to the cache.
    pub fn with_cache_writes(self, tokens: u64) -> Self {
        Self { cache_write_tokens: tokens.min(self.input_tokens), ..self }
    }
}

/// Tells the user that something was left out of a turn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Notice {
    /// A stable name for the kind of notice.
    pub code: String,
    /// The notice in plain words.
    pub message: String,
    /// The names of the files of which it tells a loss: something of them that the model or the user did not get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// How much of their text the model got, in percent, where it got only a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub percent: Option<u8>,
    /// The tokens of all their text, where it got only a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}

impl Notice {
    /// A notice of this kind.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), files: Vec::new(), percent: None, tokens: None }
    }

    /// The same, telling of a loss in the file of this name.
    #[must_use]
    pub fn of_loss_in(mut self, file: impl ToString) -> Self {
        self.files.push(file.to_string());
        self
    }
}
