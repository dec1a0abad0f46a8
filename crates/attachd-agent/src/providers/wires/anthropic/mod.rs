//! Anthropic's Messages API.

mod stream;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Number, Value};

use super::{
    claude::{self, Claude, Thinking},
    messages::{self, Piece, Placing},
    schema,
};
use crate::{
    Options, Tool, ToolChoice,
    options::Effort,
    providers::{Endpoint, Fault, Generation, Provider, Standing, endpoint::segment, framing::Framing, standing},
    request::Request,
};

pub(crate) struct Anthropic {
    endpoint: Endpoint,
    claude: Claude,
}

impl Anthropic {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        let claude = Claude::of(&endpoint.model);
        Self { endpoint: endpoint.with_header("anthropic-version", "2023-06-01"), claude }
    }

    fn body<'a>(&'a self, request: &'a Request) -> Body<'a> {
        let options = &request.options;
        let max_tokens = options.output_limit.unwrap_or(self.claude.usual_output_limit());
        let effort = self.claude.effort(request);
        let format =
            options.schema().map(|given| Format::JsonSchema { schema: schema::for_claude(given.schema.clone()) });
        let messages = messages::alternating(request, self.claude.prefill(), Placing::Beside);
        Body {
            model: &self.endpoint.model,
            stream: true,
            max_tokens,
            system: request.system.as_deref(),
            tools: request.tools.iter().map(tool).collect(),
            tool_choice: tool_choice(options),
            messages: messages.into_iter().map(|each| message(each, request)).collect(),
            thinking: self.claude.thinking(request, max_tokens),
            output_config: (effort.is_some() || format.is_some()).then_some(OutputConfig { effort, format }),
            temperature: options.temperature.as_ref(),
            top_p: options.top_p.as_ref(),
            stop_sequences: options.stops(),
        }
    }
}

#[async_trait]
impl Provider for Anthropic {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn unsupported(&self, options: &Options) -> Option<&'static str> {
        claude::unsupported(options)
    }

    fn adapt(&self, request: &mut Request) -> Vec<&'static str> {
        let loosened = [schema::loosen_tools(request), schema::loosen_format(request)];
        self.claude.adapt(request).into_iter().chain(loosened.into_iter().flatten()).collect()
    }

    fn binds_thinking(&self) -> bool {
        true
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault> {
        let response = self.endpoint.post(self.endpoint.url("messages"), &self.body(request)).await?;
        Ok(Generation::new(Framing::ServerSentEvents.frames(response), stream::Events::default()))
    }

    async fn standing(&self) -> Result<Standing, Fault> {
        let url = self.endpoint.url(&format!("models/{}", segment(&self.endpoint.model)));
        let about: Value = match self.endpoint.look_up(url, None).await {
            Ok(about) => about,
            Err(fault) => return Standing::unless_denied(fault),
        };
        let day = standing::day(&about["retires_at"]);
        Ok(match about["lifecycle"].as_str() {
            Some("retired") => Standing::Retired(day),
            lifecycle if lifecycle == Some("deprecated") || day.is_some() => Standing::Ending(day),
            _ => Standing::Current,
        })
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    max_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ToolSpec<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Choice<'a>>,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<&'a Number>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    stop_sequences: &'a [String],
}

/// It has no `type`, so it is never one of Anthropic's own tools, whatever its name.
#[derive(Serialize)]
struct ToolSpec<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    input_schema: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
}

#[derive(Serialize)]
struct Choice<'a> {
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    disable_parallel_tool_use: bool,
}

#[derive(Serialize)]
struct OutputConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Format>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Format {
    JsonSchema { schema: Value },
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<'a>>,
}

#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: String,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: &'a str,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Thinking(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Source<'a> {
    Base64 { media_type: &'a str, data: String },
}

fn tool(tool: &Tool) -> ToolSpec<'_> {
    let strict = tool.strict == Some(true);
    let input_schema = if strict { schema::for_claude(tool.schema()) } else { tool.schema() };
    ToolSpec { name: &tool.name, description: tool.about(), input_schema, strict }
}

fn tool_choice(options: &Options) -> Option<Choice<'_>> {
    let is_one_at_a_time = options.parallel_calls == Some(false);
    let choice = |r#type, name| Choice { r#type, name, disable_parallel_tool_use: is_one_at_a_time };
    match &options.tool_choice {
        None if !is_one_at_a_time => None,
        None | Some(ToolChoice::Auto) => Some(choice("auto", None)),
        Some(ToolChoice::Required) => Some(choice("any", None)),
        Some(ToolChoice::Named(name)) => Some(choice("tool", Some(name))),
        Some(ToolChoice::None) => Some(Choice { disable_parallel_tool_use: false, ..choice("none", None) }),
    }
}

fn message<'a>(message: messages::Message<'a>, request: &Request) -> Message<'a> {
    let mut content: Vec<Marked<'a>> = Vec::new();
    for piece in message.pieces {
        let block = match piece {
            Piece::Text(text) => Block::Text { text },
            Piece::Said(said) => Block::Text { text: &said.text },
            Piece::Image(image) => {
                Block::Image { source: Source::Base64 { media_type: image.mime_type.as_str(), data: image.base64() } }
            }
            Piece::Thinking(thinking) => Block::Thinking(thinking),
            Piece::Call { id, call, .. } => Block::ToolUse { id, name: &call.name, input: call.input() },
            Piece::Answer { id, call, .. } => {
                Block::ToolResult { tool_use_id: id, content: call.answer(), is_error: call.failed }
            }
            Piece::CacheMark => {
                if let Some(last) = content.last_mut().filter(|_| !request.concessions.no_cache_marks) {
                    last.cache_control = Some(CacheControl::Ephemeral);
                }
                continue;
            }
        };
        content.push(Marked { block, cache_control: None });
    }
    Message { role: if message.is_users { "user" } else { "assistant" }, content }
}
