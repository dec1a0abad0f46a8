//! The frames that come in.

use attachd_core::{Error, Result};
use attachd_limits::Allowance;
use bytes::Bytes;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::outgoing::{Answer, ServerFrame};

const MAX_ID_BYTES: usize = 256;
pub(super) const MAX_VALUES: usize = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Hello,
    /// The older form of `hello`.
    Join,
    Ping,
    Pong,
    Message,
    #[serde(alias = "message_abort")]
    Abort,
    Leave,
    AttachmentReserve,
    AttachmentChunk,
    AttachmentStatus,
    AttachmentClose,
    AttachmentFetch,
    /// Later clients may send frames that this server does not know.
    #[serde(other)]
    Unknown,
}

/// A frame from the client. A field that is null is absent.
///
/// Its fields are typed as they are asked for, so that a refusal can name one and still carry the `request_id`.
pub(super) struct Frame {
    pub(super) kind: Kind,
    pub(super) fields: Value,
    /// A chunk's `data`, if it is base64. It is decoded on arrival, while earlier chunks wait for the disk.
    pub(super) data: Option<Bytes>,
    _memory: Option<Allowance>,
}

impl Frame {
    pub(super) fn parse(text: &str, memory: Allowance) -> Result<Self> {
        crate::api::values::check(text.as_bytes(), MAX_VALUES)?;
        let mut fields: Value =
            serde_json::from_str(text).map_err(|_| Error::invalid("The frame is not valid JSON."))?;
        if !fields["type"].is_string() {
            return Err(Error::invalid("A frame must be a JSON object with a type."));
        }
        let kind = Kind::deserialize(&fields["type"]).unwrap_or(Kind::Unknown);
        let encoded = if kind == Kind::AttachmentChunk { fields["data"].take() } else { Value::Null };
        let data = encoded.as_str().and_then(|data| base64_simd::forgiving_decode_to_vec(data.as_bytes()).ok());
        Ok(Self { kind, fields, data: data.map(Bytes::from), _memory: Some(memory) })
    }

    /// Stands for the WebSocket's own pings and pongs, which only show that the client is there.
    pub(super) fn pong() -> Self {
        Self { kind: Kind::Pong, fields: Value::Null, data: None, _memory: None }
    }

    pub(super) fn field<T: DeserializeOwned>(&self, name: &str, must_be: &str) -> Result<T> {
        T::deserialize(&self.fields[name]).map_err(|_| Error::invalid(format!("{name} must be {must_be}.")))
    }

    pub(super) fn text(&self, name: &str) -> Result<&str> {
        self.fields[name]
            .as_str()
            .filter(|text| !text.is_empty())
            .ok_or_else(|| Error::invalid(format!("{name} must be a non-empty string.")))
    }

    /// An id that the client chose, if it gave one.
    pub(super) fn id(&self, name: &str) -> Result<Option<String>> {
        let id = match &self.fields[name] {
            Value::Null => return Ok(None),
            Value::String(id) => id.clone(),
            other => other.to_string(),
        };
        if id.len() > MAX_ID_BYTES {
            return Err(Error::invalid(format!("{name} may have at most {MAX_ID_BYTES} bytes.")));
        }
        Ok(Some(id).filter(|id| !id.is_empty()))
    }

    /// `frame`, with this frame's `request_id` if it has one.
    pub(super) fn answered(&self, frame: ServerFrame) -> Answer {
        let has_id = matches!(self.id("request_id"), Ok(Some(_)));
        Answer { frame, request_id: has_id.then(|| self.fields["request_id"].clone()) }
    }
}

pub(super) fn oversize(most: usize) -> Error {
    Error::invalid(format!(
        "The frame is over max_payload, which is {most} bytes. Send a large file by chunked upload \
         (attachment_reserve, attachment_chunk, attachment_close), and attach it by its ref_id."
    ))
}
