//! Signing a browser in at an OpenID Connect provider.

use std::{collections::HashMap, time::Duration};

use attachd_core::{Error, ErrorKind, Result};
use axum::{
    Router,
    extract::{Query, State},
    http::HeaderMap,
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::get,
};

use super::{auth, web::or_sign_in_failed};
use crate::{
    App,
    oidc::{SESSION_TIME, SingleSignOn},
    sign_in::SignIn,
};

const CALLBACK_PATH: &str = "/auth/oidc/callback";
const PENDING_COOKIE: &str = "attachd_oidc";
/// How long a person may take at the provider.
const PATIENCE: Duration = Duration::from_secs(900);

type Fields = HashMap<String, String>;

pub(super) fn routes() -> Router<App> {
    let login = async |State(app), headers| or_sign_in_failed(login(&app, &headers).await);
    let callback = async |State(app), headers, Query(fields): Query<Fields>| {
        or_sign_in_failed(callback(&app, &headers, &fields).await)
    };
    Router::new().route("/auth/oidc/login", get(login)).route(CALLBACK_PATH, get(callback))
}

fn single_sign_on<'a>(app: &'a App, headers: &HeaderMap) -> Result<SingleSignOn<'a>> {
    SingleSignOn::new(app, super::origin(app, headers) + CALLBACK_PATH)
}

async fn login(app: &App, headers: &HeaderMap) -> Result<Response> {
    let (url, pending) = single_sign_on(app, headers)?.begin().await?;
    Ok((auth::set_cookie(app, PENDING_COOKIE, &pending, PATIENCE), Redirect::to(url.as_str())).into_response())
}

async fn callback(app: &App, headers: &HeaderMap, fields: &Fields) -> Result<Response> {
    let field = |name: &str| fields.get(name).map_or("", String::as_str);
    // Anyone can write this address, so the page repeats no free text from it.
    match field("error") {
        "" => {}
        "access_denied" => return Err(Error::new(ErrorKind::Forbidden, "Access was not granted at the provider.")),
        _ => return Err(Error::invalid("The provider could not complete the sign-in.")),
    }
    let pending = auth::cookie(headers, PENDING_COOKIE).unwrap_or_default();
    let user = single_sign_on(app, headers)?.finish(&pending, field("state"), field("code")).await?;
    let session = SignIn::to(app).start_session_for(SESSION_TIME, &user, None).await?;
    let [session] = auth::replace_session(app, headers, &session).await?;
    let [spent] = auth::set_cookie(app, PENDING_COOKIE, "", Duration::ZERO);
    Ok((AppendHeaders([session, spent]), Redirect::to("/")).into_response())
}
