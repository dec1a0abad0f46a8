//! Writes a reply into its session's feed as frames, whether or not a socket is there to read them.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use attachd_agent::Cause;
use attachd_core::{AttachmentRef, Message, Result, Status};
use attachd_store::{Job, Session, clock};
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::attachments::reference;
use crate::account::Account;

pub(super) const FEED: &str = "frames";
/// The client hangs up on a frame of over 1 MiB, whatever the policy says.
const MAX_CONTENT_BYTES: usize = 900_000;
/// Even wholly escaped, this much fits a frame.
const MAX_TOKEN_BYTES: usize = 100_000;
/// A reply that ended this long ago and has no final frame has lost its relay.
const ORPHAN_TIME: Duration = Duration::from_secs(2);

/// Wakes this node's sockets when their session's feed grows.
#[derive(Default)]
pub(crate) struct Bells(Mutex<HashMap<String, watch::Sender<()>>>);

impl Bells {
    pub(super) fn listen(&self, account: &Account, skey: &str) -> watch::Receiver<()> {
        let mut bells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if bells.len() == bells.capacity() {
            bells.retain(|_, bell| !bell.is_closed());
        }
        bells.entry(account.session(skey)).or_default().subscribe()
    }

    fn ring(&self, account: &Account, skey: &str) {
        if let Some(bell) = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&account.session(skey)) {
            bell.send_replace(());
        }
    }
}

/// Watches a session's oldest unanswered message, and answers it if its relay has died.
#[derive(Default)]
pub(super) struct Orphan(Option<(String, Instant)>);

impl Orphan {
    /// Gives the id of that message, if there is one.
    pub(super) async fn settle(&mut self, account: &Account, session: &Session<()>) -> Result<Option<String>> {
        let Some(job) = account.local()?.open_jobs::<()>(&session.skey).await?.into_iter().next() else {
            return Ok(None);
        };
        let since = self.0.take().filter(|(id, _)| *id == job.id).map_or_else(Instant::now, |(_, since)| since);
        if account.records().message(&job.skey, &job.rkey).await?.status != Some(Status::Pending) {
            self.0 = Some((job.id.clone(), since));
            if since.elapsed() > ORPHAN_TIME {
                finish(account, session, &job, "assistant").await?;
            }
        }
        Ok(Some(job.id))
    }
}

pub(super) fn event(kind: &str, data: Value, source: &str) -> Value {
    let (id, time) = (hex::encode(rand::random::<[u8; 16]>()), clock::now() as f64 / 1e6);
    json!({"type": kind, "data": data, "event_id": id, "timestamp": time, "source": source, "target": null})
}

pub(super) async fn run(account: Account, session: Session<()>, job: Job<()>, source: String) {
    if let Err(error) = relay(&account, &session, &job, &source).await {
        tracing::warn!(%error, "a reply is left for its socket to finish");
    }
}

async fn relay(account: &Account, session: &Session<()>, job: &Job<()>, source: &str) -> Result<()> {
    let mut batches = account.follow(&job.skey, &job.rkey).await?.ready_chunks(128);
    // Final frames keep the order of their messages.
    let mut earlier = Orphan::default();
    while earlier.settle(account, session).await?.is_some_and(|oldest| oldest != job.id) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let mut has_text = false;
    while let Some(batch) = batches.next().await {
        let mut frames = Vec::new();
        for happened in batch {
            let happened = happened?;
            if let Some(message) = happened.as_waiting() {
                frames.push(json!({"type": "status", "source": source, "message": message}).to_string());
            }
            let mut text = happened.into_text(&mut has_text).unwrap_or_default();
            while !text.is_empty() {
                let rest = text.split_off(text.floor_char_boundary(MAX_TOKEN_BYTES));
                frames.push(
                    event(
                        "token_stream",
                        json!({"content": std::mem::replace(&mut text, rest), "session_id": session.id}),
                        source,
                    )
                    .to_string(),
                );
            }
        }
        if !frames.is_empty() {
            account.local()?.answer_job(job, FEED, &frames, false).await?;
            account.app.gateway_bells.ring(account, &job.skey);
        }
    }
    finish(account, session, job, source).await
}

async fn finish(account: &Account, session: &Session<()>, job: &Job<()>, source: &str) -> Result<()> {
    let reply = account.records().message(&job.skey, &job.rkey).await?;
    let files: Vec<AttachmentRef> = account.files_made(&reply, None).await?.iter().map(reference).collect();
    let mut last = json!({"type": "response", "status": "final", "content": content(&reply), "outcome": outcome(&reply), "session_id": session.id});
    if !files.is_empty() {
        last["attachments"] = json!(files);
    }
    if !reply.notices.is_empty() {
        last["notices"] = json!(reply.notices[..reply.notices.len().min(50)]);
    }
    let frames = [event("stream_end", json!({"session_id": session.id}), source), last].map(|frame| frame.to_string());
    account.local()?.answer_job(job, FEED, &frames, true).await?;
    account.app.gateway_bells.ring(account, &job.skey);
    Ok(())
}

fn content(reply: &Message) -> String {
    let mut text = reply.text();
    while json!(text).to_string().len() > MAX_CONTENT_BYTES {
        text.truncate(text.floor_char_boundary(text.len() * 3 / 4));
        text += "\n[The reply is too long for one frame. The token_stream frames have all of it.]";
    }
    text
}

fn outcome(reply: &Message) -> Value {
    match reply.status {
        Some(Status::Complete) => json!({"status": "ok"}),
        Some(Status::Cancelled) => json!({"status": "aborted"}),
        _ => {
            let cause = reply.error_code.as_deref().map(Cause::of);
            let error = json!({
                "code": cause.map_or("internal", error_code),
                "retryable": cause.is_some_and(Cause::may_pass),
                "retry_after_seconds": reply.retry_after_seconds,
                "message": reply.error.as_deref().unwrap_or("The reply could not be saved."),
            });
            json!({"status": "error", "error": error})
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
