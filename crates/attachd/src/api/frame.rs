//! What surrounds every request: its door, its id, its log line, and its error envelope.

use std::time::{Duration, Instant};

use attachd_core::{Error, ErrorKind};
use axum::{
    body::{Body, to_bytes},
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::Response,
};
use tracing::Instrument;

use super::{Wiring, body, error::ApiError};
use crate::{App, app::public_message};

const MEMORY_PATIENCE: Duration = Duration::from_secs(5);
const REQUEST_ID: &str = "x-request-id";

pub(super) async fn around(State(app): State<App>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let wiring = Wiring::of(request.uri().path());
    let method = request.method().clone();
    // The pattern is logged and never the URL, which may hold a token or a signature.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let id = request_id(request.headers());
    let span = tracing::info_span!("request", request_id = id);

    let mut request = request.map(|body| body::watch(body, app.config.limits.stall_timeout()));
    request.extensions_mut().insert(wiring.door.clone());
    let memory = app.memory.allowance(None, MEMORY_PATIENCE);
    request.extensions_mut().insert(memory.clone());
    let mut response = async { enveloped(next.run(request).await, wiring).await }.instrument(span.clone()).await;
    if let Ok(id) = id.parse() {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));

    let status = response.status().as_u16();
    let took = began.elapsed();
    app.metrics.requests.observe(vec![("route", route.to_owned()), ("status", status.to_string())], took);
    span.in_scope(|| tracing::info!(%method, route, status, ms = took.as_millis() as u64));
    // A reply that is streamed still holds what its request brought.
    response.map(|body| body::holding(body, memory))
}

/// The caller's own id if it is fit for a log, or else a new one.
fn request_id(headers: &HeaderMap) -> String {
    let is_plain = |id: &str| id.len() <= 64 && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    match body::header_text(headers, REQUEST_ID) {
        Some(id) if is_plain(id) => id.to_owned(),
        _ => hex::encode(rand::random::<[u8; 8]>()),
    }
}

/// Puts any failure, the framework's own included, in the door's envelope.
async fn enveloped(response: Response, wiring: &Wiring) -> Response {
    let status = response.status();
    let has_own_body =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| !kind.as_bytes().starts_with(b"text/plain"));
    if status.as_u16() < 400 || has_own_body {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let error = match parts.extensions.remove::<ApiError>() {
        Some(failure) => failure.error,
        None => frameworks_error(status, body).await,
    };
    let envelope = (wiring.envelope)(&error, public_message(&error));
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Response::from_parts(parts, envelope.into_body())
}

async fn frameworks_error(status: StatusCode, body: Body) -> Error {
    let kind = if status == StatusCode::NOT_FOUND { ErrorKind::NotFound } else { ErrorKind::InvalidRequest };
    let said = to_bytes(body, 4096).await.unwrap_or_default();
    if said.is_empty() {
        Error::new(kind, status.canonical_reason().unwrap_or_default())
    } else {
        Error::new(kind, String::from_utf8_lossy(&said))
    }
}
