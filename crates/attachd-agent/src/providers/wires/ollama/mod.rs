//! Ollama's own API. Its compatible route takes no `num_ctx`, without which Ollama cuts a prompt in silence.

mod stream;

use std::borrow::Cow;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Number, Value, json};

use super::chat;
use crate::{
    Cause, Extras, Options, ToolChoice,
    options::Effort,
    providers::{Endpoint, Fault, Generation, Provider, Standing, framing::Framing},
    request::{Content, Entry, Request},
    step::Step,
};

pub(crate) struct Ollama {
    endpoint: Endpoint,
    context_tokens: usize,
}

impl Ollama {
    pub(crate) fn new(endpoint: Endpoint, context_tokens: usize) -> Self {
        Self { endpoint, context_tokens }
    }

    fn body<'a>(&'a self, request: &'a Request) -> Body<'a> {
        let options = &request.options;
        let system = request.system.as_deref().map(|content| Message::System { content });
        let any_json = options.wants_any_json().then(|| Value::from("json"));
        Body {
            model: &self.endpoint.model,
            stream: true,
            truncate: false,
            options: Sampling {
                num_ctx: self.context_tokens,
                num_predict: options.output_limit,
                temperature: options.temperature.as_ref(),
                top_p: options.top_p.as_ref(),
                seed: options.seed.as_ref(),
                presence_penalty: options.presence_penalty.as_ref(),
                frequency_penalty: options.frequency_penalty.as_ref(),
                stop: options.stops(),
                extras: &options.extras,
            },
            messages: system.into_iter().chain(request.entries.iter().flat_map(messages)).collect(),
            tools: request.tools.iter().map(tool).collect(),
            format: options.schema().map(|given| given.schema.clone()).or(any_json),
            think: options.effort.as_ref().map(think),
        }
    }
}

#[async_trait]
impl Provider for Ollama {
    fn name(&self) -> &'static str {
        "ollama"
    }

    fn takes_extra(&self, name: &str) -> bool {
        matches!(name, "top_k" | "min_p")
    }

    fn unsupported(&self, options: &Options) -> Option<&'static str> {
        options.forces_a_call().then_some("tool_choice").or(options.untranslatable())
    }

    fn adapt(&self, request: &mut Request) -> Vec<&'static str> {
        // It has no way to forbid a call but to offer no tools.
        if request.options.tool_choice == Some(ToolChoice::None) {
            request.tools.clear();
        }
        Vec::new()
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault> {
        let response = self.endpoint.post(self.endpoint.url("api/chat"), &self.body(request)).await?;
        Ok(Generation::new(Framing::JsonLines.frames(response), stream::Lines::default()))
    }

    async fn standing(&self) -> Result<Standing, Fault> {
        match show(&self.endpoint, &self.endpoint.model).await {
            Ok(_) => Ok(Standing::Current),
            Err(Fault::Refused(refusal)) if refusal.cause == Cause::NoModel => Err(Fault::Refused(refusal)),
            Err(fault) => Standing::unless_denied(fault),
        }
    }
}

pub(in crate::providers) async fn show(endpoint: &Endpoint, model: &str) -> Result<Value, Fault> {
    endpoint.look_up(endpoint.url("api/show"), Some(json!({"model": model}))).await
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    /// When false, a prompt that is longer than was estimated is refused, and can be planned again.
    truncate: bool,
    options: Sampling<'a>,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<chat::ToolSpec<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    think: Option<Value>,
}

#[derive(Serialize)]
struct Sampling<'a> {
    num_ctx: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    num_predict: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    presence_penalty: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frequency_penalty: Option<&'a Number>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    stop: &'a [String],
    #[serde(flatten)]
    extras: &'a Extras,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        images: Vec<String>,
    },
    Assistant {
        content: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        thinking: Option<&'a Value>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        tool_name: &'a str,
        content: Cow<'a, str>,
    },
}

#[derive(Serialize)]
struct ToolCall<'a> {
    id: &'a str,
    function: Called<'a>,
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    arguments: Value,
}

/// As in Chat Completions, but Ollama has no strict mode.
fn tool(tool: &crate::Tool) -> chat::ToolSpec<'_> {
    chat::ToolSpec::new(tool, tool.schema(), None)
}

fn think(effort: &Effort) -> Value {
    match effort {
        Effort::None => false.into(),
        Effort::Minimal | Effort::Low => "low".into(),
        Effort::Medium => "medium".into(),
        _ => "high".into(),
    }
}

fn messages(entry: &Entry) -> Vec<Message<'_>> {
    match entry {
        Entry::User(content) | Entry::Pictures(content) => {
            let images: Vec<String> = content.iter().filter_map(Content::as_image).map(|it| it.base64()).collect();
            let texts: Vec<String> = content.iter().filter_map(marked).collect();
            vec![Message::User { content: texts.join("\n\n"), images }]
        }
        Entry::Assistant(step) => step_messages(step),
    }
}

/// Ollama puts each image at a mark, or else before all the text. A text's own marks must not take an image.
fn marked(content: &Content) -> Option<String> {
    match content {
        Content::Text(text) => Some(text.replace("[img]", "[img ]").replace("[img-", "[img -")),
        Content::Image(_) => Some("[img]".to_owned()),
        Content::CacheMark => None,
    }
}

/// What the model wrote, and then each answer.
fn step_messages(step: &Step) -> Vec<Message<'_>> {
    let (mut tool_calls, mut answers) = (Vec::new(), Vec::new());
    for call in step.calls() {
        tool_calls.push(ToolCall { id: &call.id, function: Called { name: &call.name, arguments: call.input() } });
        answers.push(Message::Tool { tool_call_id: &call.id, tool_name: &call.name, content: call.flagged_answer() });
    }
    let written = Message::Assistant { content: step.text(), thinking: step.thinking().next(), tool_calls };
    [written].into_iter().chain(answers).collect()
}
