//! Requests from the pages of the origins that the operator lists. They bring a token, and never use the cookie.

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::auth;
use crate::App;

const EXPOSED: &str = "content-disposition, content-range, etag, retry-after, x-request-id, x-should-retry, x-tiles";

pub(super) async fn around(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let origins = &app.config.clients.origins;
    let is_listed = |origin: &&HeaderValue| origins.iter().any(|listed| *origin == listed.trim_end_matches('/'));
    let origin = request.headers().get(header::ORIGIN).filter(is_listed).cloned();
    let is_preflight =
        request.method() == Method::OPTIONS && request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD);
    let mut response = match origin {
        Some(_) if is_preflight => preflight(&request),
        Some(_) if auth::check_origin(&app, request.headers()).is_err() => {
            request.headers_mut().remove(header::COOKIE);
            next.run(request).await
        }
        _ => next.run(request).await,
    };
    let headers = response.headers_mut();
    if !origins.is_empty() {
        headers.append(header::VARY, HeaderValue::from_static("Origin"));
    }
    if let Some(origin) = origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED));
    }
    response
}

/// Each SDK sends headers of its own, so all that are asked for are allowed.
fn preflight(request: &Request) -> Response {
    let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, PUT, PATCH, DELETE")),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, asked.unwrap_or(HeaderValue::from_static("authorization"))),
        (header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600")),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}
