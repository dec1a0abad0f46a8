//! A user of the HTTP doors.

use bytes::Bytes;
use reqwest::{Method, RequestBuilder, header::HeaderMap};

use super::{keep_as_seed, *};

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) url: String,
    pub(crate) token: String,
    pub(crate) http: reqwest::Client,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Answer {
    pub(crate) async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().await.unwrap(),
        }
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The JSON body of an answer that must have this status.
    #[track_caller]
    pub(crate) fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn refused(&self, status: u16, words: &str) {
        assert_has(self.json(status).to_string(), words);
    }
}

/// The events of one reply.
pub(crate) struct Reply(pub(crate) Vec<Value>);

impl Reply {
    fn all(&self, kind: &str, field: &str) -> Vec<Value> {
        self.0.iter().filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
    }

    pub(crate) fn text(&self) -> String {
        self.all("delta", "text").iter().map(str_of).collect()
    }

    pub(crate) fn parts(&self) -> Vec<Value> {
        self.all("part", "part")
    }

    pub(crate) fn notices(&self) -> String {
        self.all("notice", "message").iter().map(str_of).collect()
    }

    pub(crate) fn notice_codes(&self) -> Vec<Value> {
        self.all("notice", "code")
    }

    pub(crate) fn status(&self) -> &str {
        str_of(&self.0.last().unwrap()["status"])
    }

    #[track_caller]
    pub(crate) fn completed(self) -> Self {
        assert_eq!(self.status(), "complete", "{:?}", self.0.last());
        self
    }

    #[track_caller]
    pub(crate) fn error(&self) -> &str {
        str_of(&self.0.last().unwrap()["error"])
    }
}

pub(crate) fn text(text: &str) -> Value {
    json!({"$type": "network.sharedcomputer.chat.defs#textPart", "text": text})
}

/// The CID of the image or file in a part.
pub(crate) fn cid_of(part: &Value) -> &str {
    str_of(&part.get("image").unwrap_or(&part["file"])["ref"]["$link"])
}

impl Client {
    pub(crate) fn new(url: &str, token: &str) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(Duration::from_secs(120));
        // Loading the machine's certificates for every client would take most of the suite's time.
        Self { url: url.to_owned(), token: token.to_owned(), http: http.tls_certs_only([]).build().unwrap() }
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.http.request(method.parse::<Method>().unwrap(), format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        Answer::of(self.request("GET", path)).await
    }

    pub(crate) async fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        Answer::of(self.request(method, path).json(&body)).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Answer {
        self.call("POST", path, body).await
    }

    pub(crate) async fn upload(&self, name: &str, label: &str, bytes: impl Into<Vec<u8>>) -> Answer {
        let bytes = bytes.into();
        keep_as_seed(name, &bytes);
        Answer::of(
            self.request("POST", "/api/attachments")
                .header("x-filename", name.as_bytes())
                .header("content-type", label)
                .body(bytes),
        )
        .await
    }

    /// The part for a file that must be taken.
    pub(crate) async fn attach(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Value {
        self.upload(name, "application/octet-stream", bytes).await.json(201)["part"].take()
    }

    pub(crate) async fn chat(&self) -> Chat {
        let made = self.post("/api/conversations", json!({})).await.json(201);
        Chat { client: self.clone(), path: format!("/api/conversations/{}", str_of(&made["skey"])) }
    }
}

/// One conversation.
pub(crate) struct Chat {
    pub(crate) client: Client,
    pub(crate) path: String,
}

impl Chat {
    pub(crate) async fn send(&self, message: Value) -> Answer {
        self.client.post(&format!("{}/messages", self.path), message).await
    }

    /// Sends a message that asks for no reply.
    pub(crate) async fn keep(&self, parts: &[&Value]) {
        self.send(json!({"parts": parts})).await.json(201);
    }

    /// Starts a reply, and gives its key.
    pub(crate) async fn begin(&self, model: &str, parts: &[&Value]) -> String {
        let sent = self
            .send(json!({"parts": parts, "generation": {"model": {"provider": "openai", "id": model}}}))
            .await
            .json(201);
        str_of(&sent["replyRkey"]).to_owned()
    }

    pub(crate) async fn follow(&self, rkey: &str) -> Reply {
        let stream = self.client.get(&format!("{}/messages/{rkey}/stream", self.path)).await.text();
        Reply(
            stream
                .lines()
                .filter_map(|line| line.strip_prefix("data: "))
                .map(|data| serde_json::from_str(data).unwrap())
                .collect(),
        )
    }

    /// Follows a reply until its stream has these words.
    pub(crate) async fn stream_until(&self, rkey: &str, words: &str) {
        let request = self.client.request("GET", &format!("{}/messages/{rkey}/stream", self.path));
        let (mut response, mut seen) = (request.send().await.unwrap(), Vec::new());
        while !String::from_utf8_lossy(&seen).contains(words) {
            seen.extend(response.chunk().await.unwrap().expect("the stream ended"));
        }
    }

    pub(crate) async fn ask_of(&self, model: &str, parts: &[&Value]) -> Reply {
        self.follow(&self.begin(model, parts).await).await
    }

    /// The default model's reply, which must be complete.
    pub(crate) async fn ask(&self, parts: &[&Value]) -> Reply {
        self.ask_of("mock", parts).await.completed()
    }

    pub(crate) async fn cancel(&self, rkey: &str) -> bool {
        self.client.post(&format!("{}/messages/{rkey}/cancel", self.path), json!({})).await.json(200)["cancelled"]
            == true
    }

    pub(crate) async fn blob(&self, cid_and_query: &str) -> Answer {
        self.client.get(&format!("{}/blobs/{cid_and_query}", self.path)).await
    }

    /// What the newest reply was written from.
    pub(crate) async fn given(&self) -> Value {
        self.messages().await.as_array().unwrap().last().unwrap()["value"]["given"].clone()
    }

    pub(crate) async fn messages(&self) -> Value {
        self.client.get(&self.path).await.json(200)["messages"].take()
    }
}
