//! Ollama's own API. genai has no way to send `num_ctx`, without which Ollama cuts a prompt silently.

use std::time::Duration;

use async_trait::async_trait;
use attachd_core::{Error, ErrorKind, Result, Usage};
use base64_simd::STANDARD as BASE64;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value, json};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::{Chunk, Chunks, End, Fault, Provider, Stop};
use crate::{
    ModelSettings, ProviderKind,
    model::Endpoint,
    request::{Call, Content, Entry, Request},
};

/// Settings that Ollama names as OpenAI does.
const OPTIONS: &[&str] = &["temperature", "top_p", "top_k", "min_p", "seed", "presence_penalty", "frequency_penalty"];
/// Ollama sets memory aside for the whole context, so a model that is found is not given all of its own.
const DISCOVERED_CONTEXT: u64 = 16_384;
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Ollama {
    pub(super) endpoint: Endpoint,
    pub(super) context_tokens: usize,
}

impl Ollama {
    fn body(&self, request: &Request) -> Value {
        let system = request.system.iter().map(|system| json!({"role": "system", "content": system}));
        let messages: Vec<Value> = system.chain(request.entries.iter().flat_map(messages)).collect();
        let mut options: Map<String, Value> = request.sampling.clone();
        options.retain(|name, _| OPTIONS.contains(&name.as_str()));
        options.insert("num_ctx".to_owned(), self.context_tokens.into());
        options.extend(Request::max_tokens(&request.sampling).map(|most| ("num_predict".to_owned(), most.into())));
        options.extend(request.sampling.get("stop").map(|_| ("stop".to_owned(), request.stops().into())));
        // Without `truncate`, a prompt that is longer than was estimated is refused and can be made again.
        let mut body = json!({"model": self.endpoint.model, "stream": true, "truncate": false, "options": options});
        body["messages"] = messages.into();
        if !request.tools.is_empty() && request.sampling.get("tool_choice").is_none_or(|choice| choice != "none") {
            let tools = request.tools.iter().map(|tool| {
                let parameters = tool.parameters.clone().unwrap_or_else(|| json!({"type": "object", "properties": {}}));
let description = tool.description.as_deref().unwrap_or_default();
json!({"type": "function", "function": {"name": tool.name, "description": description, "parameters": parameters}})
            });
            body["tools"] = tools.collect();
        }
        if let Some(format) = request.sampling.get("response_format") {
            body["format"] = format["json_schema"].get("schema").cloned().unwrap_or_else(|| "json".into());
        }
        body
    }
}

