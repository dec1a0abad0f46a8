//! OpenAI's Responses API. Nothing is stored there: the model's reasoning comes encrypted, and goes back so.

mod stream;

use std::borrow::Cow;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Number, Value, json};

use super::{
    messages::CallIds,
    openai::{self, Marked, SHARED_EXTRAS},
    schema,
};
use crate::{
    Extras, Options, Tool, ToolChoice,
    options::{self, Effort, Schema},
    providers::{Endpoint, Family, Fault, Generation, Provider, Standing, framing::Framing},
    request::{Content, Entry, Request},
    step::{Block, Step, Text, is_blank},
};

const MIN_OUTPUT_TOKENS: u64 = 16;

pub(crate) struct Responses {
    endpoint: Endpoint,
    family: Family,
}

impl Responses {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { family: Family::of(&endpoint.model), endpoint }
    }

    fn body<'a>(&'a self, request: &'a Request) -> Body<'a> {
        let options = &request.options;
        let reasons = !self.family.is_gpt_before((5, 0)) && !request.concessions.no_encrypted_reasoning;
        let mut extras = options.extras.clone();
        extras.retain(|name, _| SHARED_EXTRAS.contains(&name.as_str()));
        let (format, verbosity) = (format(options), extras.remove("verbosity"));
        Body {
            model: &self.endpoint.model,
            stream: true,
            store: false,
            include: reasons.then_some(["reasoning.encrypted_content"]),
            input: self.input(request),
            tools: request.tools.iter().map(tool).collect(),
            tool_choice: options.tool_choice.as_ref().map(tool_choice),
            parallel_tool_calls: options.parallel_calls,
            max_output_tokens: options.output_limit.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
            reasoning: options.effort.as_ref().map(|effort| Reasoning { effort }),
            text: (format.is_some() || verbosity.is_some()).then_some(TextConfig { format, verbosity }),
            temperature: options.temperature.as_ref(),
            top_p: options.top_p.as_ref(),
            extras,
        }
    }

    fn input<'a>(&self, request: &'a Request) -> Vec<Item<'a>> {
        // As a message, and not as `instructions`: JSON mode looks for the word "JSON" in the input alone.
        let system = request.system.as_deref().map(|system| Item::message("system", Parts::Text(system)));
        let mut input = Vec::from_iter(system);
        let mut ids = CallIds::new(|byte| byte.is_ascii_graphic());
        for entry in &request.entries {
            match entry {
                Entry::User(content) | Entry::Pictures(content) => {
                    input.push(user(content, openai::has_marks(self.family, request)))
                }
                Entry::Assistant(step) => input.extend(step_items(step, &mut ids)),
            }
        }
        input
    }
}

/// The settings that are given, and that only Chat Completions has.
fn chat_only(options: &Options) -> Vec<&'static str> {
    let mut names = options.seed_and_penalties();
    names.extend(options.untranslatable());
    if !options.stops().is_empty() {
        names.push("stop");
    }
    if options.output_limit.is_some_and(|limit| limit < MIN_OUTPUT_TOKENS) {
        names.push("an output limit below 16");
    }
    for (name, value) in &options.extras {
        let is_idle = *value == false || *value == json!({});
        match name.as_str() {
            _ if SHARED_EXTRAS.contains(&name.as_str()) => {}
            "store" | "logit_bias" if is_idle => {}
            "store" => names.push("store"),
            "logit_bias" => names.push("logit_bias"),
            "prediction" => names.push("prediction"),
            _ => names.push("a compatible server's settings"),
        }
    }
    names
}

#[async_trait]
impl Provider for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn unsupported(&self, options: &Options) -> Option<&'static str> {
        chat_only(options).pop()
    }

    /// A request with such settings comes here only if Chat Completions would refuse its tools.
    fn adapt(&self, request: &mut Request) -> Vec<&'static str> {
        chat_only(&request.options).into_iter().chain(schema::loosen_tools(request)).collect()
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault> {
        let response = self.endpoint.post(self.endpoint.url("responses"), &self.body(request)).await?;
        Ok(Generation::new(Framing::ServerSentEvents.frames(response), stream::Events::default()))
    }

    async fn standing(&self) -> Result<Standing, Fault> {
        openai::standing(&self.endpoint).await
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    input: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel_tool_calls: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<TextConfig<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<&'a Number>,
    #[serde(flatten)]
    extras: Extras,
}

