//! Request bodies: bounded in size, in silence and by the memory budget.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_documents::too_large;
use attachd_limits::{Allowance, Share, Use};
use axum::{
    body::{Body, HttpBody},
    http::{HeaderMap, header},
};
use futures::{StreamExt, TryStreamExt, stream};

/// The most that a body has in buffers: the connection's, a decoder's and the spool's.
const BUFFER_BYTES: u64 = 2 << 20;
const COPIES: u64 = 3;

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

/// `body`, which draws for its buffers when it is first read, and fails if it is then silent for `patience`.
/// `is_unread` is set until it has been read to its end.
pub(super) fn watch(body: Body, memory: Allowance, patience: Duration, is_unread: Arc<AtomicBool>) -> Body {
    if body.is_end_stream() {
        return body;
    }
    is_unread.store(true, Ordering::Relaxed);
    let bytes = body.size_hint().exact().map_or(BUFFER_BYTES, |length| length.saturating_mul(COPIES).min(BUFFER_BYTES));
    let begun = async move {
        let buffers = memory.borrow(Use::Transfer, bytes).await?;
        Ok::<_, Error>(stream::try_unfold(
            Watched { chunks: stream(body), patience, is_unread, _buffers: buffers },
            Watched::next,
        ))
    };
    Body::from_stream(stream::once(begun).try_flatten())
}

struct Watched {
    chunks: ByteStream,
    patience: Duration,
    is_unread: Arc<AtomicBool>,
    _buffers: Share,
}

impl Watched {
    async fn next(mut self) -> Result<Option<(bytes::Bytes, Self)>> {
        let chunk = tokio::time::timeout(self.patience, self.chunks.try_next()).await.map_err(|_| {
            let message = format!("The request's body stalled for {} seconds.", self.patience.as_secs());
            Error::new(ErrorKind::RequestTimeout, message)
        })??;
        self.is_unread.store(chunk.is_some(), Ordering::Relaxed);
        Ok(chunk.map(|chunk| (chunk, self)))
    }
}
