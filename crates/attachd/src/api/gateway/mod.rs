//! The gateway door: PraisonAI's protocol at `/ws`.

mod attachments;
mod connection;
mod frames;
mod handshake;
mod inbox;
mod messages;
mod narration;
mod outgoing;

use attachd_core::{AttachmentPolicy, Result};
use attachd_store::Door;
use axum::{
    Extension, Router,
    extract::{Query, State, WebSocketUpgrade},
    http::HeaderMap,
    response::Response,
    routing::get,
};
use serde::{Deserialize, Serialize};

use self::connection::Caller;
use super::{
    Wiring,
    admission::Admission,
    auth,
    error::{ApiResult, problem},
};
use crate::{App, server::Inflow, sign_in::SignIn};

pub(crate) const DOOR: Door = Door::named("gateway");
pub(super) const WIRING: Wiring = Wiring { door: DOOR, prefixes: &["/ws"], routes, envelope: problem };

/// Frames up to this much over `max_payload` are read, so that they can be refused with the socket open.
const OVERSIZE_BYTES: usize = 15 << 20;

/// The `gateway` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) attachments: AttachmentPolicy,
    max_payload: usize,
    pub(crate) heartbeat_ms: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { attachments: AttachmentPolicy::default(), max_payload: 1 << 20, heartbeat_ms: 30_000 }
    }
}

impl Settings {
    /// A chunk of the advertised size must always fit a frame.
    fn max_payload(&self) -> usize {
        let chunk = if self.attachments.enabled() { self.attachments.chunk_bytes as usize / 3 * 4 + 1024 } else { 0 };
        self.max_payload.max(chunk)
    }
}

fn routes() -> Router<App> {
    Router::new().route("/ws", get(upgrade))
}

#[derive(Deserialize)]
struct Credential {
    token: Option<String>,
}

/// The upgrade succeeds even for a bad token: the client stops at a refusal in a frame, and would
/// retry one by HTTP for ever.
async fn upgrade(
    State(app): State<App>,
    Query(given): Query<Credential>,
    inflow: Option<Extension<Inflow>>,
    admission: Admission,
    headers: HeaderMap,
    socket: WebSocketUpgrade,
) -> ApiResult<Response> {
    let caller = sign_in(&app, given.token, &headers).await;
    let memory = caller.as_ref().ok().map(|caller| admission.of(&caller.account)).transpose()?;
    let most = if caller.is_ok() { app.config.gateway.max_payload() + OVERSIZE_BYTES } else { 64 << 10 };
    let socket = socket.max_message_size(most).max_frame_size(most).read_buffer_size(32 << 10).write_buffer_size(0);
    // Another program's server does not count what it reads.
    let inflow = inflow.map_or_else(|| tokio::sync::watch::channel(0).1, |Extension(inflow)| inflow);
    let converse = async move |socket| {
        let _until_the_end = memory;
        connection::run(socket, caller, inflow).await;
    };
    Ok(socket.on_upgrade(move |socket| app.work.track_future(converse(socket))))
}

async fn sign_in(app: &App, in_url: Option<String>, headers: &HeaderMap) -> Result<Caller> {
    let token = match in_url {
        Some(token) => Some(token),
        None => auth::credential(app, headers, true)?,
    };
    let account = SignIn::to(app).with_token(token.as_deref(), DOOR).await?;
    account.count_request()?;
    Ok(Caller { account, token: token.unwrap_or_default() })
}
