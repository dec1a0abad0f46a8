//! `hello` and `join`, and what a socket has of its channel afterwards. The protocol calls a channel a session.

use std::{sync::Arc, time::Duration};

use attachd_agent::Model;
use attachd_core::{Error, Result};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    Settings,
    connection::Connection,
    frames::{Frame, Kind},
    narration::Narration,
    outgoing::{Event, ServerFrame},
};
use crate::{
    api::random_id,
    turns::{Channel, FeedEntry, Listener},
};

const PROTOCOL: i64 = 1;
const DEFAULT_AGENT: &str = "assistant";
const CHANNEL_IDLE: Duration = Duration::from_secs(30 * 86_400);
const STORE_METHODS: [&str; 5] =
    ["attachment_reserve", "attachment_chunk", "attachment_status", "attachment_close", "attachment_fetch"];

/// A socket's place in a channel.
pub(super) struct Seat {
    pub(super) session_id: String,
    pub(super) agent_id: String,
    pub(super) model: Arc<Model>,
    pub(super) channel: Channel,
    pub(super) listener: Listener,
}

/// The answer to `hello`.
#[derive(Serialize)]
pub(super) struct Welcome {
    protocol: i64,
    features: Features,
    policy: Policy,
    session_id: String,
    resumed: bool,
    cursor: u64,
    sequence: u64,
}

/// The answer to `join`.
#[derive(Serialize)]
pub(super) struct Joined {
    session_id: String,
    agent_id: String,
    resumed: bool,
    cursor: u64,
    oldest_cursor: u64,
    resync_required: bool,
    sequence: u64,
    protocol_version: i64,
    server_min_version: i64,
    server_max_version: i64,
    presence: [(); 0],
    health: Map<String, Value>,
}

#[derive(Serialize)]
struct Features {
    methods: Vec<&'static str>,
    events: [&'static str; 4],
}

#[derive(Serialize)]
struct Policy {
    max_payload: usize,
    heartbeat_ms: u64,
    #[serde(flatten)]
    attachments: Option<AttachmentLimits>,
}

#[derive(Serialize)]
struct AttachmentLimits {
    max_attachment_bytes: u64,
    max_attachments: usize,
    chunk_bytes: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allowed_attachment_types: Vec<String>,
}

impl Seat {
    fn welcome(&self, settings: &Settings) -> ServerFrame {
        let policy = &settings.attachments;
        let mut methods = vec!["message", "leave", "abort"];
        if policy.enabled() {
            methods.extend(STORE_METHODS);
        }
        let attachments = policy.enabled().then(|| AttachmentLimits {
            max_attachment_bytes: policy.max_attachment_bytes,
            max_attachments: policy.max_attachments,
            chunk_bytes: policy.chunk_bytes,
            allowed_attachment_types: policy.allowed_types.clone(),
        });
        ServerFrame::HelloOk(Welcome {
            protocol: PROTOCOL,
            features: Features { methods, events: ["message", "error", "token_stream", "stream_end"] },
            policy: Policy { max_payload: settings.max_payload(), heartbeat_ms: settings.heartbeat_ms, attachments },
            session_id: self.session_id.clone(),
            resumed: self.channel.is_resumed,
            cursor: self.listener.span.newest,
            sequence: self.listener.cursor,
        })
    }

    fn joined(&self) -> ServerFrame {
        let Listener { span, cursor, .. } = &self.listener;
        ServerFrame::Joined(Joined {
            session_id: self.session_id.clone(),
            agent_id: self.agent_id.clone(),
            resumed: self.channel.is_resumed,
            cursor: span.newest,
            oldest_cursor: span.oldest,
            resync_required: cursor + 1 < span.oldest,
            sequence: *cursor,
            protocol_version: PROTOCOL,
            server_min_version: PROTOCOL,
            server_max_version: PROTOCOL,
            presence: [],
            health: Map::new(),
        })
    }
}

/// The refusal of a client that does not speak our version.
fn version_refusal(frame: &Frame) -> Option<ServerFrame> {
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
    Some(match frame.kind {
        Kind::Join => ServerFrame::Error { code: Some("version_unsupported"), message },
        _ => ServerFrame::refusal("protocol_unsupported", message, step, next),
    })
}

fn agent_refusal(frame: &Frame, error: &Error) -> ServerFrame {
    match frame.kind {
        Kind::Join => ServerFrame::Error { code: Some("agent_not_found"), message: error.to_string() },
        _ => ServerFrame::refusal("agent_not_found", error.to_string(), "do_not_retry", "check_agent_id"),
    }
}

impl Connection {
    /// Gives an answer only if that is a refusal. A welcome must go before the frames that were missed.
    pub(super) async fn greet(&mut self, frame: &Frame) -> Result<Option<ServerFrame>> {
        let app = &self.account.app;
        if let Some(refusal) = version_refusal(frame) {
            return Ok(Some(refusal));
        }
        let agent_id = frame.id("agent_id")?.unwrap_or_else(|| DEFAULT_AGENT.to_owned());
        let model = match app.agent.model(Some(&agent_id)) {
            Ok(model) => model,
            Err(_) if agent_id == DEFAULT_AGENT => app.agent.model(None)?,
            Err(error) => return Ok(Some(agent_refusal(frame, &error))),
        };
        let session_id = frame.id("session_id")?.unwrap_or_else(random_id);
        let narration = Arc::new(Narration { session_id: session_id.clone(), agent_id: agent_id.clone() });
        let channel = Channel::open(self.account.turns(), &session_id, CHANNEL_IDLE, narration).await?;
        let listener = Listener::new(channel.clone(), frame.field("since", "a cursor")?).await?;
        let seat = Seat { session_id, agent_id, model, channel, listener };
        let welcome = if frame.kind == Kind::Join { seat.joined() } else { seat.welcome(&app.config.gateway) };
        self.out.send(frame.answered(welcome)).await;
        let missed_up_to = seat.listener.span.newest;
        self.seat = Some(seat);
        self.send_feed(missed_up_to).await?;
        Ok(None)
    }

    /// Sends what the channel's feed has gained. After a failure, the next stir tries again.
    pub(super) async fn catch_up(&mut self) {
        let _ = self.send_feed(0).await;
    }

    /// Entries up to `missed_up_to` go as replays.
    async fn send_feed(&mut self, missed_up_to: u64) -> Result<()> {
        let Some(Seat { listener, agent_id, .. }) = &mut self.seat else { return Ok(()) };
        let out = &self.out;
        let agent_id = &*agent_id;
        let deliver = |FeedEntry { number, body }| async move {
            let mut frame: Value = serde_json::from_str(&body).unwrap_or_default();
            frame["cursor"] = number.into();
            frame["seq"] = number.into();
            if number > missed_up_to {
                return out.send(frame).await;
            }
            let kind = frame["type"].as_str().unwrap_or_default().to_owned();
            let mut event = Event::new(&kind, frame, agent_id);
            event.sequence = Some(number);
            out.send(ServerFrame::Replay { event }).await;
        };
        listener.catch_up(deliver).await
    }
}
