//! What surrounds every request: its door, its id, its log line, and its error envelope.

use std::time::Instant;

use attachd_core::{Error, ErrorKind};
use attachd_store::Door;
use axum::{
    body::{Body, to_bytes},
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::Response,
};
use tracing::Instrument;

use super::{body, chat, error::ApiError, openai, synapse};
use crate::{App, turns::public_message};

const REQUEST_ID: &str = "x-request-id";

fn door_of(path: &str) -> Door {
    match path.split('/').skip(1).take(2).collect::<Vec<_>>()[..] {
        ["repo" | "file" | "auth", "v1"] => Door::Synapse,
        ["v1", ..] => Door::OpenAi,
        _ => Door::Chat,
    }
}

pub(super) async fn around(State(app): State<App>, request: Request, next: Next) -> Response {
    let (began, door, method) = (Instant::now(), door_of(request.uri().path()), request.method().clone());
    // The pattern is logged and never the URL, which may hold a token or a signature.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let is_plain = |id: &&HeaderValue| {
        id.len() <= 64 && id.as_bytes().iter().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(b))
    };
    let given = request.headers().get(REQUEST_ID).filter(is_plain).and_then(|id| id.to_str().ok());
    let id = given.map_or_else(|| hex::encode(rand::random::<[u8; 8]>()), str::to_owned);
    let span = tracing::info_span!("request", request_id = id);

    let mut request = request.map(|body| body::watch(body, app.config.limits.stall_timeout()));
    request.extensions_mut().insert(door);
    let mut response = async { enveloped(next.run(request).await, door).await }.instrument(span.clone()).await;
    response.headers_mut().extend(id.parse().ok().map(|id| (header::HeaderName::from_static(REQUEST_ID), id)));
    response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    let (status, ms) = (response.status().as_u16(), began.elapsed().as_millis() as u64);
    let labels = vec![("route", route.to_owned()), ("status", status.to_string())];
    app.metrics.requests.observe(labels, began.elapsed());
    span.in_scope(|| tracing::info!(%method, route, status, ms));
    response
}

/// Puts any failure, the framework's own included, in the door's envelope.
async fn enveloped(response: Response, door: Door) -> Response {
    let status = response.status();
    let has_own_body =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| !kind.as_bytes().starts_with(b"text/plain"));
    if status.as_u16() < 400 || has_own_body {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let failure = match parts.extensions.remove::<ApiError>() {
        Some(failure) => failure,
        None => {
            let said = to_bytes(body, 4096).await.unwrap_or_default();
            let said = Some(String::from_utf8_lossy(&said)).filter(|said| !said.is_empty());
            let kind = if status == StatusCode::NOT_FOUND { ErrorKind::NotFound } else { ErrorKind::InvalidRequest };
            Error::new(kind, said.as_deref().or(status.canonical_reason()).unwrap_or_default()).into()
        }
    };
    let message = public_message(&failure.error);
    let envelope = match door {
        Door::Synapse => synapse::envelope(&failure, message),
        Door::OpenAi => openai::envelope(&failure, message),
        _ => chat::envelope(&failure, message),
    };
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Response::from_parts(parts, Body::from(envelope.to_string()))
}
