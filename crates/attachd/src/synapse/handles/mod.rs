//! File handles, from this server or from an upstream deployment.

mod own;
mod upstream;

use async_trait::async_trait;
use attachd_core::{ByteStream, MediaType, Result};
use attachd_store::File;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) use self::upstream::Upstream;
pub(crate) use self::{own::OwnHandles, upstream::SignedIn};
use super::{Caller, EntityId, concrete};
use crate::audit::{self, Action};

/// The most that one call resolves.
pub(crate) const MAX_BATCH: usize = 100;
const MAX_ID_BYTES: usize = 64;

/// A handle as Synapse spells it. One that a client or the upstream wrote may have any fields, which are passed on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FileHandle(Map<String, Value>);

impl FileHandle {
    pub(super) fn is_in_s3(&self) -> bool {
        self.text("concreteType") == Some(&concrete("file.S3FileHandle"))
    }

    pub(super) fn file_name(&self) -> Option<&str> {
        self.text("fileName")
    }

    pub(super) fn content_type(&self) -> Option<&str> {
        self.text("contentType")
    }

    pub(super) fn content_size(&self) -> Option<u64> {
        self.0.get("contentSize")?.as_u64()
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.0.get(field)?.as_str()
    }
}

/// A handle, and the object through which the caller claims it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Association {
    #[serde(deserialize_with = "id")]
    pub(crate) file_handle_id: Option<String>,
    #[serde(deserialize_with = "id")]
    associate_object_id: Option<String>,
    associate_object_type: Option<String>,
}

/// Ids are strings, and clients send numbers too.
fn id<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let id = match Option::<Value>::deserialize(deserializer)? {
        None => return Ok(None),
        Some(Value::String(id)) => id,
        Some(other) => other.to_string(),
    };
    if id.len() > MAX_ID_BYTES {
        return Err(serde::de::Error::custom(format!("an id has at most {MAX_ID_BYTES} bytes")));
    }
    Ok(Some(id))
}

impl Association {
    /// The handle's id, if it is one.
    pub(super) fn subject(&self) -> Option<String> {
        audit::file_id(self.file_handle_id.as_deref()?)
    }

    fn entity(&self) -> Option<EntityId> {
        self.associate_object_id.as_deref()?.parse().ok()
    }

    fn object(&self) -> Option<String> {
        self.entity().map(|id| id.to_string())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Failure {
    NotFound,
    Unauthorized,
    ExceedsSizeLimit,
    UnsupportedType,
    #[serde(other)]
    UnknownError,
}

impl Failure {
    pub(super) fn code(self) -> &'static str {
        match self {
            Self::NotFound => "NOT_FOUND",
            Self::Unauthorized => "UNAUTHORIZED",
            Self::ExceedsSizeLimit => "EXCEEDS_SIZE_LIMIT",
            Self::UnsupportedType => "UNSUPPORTED_TYPE",
            Self::UnknownError => "UNKNOWN_ERROR",
        }
    }
}

/// What comes of asking for one handle.
pub(crate) enum Resolved {
    Granted(Box<Granted>),
    Refused(Failure),
}

/// A handle that the caller may download.
pub(crate) struct Granted {
    pub(crate) handle: FileHandle,
    pub(crate) url: Option<String>,
    /// The file, if it is on this server.
    pub(super) file: Option<File>,
    association: Association,
}

/// Whether a URL is asked for. Synapse records each as a download, and it lasts only 30 seconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urls {
    Wanted,
    Unwanted,
}

/// The type that a file counts as: its real one, or the declared one where both are kinds of text.
pub(super) fn counted_type(real: &MediaType, declared: Option<&str>) -> MediaType {
    let is_text = |kind: &MediaType| {
        let ends = ["json", "xml", "yaml", "toml", "javascript", "sql", "x-sh"];
        kind.matches("text/") || ends.iter().any(|end| kind.as_str().ends_with(end))
    };
    let declared = declared.and_then(|label| label.parse().ok()).filter(|declared| is_text(declared) && is_text(real));
    declared.unwrap_or_else(|| real.clone())
}

/// A source of file handles, acting for one caller.
#[async_trait]
pub(super) trait Handles: Send + Sync {
    /// Authorizes and resolves up to [`MAX_BATCH`] handles, in order. Authorization comes first, so an
    /// unknown id is `Unauthorized`.
    async fn resolve(&self, wanted: &[Association], urls: Urls) -> Result<Vec<Resolved>>;

    /// The bytes of an S3 handle.
    async fn read(&self, granted: &Granted) -> Result<ByteStream>;
}

impl Caller {
    /// Resolves handles for download, and records each refusal.
    pub(crate) async fn resolve(&self, wanted: &[Association]) -> Result<Vec<Resolved>> {
        let all = self.handles().resolve(wanted, Urls::Wanted).await?;
        for (association, resolved) in wanted.iter().zip(&all) {
            if let Resolved::Refused(failure) = resolved {
                self.record(Action::Download, association, failure.code()).await;
            }
        }
        Ok(all)
    }

    pub(super) async fn record(&self, action: Action, association: &Association, outcome: &str) {
        self.account.audit().add(action, association.subject(), association.object(), outcome).await;
    }
}
