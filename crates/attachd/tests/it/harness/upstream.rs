//! A stand-in for a Synapse deployment, written from Synapse-Repository-Services' `FileHandleManagerImpl` and its
//! throttles. A file's handle is its index.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Instant,
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use bytes::Bytes;

use super::*;

/// Synapse's is 30 seconds.
const URL_TIME: Duration = Duration::from_secs(3);
const CALLS_AT_ONCE: usize = 3;
const OBJECT_TYPES: [&str; 4] = ["FileEntity", "TableEntity", "WikiAttachment", "WikiMarkdown"];

#[derive(Default)]
pub(crate) struct Deployment {
    /// Each one's name, declared type and bytes.
    pub(crate) files: Vec<(String, &'static str, Vec<u8>)>,
    pub(crate) download_time: Duration,
    /// The statuses with which the next batches are refused.
    pub(crate) refusals: Vec<u16>,
    /// The token of each request for a profile.
    pub(crate) profiles: Vec<String>,
    /// When each URL was given, which the data's owner sees as a download.
    pub(crate) urls: Vec<(usize, Instant)>,
    calls: usize,
}

#[derive(Clone)]
pub(crate) struct Upstream {
    pub(crate) url: String,
    state: Arc<Mutex<Deployment>>,
}

impl Upstream {
    pub(crate) async fn start() -> Self {
        let state = Arc::<Mutex<Deployment>>::default();
        Self { url: serve(Router::new().fallback(answer).with_state(state.clone())).await, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, Deployment> {
        self.state.lock().unwrap()
    }

    /// Gives its association.
    pub(crate) fn add(&self, name: &str, label: &'static str, bytes: impl Into<Vec<u8>>) -> Value {
        let mut state = self.state();
        state.files.push((name.to_owned(), label, bytes.into()));
        association(&json!(state.files.len().to_string()), &json!("syn1"))
    }
}

fn refuse(status: u16, reason: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], Json(json!({"reason": reason}))).into_response()
}

async fn answer(State(state): State<Arc<Mutex<Deployment>>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let token = header("authorization").trim_start_matches("Bearer ");
    if let Some(number) = uri.path().strip_prefix("/s3/") {
        assert_eq!(token, "");
        let (file, given_at) = state.lock().unwrap().urls[number.parse::<usize>().unwrap()];
        if given_at.elapsed() > URL_TIME {
            return refuse(403, "Request has expired");
        }
        let time = state.lock().unwrap().download_time;
        tokio::time::sleep(time).await;
        return state.lock().unwrap().files[file].2.clone().into_response();
    }
    state.lock().unwrap().calls += 1;
    tokio::time::sleep(Duration::from_millis(10)).await;
    let mut state = state.lock().unwrap();
    state.calls -= 1;
    let is_profile = uri.path() == "/repo/v1/userProfile";
    state.profiles.extend(is_profile.then(|| token.to_owned()));
    match token {
        _ if state.calls >= CALLS_AT_ONCE => refuse(429, "Too many concurrent requests."),
        "unsigned" => refuse(403, "Login to https://synapse.org to accept the latest Terms of Service."),
        "full" | "view" if is_profile => Json(json!({"ownerId": "7", "userName": "ada"})).into_response(),
        "view" => refuse(403, "insufficient_scope. Request lacks scope(s) required by this service: download"),
        "full" => match state.refusals.pop() {
            Some(status) => refuse(status, "Try again later."),
            None => state.batch(&serde_json::from_slice(&body).unwrap(), header("host")),
        },
        _ => refuse(401, "Invalid access token"),
    }
}

impl Deployment {
    fn batch(&mut self, request: &Value, host: &str) -> Response {
        let mut found = Vec::new();
        for wanted in request["requestedFiles"].as_array().unwrap() {
            let is_sound = OBJECT_TYPES.contains(&str_of(&wanted["associateObjectType"]))
                && str_of(&wanted["associateObjectId"]).trim_start_matches("syn").parse::<u64>().is_ok();
            let Some(id) = str_of(&wanted["fileHandleId"]).parse::<usize>().ok().filter(|_| is_sound) else {
                return refuse(400, "The batch has a malformed entry.");
            };
            let (name, label, bytes) = &self.files[id - 1];
            let mut result = json!({"fileHandleId": id.to_string(), "fileHandle": {
                "concreteType": format!("{MODEL}.file.S3FileHandle"), "id": id.to_string(), "fileName": name,
                "contentType": label, "contentSize": bytes.len(),
            }});
            if request["includePreSignedURLs"] == true {
                result["preSignedURL"] = format!("http://{host}/s3/{}", self.urls.len()).into();
                self.urls.push((id - 1, Instant::now()));
            }
            found.push(result);
        }
        (StatusCode::CREATED, Json(json!({"requestedFiles": found}))).into_response()
    }
}
