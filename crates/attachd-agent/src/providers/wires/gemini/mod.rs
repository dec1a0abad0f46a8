//! Gemini's streamGenerateContent.

mod stream;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Number, Value};

use super::{
    NO_THINKING,
    messages::{self, Piece, Placing, Prefill},
};
use crate::{
    Options, Tool, ToolChoice,
    options::Effort,
    providers::{Endpoint, Fault, Generation, Provider, Standing, endpoint::segment, framing::Framing},
    request::{self, Image, Request},
    step::{Call, Step, Tags},
};

/// The tag of a text or a call that came signed.
const SIGNATURE: &str = "thoughtSignature";
/// The tag of a call that came with an id. Other calls go back with none.
const ID: &str = "id";
/// What Google documents for a call that the model did not make itself.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(crate) struct Gemini {
    endpoint: Endpoint,
}

impl Gemini {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    fn model_path(&self) -> String {
        let model = &self.endpoint.model;
        let (collection, name) = match model.split_once('/') {
            Some((collection @ ("models" | "tunedModels"), name)) => (collection, name),
            _ => ("models", model.as_str()),
        };
        format!("{collection}/{}", segment(name))
    }

    fn body<'a>(&self, request: &'a Request) -> Body<'a> {
        let options = &request.options;
        let declarations: Vec<Declaration<'a>> = request.tools.iter().map(declaration).collect();
        let schema = options.schema().map(|given| &given.schema);
        let instruction = |system| Content { role: None, parts: vec![Part::unsigned(Data::Text(system))] };
        let placing = if self.is_second_generation() { Placing::Beside } else { Placing::Inside };
        Body {
            system_instruction: request.system.as_deref().map(instruction),
            tools: (!declarations.is_empty()).then_some([Tools { function_declarations: declarations }]),
            tool_config: options.tool_choice.as_ref().map(tool_config),
            contents: messages::alternating(request, Prefill::Refused, placing).into_iter().map(content).collect(),
            generation_config: GenerationConfig {
                max_output_tokens: options.output_limit,
                temperature: options.temperature.as_ref(),
                top_p: options.top_p.as_ref(),
                seed: options.seed.as_ref(),
                presence_penalty: unless_zero(&options.presence_penalty),
                frequency_penalty: unless_zero(&options.frequency_penalty),
                stop_sequences: options.stops(),
                response_mime_type: (schema.is_some() || options.wants_any_json()).then_some("application/json"),
                response_json_schema: schema,
                thinking_config: options.effort.as_ref().map(|effort| self.thinking(effort)),
            },
        }
    }

    fn is_second_generation(&self) -> bool {
        self.endpoint.model.contains("gemini-2")
    }

    fn is_pro(&self) -> bool {
        self.endpoint.model.contains("-pro")
    }

    fn thinking(&self, effort: &Effort) -> Thinking {
        let is_pro = self.is_pro();
        if self.is_second_generation() {
            // A Pro model cannot think less than this.
            return Thinking::ThinkingBudget(effort.budget().max(if is_pro { 128 } else { 0 }));
        }
        Thinking::ThinkingLevel(match effort {
            Effort::None | Effort::Minimal if !is_pro => "MINIMAL",
            Effort::None | Effort::Minimal | Effort::Low => "LOW",
            Effort::Medium => "MEDIUM",
            _ => "HIGH",
        })
    }
}

