//! The frames that come in, and the envelope of a refusal.

use attachd_core::{Error, ErrorKind, Result};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::turns::public_message;

const MAX_ID_BYTES: usize = 256;
const MAX_VALUES: usize = 20_000;

/// A frame from the client. A field that is null is absent.
pub(super) struct Frame {
    pub(super) fields: Value,
    /// A chunk's `data`, if it is base64. It is decoded on arrival, while earlier chunks wait for the disk.
    pub(super) data: Option<Bytes>,
}

impl Frame {
    pub(super) fn parse(text: &str) -> Result<Self> {
        crate::api::body::check_values(text.as_bytes(), MAX_VALUES)?;
        let mut value: Value =
            serde_json::from_str(text).map_err(|_| Error::invalid("The frame is not valid JSON."))?;
        if !value["type"].is_string() {
            return Err(Error::invalid("A frame must be a JSON object with a type."));
        }
        let encoded = if value["type"] == "attachment_chunk" { value["data"].take() } else { Value::Null };
        let data = encoded.as_str().and_then(|data| base64_simd::forgiving_decode_to_vec(data.as_bytes()).ok());
        Ok(Self { fields: value, data: data.map(Bytes::from) })
    }

    pub(super) fn kind(&self) -> &str {
        self.fields["type"].as_str().unwrap_or_default()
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

    /// `answer`, with this frame's `request_id` if it has one.
    pub(super) fn answered(&self, mut answer: Value) -> Value {
        if let Ok(Some(_)) = self.id("request_id") {
            answer["request_id"] = self.fields["request_id"].clone();
        }
        answer
    }
}

pub(super) fn envelope(code: &str, message: &str, next_step: &str, next: &str) -> Value {
    json!({"type": "hello_error", "code": code, "message": message, "next_step": next_step, "next": next})
}

pub(super) fn refusal(error: &Error) -> Value {
    let (code, step) = match error.kind() {
        ErrorKind::Unauthorized => ("auth_required", "reauthenticate"),
        ErrorKind::Forbidden => ("origin_not_allowed", "do_not_retry"),
        ErrorKind::TooManyRequests => ("rate_limited", "wait_then_retry"),
        ErrorKind::Unavailable | ErrorKind::InsufficientStorage | ErrorKind::Internal => {
            ("unavailable", "wait_then_retry")
        }
        _ => ("configuration_error", "do_not_retry"),
    };
    let mut frame = envelope(code, &public_message(error), step, step);
    if let Some(wait) = error.retry_after() {
        frame["retry_after_seconds"] = wait.as_secs().max(1).into();
    }
    frame
}

pub(super) fn oversize(most: usize) -> Error {
    Error::invalid(format!(
        "The frame is over max_payload, which is {most} bytes. Send a large file by chunked upload (attachment_reserve, attachment_chunk, \
         attachment_close), and attach it by its ref_id."
    ))
}
