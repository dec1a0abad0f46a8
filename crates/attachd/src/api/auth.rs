//! Who is calling: a token, as a bearer or as `x-api-key`, or a browser's session cookie.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::Door;
use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderValue, header, request::Parts},
};
use cookie::{Cookie, SameSite};

use super::{admission::Admission, body::header_text, error::ApiError};
use crate::{
    App,
    account::Account,
    sign_in::{Session, SignIn},
};

pub(super) const SESSION_COOKIE: &str = "attachd_session";

/// A `Set-Cookie` header.
pub(super) type SetCookie = [(header::HeaderName, String); 1];

impl FromRequestParts<App> for Account {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let door = parts.extensions.get().cloned().unwrap_or(Door::CHAT);
        let token = credential(app, &parts.headers, !parts.method.is_safe())?;
        let account = SignIn::to(app).with_token(token.as_deref(), door).await?;
        // A page says whose it is, since another tab may have signed someone else in.
        if header_text(&parts.headers, "x-attachd-user").is_some_and(|did| did != account.user.did.as_str()) {
            return Err(Error::new(ErrorKind::Unauthorized, "Someone else is signed in now.").into());
        }
        account.count_request()?;
        Admission::from_request_parts(parts, app).await?.of(&account)?;
        parts.extensions.insert(account.clone());
        Ok(account)
    }
}

/// The request's token. A browser sends the cookie with any page's request, so where the request
/// `acts`, the cookie counts only if the page is ours.
pub(super) fn credential(app: &App, headers: &HeaderMap, acts: bool) -> Result<Option<String>> {
    if let Some(token) = bearer(headers).or_else(|| header_text(headers, "x-api-key")) {
        return Ok(Some(token.to_owned()));
    }
    let session = cookie(headers, SESSION_COOKIE);
    if session.is_some() && acts {
        check_origin(app, headers)?;
    }
    Ok(session)
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// Refuses a request that a page of another origin made. A client that is no browser names none.
pub(super) fn check_origin(app: &App, headers: &HeaderMap) -> Result<()> {
    let is_ours = |origin: &str| {
        app.config.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
            || origin.split_once("://").is_some_and(|(_, host)| Some(host) == header_text(headers, header::HOST))
    };
    let allowed = match header_text(headers, "sec-fetch-site") {
        Some(site) => matches!(site, "same-origin" | "none"),
        None => headers.get(header::ORIGIN).is_none_or(|origin| origin.to_str().is_ok_and(is_ours)),
    };
    if allowed {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Forbidden, "A page of another origin may not use this session."))
    }
}

pub(super) fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let all = headers.get_all(header::COOKIE).iter().flat_map(HeaderValue::to_str).flat_map(Cookie::split_parse);
    all.flatten().find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

/// A lifetime of zero deletes the cookie.
pub(super) fn set_cookie(app: &App, name: &str, value: &str, lifetime: Duration) -> SetCookie {
    let cookie = Cookie::build((name, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(app.config.public_url.as_ref().is_some_and(|url| url.scheme() == "https"))
        .max_age(cookie::time::Duration::seconds(lifetime.as_secs() as i64));
    [(header::SET_COOKIE, cookie.to_string())]
}

/// The cookie for a session that takes the place of the request's, which is ended.
pub(super) async fn replace_session(app: &App, headers: &HeaderMap, session: &Session) -> Result<SetCookie> {
    if let Some(older) = cookie(headers, SESSION_COOKIE) {
        SignIn::to(app).end_session(&older).await?;
    }
    Ok(session_cookie(app, session))
}

fn session_cookie(app: &App, session: &Session) -> SetCookie {
    set_cookie(app, SESSION_COOKIE, &session.token, session.lifetime)
}
