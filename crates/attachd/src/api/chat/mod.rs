//! The chat door: `/api`.

mod attachments;
mod blobs;
mod conversations;
mod messages;
mod session;

use attachd_core::ErrorKind;
use axum::{Json, Router, routing::get};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::{
    OpenApi, ToSchema,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::error::ApiError;
use crate::App;

#[derive(OpenApi)]
#[openapi(info(title = "attachd chat API", license(name = "MIT OR Apache-2.0")), security(("token" = [])), components(schemas(Problem)))]
struct Document;

/// The body of every error.
#[derive(Serialize, ToSchema)]
struct Problem {
    /// A stable code, such as `PayloadTooLarge`.
    #[schema(value_type = String)]
    error: ErrorKind,
    /// What went wrong, fit to show to the user.
    message: String,
}

pub(super) fn envelope(failure: &ApiError, message: String) -> Value {
    json!(Problem { error: failure.error.kind(), message })
}

pub(super) fn routes() -> Router<App> {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(attachments::upload))
        .routes(routes!(attachments::types))
        .routes(routes!(attachments::part))
        .routes(routes!(session::me))
        .routes(routes!(session::models))
        .routes(routes!(session::read, session::start, session::end))
        .routes(routes!(conversations::create, conversations::list))
        .routes(routes!(conversations::read, conversations::delete))
        .routes(routes!(messages::send))
        .routes(routes!(messages::stream))
        .routes(routes!(messages::cancel))
        .routes(routes!(blobs::download))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    router.route("/api/openapi.json", get(Json(document)))
}
