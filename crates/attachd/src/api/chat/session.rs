//! Signing in and out, and what a signed-in user has.

use std::time::Duration;

use attachd_core::{Did, ErrorKind};
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Problem;
use crate::{
    App,
    account::Account,
    api::{auth, error::ApiResult, json::JsonBody},
    sign_in,
};

#[derive(Serialize, ToSchema)]
pub(super) struct Me {
    did: Did,
    name: String,
    /// What their sign-in provider calls them, or else `name`.
    #[serde(rename = "displayName")]
    display_name: String,
    /// `local` or `pds`
    storage: &'static str,
}

/// The signed-in user.
#[utoipa::path(get, path = "/api/me", responses((status = 200, body = Me), (status = 401, body = Problem)))]
pub(super) async fn me(Account { app, user, .. }: Account) -> ApiResult<Json<Me>> {
    let display_name = sign_in::SignIn::to(&app).display_name(&user).await?;
    Ok(Json(Me { did: user.did, name: user.name, display_name, storage: user.storage.as_str() }))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Models {
    models: Vec<Model>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Model {
    id: String,
    provider: &'static str,
    vision: bool,
    tools: bool,
    context_tokens: usize,
}

/// The models on offer. The first is the default.
#[utoipa::path(get, path = "/api/models", responses((status = 200, body = Models)))]
pub(super) async fn models(account: Account) -> Json<Models> {
    let models = account.app.agent.models().into_iter().map(|model| Model {
        id: model.id.clone(),
        provider: model.kind.as_str(),
        vision: model.vision,
        tools: model.tools,
        context_tokens: model.context_tokens,
    });
    Json(Models { models: models.collect() })
}

#[derive(Deserialize, ToSchema)]
pub(super) struct SignIn {
    token: String,
}

/// Trades a token for a session cookie.
#[utoipa::path(
    post, path = "/api/session", security(()), request_body = SignIn,
    responses((status = 204), (status = 401, body = Problem)),
)]
pub(super) async fn start(
    State(app): State<App>,
    headers: HeaderMap,
    JsonBody(given): JsonBody<SignIn, 16_384>,
) -> ApiResult<impl IntoResponse> {
    auth::check_origin(&app, &headers)?;
    let session = sign_in::SignIn::to(&app).trade(given.token.trim()).await?;
    Ok((StatusCode::NO_CONTENT, auth::replace_session(&app, &headers, &session).await?))
}

/// Signs the browser out.
#[utoipa::path(delete, path = "/api/session", security(()), responses((status = 204)))]
pub(super) async fn end(State(app): State<App>, headers: HeaderMap) -> ApiResult<impl IntoResponse> {
    auth::check_origin(&app, &headers)?;
    if let Some(token) = auth::cookie(&headers, auth::SESSION_COOKIE) {
        sign_in::SignIn::to(&app).end_session(&token).await?;
    }
    // Drafts and their files are in the browser's storage, and blobs in its cache.
    let clear = [("clear-site-data", "\"cache\", \"storage\"")];
    Ok((StatusCode::NO_CONTENT, auth::set_cookie(&app, auth::SESSION_COOKIE, "", Duration::ZERO), clear))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Visit {
    /// Null unless signed in.
    user: Option<Me>,
    /// Whether `/auth/atproto/login` is open.
    atproto: bool,
    /// Whether `/auth/oidc/login` is open.
    oidc: bool,
}

/// Who is signed in, if anyone, and how else one may sign in.
#[utoipa::path(get, path = "/api/session", security(()), responses((status = 200, body = Visit)))]
pub(super) async fn read(State(app): State<App>, account: ApiResult<Account>) -> ApiResult<Json<Visit>> {
    let user = match account {
        Err(refusal) if refusal.error.kind() == ErrorKind::Unauthorized => None,
        account => Some(me(account?).await?.0),
    };
    Ok(Json(Visit { user, atproto: app.atproto.is_some(), oidc: app.config.oidc.is_on() }))
}
