//! A provider's failure, and how to tell the user of it.

use std::time::Duration;

use attachd_core::{Error, ErrorKind};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::{Model, request::Request};

#[derive(Debug)]
pub(crate) enum Fault {
    Unreachable,
    /// The reply broke off, or could not be parsed.
    Broken,
    /// The provider said no: by status, or in the stream, for which the status is 500.
    Refused {
        status: u16,
        detail: String,
        retry_after: Option<Duration>,
    },
}

impl Fault {
    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let detail = detail(&serde_json::from_str(body).unwrap_or_default());
        Self::Refused {
            status,
            detail,
            retry_after: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        }
    }

    pub(super) fn in_stream(body: &Value) -> Self {
        Self::Refused { status: 500, detail: detail(body), retry_after: None }
    }

    /// How long to wait before trying again, if that may help.
    pub(crate) fn backoff(&self, attempt: u32) -> Option<Duration> {
        let doubling = Duration::from_millis(400 << attempt.min(6));
        match self {
            Self::Unreachable | Self::Broken => Some(doubling),
            Self::Refused { status: 408 | 429 | 500.., retry_after, .. } => {
                Some(retry_after.unwrap_or(doubling)).filter(|wait| wait.as_secs() <= 30)
            }
            Self::Refused { .. } => None,
        }
    }

    /// Whether the provider counted more tokens than the model takes.
    pub(crate) fn is_overflow(&self) -> bool {
        const SIGNS: &[&str] =
            &["context length", "context window", "context size", "too long", "too many tokens", "token count"];
        matches!(self, Self::Refused { status: 413, .. })
            || matches!(self, Self::Refused { status: 400, detail, .. } if SIGNS.iter().any(|sign| detail.to_lowercase().contains(sign)))
    }

    pub(crate) fn explain(self, model: &Model, request: &Request) -> Error {
        let provider = format!("The provider of the model {}", model.id);
        let (status, detail, retry_after) = match self {
            Self::Unreachable => {
                return Error::new(
                    ErrorKind::BadGateway,
                    format!("{provider} cannot be reached. Check that it is running."),
                );
            }
            Self::Broken => return Error::new(ErrorKind::BadGateway, format!("{provider} broke off its reply.")),
            Self::Refused { status, detail, retry_after } => (status, detail, retry_after),
        };
        let (kind, what) = match status {
            401 | 403 => (ErrorKind::BadGateway, "refused the server's API key"),
            404 => (ErrorKind::BadGateway, "does not know the model, or is not at that base_url"),
            429 => (ErrorKind::TooManyRequests, "is over its rate limit or quota"),
            400 | 413 | 422 => (ErrorKind::InvalidRequest, "refused the request"),
            _ => (ErrorKind::BadGateway, "failed"),
        };
        let mut message = format!("{provider} {what} (HTTP {status}).");
        let detail: String = detail.chars().take(300).collect();
        // Providers quote keys, in part or whole, and some quote the prompt.
        let has_key = matches!(status, 401 | 403)
            || model.endpoint.key.as_ref().is_some_and(|key| detail.contains(key.get(..12).unwrap_or(key)));
        if !detail.is_empty() && !has_key && !quotes(&detail, request) {
            message += &format!(" It said: {detail}");
        }
        let error = Error::new(kind, message);
        if let Some(wait) = retry_after { error.with_retry_after(wait) } else { error }
    }
}

fn detail(body: &Value) -> String {
    let body = body.get(0).unwrap_or(body);
    [&body["error"]["message"], &body["error"], &body["message"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or_default()
        .to_owned()
}

fn quotes(detail: &str, request: &Request) -> bool {
    let mut runs = (0..detail.len()).step_by(8).filter_map(|start| detail.get(start..start + 24));
    runs.any(|run| request.texts().any(|text| text.contains(run)))
}
