//! Amazon Bedrock's ConverseStream.

mod stream;

use std::borrow::Cow;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Number, Value, json};

use super::{
    claude::{self, Claude, Thinking},
    messages::{self, Piece, Placing},
    schema,
};
use crate::{
    Options, Tool, ToolChoice,
    options::{Effort, Schema},
    providers::{
        Endpoint, Family, Fault, Generation, Provider, Standing, endpoint::segment, framing::Framing, standing,
    },
    request::{Content, Image, Request},
};

/// Bedrock sets a request's whole limit aside from the account's tokens a minute.
const MAX_USUAL_OUTPUT: u64 = 32_000;
/// What stands before a model's id in that of its cross-region profile.
const GEOGRAPHIES: &[&str] = &["us", "us-gov", "eu", "apac", "jp", "au", "ca", "in", "global"];

pub(crate) struct Bedrock {
    endpoint: Endpoint,
    /// Its rules for effort and for a last word of the model's hold for any model here.
    rules: Claude,
}

impl Bedrock {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { rules: Claude::of(&endpoint.model), endpoint }
    }

    fn claude(&self) -> Option<Claude> {
        matches!(self.rules.family, Family::Claude(_)).then_some(self.rules)
    }

    /// Only Claude and Nova take a picture or a status in a tool's result. Some others take nothing beside one.
    fn placing(&self) -> Placing {
        if self.claude().is_some() || self.endpoint.model.contains(".nova") { Placing::Inside } else { Placing::Apart }
    }

    fn body<'a>(&self, request: &'a Request) -> Body<'a> {
        let (options, claude) = (&request.options, self.claude());
        let usual_limit = claude.map(|claude| claude.usual_output_limit().min(MAX_USUAL_OUTPUT));
        let max_tokens = options.output_limit.or(usual_limit);
        let thinking = claude.and_then(|claude| claude.thinking(request, max_tokens?));
        let effort = self.rules.effort(request);
        let text_format = options.schema().map(text_format);
        // An application profile's ARN hides its model, so marks are tried.
        let is_hidden = self.foundation_model().is_none();
        let has_cache = (self.rules.family.is_claude_from((3, 7)) || is_hidden) && !request.concessions.no_cache_marks;
        let messages = messages::alternating(request, self.rules.prefill(), self.placing());
        let tools: Vec<ToolEntry<'a>> = request.tools.iter().map(tool).collect();
        Body {
            system: request.system.iter().map(|system| Block::Text(system.into())).collect(),
            tool_config: (!tools.is_empty()).then(|| ToolConfig { tools, tool_choice: tool_choice(options) }),
            messages: messages.into_iter().map(|each| message(each, has_cache, self.placing())).collect(),
            inference_config: InferenceConfig {
                max_tokens,
                temperature: options.temperature.as_ref(),
                top_p: options.top_p.as_ref(),
                stop_sequences: options.stops(),
            },
            output_config: (effort.is_some() || text_format.is_some()).then_some(OutputConfig { effort, text_format }),
            additional_model_request_fields: thinking.map(|thinking| ClaudeFields { thinking }),
            additional_model_response_field_paths: (claude.is_some() && !options.stops().is_empty())
                .then_some(["/stop_sequence"]),
        }
    }

    /// The foundation model behind the id, unless only an account's own resources would tell.
    fn foundation_model(&self) -> Option<&str> {
        let id = match self.endpoint.model.split_once('/') {
            Some((kind, id)) if kind.ends_with(":foundation-model") || kind.ends_with(":inference-profile") => id,
            Some(_) => return None,
            None => &self.endpoint.model,
        };
        Some(id.split_once('.').filter(|(first, _)| GEOGRAPHIES.contains(first)).map_or(id, |(_, rest)| rest))
    }
}

