//! The web UI's files, and the sign-in link.

use attachd_core::{Error, ErrorKind};
use attachd_store::Door;
use axum::{
    Router,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde::Deserialize;

use super::{auth, body::header_text, error::ApiResult};
use crate::{App, app::public_message, sign_in::SignIn};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// In the binary of a release build. A debug build reads them from the source tree.
#[derive(rust_embed::Embed)]
#[folder = "web"]
struct Assets;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(home))
        .route("/assets/{*path}", get(async |Path(path): Path<String>, headers: HeaderMap| asset(&path, &headers)))
}

#[derive(Deserialize)]
struct Link {
    token: Option<String>,
}

/// The redirect takes the token out of the address bar.
async fn home(State(app): State<App>, Query(link): Query<Link>, headers: HeaderMap) -> ApiResult<Response> {
    let Some(token) = link.token else { return asset("index.html", &headers) };
    // Any site can link here, and what the user uploads next would go to the link's author.
    let sign_in = SignIn::to(&app);
    if let Ok(present) = sign_in.with_token(auth::cookie(&headers, auth::SESSION_COOKIE).as_deref(), Door::CHAT).await
        && sign_in.user_of(&token).await.is_ok_and(|linked| linked.did != present.user.did)
    {
        return Ok(Redirect::to("/#other-user").into_response());
    }
    match sign_in.trade(&token).await {
        Err(error) if error.kind() == ErrorKind::Unauthorized => Ok(Redirect::to("/#bad-link").into_response()),
        session => Ok((auth::replace_session(&app, &headers, &session?).await?, Redirect::to("/")).into_response()),
    }
}

fn asset(path: &str, request: &HeaderMap) -> ApiResult<Response> {
    let file = Assets::get(path).ok_or_else(|| Error::not_found("page"))?;
    let etag = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..16]));
    let status = if header_text(request, header::IF_NONE_MATCH) == Some(&etag) {
        StatusCode::NOT_MODIFIED
    } else {
        StatusCode::OK
    };
    let headers = [
        (header::CONTENT_TYPE, format!("{}; charset=utf-8", file.metadata.mimetype())),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (header::REFERRER_POLICY, "same-origin".to_owned()),
        (header::CACHE_CONTROL, "no-cache".to_owned()),
        (header::ETAG, etag),
    ];
    Ok((status, headers, file.data).into_response())
}

/// A failure, for a person who came by a redirect.
pub(super) fn error_page(title: &str, error: &Error) -> Response {
    let message = html_escape::encode_text(&public_message(error)).into_owned();
    let page =
        Assets::get("error.html").map(|file| String::from_utf8_lossy(&file.data).into_owned()).unwrap_or_default();
    let page = page.replace("{title}", title).replace("{message}", &message);
    (super::error::status(error.kind()), [(header::CONTENT_SECURITY_POLICY, POLICY)], axum::response::Html(page))
        .into_response()
}

pub(super) fn or_sign_in_failed(outcome: attachd_core::Result<Response>) -> Response {
    outcome.unwrap_or_else(|error| error_page("Sign-in failed", &error))
}
