//! A reply as frames.

use attachd_agent::Cause;
use attachd_core::{AttachmentRef, Check, Citation, Message, Notice, Status};
use attachd_documents::attachment_ref;
use attachd_store::File;
use serde::Serialize;

use super::outgoing::{Event, Response, ServerFrame, encode};
use crate::turns::Narrator;

/// The client hangs up on a frame of over 1 MiB, whatever the policy says.
const MAX_CONTENT_BYTES: usize = 900_000;
/// Even wholly escaped, this much fits a frame.
const MAX_TOKEN_BYTES: usize = 100_000;
const MAX_CITATIONS: usize = 64;
const MAX_CHECKS: usize = 200;
const MAX_NOTICES: usize = 50;

pub(super) struct Narration {
    pub(super) session_id: String,
    pub(super) agent_id: String,
}

#[derive(Serialize)]
struct Streamed<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<&'a str>,
    session_id: &'a str,
}

#[derive(Serialize)]
pub(super) struct Final {
    content: String,
    outcome: Outcome,
    session_id: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<AttachmentRef>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notices: Vec<Notice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    citations: Vec<Citation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Outcome {
    Ok,
    Aborted,
    Error { error: Failure },
}

#[derive(Serialize)]
struct Failure {
    code: &'static str,
    retryable: bool,
    retry_after_seconds: Option<u64>,
    message: String,
}

impl Narration {
    fn event(&self, kind: &str, content: Option<&str>) -> String {
        encode(&Event::new(kind, Streamed { content, session_id: &self.session_id }, &self.agent_id))
    }
}

impl Narrator for Narration {
    fn text(&self, mut text: &str) -> Vec<String> {
        let mut frames = Vec::new();
        while !text.is_empty() {
            let (token, rest) = text.split_at(text.floor_char_boundary(MAX_TOKEN_BYTES));
            frames.push(self.event("token_stream", Some(token)));
            text = rest;
        }
        frames
    }

    fn waiting(&self, message: &str) -> String {
        encode(&ServerFrame::Status { source: self.agent_id.clone(), message: message.to_owned() })
    }

    fn ending(&self, reply: &Message, files: &[File]) -> Vec<String> {
        let last = Final {
            content: content(reply),
            outcome: outcome(reply),
            session_id: self.session_id.clone(),
            attachments: files.iter().map(attachment_ref).collect(),
            notices: reply.notices.iter().take(MAX_NOTICES).cloned().collect(),
            citations: reply.citations.iter().take(MAX_CITATIONS).cloned().collect(),
            checks: reply.checks.iter().take(MAX_CHECKS).cloned().collect(),
        };
        vec![self.event("stream_end", None), encode(&ServerFrame::Response(Response::Final(last)))]
    }
}

fn content(reply: &Message) -> String {
    let mut text = reply.text();
    while encode(&text).len() > MAX_CONTENT_BYTES {
        text.truncate(text.floor_char_boundary(text.len() * 3 / 4));
        text += "\n[The reply is too long for one frame. The token_stream frames have all of it.]";
    }
    text
}

fn outcome(reply: &Message) -> Outcome {
    match reply.status {
        Some(Status::Complete) => Outcome::Ok,
        Some(Status::Cancelled) => Outcome::Aborted,
        _ => {
            let cause = reply.error_code.as_deref().map(Cause::of);
            let error = Failure {
                code: cause.map_or("internal", error_code),
                retryable: cause.is_some_and(Cause::may_pass),
                retry_after_seconds: reply.retry_after_seconds,
                message: reply.error.as_deref().unwrap_or("The reply could not be saved.").to_owned(),
            };
            Outcome::Error { error }
        }
    }
}

/// The protocol's word for a cause. It has none for an empty account, so `billing` is attachd's own.
fn error_code(cause: Cause) -> &'static str {
    match cause {
        Cause::BadKey | Cause::Denied => "auth",
        Cause::NoCredit => "billing",
        Cause::RateLimit => "rate_limit",
        Cause::TooLong => "context_overflow",
        Cause::NoModel | Cause::Invalid | Cause::Filtered | Cause::Refused => "invalid_request",
        Cause::Empty | Cause::Malformed | Cause::Unreachable | Cause::Timeout | Cause::Failed => "transient",
    }
}
