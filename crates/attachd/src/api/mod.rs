//! The doors, and what they share of HTTP. A door only translates, and imports no other.

mod auth;
mod body;
mod chat;
mod download;
mod error;
mod frame;
pub(crate) mod gateway;
mod health;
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
        .merge(health::routes())
        // Each route states its own limit.
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn_with_state(app.clone(), frame::around))
        .with_state(app)
}
