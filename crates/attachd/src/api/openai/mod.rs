//! The OpenAI door: `/v1`.

mod completions;
mod content;
mod files;
mod form;
mod models;
mod request;
mod settings;
mod uploads;

use attachd_agent::Cause;
use attachd_core::{Error, ErrorKind};
use attachd_documents::Door;
use axum::{
    Json, Router,
    response::IntoResponse,
    routing::{get, post},
};
use serde::Serialize;

use super::Wiring;
use crate::App;

pub(super) const WIRING: Wiring = Wiring {
    door: Door::named("openai"),
    prefixes: &["/v1"],
    routes,
    envelope: |error, message| Json(Envelope::of(error, message)).into_response(),
};

fn routes() -> Router<App> {
    Router::new()
        .route("/v1/files", post(files::create).get(files::list))
        .route("/v1/files/{id}", get(files::retrieve).delete(files::delete))
        .route("/v1/files/{id}/content", get(files::content))
        .route("/v1/uploads", post(uploads::create))
        .route("/v1/uploads/{id}/parts", post(uploads::add_part))
        .route("/v1/uploads/{id}/complete", post(uploads::complete))
        .route("/v1/uploads/{id}/cancel", post(uploads::cancel))
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*id}", get(models::retrieve))
        .route("/v1/chat/completions", post(completions::create))
}

#[derive(Serialize)]
struct Envelope {
    error: Details,
}

#[derive(Serialize)]
struct Details {
    message: String,
    r#type: &'static str,
    param: Option<String>,
    code: Option<String>,
}

impl Envelope {
    fn of(error: &Error, message: String) -> Self {
        let (kind, usual_code) = match error.kind() {
            _ if error.code() == Some(Cause::NoCredit.code()) => ("insufficient_quota", None),
            ErrorKind::Unauthorized => ("invalid_request_error", Some("invalid_api_key")),
            ErrorKind::TooManyRequests => ("rate_limit_error", Some("rate_limit_exceeded")),
            ErrorKind::QuotaExceeded => ("invalid_request_error", Some("storage_quota_exceeded")),
            kind if super::error::status(kind).is_server_error() => ("server_error", None),
            _ => ("invalid_request_error", None),
        };
        let param = error.field().map(str::to_owned);
        let code = error.code().or(usual_code).map(str::to_owned);
        Self { error: Details { message, r#type: kind, param, code } }
    }
}

/// A 400 that names the field at fault.
fn refuse(field: impl Into<String>, message: impl std::fmt::Display) -> Error {
    let field = field.into();
    Error::invalid(format!("{field}: {message}")).with_field(field)
}
