//! The OpenAI door: `/v1`.

mod completions;
mod content;
mod document;
mod files;
mod models;
mod paging;
mod request;
mod responses;
mod settings;
mod uploads;
mod vector_stores;

use attachd_agent::Cause;
use attachd_core::{Error, ErrorKind};
use attachd_store::Door;
use axum::{
    Json, Router,
    response::IntoResponse,
    routing::{get, post},
};
use serde::Serialize;

use self::responses::stored;
use super::{Wiring, download, fields::refuse};
use crate::App;

pub(super) const WIRING: Wiring = Wiring {
    door: Door::named("openai"),
    prefixes: &["/v1"],
    routes,
    envelope: |error, message| Json(Envelope::of(error, message)).into_response(),
};

fn routes() -> Router<App> {
    vector_stores::routes()
        .route("/v1/files", post(files::create).get(files::list))
        .route("/v1/files/{id}", get(files::retrieve).delete(files::delete))
        .route("/v1/files/{id}/content", get(download::file))
        .route("/v1/files/{id}/document", get(document::retrieve))
        .route("/v1/uploads", post(uploads::create))
        .route("/v1/uploads/{id}/parts", post(uploads::add_part))
        .route("/v1/uploads/{id}/complete", post(uploads::complete))
        .route("/v1/uploads/{id}/cancel", post(uploads::cancel))
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*id}", get(models::retrieve))
        .route("/v1/chat/completions", post(completions::create))
        .route("/v1/responses", post(responses::create))
        .route("/v1/responses/{id}", get(stored::retrieve).delete(stored::delete))
        .route("/v1/responses/{id}/input_items", get(stored::input_items))
        .route("/v1/containers/{container}/files", get(stored::container_files))
        .route("/v1/containers/{container}/files/{id}", get(stored::container_file))
        .route("/v1/containers/{container}/files/{id}/content", get(stored::container_content))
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
