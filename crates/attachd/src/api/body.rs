//! Request bodies: bounded in size and in silence.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_documents::too_large;
use axum::{
    body::{Body, HttpBody},
    http::{HeaderMap, header},
};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use hyper::body::{Frame, SizeHint};
use tokio::time::Sleep;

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

/// `body`, which keeps `memory` drawn until it has been sent.
pub(super) fn holding(body: Body, memory: crate::memory::Allowance) -> Body {
    Body::new(Holding { body, _memory: memory })
}

struct Holding {
    body: Body,
    _memory: crate::memory::Allowance,
}

impl HttpBody for Holding {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
