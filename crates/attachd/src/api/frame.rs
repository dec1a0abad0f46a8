//! What surrounds every request: its door, its id, its log line, its memory, and its error envelope.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use attachd_core::{Error, ErrorKind};
use attachd_limits::{Allowance, Use};
use attachd_outbound::{TRACE_HEADER, TraceParent, own_mark};
use axum::{
    body::{Body, HttpBody, to_bytes},
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tracing::Instrument;

use super::{Wiring, body, error::ApiError};
use crate::{
    App,
    app::public_message,
    server::{drawing_on, holding},
};

const MEMORY_PATIENCE: Duration = Duration::from_secs(5);
/// A smaller answer goes to the kernel at once.
const SMALL_BYTES: u64 = 64 << 10;
/// What a file that is being sent has in buffers.
const STREAM_BYTES: u64 = 1 << 20;
const REQUEST_ID: &str = "x-request-id";
const POINTED_AT_ITSELF: &str = "This server is pointed at itself. Set OPENAI_BASE_URL, ANTHROPIC_BASE_URL or \
    models[].base_url to the address of a provider.";

pub(super) async fn around(State(app): State<App>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let wiring = Wiring::of(request.uri().path());
    let method = request.method().clone();
    // The pattern is logged and never the URL, which may hold a token or a signature.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let is_for_a_tab = body::header_text(request.headers(), "sec-fetch-dest") == Some("document")
        && (route.ends_with("/blobs/{cid}") || route.ends_with("/content"));
    let id = request_id(request.headers());
    let trace = body::header_text(request.headers(), TRACE_HEADER).and_then(TraceParent::parse);
    let span = tracing::info_span!("request", request_id = id, trace_id = trace.as_ref().map(TraceParent::trace_id));

    let memory = app.memory.allowance(None, MEMORY_PATIENCE);
    let is_unread = Arc::<AtomicBool>::default();
    let mut request =
        request.map(|body| body::watch(body, memory.clone(), app.config.limits.stall_timeout(), is_unread.clone()));
    request.extensions_mut().insert(wiring.door.clone());
    request.extensions_mut().insert(memory.clone());
    let answer = async {
        app.agent.settle().await;
        let mut response = match is_own(request.headers()) {
            true => ApiError::from(Error::invalid(POINTED_AT_ITSELF)).into_response(),
            false => next.run(request).await,
        };
        // Any other request has had its effect, and must be answered.
        if method == Method::GET {
            response = with_buffers(response, &memory).await;
        }
        enveloped(response, wiring, is_for_a_tab).await
    };
    let mut response = TraceParent::scope(trace, memory.scope(answer)).instrument(span.clone()).await;
    if let Ok(id) = id.parse() {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));

    // The connection ends with a body that is not read. A client that is not told would send its next request on it.
    if is_unread.load(Ordering::Relaxed) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }

    let status = response.status().as_u16();
    let took = began.elapsed();
    app.metrics.requests.observe(vec![("route", route.to_owned()), ("status", status.to_string())], took);
    span.in_scope(|| tracing::info!(%method, route, status, ms = took.as_millis() as u64));
    // A reply that is streamed still holds what its request brought, and draws for what it reads on the way.
    response.map(|body| drawing_on(body, memory))
}

/// Whether this very server has sent it, to what it takes for a provider.
fn is_own(headers: &HeaderMap) -> bool {
    headers.get_all(header::VIA).iter().any(|via| via.to_str().is_ok_and(|via| via.contains(own_mark())))
}

/// Draws for what a response holds while its reader is slow.
async fn with_buffers(response: Response, memory: &Allowance) -> Response {
    let in_memory = response.body().size_hint().exact();
    let bytes = in_memory.unwrap_or_else(|| body::announced_length(response.headers()).min(STREAM_BYTES));
    if bytes <= SMALL_BYTES {
        return response;
    }
    match memory.borrow(Use::Transfer, bytes).await {
        Ok(buffers) => response.map(|body| holding(body, buffers)),
        Err(error) => ApiError::from(error).into_response(),
    }
}

/// The caller's own id if it is fit for a log, or else a new one.
fn request_id(headers: &HeaderMap) -> String {
    let is_plain = |id: &str| id.len() <= 64 && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    match body::header_text(headers, REQUEST_ID) {
        Some(id) if is_plain(id) => id.to_owned(),
        _ => hex::encode(rand::random::<[u8; 8]>()),
    }
}

/// Puts any failure, the framework's own included, in the door's envelope, or on a page for a file's own tab.
async fn enveloped(response: Response, wiring: &Wiring, is_for_a_tab: bool) -> Response {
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
    if is_for_a_tab {
        return super::web::error_page("This file cannot be opened", &error);
    }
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
