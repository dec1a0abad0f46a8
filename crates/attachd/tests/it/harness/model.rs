//! A scripted stand-in for all five providers. Unscripted, it says "Hello there."

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{StreamExt, stream};

use super::*;

#[derive(Clone)]
pub(crate) enum Step {
    Say(&'static str),
    /// Calls a tool. Only the OpenAI wire has this.
    Call(&'static str, Value),
    Fail(u16, &'static str),
    /// Says its first word, and then nothing.
    Hang,
    /// Says its first word, and hangs up.
    BreakOff,
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    seen: Vec<Value>,
}

#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) url: String,
    script: Arc<Mutex<Script>>,
}

/// Serves `router` on a free loopback port, and gives its URL.
pub(crate) async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router.layer(DefaultBodyLimit::disable())).await });
    url
}

impl Model {
    pub(crate) async fn start() -> Self {
        let script = Arc::<Mutex<Script>>::default();
        Self {
            url: serve(Router::new().fallback(axum::routing::post(answer)).with_state(script.clone())).await,
            script,
        }
    }

    pub(crate) fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().steps.extend(steps);
    }

    /// Each request so far, as `{path, key, body}`.
    pub(crate) fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().seen.clone()
    }

    pub(crate) fn last(&self) -> Value {
        self.requests().pop().expect("the model was never called")["body"].take()
    }

    /// All the text of the last request's messages.
    pub(crate) fn prompt(&self) -> String {
        self.last()["messages"].as_array().unwrap().iter().map(text_of).collect::<Vec<_>>().join("\n")
    }

    pub(crate) async fn called(&self, times: usize) {
        eventually("a call of the model", async || self.script.lock().unwrap().seen.len() >= times).await;
    }
}

/// The text of a message on the OpenAI wire.
pub(crate) fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

async fn answer(State(script): State<Arc<Mutex<Script>>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let key = ["authorization", "x-api-key", "x-goog-api-key"]
        .iter()
        .find_map(|name| Some(format!("{name}: {}", headers.get(*name)?.to_str().ok()?)));
    let mut script = script.lock().unwrap();
    script
        .seen
        .push(json!({"path": uri.to_string(), "key": key, "body": serde_json::from_slice::<Value>(&body).unwrap()}));
    let delta =
        |delta: Value, end: Value| sse(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": end}]}));
    let first_word = stream::iter([Ok::<_, std::io::Error>(delta(json!({"content": "Hello"}), Value::Null))]);
    let chunks = match script.steps.pop_front().unwrap_or(Step::Say("Hello there.")) {
        Step::Fail(status, message) => {
            return (
                StatusCode::from_u16(status).unwrap(),
                [("retry-after", "0")],
                json!({"error": {"message": message}}).to_string(),
            )
                .into_response();
        }
        Step::Hang => return Body::from_stream(first_word.chain(stream::pending())).into_response(),
        Step::BreakOff => return Body::from_stream(first_word).into_response(),
        Step::Call(name, arguments) => {
            let call = json!({"index": 0, "id": format!("call_{}", script.seen.len()), "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
            vec![
                delta(json!({"tool_calls": [call]}), Value::Null),
                delta(json!({}), json!("tool_calls")),
                b"data: [DONE]\n\n".to_vec(),
            ]
        }
        Step::Say(text) => say(uri.path(), text),
    };
    ([("content-type", "text/event-stream")], chunks.concat()).into_response()
}

fn sse(data: Value) -> Vec<u8> {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {data}\n\n").into_bytes()
}

/// `text` a word at a time, with 11 tokens in and 2 out, on the wire that `path` belongs to.
fn say(path: &str, text: &str) -> Vec<Vec<u8>> {
    let around = |before: Vec<Vec<u8>>, word: &dyn Fn(&str) -> Vec<u8>, after: Vec<Vec<u8>>| {
        [before, text.split_inclusive(' ').map(word).collect(), after].concat()
    };
    let line = |value: Value| format!("{value}\n").into_bytes();
    match path.rsplit(['/', ':']).next().unwrap() {
        "messages" => around(
            vec![
                sse(json!({"type": "message_start", "message": {"usage": {"input_tokens": 11, "output_tokens": 0}}})),
                sse(json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}})),
            ],
            &|word| {
                sse(json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}))
            },
            vec![
                sse(json!({"type": "content_block_stop", "index": 0})),
                sse(
                    json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}}),
                ),
                sse(json!({"type": "message_stop"})),
            ],
        ),
        "streamGenerateContent" => around(
            vec![],
            &|word| sse(json!({"candidates": [{"content": {"role": "model", "parts": [{"text": word}]}}]})),
            vec![sse(
                json!({"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 2, "totalTokenCount": 13}}),
            )],
        ),
        "chat" => around(
            vec![],
            &|word| line(json!({"message": {"content": word}, "done": false})),
            vec![line(json!({"done": true, "done_reason": "stop", "prompt_eval_count": 11, "eval_count": 2}))],
        ),
        "converse-stream" => around(
            vec![aws_event("messageStart", json!({"role": "assistant"}))],
            &|word| aws_event("contentBlockDelta", json!({"contentBlockIndex": 0, "delta": {"text": word}})),
            vec![
                aws_event("messageStop", json!({"stopReason": "end_turn"})),
                aws_event("metadata", json!({"usage": {"inputTokens": 11, "outputTokens": 2, "totalTokens": 13}})),
            ],
        ),
        _ => around(
            vec![],
            &|word| sse(json!({"choices": [{"index": 0, "delta": {"content": word}}]})),
            vec![
                sse(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})),
                sse(json!({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 2, "total_tokens": 13}})),
                b"data: [DONE]\n\n".to_vec(),
            ],
        ),
    }
}

fn aws_event(kind: &str, payload: Value) -> Vec<u8> {
    let header = |(name, value): (&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let (headers, payload) =
        ([(":event-type", kind), (":message-type", "event")].map(header).concat(), payload.to_string());
    let mut frame = [(16 + headers.len() + payload.len()) as u32, headers.len() as u32].map(u32::to_be_bytes).concat();
    frame.extend(fixtures::crc32(&frame).to_be_bytes());
    frame.extend([&headers, payload.as_bytes()].concat());
    frame.extend(fixtures::crc32(&frame).to_be_bytes());
    frame
}