#[async_trait]
impl Provider for Bedrock {
    fn name(&self) -> &'static str {
        "bedrock"
    }

    fn unsupported(&self, options: &Options) -> Option<&'static str> {
        claude::unsupported(options)
    }

    fn adapt(&self, request: &mut Request) -> Vec<&'static str> {
        // It has no way to forbid a call but to offer no tools.
        if request.options.tool_choice == Some(ToolChoice::None) {
            request.tools.clear();
        }
        let loosened = [schema::loosen_tools(request), schema::loosen_format(request)];
        let lost = self.claude().map(|claude| claude.adapt(request)).unwrap_or_default();
        lost.into_iter().chain(loosened.into_iter().flatten()).collect()
    }

    fn binds_thinking(&self) -> bool {
        true
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault> {
        let url = self.endpoint.url(&format!("model/{}/converse-stream", segment(&self.endpoint.model)));
        let response = self.endpoint.post(url, &self.body(request)).await?;
        Ok(Generation::new(Framing::AwsEventStream.frames(response), stream::Events))
    }

    async fn standing(&self) -> Result<Standing, Fault> {
        let Some(id) = self.foundation_model() else {
            return Ok(Standing::Unknown("its ARN does not name a foundation model"));
        };
        let mut url = self.endpoint.url(&format!("foundation-models/{}", segment(id)));
        // Models are described by another service, beside the one that runs them.
        if let Some(rest) = url.host_str().and_then(|host| host.strip_prefix("bedrock-runtime")) {
            url.set_host(Some(&format!("bedrock{rest}"))).map_err(|_| Fault::Unreachable)?;
        }
        let about: Value = match self.endpoint.look_up(url, None).await {
            Ok(about) => about,
            Err(fault) => return Standing::unless_denied(fault),
        };
        let lifecycle = &about["modelDetails"]["modelLifecycle"];
        let day = standing::day(&lifecycle["endOfLifeTime"]);
        Ok(if lifecycle["status"] == "LEGACY" || day.is_some() { Standing::Ending(day) } else { Standing::Current })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Block<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_config: Option<ToolConfig<'a>>,
    messages: Vec<Message<'a>>,
    inference_config: InferenceConfig<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_model_request_fields: Option<ClaudeFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_model_response_field_paths: Option<[&'static str; 1]>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InferenceConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<&'a Number>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    stop_sequences: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OutputConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_format: Option<Value>,
}

#[derive(Serialize)]
struct ClaudeFields {
    thinking: Thinking,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolConfig<'a> {
    tools: Vec<ToolEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Choice<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum ToolEntry<'a> {
    ToolSpec {
        name: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        description: Option<&'a str>,
        input_schema: InputSchema,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        strict: bool,
    },
}

#[derive(Serialize)]
struct InputSchema {
    json: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Choice<'a> {
    Any {},
    Tool { name: &'a str },
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Block<'a> {
    Text(Cow<'a, str>),
    Image {
        format: &'a str,
        source: Source,
    },
    CachePoint {
        r#type: &'static str,
    },
    ReasoningContent(&'a Value),
    ToolUse {
        tool_use_id: String,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Vec<Block<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<&'static str>,
    },
}

#[derive(Serialize)]
struct Source {
    bytes: String,
}

fn tool(tool: &Tool) -> ToolEntry<'_> {
    let strict = tool.strict == Some(true);
    let json = if strict { schema::for_claude(tool.schema()) } else { tool.schema() };
    ToolEntry::ToolSpec { name: &tool.name, description: tool.about(), input_schema: InputSchema { json }, strict }
}

fn tool_choice(options: &Options) -> Option<Choice<'_>> {
    match options.tool_choice.as_ref()? {
        ToolChoice::Required => Some(Choice::Any {}),
        ToolChoice::Named(name) => Some(Choice::Tool { name }),
        ToolChoice::Auto | ToolChoice::None => None,
    }
}

fn text_format(given: &Schema) -> Value {
    let schema = schema::for_claude(given.schema.clone()).to_string();
    json!({"type": "json_schema", "structure": {"jsonSchema": {"name": given.name, "schema": schema}}})
}

fn picture(image: &Image) -> Block<'_> {
    let format = image.mime_type.as_str().trim_start_matches("image/");
    Block::Image { format, source: Source { bytes: image.base64() } }
}

fn message(message: messages::Message<'_>, has_cache: bool, placing: Placing) -> Message<'_> {
    let content = message.pieces.into_iter().filter_map(|piece| {
        Some(match piece {
            Piece::Text(text) => Block::Text(text.into()),
            Piece::Said(said) => Block::Text(said.text.as_str().into()),
            Piece::Image(image) => picture(image),
            Piece::CacheMark if has_cache => Block::CachePoint { r#type: "default" },
            Piece::CacheMark => return None,
            Piece::Thinking(thinking) => Block::ReasoningContent(thinking),
            Piece::Call { id, call, .. } => Block::ToolUse { tool_use_id: id, name: &call.name, input: call.input() },
            Piece::Answer { id, call, shown } => {
                let status = (call.failed && placing == Placing::Inside).then_some("error");
                let answer = if status.is_some() { call.answer().into() } else { call.flagged_answer() };
                let shown = shown.iter().filter_map(|content| match content {
                    Content::Text(label) => Some(Block::Text(label.into())),
                    other => other.as_image().map(picture),
                });
                let content = [Block::Text(answer)].into_iter().chain(shown).collect();
                Block::ToolResult { tool_use_id: id, content, status }
            }
        })
    });
    Message { role: if message.is_users { "user" } else { "assistant" }, content: content.collect() }
}
