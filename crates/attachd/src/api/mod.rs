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
pub(crate) mod synapse;
mod web;

use axum::{Router, extract::DefaultBodyLimit, middleware};

use crate::App;

pub(crate) fn router(app: App) -> Router {
    Router::new()
        .merge(chat::routes())
        .merge(gateway::routes())
        .merge(synapse::routes())
        .merge(web::routes())
        .merge(atproto::routes())
        .merge(openai::routes())
        .merge(health::routes())
        // For forms. Every other route states a limit of its own.
        .layer(DefaultBodyLimit::max(crate::pipeline::MAX_FILE_BYTES as usize + (1 << 20)))
        .layer(middleware::from_fn_with_state(app.clone(), frame::around))
        .with_state(app)
}
