use std::ops::Range;

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};

use crate::{Blob, Error, FileName, Result};

/// How an [`AttachmentRef`] carries its file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Carrier {
    /// The bytes themselves: `data` in JSON, as base64.
    Inline(Bytes),
    /// The id of a file in an [`AttachmentStore`]: `ref_id` in JSON.
    Stored(String),
}

/// A file on a gateway message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttachmentRef {
    /// The file's name.
    pub filename: FileName,
    /// The type that its sender gives it.
    pub mime: String,
    /// Its length in bytes. For inline data this is the decoded length, whatever the sender said.
    pub size: u64,
    /// The bytes, or where they are.
    pub carrier: Carrier,
}

impl AttachmentRef {
    /// An attachment that is in a store under `ref_id`.
    pub fn stored(filename: FileName, mime: String, size: u64, ref_id: String) -> Self {
        Self { filename, mime, size, carrier: Carrier::Stored(ref_id) }
    }

    fn parse(entry: &Value) -> Result<Self> {
        if !entry.is_object() {
            return Err(Error::invalid("Each attachment must be an object."));
        }
        let text = |key: &str| {
            let value = entry[key].as_str().filter(|text| !text.is_empty());
            value.ok_or_else(|| Error::invalid(format!("An attachment's {key} must be a non-empty string.")))
        };
        let filename: FileName = text("filename")?.parse()?;
        let mime = text("mime")?.to_owned();
        let size =
            size(&entry["size"]).ok_or_else(|| Error::invalid("An attachment's size must be an integer >= 0."))?;
        match (&entry["data"], &entry["ref_id"]) {
            (Value::Null, Value::Null) => Err(Error::invalid("An attachment needs exactly one of data and ref_id.")),
            (Value::Null, _) => Ok(Self::stored(filename, mime, size, text("ref_id")?.to_owned())),
            (data, Value::Null) => {
                // Some encoders wrap their lines.
                let data = data.as_str().and_then(|text| BASE64.decode(text.replace(['\r', '\n'], "")).ok());
                let data = data.ok_or_else(|| Error::invalid("An attachment's data must be base64."))?;
                Ok(Self { filename, mime, size: data.len() as u64, carrier: Carrier::Inline(data.into()) })
            }
            _ => Err(Error::invalid("An attachment may have only one of data and ref_id, not both.")),
        }
    }
}

/// Reads a size in the spellings that PraisonAI's codec takes: null, `3`, `3.0` and `"3"`.
fn size(value: &Value) -> Option<u64> {
    match value {
        Value::Null => Some(0),
        Value::String(text) => text.trim().replace('_', "").parse().ok(),
        number => {
            number.as_u64().or_else(|| number.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as u64))
        }
    }
}

impl<'de> Deserialize<'de> for AttachmentRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Serialize for AttachmentRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entry = json!({"filename": self.filename, "mime": self.mime, "size": self.size});
        match &self.carrier {
            Carrier::Inline(data) => entry["data"] = BASE64.encode(data).into(),
            Carrier::Stored(ref_id) => entry["ref_id"] = ref_id.as_str().into(),
        }
        entry.serialize(serializer)
    }
}

/// Takes one user's large files in chunks, which may come in any order and more than once.
///
/// Another user's `ref_id` is [`ErrorKind::NotFound`](crate::ErrorKind::NotFound), as an unknown one is.
#[async_trait]
pub trait AttachmentStore: Send + Sync {
    /// Begins a file of `size` bytes, and returns its `ref_id`.
    async fn reserve(&self, filename: FileName, mime: &str, size: u64) -> Result<String>;

    /// Stores `data` at `offset`, durably. Where chunks overlap, the later one counts.
    async fn put_chunk(&self, ref_id: &str, offset: u64, data: Bytes) -> Result<()>;

    /// The file's size, and the ranges of it that have not come yet.
    async fn status(&self, ref_id: &str) -> Result<(u64, Vec<Range<u64>>)>;

    /// Ends the upload. With gaps or another checksum it is refused, and what was received is kept.
    async fn close(&self, ref_id: &str, sha256: Option<[u8; 32]>) -> Result<AttachmentRef>;

    /// Finds a closed file.
    async fn open(&self, ref_id: &str) -> Result<Box<dyn Blob>>;
}
