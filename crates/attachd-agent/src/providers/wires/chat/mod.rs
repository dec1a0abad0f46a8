//! Chat Completions, as OpenAI and the servers that are compatible with it speak it.

mod extras;
mod stream;

use std::borrow::Cow;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Map, Number, Value, json};

use super::{
    messages::{AFTER_TOOLS, CallIds},
    openai::{self, Marked, SHARED_EXTRAS},
    schema,
};
use crate::{
    Extras, LimitName, Options, Tool, ToolChoice,
    options::{Effort, Format, Stops},
    providers::{Endpoint, Family, Fault, Generation, Provider, Standing, framing::Framing},
    request::{Content, Entry, Request},
    step::{Step, Tags},
};

pub(crate) struct Chat {
    endpoint: Endpoint,
    family: Family,
}

impl Chat {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { family: Family::of(&endpoint.model), endpoint }
    }

    /// From GPT-5.6 on, a model that reasons takes tools only by the Responses API.
    pub(crate) fn takes_tools(&self, options: &Options) -> bool {
        !self.family.is_gpt_from((5, 6)) || options.effort == Some(Effort::None)
    }

    fn body<'a>(&'a self, request: &'a Request) -> Body<'a> {
        let (max_tokens, max_completion_tokens) = match self.limit_name(request) {
            LimitName::MaxTokens => (request.options.output_limit, None),
            LimitName::MaxCompletionTokens => (None, request.options.output_limit),
        };
        Body {
            model: &self.endpoint.model,
            stream: true,
            stream_options: StreamOptions { include_usage: true },
            messages: self.messages(request),
            tools: request.tools.iter().map(tool).collect(),
            settings: Settings { max_tokens, max_completion_tokens, ..Settings::of(&request.options) },
        }
    }

    fn limit_name(&self, request: &Request) -> LimitName {
        let is_reasoner = self.family.is_gpt_from((5, 0)) || self.family == Family::OSeries;
        let takes_newer_name = is_reasoner || self.endpoint.is_home || self.endpoint.is_azure();
        let is_newer = takes_newer_name || request.options.limit_name == LimitName::MaxCompletionTokens;
        if is_newer == request.concessions.other_limit_name {
            LimitName::MaxTokens
        } else {
            LimitName::MaxCompletionTokens
        }
    }

    fn messages<'a>(&self, request: &'a Request) -> Vec<Message<'a>> {
        let mut messages = Vec::from_iter(request.system.as_deref().map(|content| Message::System { content }));
        let mut ids = CallIds::new(|byte| byte.is_ascii_graphic());
        for entry in &request.entries {
            match entry {
                Entry::User(content) | Entry::Pictures(content) => {
                    if request.concessions.no_user_after_tool && matches!(messages.last(), Some(Message::Tool { .. })) {
                        let (tool_calls, reasoning) = Default::default();
                        messages.push(Message::Assistant { content: AFTER_TOOLS.to_owned(), tool_calls, reasoning });
                    }
                    messages.push(user(content, openai::has_marks(self.family, request)))
                }
                Entry::Assistant(step) => messages.extend(step_messages(step, request, &mut ids)),
            }
        }
        messages
    }
}

#[async_trait]
impl Provider for Chat {
    fn name(&self) -> &'static str {
        "chat"
    }

    fn takes_extra(&self, name: &str) -> bool {
        let is_openais = SHARED_EXTRAS.contains(&name) || extras::OWN.contains(&name);
        is_openais || (!self.endpoint.is_home && extras::COMPATIBLE.contains(&name))
    }

    fn unsupported(&self, _: &Options) -> Option<&'static str> {
        None
    }

    fn adapt(&self, request: &mut Request) -> Vec<&'static str> {
        Vec::from_iter(schema::loosen_tools(request))
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault> {
        let response = self.endpoint.post(self.endpoint.url("chat/completions"), &self.body(request)).await?;
        Ok(Generation::new(Framing::ServerSentEvents.frames(response), stream::Chunks::default()))
    }

    async fn standing(&self) -> Result<Standing, Fault> {
        openai::standing(&self.endpoint).await
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: StreamOptions,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ToolSpec<'a>>,
    #[serde(flatten)]
    settings: Settings<'a>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

/// [`Options`], as this API spells them.
#[derive(Serialize)]
pub(super) struct Settings<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel_tool_calls: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<&'a Format>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop: Option<&'a Stops>,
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
    #[serde(flatten)]
    extras: &'a Extras,
}

