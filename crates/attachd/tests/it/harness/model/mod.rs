//! A scripted stand-in for every provider's API. Unscripted, it says "Hello there."
//!
//! Each API's module refuses what its service refuses, by that service's docs. With `ATTACHD_TEST_RECORDINGS` set
//! to a directory, each exchange is written there for the makers' own SDKs to judge.

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
mod ollama;
mod responses;
mod wire;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, Response, Uri},
};
use bytes::Bytes;
use futures::{StreamExt, stream};

pub(crate) use self::wire::{End, THOUGHT, Trouble, without_cache_marks};
use self::wire::{Exchange, Generation, Served, Wire};
use super::*;

#[derive(Clone)]
pub(crate) enum Step {
    Say(&'static str),
    /// Thinks, and calls a tool.
    Call(&'static str, Value),
    Calls(Vec<(&'static str, Value)>),
    /// Says this, and ends so.
    End(&'static str, End),
    /// Fails as its service does.
    Trouble(Trouble),
    /// Fails with this status and message.
    Fail(u16, &'static str),
    /// Says its first word, and then nothing.
    Hang,
    /// Says its first word, and hangs up.
    BreakOff,
    /// Takes the request, and never answers.
    Silence,
    /// Sends just this, as no service would.
    Raw {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: Vec<u8>,
    },
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    seen: Vec<Value>,
    /// Why each request that broke its API's rules was refused.
    refusals: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) url: String,
    script: Arc<Mutex<Script>>,
    /// Each response that is being held open has a clone.
    held: Arc<()>,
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
        let (script, held) = (Arc::<Mutex<Script>>::default(), Arc::new(()));
        let router = Router::new().fallback(answer).with_state((script.clone(), Arc::downgrade(&held)));
        Self { url: serve(router).await, script, held }
    }

    pub(crate) fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().steps.extend(steps);
    }

    /// Each request for a reply so far, as `{path, headers, body}`.
    pub(crate) fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().seen.clone()
    }

    pub(crate) fn refusals(&self) -> Vec<String> {
        self.script.lock().unwrap().refusals.clone()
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

    /// Waits until the server has hung up on every [`Step::Hang`].
    pub(crate) async fn hung_up(&self) {
        eventually("the end of the connection", async || Arc::strong_count(&self.held) == 1).await;
    }
}

/// The text of a message on the OpenAI wire.
pub(crate) fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn wire_of(exchange: &Exchange) -> &'static dyn Wire {
    match exchange.path.as_str() {
        path if path.contains("/converse-stream") || path.contains("/foundation-models/") => &bedrock::Bedrock,
        path if path.contains("/v1beta/") => &gemini::Gemini,
        path if path.starts_with("/api/") => &ollama::Ollama,
        path if path.ends_with("/messages") || exchange.header("anthropic-version").is_some() => &anthropic::Anthropic,
        path if path.contains("/responses") => &responses::Responses,
        _ => &chat::Chat,
    }
}

async fn answer(
    State((script, held)): State<(Arc<Mutex<Script>>, std::sync::Weak<()>)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response<Body> {
    let exchange = Exchange::new(method, &uri, &headers, &body);
    let wire = wire_of(&exchange);
    if exchange.method == Method::GET || exchange.path == "/api/show" {
        return exchange.finish(wire, wire.refuse_model(&exchange).unwrap_or_else(|| wire.describe(&exchange)), None);
    }
    let (step, number) = {
        let mut script = script.lock().unwrap();
        script.seen.push(json!({"path": exchange.path, "headers": exchange.headers, "body": exchange.body}));
        if let Some(served) = wire.refuse_model(&exchange) {
            return exchange.finish(wire, served, None);
        }
        if let Err(reason) = wire.check(&exchange) {
            script.refusals.push(reason.clone());
            return exchange.finish(wire, wire.fail(400, &reason), Some(reason));
        }
        (script.steps.pop_front().unwrap_or(Step::Say("Hello there.")), script.seen.len())
    };
    let generate = |text, calls, end| wire.generate(&exchange, &Generation { number, text, calls, end });
    let served = match step {
        Step::Say(text) => generate(text, Vec::new(), End::Natural),
        Step::Call(name, arguments) => generate("\n\n", vec![(name, arguments)], End::Natural),
        Step::Calls(calls) => generate("\n\n", calls, End::Natural),
        Step::End(text, end) => generate(text, Vec::new(), end),
        Step::Trouble(trouble) => wire.trouble(trouble),
        Step::Fail(status, message) => wire.fail(status, message).with_header("retry-after", "0"),
        Step::BreakOff => return generate("Hello", Vec::new(), End::Cut).response(),
        Step::Hang => {
            let (start, held) = (generate("Hello", Vec::new(), End::Cut).body, held.upgrade());
            let rest = stream::pending().inspect(move |_| drop(held.clone()));
            return Response::new(Body::from_stream(stream::iter([Ok::<_, std::io::Error>(start)]).chain(rest)));
        }
        Step::Silence => std::future::pending().await,
        Step::Raw { status, headers, body } => return Served { status, headers, body, expect: None }.response(),
    };
    exchange.finish(wire, served, None)
}
