//! The Anthropic door: `/anthropic`.

mod content;
mod files;
mod messages;
mod models;
mod request;
mod settings;

use attachd_core::{Error, ErrorKind};
use attachd_store::Door;
use axum::{
    Json, Router,
    response::IntoResponse,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::Wiring;
use crate::App;

pub(super) const WIRING: Wiring = Wiring {
    door: Door::named("anthropic"),
    prefixes: &["/anthropic"],
    routes,
    envelope: |error, message| Json(envelope(error, &message)).into_response(),
};

fn routes() -> Router<App> {
    Router::new()
        .route("/anthropic/v1/messages", post(messages::create))
        .route("/anthropic/v1/messages/count_tokens", post(messages::count_tokens))
        .route("/anthropic/v1/files", post(files::create).get(files::list))
        .route("/anthropic/v1/files/{id}", get(files::retrieve).delete(files::delete))
        .route("/anthropic/v1/files/{id}/content", get(super::download::file))
        .route("/anthropic/v1/models", get(models::list))
        .route("/anthropic/v1/models/{*id}", get(models::retrieve))
}

fn envelope(error: &Error, message: &str) -> Value {
    let kind = match error.kind() {
        ErrorKind::Unauthorized => "authentication_error",
        ErrorKind::Forbidden => "permission_error",
        ErrorKind::NotFound => "not_found_error",
        ErrorKind::PayloadTooLarge | ErrorKind::QuotaExceeded => "request_too_large",
        ErrorKind::TooManyRequests => "rate_limit_error",
        ErrorKind::Unavailable => "overloaded_error",
        ErrorKind::GatewayTimeout => "timeout_error",
        kind if super::error::status(kind).is_server_error() => "api_error",
        _ => "invalid_request_error",
    };
    let mut told = json!({"type": kind, "message": message});
    if error.field() == Some("thread") {
        // By this the SDK's tool runner knows to go on without a thread.
        told["details"] = json!({"error_code": "thread_unsupported_request", "unsupported": ["thread"]});
    }
    json!({"type": "error", "error": told})
}

fn page(data: &[Value], has_more: bool) -> Json<Value> {
    let [first_id, last_id] = [data.first(), data.last()].map(|item| item.map(|item| &item["id"]));
    let next_page = last_id.filter(|_| has_more);
    Json(json!({"data": data, "first_id": first_id, "last_id": last_id, "has_more": has_more, "next_page": next_page}))
}
