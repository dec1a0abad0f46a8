//! A response's body that keeps something until it has been sent.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use attachd_limits::Allowance;
use axum::body::{Body, HttpBody};
use bytes::Bytes;
use hyper::body::{Frame, SizeHint};

use super::BUFFER_BYTES;

pub(crate) fn holding(body: Body, held: impl Send + Unpin + 'static) -> Body {
    Body::new(Holding { body, rest: Bytes::new(), _held: held, memory: None })
}

/// `body`, for which `memory` is the current allowance.
pub(crate) fn drawing_on(body: Body, memory: Allowance) -> Body {
    Body::new(Holding { body, rest: Bytes::new(), _held: (), memory: Some(memory) })
}

struct Holding<T> {
    body: Body,
    /// A large frame goes in pieces, or the connection would take it whole and drop the body long before it is sent.
    rest: Bytes,
    _held: T,
    memory: Option<Allowance>,
}

impl<T: Unpin> HttpBody for Holding<T> {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if self.rest.is_empty() {
            let Self { body, memory, .. } = &mut *self;
            let mut poll = || Pin::new(&mut *body).poll_frame(cx);
            let polled = match memory {
                Some(memory) => memory.within(poll),
                None => poll(),
            };
            let Some(frame) = ready!(polled?) else { return Poll::Ready(None) };
            match frame.into_data() {
                Ok(data) => self.rest = data,
                Err(trailers) => return Poll::Ready(Some(Ok(trailers))),
            }
        }
        let length = self.rest.len().min(BUFFER_BYTES);
        Poll::Ready(Some(Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let exact = self.body.size_hint().exact();
        exact.map_or_else(SizeHint::new, |length| SizeHint::with_exact(length + self.rest.len() as u64))
    }
}
