//! The frames that go out.

use attachd_core::{AttachmentRef, Error, ErrorKind};
use serde::Serialize;
use serde_json::Value;

use super::{
    handshake::{Joined, Welcome},
    narration::Final,
};
use crate::{api::random_id, app::public_message, clock};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ServerFrame {
    Ping,
    Pong,
    HelloOk(Welcome),
    Joined(Joined),
    /// The envelope of nearly every refusal, and not only of a `hello`'s.
    HelloError(Refusal),
    Error {
        #[serde(skip_serializing_if = "Option::is_none")]
        code: Option<&'static str>,
        message: String,
    },
    Status {
        source: String,
        message: String,
    },
    Response(Response),
    Replay {
        event: Event<Value>,
    },
    Left {
        session_id: String,
    },
    Aborted(Abort),
    NoActiveTurn(Abort),
    AttachmentReserved {
        ref_id: String,
        chunk_bytes: u64,
    },
    AttachmentAck {
        ref_id: String,
        offset: u64,
    },
    AttachmentStatus {
        ref_id: String,
        size: u64,
        missing: Vec<[u64; 2]>,
    },
    AttachmentClosed {
        attachment: AttachmentRef,
    },
    AttachmentData {
        ref_id: String,
        offset: u64,
        data: String,
        eof: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(super) enum Response {
    Accepted { content: &'static str, session_id: String },
    Duplicate { content: &'static str, session_id: String },
    Final(Final),
}

#[derive(Serialize)]
pub(super) struct Abort {
    pub(super) session_id: String,
    pub(super) scope: super::messages::Scope,
    pub(super) turn_aborted: bool,
    pub(super) pending_cancelled: usize,
}

#[derive(Serialize)]
pub(super) struct Refusal {
    code: &'static str,
    message: String,
    next_step: &'static str,
    /// What older clients read in the place of `next_step`.
    next: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u64>,
}

/// A frame that answers one of the client's.
#[derive(Serialize)]
pub(super) struct Answer {
    #[serde(flatten)]
    pub(super) frame: ServerFrame,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) request_id: Option<Value>,
}

/// A frame in the form of the client's `GatewayEvent`.
#[derive(Serialize)]
pub(super) struct Event<D> {
    r#type: String,
    data: D,
    event_id: String,
    timestamp: f64,
    source: String,
    target: (),
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sequence: Option<u64>,
}

impl<D> Event<D> {
    pub(super) fn new(kind: &str, data: D, source: &str) -> Self {
        Self {
            r#type: kind.to_owned(),
            data,
            event_id: random_id(),
            timestamp: clock::now() as f64 / 1e6,
            source: source.to_owned(),
            target: (),
            sequence: None,
        }
    }
}

impl ServerFrame {
    pub(super) fn refusal(code: &'static str, message: String, next_step: &'static str, next: &'static str) -> Self {
        Self::HelloError(Refusal { code, message, next_step, next, retry_after_seconds: None })
    }
}

impl From<&Error> for ServerFrame {
    fn from(error: &Error) -> Self {
        let (code, step) = match error.kind() {
            ErrorKind::Unauthorized => ("auth_required", "reauthenticate"),
            ErrorKind::Forbidden => ("origin_not_allowed", "do_not_retry"),
            ErrorKind::TooManyRequests => ("rate_limited", "wait_then_retry"),
            ErrorKind::Unavailable | ErrorKind::InsufficientStorage | ErrorKind::Internal => {
                ("unavailable", "wait_then_retry")
            }
            _ => ("configuration_error", "do_not_retry"),
        };
        Self::HelloError(Refusal {
            code,
            message: public_message(error),
            next_step: step,
            next: step,
            retry_after_seconds: error.retry_after().map(|wait| wait.as_secs().max(1)),
        })
    }
}

pub(super) fn encode(frame: &impl Serialize) -> String {
    serde_json::to_string(frame).expect("frames have string keys")
}