#[derive(Serialize)]
struct Reasoning<'a> {
    effort: &'a Effort,
}

#[derive(Serialize)]
struct TextConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Format<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verbosity: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Format<'a> {
    JsonObject,
    JsonSchema(&'a Schema),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Function<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    parameters: Value,
    /// Always sent: left out, it is true here, and false in Chat Completions.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Parts<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a Value>,
        call_id: String,
        name: &'a str,
        arguments: Cow<'a, str>,
    },
    FunctionCallOutput {
        call_id: String,
        output: Cow<'a, str>,
    },
    #[serde(untagged)]
    Reasoning(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Parts<'a> {
    Text(&'a str),
    Input(Vec<Marked<Input<'a>>>),
    Output([Output<'a>; 1]),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String, detail: &'static str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "output_text")]
struct Output<'a> {
    text: &'a str,
    annotations: [Value; 0],
}

impl<'a> Item<'a> {
    fn message(role: &'static str, content: Parts<'a>) -> Self {
        Self::Message { role, content, id: None, status: None, phase: None }
    }
}

fn format(options: &Options) -> Option<Format<'_>> {
    match options.format.as_ref()? {
        options::Format::JsonObject(_) => Some(Format::JsonObject),
        options::Format::JsonSchema { json_schema } => Some(Format::JsonSchema(json_schema)),
        options::Format::Text | options::Format::Other(_) => None,
    }
}

fn tool(tool: &Tool) -> Function<'_> {
    let strict = tool.strict == Some(true);
    Function { name: &tool.name, description: tool.about(), parameters: openai::parameters(tool), strict }
}

fn tool_choice(choice: &ToolChoice) -> Value {
    match choice {
        ToolChoice::Named(name) => json!({"type": "function", "name": name}),
        other => super::chat::tool_choice(other),
    }
}

fn user(content: &[Content], has_marks: bool) -> Item<'_> {
    let parts = content.iter().map(|content| match content {
        Content::Text(text) => Some(Input::InputText { text }),
        Content::Image(image) => Some(Input::InputImage { image_url: image.data_url(), detail: "auto" }),
        Content::CacheMark => None,
    });
    Item::message("user", Parts::Input(openai::marked(parts, has_marks)))
}

/// What the model wrote, and then each answer.
fn step_items<'a>(step: &'a Step, ids: &mut CallIds) -> Vec<Item<'a>> {
    // An item that has its id is refused without the reasoning that led to it.
    let is_whole = step.thinking().all(is_self_contained);
    let (mut items, mut answers) = (Vec::new(), Vec::new());
    for block in &step.blocks {
        match block {
            Block::Thinking(reasoning) if is_whole => items.push(Item::Reasoning(reasoning)),
            Block::Thinking(_) => {}
            Block::Text(text) if is_blank(&text.text) && !text.tags.contains_key("id") => {}
            Block::Text(text) => items.push(said(text, is_whole)),
            Block::Call(call) => {
                let (id, call_id) = (call.tags.get("id").filter(|_| is_whole), ids.next(call));
                answers.push(Item::FunctionCallOutput { call_id: call_id.clone(), output: call.flagged_answer() });
                items.push(Item::FunctionCall { id, call_id, name: &call.name, arguments: call.input_text() });
            }
        }
    }
    items.extend(answers);
    items
}

/// Reasoning that is only an id would be looked for in a store that does not have it.
fn is_self_contained(reasoning: &Value) -> bool {
    reasoning["encrypted_content"].is_string() || reasoning["content"].get(0).is_some()
}

fn said(text: &Text, with_id: bool) -> Item<'_> {
    let id = text.tags.get("id").filter(|_| with_id);
    let content = match id {
        Some(_) => Parts::Output([Output { text: &text.text, annotations: [] }]),
        None => Parts::Text(&text.text),
    };
    let phase = text.tags.get("phase").and_then(Value::as_str).or(text.phase.as_deref());
    Item::Message { role: "assistant", content, id, status: id.map(|_| "completed"), phase }
}
