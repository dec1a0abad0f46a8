//! `message`, `abort` and `leave`.

use attachd_core::{AttachmentRef, Error, Part, Result};
use attachd_store::{Door, Job};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    attachments::Shelf,
    connection::Connection,
    frames::Frame,
    handshake::{Joined, SESSION_IDLE},
    relay::{self, FEED},
};
use crate::{account::Account, audit::Action, turns::Outgoing};

const STOP_WORDS: &[&str] = &["stop", "/stop", "/stop all", "/cancel"];

impl Connection {
    pub(super) async fn converse(&mut self, frame: &Frame) -> Result<Option<Value>> {
        let (Some(joined), account) = (&mut self.joined, &self.account) else { return Ok(None) };
        match frame.kind() {
            "leave" => Ok(self.joined.take().map(|joined| json!({"type": "left", "session_id": joined.session.id}))),
            "abort" => abort(account, joined).await.map(Some),
            _ => {
                let (content, attachments) = decode(frame)?;
                if attachments.is_empty() && STOP_WORDS.contains(&content.trim().to_lowercase().as_str()) {
                    return abort(account, joined).await.map(Some);
                }
                let id = frame.id("request_id")?.unwrap_or_else(|| hex::encode(rand::random::<[u8; 16]>()));
                if account.local()?.job::<()>(Door::Gateway, &id, Some(&joined.session.skey)).await?.is_some() {
                    let content = "This request_id has been received already.";
                    return Ok(Some(
                        json!({"type": "response", "status": "duplicate", "content": content, "session_id": joined.session.id}),
                    ));
                }
                let shelf = Shelf { account, head_start: &self.head_start };
                let mut parts = account.audit_refusal(Action::Stage, None, shelf.parts(attachments)).await?;
                parts.push(Part::text(content));
                let is_queued = !account.local()?.open_jobs::<()>(&joined.session.skey).await?.is_empty();
                accept(account, joined, frame, id, parts, is_queued).await?;
                if is_queued {
                    let message = "The agent is busy. Your message is next in line.";
                    self.out.send(json!({"type": "status", "source": joined.agent_id, "message": message})).await;
                }
                self.catch_up().await;
                Ok(None)
            }
        }
    }
}

fn decode(frame: &Frame) -> Result<(String, Vec<AttachmentRef>)> {
    let attachments = match &frame.fields["attachments"] {
        Value::Null => Vec::new(),
        Value::Array(entries) => {
            entries.iter().map(AttachmentRef::deserialize).collect::<Result<_, _>>().map_err(Error::invalid)?
        }
        _ => return Err(Error::invalid("attachments must be a list.")),
    };
    match [&frame.fields["content"], &frame.fields["text"]].into_iter().find(|content| !content.is_null()) {
        Some(Value::String(text)) if !text.is_empty() => Ok((text.clone(), attachments)),
        Some(object @ Value::Object(fields)) if !fields.is_empty() => Ok((object.to_string(), attachments)),
        _ => Err(Error::invalid("content must be a non-empty string or object.")),
    }
}

/// Stores the message and starts its turn. `accepted` therefore means that it will get a final frame.
async fn accept(
    account: &Account,
    joined: &mut Joined,
    frame: &Frame,
    id: String,
    parts: Vec<Part>,
    is_queued: bool,
) -> Result<()> {
    let (owned, session) = (account.local()?, &joined.session);
    owned.renew_session(&session.skey, None::<&()>, SESSION_IDLE).await?;
    let sent = account
        .send(&session.skey, Outgoing { parts, model: Some(joined.model.clone()), ..Outgoing::default() })
        .await?;
    let job = Job { id, skey: session.skey.clone(), rkey: sent.reply_rkey.unwrap_or_default(), state: () };
    let content = if is_queued { "Message queued." } else { "Started processing." };
    let accepted =
        frame.answered(json!({"type": "response", "status": "accepted", "content": content, "session_id": session.id}));
    owned.save_job(&job, FEED, &[accepted.to_string()]).await?;
    joined.is_waiting = true;
    account.app.work.spawn(relay::run(account.clone(), session.clone(), job, joined.agent_id.clone()));
    Ok(())
}

async fn abort(account: &Account, joined: &Joined) -> Result<Value> {
    let stopped = account.cancel_turns(&joined.session.skey).await?;
    Ok(json!({
        "type": if stopped > 0 { "aborted" } else { "no_active_turn" }, "session_id": joined.session.id, "scope": "turn",
        "turn_aborted": stopped > 0, "pending_cancelled": stopped.saturating_sub(1),
    }))
}
