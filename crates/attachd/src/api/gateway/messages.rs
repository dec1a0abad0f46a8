//! `message` and `abort`.

use attachd_core::{AttachmentRef, Error, Part, Result};
use attachd_documents::Taken;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    attachments,
    connection::Connection,
    frames::Frame,
    outgoing::{Abort, Response, ServerFrame, encode},
};
use crate::{api::random_id, audit::Action, turns};

/// A message whose files take longer can be aborted before it is accepted.
const USUAL_READING_TIME: std::time::Duration = std::time::Duration::from_millis(500);

/// What an abort ends: the running turn, or the messages that wait for it too.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scope {
    Turn,
    Session,
}

impl Scope {
    pub(super) fn of(abort: &Frame) -> Self {
        let is_session = abort.fields["scope"].as_str().is_some_and(|it| it.trim().eq_ignore_ascii_case("session"));
        if is_session { Self::Session } else { Self::Turn }
    }

    fn of_command(content: &str) -> Option<Self> {
        match content.trim().to_lowercase().as_str() {
            "stop" | "/stop" => Some(Self::Turn),
            "/stop all" | "/cancel" => Some(Self::Session),
            _ => None,
        }
    }
}

struct Said {
    content: String,
    attachments: Vec<AttachmentRef>,
}

impl Connection {
    /// Stores the message and starts its turn. `accepted` therefore means that it will get a final frame.
    pub(super) async fn accept(&mut self, frame: &Frame) -> Result<Option<ServerFrame>> {
        let Said { content, attachments } = decode(frame)?;
        if let Some(scope) = Scope::of_command(&content).filter(|_| attachments.is_empty()) {
            return self.abort(scope).await;
        }
        let Some(seat) = &mut self.seat else { return Ok(None) };
        let session_id = seat.session_id.clone();
        let id = frame.id("request_id")?.unwrap_or_else(random_id);
        if seat.channel.has_received(&id).await? {
            let content = "This request_id has been received already.";
            return Ok(Some(ServerFrame::Response(Response::Duplicate { content, session_id })));
        }
        let (chunked, mut aborts) = (attachments::chunked(&self.account)?, self.aborts.subscribe());
        let aborted = async {
            tokio::time::sleep(USUAL_READING_TIME).await;
            drop(aborts.wait_for(|&count| count > 0).await);
        };
        let parts = tokio::select! {
            parts = chunked.parts(attachments) => parts,
            () = aborted => {
                self.has_cut_short = true;
                Err(Error::invalid("The message was aborted while its files were being read."))
            }
        };
        let Taken { mut parts, uses } = self.account.audit().refusal(Action::Stage, None, parts).await?;
        parts.push(Part::text(content));

        let is_queued = seat.channel.is_busy().await?;
        let content = if is_queued { "Message queued." } else { "Started processing." };
        let accepted = frame.answered(ServerFrame::Response(Response::Accepted { content, session_id }));
        let message = turns::Outgoing { parts, uses, model: Some(seat.model.clone()), ..turns::Outgoing::default() };
        seat.channel.submit(id, message, encode(&accepted)).await?;
        seat.listener.is_waiting = true;
        if is_queued {
            let message = "The agent is busy. Your message is next in line.".to_owned();
            self.out.send(ServerFrame::Status { source: seat.agent_id.clone(), message }).await;
        }
        self.catch_up().await;
        Ok(None)
    }

    pub(super) async fn abort(&mut self, scope: Scope) -> Result<Option<ServerFrame>> {
        let Some(seat) = &self.seat else { return Ok(None) };
        let stopped = match scope {
            Scope::Turn => usize::from(seat.channel.cancel_first().await?),
            Scope::Session => seat.channel.cancel().await?,
        };
        let stopped = stopped + usize::from(std::mem::take(&mut self.has_cut_short));
        let abort = Abort {
            session_id: seat.session_id.clone(),
            scope,
            turn_aborted: stopped > 0,
            pending_cancelled: stopped.saturating_sub(1),
        };
        Ok(Some(if stopped > 0 { ServerFrame::Aborted(abort) } else { ServerFrame::NoActiveTurn(abort) }))
    }
}

fn decode(frame: &Frame) -> Result<Said> {
    let attachments = match &frame.fields["attachments"] {
        Value::Null => Vec::new(),
        Value::Array(entries) => {
            entries.iter().map(AttachmentRef::deserialize).collect::<Result<_, _>>().map_err(Error::invalid)?
        }
        _ => return Err(Error::invalid("attachments must be a list.")),
    };
    let content = match [&frame.fields["content"], &frame.fields["text"]].into_iter().find(|it| !it.is_null()) {
        Some(Value::String(text)) if !text.is_empty() => text.clone(),
        Some(object @ Value::Object(fields)) if !fields.is_empty() => object.to_string(),
        _ => return Err(Error::invalid("content must be a non-empty string or object.")),
    };
    Ok(Said { content, attachments })
}
