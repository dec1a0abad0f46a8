//! Server-sent events.

use std::convert::Infallible;

use axum::response::{IntoResponse, Response, Sse, sse};
use futures::{Stream, StreamExt};
use serde_json::Value;

/// Events that are named by their `type`, as OpenAI's Responses and Anthropic's Messages have them.
pub(super) fn typed(events: impl Stream<Item = Value> + Send + 'static) -> Response {
    let named =
        |event: Value| sse::Event::default().event(event["type"].as_str().unwrap_or_default()).data(event.to_string());
    let events = Sse::new(events.map(named).map(Ok::<_, Infallible>)).keep_alive(sse::KeepAlive::default());
    // nginx would hold the events back.
    ([("x-accel-buffering", "no")], events).into_response()
}
