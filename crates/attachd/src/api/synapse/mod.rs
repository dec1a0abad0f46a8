//! The Synapse door: `/repo/v1` and `/file/v1`.

mod acl;
mod chat;
mod entities;
mod files;
mod multipart;
mod profile;
mod sessions;

use attachd_core::{Error, ErrorKind};
use axum::{
    Json, Router,
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use serde::{Deserialize, Serialize};

use super::{Wiring, admission::Admission, auth, error::ApiError};
use crate::{
    App,
    account::Account,
    synapse::{Caller, DOOR, concrete},
};

pub(super) const WIRING: Wiring =
    Wiring { door: DOOR, prefixes: &["/repo/v1", "/file/v1", "/auth/v1"], routes, envelope };

fn routes() -> Router<App> {
    // The client probes each base once, and takes 401 for an answer.
    let probe = get(async |_: Caller| Json(Empty {}));
    let repo = Router::new()
        .route("/", probe.clone())
        .route("/userProfile", get(profile::own))
        .route("/userProfile/", get(profile::own))
        .route("/userProfile/{id}", get(profile::by_id))
        .route("/userGroupHeaders", get(profile::by_name))
        .route("/user/{id}/team", get(profile::teams))
        .route("/user/{id}/bundle", get(profile::bundle))
        .route("/entity/{id}/version/{version}/bundle2", post(entities::bundle_of_version))
        .route("/entity", post(entities::create))
        .route("/entity/child", post(entities::child))
        .route("/entity/{id}", get(entities::read).put(entities::update).delete(entities::delete))
        .route("/entity/{id}/bundle2", post(entities::bundle))
        .route("/entity/{id}/benefactor", get(acl::benefactor))
        .route("/entity/{id}/permissions", get(acl::permissions))
        .route("/entity/{id}/acl", get(acl::read).post(acl::create).put(acl::replace).delete(acl::delete))
        .route("/agent/registration/{*id}", get(sessions::registration))
        .route("/agent/session", post(sessions::start))
        .route("/agent/session/{id}", get(sessions::read).put(sessions::update).delete(sessions::end))
        .route("/agent/chat/async/start", post(chat::start))
        .route("/agent/chat/async/get/{token}", get(chat::poll))
        .route("/agent/chat/trace/{token}", post(chat::trace));
    let file = Router::new()
        .route("/", probe.clone())
        .route("/entity/{id}/uploadDestination", get(entities::upload_destination))
        .route("/file/multipart", post(multipart::start))
        .route("/file/multipart/{id}/presigned/url/batch", post(multipart::part_urls))
        .route("/file/multipart/{id}/add/{number}", put(multipart::add))
        .route("/file/multipart/{id}/complete", put(multipart::complete))
        .route("/signed/part", put(multipart::put_part))
        .route("/signed/download", get(files::download))
        .route("/fileHandle/batch", post(files::batch))
        .route("/fileHandle/{id}", get(files::read).delete(files::delete))
        .route("/externalFileHandle", post(files::create_external))
        .route("/externalFileHandle/proxy", post(files::create_external));
    Router::new().nest("/repo/v1", repo).nest("/file/v1", file).route("/auth/v1", probe)
}

#[derive(Serialize)]
struct Empty {}

struct Created<T>(T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ErrorResponse<'a> {
    concrete_type: String,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<&'a str>,
}

fn envelope(error: &Error, reason: String) -> Response {
    Json(ErrorResponse { concrete_type: concrete("ErrorResponse"), reason, error_code: error.code() }).into_response()
}

/// The query of a signed URL.
#[derive(Deserialize)]
struct Signed {
    #[serde(default)]
    signature: String,
}

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let origin = super::origin(app, &parts.headers);
        let refusal = match Account::from_request_parts(parts, app).await {
            Ok(account) => return Ok(Self::local(account, origin)),
            Err(refusal) => refusal,
        };
        match auth::bearer(&parts.headers) {
            Some(token) if refusal.error.kind() == ErrorKind::Unauthorized => {
                let caller = Self::of_upstream(app, token, origin).await?.ok_or(refusal)?;
                Admission::from_request_parts(parts, app).await?.of(&caller.account)?;
                Ok(caller)
            }
            _ => Err(refusal),
        }
    }
}