#[async_trait]
impl Provider for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn unsupported(&self, options: &Options) -> Option<&'static str> {
        options.untranslatable()
    }

    fn adapt(&self, request: &mut Request) -> Vec<&'static str> {
        let must_think = self.is_pro() || !self.is_second_generation();
        Vec::from_iter((must_think && request.options.effort == Some(Effort::None)).then_some(NO_THINKING))
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault> {
        let mut url = self.endpoint.url(&format!("{}:streamGenerateContent", self.model_path()));
        url.query_pairs_mut().append_pair("alt", "sse");
        let response = self.endpoint.post(url, &self.body(request)).await?;
        Ok(Generation::new(Framing::ServerSentEvents.frames(response), stream::Chunks::default()))
    }

    /// Gemini names no day: a model is there until it is not.
    async fn standing(&self) -> Result<Standing, Fault> {
        let about = self.endpoint.look_up::<Value>(self.endpoint.url(&self.model_path()), None).await;
        about.map_or_else(Standing::unless_denied, |_| Ok(Standing::Current))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tools<'a>; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_config: Option<ToolConfig<'a>>,
    contents: Vec<Content<'a>>,
    generation_config: GenerationConfig<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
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
    stop_sequences: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    response_mime_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_json_schema: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Thinking>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Thinking {
    ThinkingBudget(u64),
    ThinkingLevel(&'static str),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Declaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    parameters_json_schema: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum ToolConfig<'a> {
    FunctionCallingConfig {
        mode: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        allowed_function_names: Option<[&'a str; 1]>,
    },
}

#[derive(Serialize)]
struct Content<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Data<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Data<'a> {
    Text(&'a str),
    #[serde(rename = "inlineData")]
    Inline {
        mime_type: &'a str,
        data: String,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        args: Value,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Output,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Data<'a>>,
    },
    #[serde(untagged)]
    Thought(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Output {
    Output(String),
    Error(String),
}

impl<'a> Part<'a> {
    fn unsigned(data: Data<'a>) -> Self {
        Self { data, thought_signature: None }
    }
}

/// Most of Gemini's models refuse a penalty, even one that does nothing.
fn unless_zero(penalty: &Option<Number>) -> Option<&Number> {
    penalty.as_ref().filter(|penalty| penalty.as_f64() != Some(0.0))
}

fn declaration(tool: &Tool) -> Declaration<'_> {
    Declaration { name: &tool.name, description: tool.about(), parameters_json_schema: tool.schema() }
}

fn tool_config(choice: &ToolChoice) -> ToolConfig<'_> {
    let (mode, allowed_function_names) = match choice {
        ToolChoice::Auto => ("AUTO", None),
        ToolChoice::None => ("NONE", None),
        ToolChoice::Required => ("ANY", None),
        ToolChoice::Named(name) => ("ANY", Some([name.as_str()])),
    };
    ToolConfig::FunctionCallingConfig { mode, allowed_function_names }
}

fn content(message: messages::Message<'_>) -> Content<'_> {
    let parts = message.pieces.into_iter().filter_map(|piece| {
        Some(match piece {
            Piece::CacheMark => return None,
            Piece::Text(text) => Part::unsigned(Data::Text(text)),
            Piece::Image(image) => Part::unsigned(inline(image)),
            Piece::Thinking(thought) => Part::unsigned(Data::Thought(thought)),
            Piece::Said(said) => Part { data: Data::Text(&said.text), thought_signature: tag(&said.tags, SIGNATURE) },
            Piece::Call { call, step, .. } => Part {
                data: Data::FunctionCall { id: tag(&call.tags, ID), name: &call.name, args: call.input() },
                thought_signature: signature(call, step),
            },
            Piece::Answer { call, shown, .. } => Part::unsigned(function_response(call, shown)),
        })
    });
    Content { role: Some(if message.is_users { "user" } else { "model" }), parts: parts.collect() }
}

fn inline(image: &Image) -> Data<'_> {
    Data::Inline { mime_type: image.mime_type.as_str(), data: image.base64() }
}

/// Its parts can only be media, so the pictures' labels end its text, in the same order.
fn function_response<'a>(call: &'a Call, shown: &'a [request::Content]) -> Data<'a> {
    let lines: Vec<&str> = [call.answer()].into_iter().chain(shown.iter().filter_map(|it| it.as_text())).collect();
    let response = if call.failed { Output::Error(lines.join("\n")) } else { Output::Output(lines.join("\n")) };
    let parts = shown.iter().filter_map(|it| it.as_image()).map(inline).collect();
    Data::FunctionResponse { id: tag(&call.tags, ID), name: &call.name, response, parts }
}

fn tag<'a>(tags: &'a Tags, name: &str) -> Option<&'a str> {
    tags.get(name)?.as_str()
}

/// The first call of a step must have one.
fn signature<'a>(call: &'a Call, step: &Step) -> Option<&'a str> {
    let is_first = step.calls().next().is_some_and(|first| std::ptr::eq(first, call));
    if is_first && !step.is_verbatim { Some(NO_SIGNATURE) } else { tag(&call.tags, SIGNATURE) }
}
