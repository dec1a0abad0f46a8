//! `hello` and `join`, and what a socket has of its session afterwards.

use std::{sync::Arc, time::Duration};

use attachd_agent::Model;
use attachd_core::{ErrorKind, Result};
use attachd_store::{Door, Session};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    Settings,
    connection::{Connection, QUEUE},
    frames::{Frame, envelope},
    relay::{self, FEED},
};

const PROTOCOL: i64 = 1;
pub(super) const SESSION_IDLE: Duration = Duration::from_secs(30 * 86_400);

pub(super) struct Joined {
    pub(super) session: Session<()>,
    pub(super) agent_id: String,
    pub(super) model: Arc<Model>,
    /// Whether a message of the session has yet to get its final frame.
    pub(super) is_waiting: bool,
    /// The last frame of the feed that this socket was sent.
    cursor: u64,
    bell: watch::Receiver<()>,
    is_shared: bool,
    orphan: relay::Orphan,
}

impl Joined {
    /// Waits until the feed may have grown. Only this node's writers ring the bell.
    pub(super) async fn stirred(joined: &mut Option<Self>) {
        let Some(joined) = joined else { return std::future::pending().await };
        let poll = match (joined.is_waiting, joined.is_shared) {
            (true, _) => Duration::from_millis(150),
            (false, true) => Duration::from_secs(3),
            (false, false) => SESSION_IDLE,
        };
        let _ = tokio::time::timeout(poll, joined.bell.changed()).await;
    }
}

fn policy(settings: &Settings) -> Value {
    let mut policy = json!({"max_payload": settings.max_payload(), "heartbeat_ms": settings.heartbeat_ms});
    let attachments = &settings.attachments;
    if attachments.enabled() {
        policy["max_attachment_bytes"] = attachments.max_attachment_bytes.into();
        policy["max_attachments"] = attachments.max_attachments.into();
        policy["chunk_bytes"] = attachments.chunk_bytes.into();
        if !attachments.allowed_types.is_empty() {
            policy["allowed_attachment_types"] = attachments.allowed_types.clone().into();
        }
    }
    policy
}

fn features(settings: &Settings) -> Value {
    let store = ["attachment_reserve", "attachment_chunk", "attachment_status", "attachment_close", "attachment_fetch"];
    let methods: Vec<&str> = ["message", "leave", "abort"]
        .into_iter()
        .chain(store.into_iter().filter(|_| settings.attachments.enabled()))
        .collect();
    json!({"methods": methods, "events": ["message", "error", "token_stream", "stream_end"]})
}

/// The refusal of a client that does not speak our version.
fn version_refusal(frame: &Frame) -> Option<Value> {
    let version = |end: &str| {
        let spellings = [
            &frame.fields[format!("protocol_{end}")],
            &frame.fields["protocol"][end],
            &frame.fields[format!("{end}_version")],
        ];
        spellings.into_iter().find_map(Value::as_i64).unwrap_or(PROTOCOL)
    };
    let (step, next) = match (version("min"), version("max")) {
        (least, _) if least > PROTOCOL => ("downgrade_client", "use_older_client"),
        (_, most) if most < PROTOCOL => ("upgrade_client", "upgrade_client"),
        _ => return None,
    };
    let message = format!("This server speaks version {PROTOCOL} of the protocol.");
    Some(match frame.kind() {
        "join" => json!({"type": "error", "code": "version_unsupported", "message": message}),
        _ => envelope("protocol_unsupported", &message, step, next),
    })
}

impl Connection {
    pub(super) async fn greet(&mut self, frame: &Frame) -> Result<Option<Value>> {
        let (app, owned, is_legacy) = (&self.account.app, self.account.local()?, frame.kind() == "join");
        if let Some(refusal) = version_refusal(frame) {
            return Ok(Some(refusal));
        }
        let agent_id = frame.id("agent_id")?.unwrap_or_else(|| "assistant".to_owned());
        let model = match app.agent.model(Some(&agent_id)) {
            Ok(model) => model,
            Err(_) if agent_id == "assistant" => app.agent.model(None)?,
            Err(error) if is_legacy => {
                return Ok(Some(json!({"type": "error", "code": "agent_not_found", "message": error.to_string()})));
            }
            Err(error) => {
                return Ok(Some(envelope("agent_not_found", &error.to_string(), "do_not_retry", "check_agent_id")));
            }
        };
        let id = frame.id("session_id")?.unwrap_or_else(|| hex::encode(rand::random::<[u8; 16]>()));
        let (session, resumed) = match owned.session(Door::Gateway, &id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                (owned.create_session(Door::Gateway, &id, &(), SESSION_IDLE).await?, false)
            }
            found => (found?, true),
        };
        let bell = app.gateway_bells.listen(&self.account, &session.skey);
        let (oldest, cursor) = owned.feed_span(&session.skey, FEED).await?;
        let since = frame.field::<Option<u64>>("since", "a cursor")?.map_or(cursor, |since| since.min(cursor));
        let settings = &app.config.gateway;
        let welcome = match is_legacy {
            true => json!({
                "type": "joined", "session_id": id, "agent_id": agent_id, "resumed": resumed, "cursor": cursor, "oldest_cursor": oldest,
                "resync_required": since + 1 < oldest, "sequence": since, "protocol_version": PROTOCOL, "server_min_version": PROTOCOL,
                "server_max_version": PROTOCOL, "presence": [], "health": {},
            }),
            false => json!({
                "type": "hello_ok", "protocol": PROTOCOL, "features": features(settings), "policy": policy(settings), "session_id": id,
                "resumed": resumed, "cursor": cursor, "sequence": since,
            }),
        };
        self.out.send(frame.answered(welcome)).await;
        let is_shared = app.store.is_shared();
        self.joined = Some(Joined {
            session,
            agent_id,
            model,
            is_waiting: resumed,
            cursor: since,
            bell,
            is_shared,
            orphan: Default::default(),
        });
        self.send_feed(cursor).await.map(|()| None)
    }

    /// Sends what the session's feed has gained. After a failure, the next stir tries again.
    pub(super) async fn catch_up(&mut self) {
        let _ = self.send_feed(0).await;
    }

    /// Frames up to `replayed` go as replays.
    async fn send_feed(&mut self, replayed: u64) -> Result<()> {
        let (Some(joined), owned) = (&mut self.joined, self.account.local()?) else { return Ok(()) };
        joined.bell.mark_unchanged();
        // Asked before the feed is read, so that a final frame cannot slip between the two.
        let is_waiting = joined.orphan.settle(&self.account, &joined.session).await?.is_some();
        loop {
            let page = owned.read_feed(&joined.session.skey, FEED, joined.cursor).await?;
            let is_last_page = page.len() < QUEUE;
            for (cursor, text) in page {
                let mut frame: Value = serde_json::from_str(&text).unwrap_or_default();
                (frame["cursor"], frame["seq"], joined.cursor) = (cursor.into(), cursor.into(), cursor);
                if cursor <= replayed {
                    let kind = frame["type"].as_str().unwrap_or_default().to_owned();
                    let mut event = relay::event(&kind, frame, &joined.agent_id);
                    event["sequence"] = cursor.into();
                    frame = json!({"type": "replay", "event": event});
                }
                self.out.send(frame).await;
            }
            if is_last_page {
                joined.is_waiting = is_waiting;
                return Ok(());
            }
        }
    }
}
