//! OpenAI and its compatibles, Anthropic, Gemini and Bedrock, through genai.

use async_trait::async_trait;
use attachd_core::{Error, Result, Usage};
use base64_simd::STANDARD as BASE64;
use futures::StreamExt;
use genai::{
    Client, ModelIden, ServiceTarget,
    adapter::AdapterKind,
    chat::{
        self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, MessageContent,
        StopReason, ToolChoice,
    },
    resolver::{self, AuthData},
};
use serde_json::{Map, Value, json};

use super::{Chunk, Chunks, End, Fault, Provider, Stop};
use crate::{
    ProviderKind,
    model::Endpoint,
    request::{Call, Content, Entry, Request},
};

/// OpenAI's names for the settings that Gemini has too, and Gemini's.
const GEMINI_SETTINGS: &[(&str, &str)] = &[
    ("temperature", "temperature"),
    ("top_p", "topP"),
    ("seed", "seed"),
    ("presence_penalty", "presencePenalty"),
    ("frequency_penalty", "frequencyPenalty"),
    ("max_tokens", "maxOutputTokens"),
    ("max_completion_tokens", "maxOutputTokens"),
];

pub(super) struct Hosted {
    client: Client,
    endpoint: Endpoint,
}

impl Hosted {
    pub(super) fn new(endpoint: Endpoint) -> Result<Self> {
        Ok(Self {
            client: Client::builder().with_reqwest(endpoint.http.clone()).build().map_err(Error::internal)?,
            endpoint,
        })
    }

    fn target(&self) -> ServiceTarget {
        let adapter = match self.endpoint.kind {
            ProviderKind::Anthropic => AdapterKind::Anthropic,
            ProviderKind::Gemini => AdapterKind::Gemini,
            ProviderKind::Bedrock => AdapterKind::BedrockApi,
            _ => AdapterKind::OpenAI,
        };
        ServiceTarget {
            endpoint: resolver::Endpoint::from_owned(self.endpoint.base_url.clone()),
            auth: AuthData::from_single(self.endpoint.key.as_deref().unwrap_or("none")),
            model: ModelIden::new(adapter, self.endpoint.model.clone()),
        }
    }

    fn options(&self, request: &Request) -> ChatOptions {
        let sampling = &request.sampling;
        let mut options = ChatOptions::default().with_capture_usage(true).with_capture_tool_calls(true);
        if self.endpoint.kind == ProviderKind::OpenAi {
            // The settings go as the caller wrote them. So does the name, of which genai would take
            // an ending such as "-high" for an effort.
            let mut body = sampling.clone();
            body.insert("model".to_owned(), self.endpoint.model.clone().into());
            return options.with_extra_body(body.into());
        }
        options.temperature = sampling.get("temperature").and_then(Value::as_f64);
        options.top_p = sampling.get("top_p").and_then(Value::as_f64);
        options.max_tokens = Request::max_tokens(sampling).map(|most| most as u32);
        options.stop_sequences = request.stops();
        options.tool_choice =
            sampling.get("tool_choice").map(|choice| match (choice.as_str(), choice["function"]["name"].as_str()) {
                (_, Some(name)) => ToolChoice::tool(name),
                (Some("none"), _) => ToolChoice::None,
                (Some("required"), _) => ToolChoice::Required,
                _ => ToolChoice::Auto,
            });
        let format = sampling.get("response_format").unwrap_or(&Value::Null);
        let schema = format["json_schema"].get("schema");
        options.response_format = schema.map(|schema| chat::JsonSpec::new("reply", schema.clone()).into());
        if self.endpoint.kind == ProviderKind::Gemini && !sampling.is_empty() {
            let named = |&(ours, theirs): &(&str, &str)| Some((theirs.to_owned(), sampling.get(ours)?.clone()));
            let mut config: Map<String, Value> = GEMINI_SETTINGS.iter().filter_map(named).collect();
            config.extend(sampling.get("stop").map(|_| ("stopSequences".to_owned(), request.stops().into())));
            config.extend((!format.is_null()).then(|| ("responseMimeType".to_owned(), "application/json".into())));
            config.extend(schema.map(|schema| ("responseJsonSchema".to_owned(), schema.clone())));
            options.extra_body = Some(json!({"generationConfig": config}));
        }
        options
    }

    fn messages(&self, request: &Request) -> ChatRequest {
        let mut messages: Vec<ChatMessage> = request.entries.iter().map(message).collect();
        // Anthropic caches only up to a mark. The one before the newest message is for the next turn,
        // in which the newest no longer has this turn's passages.
        if self.endpoint.kind == ProviderKind::Anthropic {
            for message in messages.iter_mut().rev().take(2) {
                message.options = Some(CacheControl::Ephemeral.into());
            }
        }
        let tools = request.tools.iter().map(|tool| chat::Tool {
            description: Some(tool.description.clone().unwrap_or_default()),
            schema: Some(tool.parameters.clone().unwrap_or_else(|| json!({"type": "object", "properties": {}}))),
            strict: tool.strict,
            ..chat::Tool::new(tool.name.as_str())
        });
        let tools = Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty());
        ChatRequest { system: request.system.clone(), tools, ..ChatRequest::new(messages) }
    }
}

