//! A request for a message, as a turn.

use attachd_agent::{Passed, Tool};
use attachd_core::Result;
use serde_json::{Map, Value, json};

use super::content::{Cited, History};
use crate::{
    account::Account,
    api::{
        fields::{self, MAX_ITEMS, flag, list, only, refuse, string, take},
        json::Conversation,
        settings,
    },
    turns::{Given, OwnTools},
};

/// Each setting's name in Chat Completions, and its name here.
const NAMES: &[(&str, &str)] = &[
    ("stop", "stop_sequences"),
    ("reasoning_effort", "thinking"),
    ("response_format", "output_config.format"),
    ("parallel_tool_calls", "tool_choice.disable_parallel_tool_use"),
];

pub(super) struct Request {
    pub(super) given: Given,
    pub(super) is_streamed: bool,
    /// Every document, in the request's order.
    pub(super) documents: Vec<Cited>,
}

impl Request {
    pub(super) async fn parse(account: &Account, conversation: Conversation) -> Result<Self> {
        let Conversation { fields: mut body, files, lifted } = conversation;
        body.retain(|_, value| !value.is_null());
        if body.contains_key("thread") {
            return Err(refuse("thread", "threads are not kept. Send the whole history."));
        }
        let [model, messages, system, stream, tools] =
            take(&mut body, ["model", "messages", "system", "stream", "tools"]);
        // These label a request, or ask for caching, which is done anyway.
        take(&mut body, ["metadata", "cache_control"]);
        let model = fields::model(account, model.as_str())?;
        let mut tools: Vec<Tool> =
            list(&tools, "tools", MAX_ITEMS)?.iter().enumerate().map(tool).collect::<Result<_>>()?;
        let options = settings::options_named(as_in_chat(body)?, lifted, &model, &mut tools, NAMES)?;
        if !tools.is_empty() && model.refuses_tools {
            return Err(refuse("tools", format!("the model {} takes no tools.", model.id)));
        }
        let is_streamed = flag(&stream, "stream")? == Some(true);
        let instructions = instructions(&system)?;
        let History { messages: history, carried, documents, .. } = History::read(account, &messages, files).await?;
        let given = Given { model, instructions, history, carried, tools, options, own_tools: OwnTools::ForFiles };
        Ok(Self { given, is_streamed, documents })
    }
}

fn instructions(system: &Value) -> Result<Option<String>> {
    if let Some(text) = system.as_str() {
        return Ok(Some(text.to_owned()));
    }
    let blocks = list(system, "system", MAX_ITEMS)?.iter().enumerate();
    let texts: Vec<&str> =
        blocks.map(|(index, block)| string(block, "text", &format!("system.{index}"))).collect::<Result<_>>()?;
    Ok((!texts.is_empty()).then(|| texts.join("\n\n")))
}

fn tool((index, tool): (usize, &Value)) -> Result<Tool> {
    let at = format!("tools.{index}");
    if !tool["type"].is_null() && tool["type"] != "custom" {
        return Err(refuse(format!("{at}.type"), "only the caller's own tools are supported."));
    }
    Ok(Tool {
        name: string(tool, "name", &at)?.to_owned(),
        description: tool["description"].as_str().map(str::to_owned),
        parameters: tool.get("input_schema").cloned().map(Passed::Tree),
        strict: tool["strict"].as_bool(),
    })
}

/// The settings as Chat Completions spells them.
fn as_in_chat(mut body: Map<String, Value>) -> Result<Map<String, Value>> {
    let [stops, thinking, output, older_format, choice] =
        take(&mut body, ["stop_sequences", "thinking", "output_config", "output_format", "tool_choice"]);
    only(&output, &["effort", "format"], "output_config")?;
    let format = [&output["format"], &older_format].into_iter().find(|format| !format.is_null());
    let format = format.map(|format| json!({"type": format["type"], "json_schema": {"schema": format["schema"]}}));
    let tool_choice = match choice["type"].as_str() {
        Some("tool") => json!({"function": {"name": choice["name"]}}),
        Some(mode) => mode.into(),
        None => choice.clone(),
    };
    let settings = [
        ("stop", stops),
        (
            "reasoning_effort",
            output.get("effort").filter(|it| !it.is_null()).cloned().unwrap_or(effort(&thinking)?.into()),
        ),
        ("response_format", format.into()),
        ("tool_choice", tool_choice),
        ("parallel_tool_calls", (choice["disable_parallel_tool_use"] == true).then_some(false).into()),
    ];
    body.extend(
        settings.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value)),
    );
    Ok(body)
}

/// Most providers take a level, and no number of tokens.
fn effort(thinking: &Value) -> Result<Option<&'static str>> {
    Ok(match (thinking["type"].as_str(), thinking["budget_tokens"].as_u64()) {
        (None, _) if thinking.is_null() => None,
        (Some("disabled"), _) => None,
        (Some("enabled"), Some(..8192)) => Some("low"),
        (Some("enabled"), Some(24_576..)) => Some("high"),
        (Some("enabled"), Some(_)) | (Some("adaptive"), _) => Some("medium"),
        _ => return Err(refuse("thinking", "must be disabled, adaptive, or enabled with budget_tokens.")),
    })
}
