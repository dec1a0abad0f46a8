//! The doors, and what they share of HTTP. A door only translates, and imports no other.

mod atproto;
mod auth;
mod body;
mod chat;
mod download;
mod error;
mod frame;
pub(crate) mod gateway;
mod health;
mod openai;
mod synapse;
mod web;

use attachd_core::Error;
use attachd_documents::{Door, MAX_FILE_BYTES};
use axum::{Router, extract::DefaultBodyLimit, middleware, response::Response};

use crate::App;

/// The first is also the door of any path that no other claims.
static DOORS: &[Wiring] = &[chat::WIRING, gateway::WIRING, synapse::WIRING, openai::WIRING];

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
    let mut router = Router::new().merge(web::routes()).merge(atproto::routes()).merge(health::routes());
    for wiring in DOORS {
        router = router.merge((wiring.routes)());
    }
    router
        // For forms. Every other route states a limit of its own.
        .layer(DefaultBodyLimit::max(MAX_FILE_BYTES as usize + (1 << 20)))
        .layer(middleware::from_fn_with_state(app.clone(), frame::around))
        .with_state(app)
}

/// An id that nobody can guess, in hex.
fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}
