//! The providers, each against a stand-in that refuses what its service refuses.

mod compatible;
mod conformance;
mod deployments;
mod failures;
mod local;
mod pictures;
mod prompts;
mod schemas;
mod settings;
mod translation;

use crate::harness::*;

/// One API, and a current model of it.
#[derive(Clone, Copy, PartialEq)]
struct Api {
    name: &'static str,
    model: &'static str,
}

const CHAT: Api = Api { name: "chat", model: "deepseek-v4" };
const RESPONSES: Api = Api { name: "responses", model: "gpt-6.1-terra" };
const ANTHROPIC: Api = Api { name: "anthropic", model: "claude-sonnet-5-6" };
const GEMINI: Api = Api { name: "gemini", model: "gemini-flash-latest" };
const BEDROCK: Api = Api { name: "bedrock", model: "us.anthropic.claude-sonnet-5-6-v1:0" };
const OLLAMA: Api = Api { name: "ollama", model: "qwen3" };

impl Api {
    fn of(self, model: &'static str) -> Self {
        Self { model, ..self }
    }

    /// A configuration whose `mock` is this model, with `changes` laid over it.
    fn config(self, changes: Value) -> Value {
        let place = match self.name {
            "chat" | "responses" => json!({"provider": "openai", "api": self.name}),
            provider => json!({"provider": provider, "base_url": "MODEL_URL"}),
        };
        let mock = merged(place, json!({"model": self.model, "api_key_env": "MOCK_KEY", "tools": true}));
        merged(json!({"mock": mock, "sandbox": {"enabled": false}}), changes)
    }

    async fn server(self) -> Server {
        Server::with(self.config(json!({}))).await
    }
}

/// The messages of a request on any wire, whatever their cache marks.
fn conversation(request: &Value) -> Vec<Value> {
    let list = ["messages", "input", "contents"].iter().find_map(|key| request["body"].get(key)).unwrap();
    serde_json::from_value(without_cache_marks(list.clone())).unwrap()
}

/// Checks that each request is the one before with more at its end.
#[track_caller]
fn assert_only_appended(requests: &[Value]) {
    assert!(requests.len() > 1);
    for pair in requests.windows(2) {
        let (before, after) = (conversation(&pair[0]), conversation(&pair[1]));
        assert!(after.len() > before.len());
        assert_eq!(before, after[..before.len()]);
        for part in ["system", "systemInstruction", "tools", "toolConfig"] {
            assert_eq!(pair[0]["body"][part], pair[1]["body"][part]);
        }
    }
}

fn function(name: &str) -> Value {
    let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    json!({"type": "function", "function": {"name": name, "parameters": parameters}})
}

fn inline_file(name: &str, text: &str) -> Value {
    json!({"type": "file", "file": {"filename": name, "file_data": base64(text)}})
}

fn notice_codes(completion: &Value) -> Vec<&str> {
    completion["attachd"]["notices"].as_array().unwrap().iter().map(|notice| str_of(&notice["code"])).collect()
}

/// A caller of `/v1` who runs tools, and sends each message back as it came.
struct Caller {
    client: Client,
    request: Value,
}

impl Caller {
    fn new(server: &Server, content: Value, tool: &str) -> Self {
        let messages = json!([{"role": "user", "content": content}]);
        Self { client: server.me(), request: json!({"model": "mock", "messages": messages, "tools": [function(tool)]}) }
    }

    fn messages(&mut self) -> &mut Vec<Value> {
        self.request["messages"].as_array_mut().unwrap()
    }

    /// Gives the reply's message, and answers each of its calls with `output`.
    async fn ask(&mut self, output: &str) -> Value {
        let mut completion = self.client.post("/v1/chat/completions", self.request.clone()).await.json(200);
        let message = completion["choices"][0]["message"].take();
        self.messages().push(message.clone());
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            self.messages().push(json!({"role": "tool", "tool_call_id": call["id"], "content": output}));
        }
        message
    }
}
