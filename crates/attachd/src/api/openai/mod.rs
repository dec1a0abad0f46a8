//! The OpenAI door: `/v1`.

mod completions;
mod files;
mod form;
mod request;
mod settings;
mod uploads;

use attachd_agent::{Cause, Model};
use attachd_core::{Error, ErrorKind, Result};
use axum::{
    Json, Router,
    extract::Path,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::error::{ApiError, ApiResult};
use crate::{App, account::Account};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/v1/files", post(files::create).get(files::list))
        .route("/v1/files/{id}", get(files::retrieve).delete(files::delete))
        .route("/v1/files/{id}/content", get(files::content))
        .route("/v1/uploads", post(uploads::create))
        .route("/v1/uploads/{id}/parts", post(uploads::add_part))
        .route("/v1/uploads/{id}/complete", post(uploads::complete))
        .route("/v1/uploads/{id}/cancel", post(uploads::cancel))
        .route("/v1/models", get(models))
        .route(
            "/v1/models/{*id}",
            get(async |account: Account, Path(id): Path<String>| {
                ApiResult::Ok(Json(describe(&*find_model(&account, Some(&id))?)))
            }),
        )
        .route("/v1/chat/completions", post(completions::create))
}

pub(super) fn envelope(failure: &ApiError, message: String) -> Value {
    let error = &failure.error;
    let (kind, code) = match error.kind() {
        _ if error.code() == Some(Cause::NoCredit.code()) => ("insufficient_quota", None),
        ErrorKind::Unauthorized => ("invalid_request_error", Some("invalid_api_key")),
        ErrorKind::TooManyRequests => ("rate_limit_error", Some("rate_limit_exceeded")),
        ErrorKind::QuotaExceeded => ("invalid_request_error", Some("storage_quota_exceeded")),
        kind if super::error::status(kind).is_server_error() => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": error.field(), "code": error.code().or(code)}})
}

/// A 400 that names the field at fault.
fn refuse(field: impl Into<String>, message: impl std::fmt::Display) -> Error {
    let field = field.into();
    Error::invalid(format!("{field}: {message}")).with_field(field)
}

fn find_model(account: &Account, id: Option<&str>) -> Result<std::sync::Arc<Model>> {
    let unknown = |error| Error::new(ErrorKind::NotFound, error).with_code("model_not_found").with_field("model");
    account.app.agent.model(id).map_err(unknown)
}

fn describe(model: &Model) -> Value {
    json!({"id": model.id, "object": "model", "created": 0, "owned_by": model.kind.as_str()})
}

async fn models(account: Account) -> Json<Value> {
    Json(
        json!({"object": "list", "data": account.app.agent.models().iter().map(|model| describe(model)).collect::<Value>()}),
    )
}
