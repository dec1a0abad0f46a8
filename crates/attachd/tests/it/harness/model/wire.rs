//! What each API's stand-in does, and what they share.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use axum::{
    body::Body,
    http::{HeaderMap, Method, Response, Uri},
};

use super::*;

/// What a model thinks before it calls a tool.
pub(crate) const THOUGHT: &str = "The tool will tell.";
/// The last day of a model whose name has `ending` in it. One with `retired` in its name is gone.
pub(super) const LAST_DAY: &str = "2099-03-01";

/// How a generation ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum End {
    Natural,
    Length,
    Filtered,
    Refused,
    Malformed,
    /// By an error inside the stream.
    Overloaded,
    /// With nothing to close it.
    Cut,
    /// At the first of the request's stop sequences.
    Sequence,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Trouble {
    BadKey,
    Denied,
    NoCredit,
    /// It asks for a wait of this many seconds.
    RateLimit(u64),
    TooLong,
    Retired,
}

/// It takes 11 tokens in, and 2 out.
pub(super) struct Generation {
    /// Counts requests, to make ids.
    pub(super) number: usize,
    pub(super) text: &'static str,
    pub(super) calls: Vec<(&'static str, Value)>,
    pub(super) end: End,
}

pub(super) struct Exchange {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: Value,
    raw_body: String,
}

pub(super) struct Served {
    pub(super) status: u16,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: Vec<u8>,
    /// What the maker's SDK should make of it.
    pub(super) expect: Option<Value>,
}

/// The service's words for what is wrong with a request.
pub(super) type Checked = Result<(), String>;

pub(super) trait Wire: Sync {
    fn name(&self) -> &'static str;

    fn check(&self, exchange: &Exchange) -> Checked;

    fn generate(&self, exchange: &Exchange, generation: &Generation) -> Served;

    fn fail(&self, status: u16, message: &str) -> Served;

    fn trouble(&self, trouble: Trouble) -> Served;

    fn describe(&self, exchange: &Exchange) -> Served;

    fn refuse_model(&self, exchange: &Exchange) -> Option<Served> {
        exchange.model().contains("retired").then(|| self.trouble(Trouble::Retired))
    }
}

impl Generation {
    pub(super) fn words(&self) -> impl Iterator<Item = &'static str> {
        self.text.split_inclusive(' ')
    }

    pub(super) fn thinks(&self) -> bool {
        !self.calls.is_empty()
    }

    /// The id of each call, and its name and arguments.
    pub(super) fn calls(&self, prefix: &str) -> Vec<(String, &'static str, &Value)> {
        let id = |index: usize| format!("{prefix}_{}{}", self.number, "x".repeat(index));
        self.calls.iter().enumerate().map(|(index, (name, arguments))| (id(index), *name, arguments)).collect()
    }

    pub(super) fn stream(&self, content_type: &str, frames: Vec<Vec<u8>>, is_error: bool) -> Served {
        let calls: Value = self.calls.iter().map(|(name, input)| json!({"name": name, "arguments": input})).collect();
        let expect = if is_error { json!({"error": true}) } else { json!({"text": self.text, "calls": calls}) };
        let headers = vec![("content-type", content_type.to_owned())];
        Served { status: 200, headers, body: frames.concat(), expect: Some(expect) }
    }
}

impl Served {
    pub(super) fn json(status: u16, body: Value) -> Self {
        let headers = vec![("content-type", "application/json".to_owned())];
        let expect = (status >= 400).then(|| json!({"error": true}));
        Self { status, headers, body: body.to_string().into_bytes(), expect }
    }

    pub(super) fn with_header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub(super) fn response(self) -> Response<Body> {
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(self.body.into()).unwrap()
    }
}

impl Exchange {
    pub(super) fn new(method: Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Self {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned()));
        Self {
            method,
            path: uri.to_string(),
            headers: headers.collect(),
            body: serde_json::from_slice(body).unwrap_or_default(),
            raw_body: String::from_utf8(body.to_vec()).unwrap(),
        }
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The model's name, or the path that has it.
    pub(super) fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or(&self.path)
    }

    pub(super) fn has(&self, field: &str) -> bool {
        self.body.get(field).is_some()
    }

    pub(super) fn finish(&self, wire: &dyn Wire, served: Served, refused: Option<String>) -> Response<Body> {
        if let Ok(directory) = std::env::var("ATTACHD_TEST_RECORDINGS") {
            let recording = json!({
                "wire": wire.name(),
                "method": self.method.as_str(),
                "path": self.path,
                "headers": self.headers,
                "body": self.raw_body,
                "refused": refused,
                "status": served.status,
                "response_headers": served.headers.iter().cloned().collect::<BTreeMap<_, _>>(),
                "response": base64(&served.body),
                "expect": served.expect,
            });
            let path = format!("{directory}/{:016x}.json", rand::random::<u64>());
            std::fs::write(path, recording.to_string()).unwrap();
        }
        served.response()
    }
}

pub(super) fn require(is_kept: bool, otherwise: impl ToString) -> Checked {
    if is_kept { Ok(()) } else { Err(otherwise.to_string()) }
}

/// Refuses a field that is not among those `known`, which a space parts.
pub(super) fn only_fields(object: &Value, known: &str, message: &str) -> Checked {
    let mut names = object.as_object().into_iter().flatten().map(|(name, _)| name);
    match names.find(|name| !known.split_whitespace().any(|known| known == *name)) {
        Some(name) => Err(message.replace("NAME", name)),
        None => Ok(()),
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Whether it matches `^[a-zA-Z0-9_-]{1,64}$`.
pub(super) fn is_name(value: &Value) -> bool {
    let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    value.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && is_plain(name))
}

pub(super) fn is_blank(value: &Value) -> bool {
    value.as_str().is_none_or(|text| text.trim().is_empty())
}

pub(super) fn sse(data: Value) -> Vec<u8> {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {data}\n\n").into_bytes()
}

/// A call's arguments, in the two pieces in which they stream.
pub(super) fn halves(arguments: &Value) -> [String; 2] {
    let mut first = arguments.to_string();
    let second = first.split_off(first.floor_char_boundary(first.len() / 2));
    [first, second]
}

/// A signature over [`THOUGHT`] and all that came before it. Where the cache marks stand does not count.
pub(super) fn signature(before: Value) -> String {
    let mut hasher = DefaultHasher::new();
    without_cache_marks(before).to_string().hash(&mut hasher);
    base64(hasher.finish().to_be_bytes())
}

pub(crate) fn without_cache_marks(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            items.into_iter().filter(|item| item.get("cachePoint").is_none()).map(without_cache_marks).collect()
        }
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, _)| name != "cache_control");
            Value::Object(kept.map(|(name, value)| (name, without_cache_marks(value))).collect())
        }
        other => other,
    }
}
