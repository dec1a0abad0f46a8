//! The doors, and what they share of HTTP. A door only translates, and imports no other.

mod admission;
mod anthropic;
mod atproto;
mod auth;
mod body;
mod chat;
mod cors;
mod download;
mod error;
mod events;
mod fields;
mod form;
mod frame;
pub(crate) mod gateway;
mod health;
mod inline;
mod json;
mod mcp;
mod oidc;
mod openai;
mod scanning;
mod settings;
mod synapse;
mod values;
mod web;

use attachd_core::Error;
use attachd_documents::MAX_FILE_BYTES;
use attachd_store::Door;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderMap, header},
    middleware,
    response::Response,
};

use crate::App;

/// The first is also the door of any path that no other claims.
static DOORS: &[Wiring] =
    &[chat::WIRING, gateway::WIRING, synapse::WIRING, openai::WIRING, anthropic::WIRING, mcp::WIRING];

/// All that the server knows of a door.
struct Wiring {
    /// The name under which its conversations, uploads and audit entries are kept.
    door: Door,
    /// The paths that are its own, with all below them.
    prefixes: &'static [&'static str],
    routes: fn() -> Router<App>,
    /// The body for an error, of which the user may be told `message`.
    envelope: fn(&Error, message: String) -> Response,
}

impl Wiring {
    fn of(path: &str) -> &'static Self {
        let is_above =
            |prefix: &&str| path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        DOORS.iter().find(|wiring| wiring.prefixes.iter().any(is_above)).unwrap_or(&DOORS[0])
    }
}

pub(crate) fn router(app: App) -> Router {
    let mut router =
        Router::new().merge(web::routes()).merge(atproto::routes()).merge(oidc::routes()).merge(health::routes());
    for wiring in DOORS {
        router = router.merge((wiring.routes)());
    }
    router
        // For forms. Every other route states a limit of its own.
        .layer(DefaultBodyLimit::max(MAX_FILE_BYTES as usize + (1 << 20)))
        .layer(middleware::from_fn_with_state(app.clone(), frame::around))
        .layer(middleware::from_fn_with_state(app.clone(), cors::around))
        .with_state(app)
}

/// An id that nobody can guess, in hex.
fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

/// Where the caller reaches this server.
fn origin(app: &App, headers: &HeaderMap) -> String {
    if let Some(url) = &app.config.public_url {
        return url.origin().ascii_serialization();
    }
    let scheme = if body::header_text(headers, "x-forwarded-proto") == Some("https") { "https" } else { "http" };
    format!("{scheme}://{}", body::header_text(headers, header::HOST).unwrap_or(&app.config.listen))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// [`crate::Builder::router`] itself starts a worker, which a test's program cannot be.
    #[tokio::test]
    async fn a_socket_opens_in_another_programs_server() {
        let dir = tempfile::tempdir().unwrap();
        let config = crate::Config::load(Some(dir.path().to_owned()), None).unwrap();
        let router = router(App::open(config, Vec::new()).await.unwrap());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("ws://{}/ws?token=wrong", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        let (mut socket, _) = tokio_tungstenite::connect_async(url).await.unwrap();
        let frame = futures::StreamExt::next(&mut socket).await.unwrap().unwrap();
        assert!(frame.to_text().unwrap().contains("auth_required"));
    }
}
