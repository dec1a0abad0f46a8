//! Request bodies: bounded in size and in silence.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_documents::{bounded, collect, too_large};
use axum::{
    body::{Body, HttpBody},
    extract::{FromRequest, Request},
    http::{HeaderMap, header},
};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use hyper::body::{Frame, SizeHint};
use serde::de::DeserializeOwned;
use tokio::time::Sleep;

use super::error::ApiError;

/// A JSON body of at most `MOST` bytes, whatever type it is labelled with. An empty body is `{}`.
pub(super) struct JsonBody<T, const MOST: u64 = { 8 << 20 }>(pub(super) T);

impl<S: Sync, T: DeserializeOwned, const MOST: u64> FromRequest<S> for JsonBody<T, MOST> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        check_length(request.headers(), "request", MOST)?;
        let bytes = collect(bounded(stream(request.into_body()), "request", MOST)).await?;
        check_values(&bytes, 1_000_000)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut json = serde_json::Deserializer::from_slice(if json.is_empty() { b"{}" } else { json });
        let value = serde_path_to_error::deserialize(&mut json).map_err(wrong_json)?;
        json.end().map_err(|error| Error::invalid(format!("The request's JSON is wrong: {error}")))?;
        Ok(Self(value))
    }
}

fn wrong_json(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    // serde quotes the value, which may be a whole file.
    let cause: String = error.inner().to_string().chars().take(200).collect();
    match error.path().to_string().as_str() {
        "." | "?" => Error::invalid(format!("The request's JSON is wrong: {cause}")),
        field => Error::invalid(format!("The request's JSON is wrong at {field}: {cause}")).with_field(field),
    }
}

/// Refuses JSON with more than about `most` values. Parsed, two bytes of it can take a hundred.
pub(super) fn check_values(json: &[u8], most: usize) -> Result<()> {
    // Most bodies have too few of these bytes, even inside their strings, and that is quick to see.
    let may_be_over = memchr::memchr3_iter(b',', b'[', b'{', json).nth(most).is_some();
    if may_be_over && attachd_agent::count_values(json) > most {
        return Err(Error::new(ErrorKind::PayloadTooLarge, format!("The JSON may have at most {most} values.")));
    }
    Ok(())
}

pub(super) fn header_text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok()
}

/// Refuses a body that says it is too large, before any of it is read.
pub(super) fn check_length(headers: &HeaderMap, what: &str, most: u64) -> Result<()> {
    if announced_length(headers) > most { Err(too_large(what, most)) } else { Ok(()) }
}

/// Zero for a body that does not say.
pub(super) fn announced_length(headers: &HeaderMap) -> u64 {
    header_text(headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0)
}

pub(super) fn stream(body: Body) -> ByteStream {
    body.into_data_stream().map_err(|error| broken(&error)).boxed()
}

/// The error of ours that a library has wrapped, or else that the body broke off.
pub(super) fn broken(error: &(dyn std::error::Error + 'static)) -> Error {
    let ours =
        std::iter::successors(Some(error), |error| error.source()).find_map(|error| error.downcast_ref::<Error>());
    ours.cloned().unwrap_or_else(|| Error::invalid("The request's body broke off, or is malformed."))
}

/// `body`, failing if it is waited on for longer than `patience`.
pub(super) fn watch(body: Body, patience: Duration) -> Body {
    if body.is_end_stream() { body } else { Body::new(Watched { body, patience, deadline: None }) }
}

struct Watched {
    body: Body,
    patience: Duration,
    deadline: Option<Pin<Box<Sleep>>>,
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>>>> {
        if let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(cx) {
            self.deadline = None;
            return Poll::Ready(frame.map(|frame| frame.map_err(|error| broken(&error))));
        }
        let patience = self.patience;
        self.deadline.get_or_insert_with(|| Box::pin(tokio::time::sleep(patience))).as_mut().poll(cx).map(|()| {
            let message = format!("The request's body stalled for {} seconds.", patience.as_secs());
            Some(Err(Error::new(ErrorKind::RequestTimeout, message)))
        })
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