fn message(entry: &Entry) -> ChatMessage {
    match entry {
        Entry::User(content) => {
            ChatMessage::user(MessageContent::from_parts(Vec::from_iter(content.iter().map(|item| match item {
                Content::Text(text) => ContentPart::from_text(text),
                Content::Image(image) => ContentPart::from_binary_base64(
                    image.mime_type.as_str(),
                    BASE64.encode_to_string(&image.bytes),
                    None,
                ),
            }))))
        }
        Entry::Assistant { text, calls } => {
            let signatures =
                calls.iter().flat_map(|call| call.signatures.clone()).flatten().map(ContentPart::ThoughtSignature);
            let text = (!text.is_empty()).then(|| ContentPart::from_text(text));
            let calls = calls.iter().map(|call| {
                ContentPart::ToolCall(chat::ToolCall {
                    call_id: call.id.clone(),
                    fn_name: call.name.clone(),
                    fn_arguments: call.arguments.clone(),
                    thought_signatures: call.signatures.clone(),
                })
            });
            ChatMessage::assistant(MessageContent::from_parts(Vec::from_iter(signatures.chain(text).chain(calls))))
        }
        Entry::Answers(answers) => {
            ChatMessage::tool(MessageContent::from_parts(Vec::from_iter(answers.iter().map(|answer| {
                let (call_id, content) = (answer.call_id.clone(), answer.output.clone());
                ContentPart::ToolResponse(chat::ToolResponse { call_id, fn_name: Some(answer.name.clone()), content })
            }))))
        }
    }
}

#[async_trait]
impl Provider for Hosted {
    fn honours(&self, setting: &str, value: &Value) -> bool {
        match (self.endpoint.kind, setting) {
            (ProviderKind::OpenAi, _)
            | (_, "temperature" | "top_p" | "stop" | "max_tokens" | "max_completion_tokens") => true,
            (ProviderKind::Anthropic | ProviderKind::Gemini, "tool_choice") => {
                value.is_string() || value["type"] == "function"
            }
            (ProviderKind::Anthropic, "response_format") => value["type"] == "json_schema",
            (ProviderKind::Gemini, _) => {
                setting == "response_format" || GEMINI_SETTINGS.iter().any(|(ours, _)| *ours == setting)
            }
            _ => false,
        }
    }

    async fn stream(&self, request: &Request) -> Result<Chunks, Fault> {
        let response =
            self.client.exec_chat_stream(self.target(), self.messages(request), Some(&self.options(request))).await;
        let chunks = response.map_err(|error| fault(&error))?.stream.filter_map(async |event| match event {
            Ok(ChatStreamEvent::Chunk(chunk)) => Some(Ok(Chunk::Text(chunk.content))),
            Ok(ChatStreamEvent::End(end)) => Some(Ok(Chunk::End(ending(end)))),
            Ok(_) => None,
            Err(error) => Some(Err(fault(&error))),
        });
        Ok(chunks.boxed())
    }
}

fn ending(end: chat::StreamEnd) -> End {
    let count = |tokens: Option<i32>| tokens.unwrap_or(0).max(0) as u64;
    let usage = end.captured_usage.as_ref().filter(|usage| usage.prompt_tokens.is_some());
    let usage = usage.map(|usage| Usage::new(count(usage.prompt_tokens), count(usage.completion_tokens)));
    let stop = match end.captured_stop_reason {
        Some(StopReason::MaxTokens(_)) => Stop::Length,
        Some(StopReason::ContentFilter(_)) => Stop::Filtered,
        _ => Stop::Natural,
    };
    let calls = end.captured_into_tool_calls().into_iter().flatten();
    let calls = calls.map(|call| Call {
        id: call.call_id,
        name: call.fn_name,
        arguments: call.fn_arguments,
        signatures: call.thought_signatures,
    });
    End { calls: calls.collect(), usage, stop }
}

/// genai's own messages can hold the whole request, so none of them is passed on.
fn fault(error: &genai::Error) -> Fault {
    match error {
        genai::Error::HttpError { status, body, headers, .. } => Fault::from_response(status.as_u16(), headers, body),
        genai::Error::ChatResponse { body, .. } => Fault::in_stream(body),
        genai::Error::WebStream { error, .. } => match (error.downcast_ref(), error.downcast_ref::<reqwest::Error>()) {
            (Some(inner), _) => fault(inner),
            (_, Some(transport)) if transport.is_connect() => Fault::Unreachable,
            _ => Fault::Broken,
        },
        _ => Fault::Broken,
    }
}
