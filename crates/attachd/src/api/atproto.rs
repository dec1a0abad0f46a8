//! Signing a browser in with atproto OAuth.

use std::{collections::HashMap, time::Duration};

use attachd_atproto::{Atproto, Client};
use attachd_core::{Error, ErrorKind, Result};
use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, Uri, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::get,
};
use url::Url;

use super::{auth, body::header_text, error::ApiResult, web::or_sign_in_failed};
use crate::{App, sign_in::SignIn};

const PENDING_COOKIE: &str = "attachd_sign_in";

type Fields = Query<HashMap<String, String>>;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(
            "/auth/atproto/login",
            get(async |State(app), uri, headers, Query(fields): Fields| {
                or_sign_in_failed(login(&app, &uri, &headers, &fields).await)
            }),
        )
        .route(
            Client::CALLBACK_PATH,
            get(async |State(app), headers, Query(fields): Fields| {
                or_sign_in_failed(callback(&app, &headers, &fields).await)
            }),
        )
        .route(Client::METADATA_PATH, get(metadata))
}

fn atproto(app: &App) -> Result<&Atproto> {
    app.atproto.as_deref().ok_or_else(|| Error::new(ErrorKind::NotFound, "This server has atproto sign-in turned off."))
}

/// Where the PDS sends the browser back to. A loopback client must be at 127.0.0.1, and not at `localhost`.
fn origin(app: &App, headers: &HeaderMap) -> Result<String> {
    let reached = || format!("http://{}", header_text(headers, header::HOST)?).parse::<Url>().ok();
    match app.config.public_url.clone().or_else(reached) {
        Some(url) if url.scheme() == "https" || url.host_str() == Some("[::1]") => {
            Ok(url.origin().ascii_serialization())
        }
        Some(url) if matches!(url.host_str(), Some("localhost" | "127.0.0.1")) => {
            Ok(url.origin().ascii_serialization().replace("localhost", "127.0.0.1"))
        }
        _ => Err(Error::invalid(
            "atproto sign-in works at 127.0.0.1, or with an https:// public_url in the configuration.",
        )),
    }
}

async fn login(app: &App, uri: &Uri, headers: &HeaderMap, fields: &HashMap<String, String>) -> Result<Response> {
    let atproto = atproto(app)?;
    let origin = origin(app, headers)?;
    // The cookie must be set on the host that the browser comes back to.
    if origin.starts_with("http:")
        && header_text(headers, header::HOST).is_some_and(|host| host.starts_with("localhost"))
    {
        return Ok(Redirect::to(&format!("{origin}{}?{}", uri.path(), uri.query().unwrap_or_default())).into_response());
    }
    let (url, pending) =
        atproto.begin_sign_in(fields.get("handle").map_or("", String::as_str), Client::at(&origin)).await?;
    Ok((auth::set_cookie(app, PENDING_COOKIE, &pending, Client::PATIENCE), Redirect::to(url.as_str())).into_response())
}

async fn callback(app: &App, headers: &HeaderMap, fields: &HashMap<String, String>) -> Result<Response> {
    let field = |name: &str| fields.get(name).map_or("", String::as_str);
    // Anyone can write this address, so the page repeats no free text from it.
    match field("error") {
        "" => {}
        "access_denied" => return Err(Error::new(ErrorKind::Forbidden, "Access was not granted at your PDS.")),
        "invalid_scope" => {
            return Err(Error::invalid(
                "Your PDS does not know the permissions that attachd asks for (invalid_scope).",
            ));
        }
        _ => return Err(Error::invalid("Your PDS could not complete the sign-in.")),
    }
    let pending = auth::cookie(headers, PENDING_COOKIE).unwrap_or_default();
    let user = atproto(app)?.finish_sign_in(&pending, field("state"), field("iss"), field("code")).await?;
    let [session] = auth::replace_session(app, headers, &SignIn::to(app).start_session(&user, None).await?).await?;
    let [spent] = auth::set_cookie(app, PENDING_COOKIE, "", Duration::ZERO);
    Ok((AppendHeaders([session, spent]), Redirect::to("/")).into_response())
}

async fn metadata(State(app): State<App>, headers: HeaderMap) -> ApiResult<Json<serde_json::Value>> {
    atproto(&app)?;
    Ok(Json(Client::at(&origin(&app, &headers)?).metadata()))
}