fn messages(entry: &Entry) -> Vec<Value> {
    match entry {
        Entry::User(content) => {
            let text = content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n\n");
            let mut message = json!({"role": "user", "content": text});
            let images = content.iter().filter_map(|item| if let Content::Image(image) = item { Some(BASE64.encode_to_string(&image.bytes)) } else { None });
            if let Some(images) = Some(images.collect::<Vec<_>>()).filter(|images| !images.is_empty()) {
                message["images"] = images.into();
            }
            vec![message]
        }
        Entry::Assistant { text, calls } => {
            let calls = calls.iter().map(|call| json!({"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}));
            vec![json!({"role": "assistant", "content": text, "tool_calls": calls.collect::<Value>()})]
        }
        Entry::Answers(answers) => answers
            .iter()
            .map(|answer| json!({"role": "tool", "tool_call_id": answer.call_id, "tool_name": answer.name, "content": answer.output}))
            .collect(),
    }
}

#[async_trait]
impl Provider for Ollama {
    fn honours(&self, setting: &str, value: &Value) -> bool {
        OPTIONS.contains(&setting)
            || matches!(setting, "stop" | "max_tokens" | "max_completion_tokens" | "response_format")
            || (setting == "tool_choice" && value == "none")
    }

    async fn stream(&self, request: &Request) -> Result<Chunks, Fault> {
        let mut post = self.endpoint.http.post(format!("{}api/chat", self.endpoint.base_url)).json(&self.body(request));
        if let Some(key) = &self.endpoint.key {
            post = post.bearer_auth(key);
        }
        let response = post.send().await.map_err(|_| Fault::Unreachable)?;
        if !response.status().is_success() {
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            return Err(Fault::from_response(status, &headers, &response.text().await.unwrap_or_default()));
        }
        let lines = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other)).lines();
        let lines = stream::try_unfold(lines, async |mut lines| {
            Ok(lines.next_line().await.map_err(|_| Fault::Broken)?.map(|line| (line, lines)))
        });
        let mut calls = Vec::new();
        Ok(lines
            .flat_map(move |line| {
                stream::iter(line.map_or_else(|fault| vec![Err(fault)], |line| chunks(&line, &mut calls)))
            })
            .boxed())
    }
}

fn chunks(line: &str, calls: &mut Vec<Call>) -> Vec<Result<Chunk, Fault>> {
    let line: Value = match serde_json::from_str(line) {
        Ok(line @ Value::Object(_)) if line.get("error").is_some() => return vec![Err(Fault::in_stream(&line))],
        Ok(line) => line,
        Err(_) => return vec![Err(Fault::Broken)],
    };
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for call in line["message"]["tool_calls"].as_array().into_iter().flatten() {
        let function = &call["function"];
        calls.push(Call {
            id: text(&call["id"]),
            name: text(&function["name"]),
            arguments: function["arguments"].clone(),
            signatures: None,
        });
    }
    let mut chunks = vec![Ok(Chunk::Text(text(&line["message"]["content"])))];
    if line["done"] == true {
        let usage =
            line["prompt_eval_count"].as_u64().map(|input| Usage::new(input, line["eval_count"].as_u64().unwrap_or(0)));
        let stop = if line["done_reason"] == "length" { Stop::Length } else { Stop::Natural };
        chunks.push(Ok(Chunk::End(End { calls: std::mem::take(calls), usage, stop })));
    }
    chunks
}

fn unreachable<E>(_: E) -> Error {
    Error::new(ErrorKind::BadGateway, "Ollama does not answer. Start it with `ollama serve`.")
}

pub(super) async fn show(http: &reqwest::Client, base_url: &str, model: &str) -> Result<Value> {
    let response = http
        .post(format!("{base_url}api/show"))
        .json(&json!({"model": model}))
        .timeout(PATIENCE)
        .send()
        .await
        .map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(Error::new(
            ErrorKind::BadGateway,
            format!("Ollama does not have the model. Run `ollama pull {model}`."),
        ));
    }
    response.json().await.map_err(unreachable)
}

/// The chat models of the Ollama at `host`, which is spelled as `OLLAMA_HOST` may be.
pub async fn discover(host: &str) -> Result<Vec<ModelSettings>> {
    let base_url = match host.trim().trim_end_matches('/') {
        url if url.contains("://") => format!("{url}/"),
        port if port.starts_with(':') => format!("http://127.0.0.1{port}/"),
        address if address.contains(':') => format!("http://{address}/"),
        name => format!("http://{name}:11434/"),
    };
    let base_url = base_url.replace("//0.0.0.0", "//127.0.0.1");
    let http = reqwest::Client::builder().build().map_err(Error::internal)?;
    let tags = http.get(format!("{base_url}api/tags")).timeout(PATIENCE).send().await.map_err(unreachable)?;
    let tags: Value = tags.json().await.map_err(unreachable)?;
    let mut models = Vec::new();
    for name in tags["models"].as_array().into_iter().flatten().filter_map(|model| model["name"].as_str()) {
        let about = show(&http, &base_url, name).await.unwrap_or_default();
        let can = |what: &str| about["capabilities"].as_array().map(|all| all.contains(&what.into()));
        let facts = about["model_info"].as_object().into_iter().flatten();
        let context = facts.filter(|(key, _)| key.ends_with(".context_length")).find_map(|(_, length)| length.as_u64());
        if can("completion") != Some(false) {
            models.push(ModelSettings {
                id: name.trim_end_matches(":latest").to_owned(),
                provider: ProviderKind::Ollama,
                model: Some(name.to_owned()),
                base_url: Some(base_url.clone()),
                vision: can("vision"),
                tools: can("tools"),
                context_tokens: context.map(|length| length.clamp(256, DISCOVERED_CONTEXT) as usize),
                ..ModelSettings::default()
            });
        }
    }
    Ok(models)
}