impl<'a> Settings<'a> {
    pub(super) fn of(options: &'a Options) -> Self {
        let limit_as = |name: LimitName| options.output_limit.filter(|_| options.limit_name == name);
        Self {
            max_tokens: limit_as(LimitName::MaxTokens),
            max_completion_tokens: limit_as(LimitName::MaxCompletionTokens),
            reasoning_effort: options.effort.as_ref(),
            parallel_tool_calls: options.parallel_calls,
            tool_choice: options.tool_choice.as_ref().map(tool_choice),
            response_format: options.format.as_ref(),
            stop: options.stop.as_ref(),
            temperature: options.temperature.as_ref(),
            top_p: options.top_p.as_ref(),
            seed: options.seed.as_ref(),
            presence_penalty: options.presence_penalty.as_ref(),
            frequency_penalty: options.frequency_penalty.as_ref(),
            extras: &options.extras,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct ToolSpec<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    /// Some compatible servers insist on one.
    description: &'a str,
    parameters: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: UserContent<'a>,
    },
    Assistant {
        content: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall<'a>>,
        /// Under the names by which it came.
        #[serde(flatten)]
        reasoning: Map<String, Value>,
    },
    Tool {
        tool_call_id: String,
        content: Cow<'a, str>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum UserContent<'a> {
    Text(String),
    Parts(Vec<Marked<Part<'a>>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl },
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: String,
    function: Called<'a>,
    #[serde(flatten)]
    tags: &'a Tags,
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    arguments: Cow<'a, str>,
}

impl<'a> ToolSpec<'a> {
    pub(super) fn new(tool: &'a Tool, parameters: Value, strict: Option<bool>) -> Self {
        let description = tool.description.as_deref().unwrap_or_default();
        Self { function: Function { name: &tool.name, description, parameters, strict } }
    }
}

fn tool(tool: &Tool) -> ToolSpec<'_> {
    ToolSpec::new(tool, openai::parameters(tool), tool.strict)
}

pub(super) fn tool_choice(choice: &ToolChoice) -> Value {
    match choice {
        ToolChoice::Auto => "auto".into(),
        ToolChoice::None => "none".into(),
        ToolChoice::Required => "required".into(),
        ToolChoice::Named(name) => json!({"type": "function", "function": {"name": name}}),
    }
}

fn user(content: &[Content], has_marks: bool) -> Message<'_> {
    // A server with no vision may take nothing but a string.
    if !has_marks && content.iter().all(|content| content.as_image().is_none()) {
        let texts: Vec<&str> = content.iter().filter_map(Content::as_text).collect();
        return Message::User { content: UserContent::Text(texts.join("\n\n")) };
    }
    let parts = content.iter().map(|content| match content {
        Content::Text(text) => Some(Part::Text { text }),
        Content::Image(image) => Some(Part::ImageUrl { image_url: ImageUrl { url: image.data_url() } }),
        Content::CacheMark => None,
    });
    Message::User { content: UserContent::Parts(openai::marked(parts, has_marks)) }
}

/// What the model wrote, and then each answer.
fn step_messages<'a>(step: &'a Step, request: &Request, ids: &mut CallIds) -> Vec<Message<'a>> {
    let (mut tool_calls, mut answers) = (Vec::new(), Vec::new());
    for call in step.calls() {
        let id = ids.next(call);
        answers.push(Message::Tool { tool_call_id: id.clone(), content: call.flagged_answer() });
        let function = Called { name: &call.name, arguments: call.input_text() };
        tool_calls.push(ToolCall { id, function, tags: &call.tags });
    }
    let mut reasoning = step.thinking().find_map(Value::as_object).cloned().unwrap_or_default();
    if request.concessions.blank_reasoning {
        reasoning.entry("reasoning_content").or_insert_with(|| "".into());
    }
    let content = if step.has_text() { step.text() } else { String::new() };
    [Message::Assistant { content, tool_calls, reasoning }].into_iter().chain(answers).collect()
}
