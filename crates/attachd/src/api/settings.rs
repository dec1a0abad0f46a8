//! Settings, as Chat Completions spells them, as a turn's options. What cannot be honoured is refused by name.

use attachd_agent::{LimitName, Model, Options, PassedFields, ProviderKind, Tool, ToolChoice};
use attachd_core::{Error, Result};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{fields::refuse, passing::Lifted};

/// Settings that ask for something in the reply that is not relayed.
const NOT_RELAYED: &[&str] =
    &["n", "logprobs", "top_logprobs", "audio", "modalities", "functions", "function_call", "web_search_options"];
/// These label a request for a provider that takes labels, and change no reply.
const LABELS: &[&str] = &["user", "safety_identifier", "prompt_cache_key"];

#[derive(Deserialize)]
#[serde(untagged)]
enum Choice {
    Mode(Mode),
    Function(Named),
    Allowed { allowed_tools: Allowed },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Auto,
    None,
    #[serde(alias = "any")]
    Required,
}

#[derive(Deserialize)]
struct Named {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
}

#[derive(Deserialize)]
struct Allowed {
    mode: Mode,
    tools: Vec<Named>,
}

/// The fields of a request that are left when its model, messages, tools and streaming are taken. None is null.
struct Fields(Map<String, Value>);

/// `tools` loses those that the caller's `tool_choice` does not allow, and the others get their `lifted` schemas.
pub(super) fn options(
    fields: Map<String, Value>,
    mut lifted: Lifted,
    model: &Model,
    tools: &mut Vec<Tool>,
) -> Result<Options> {
    let mut fields = Fields(fields);
    let older_limit = fields.limit("max_tokens")?;
    let newer_limit = fields.limit("max_completion_tokens")?;
    let choice = fields.take("tool_choice", "auto, none, required, a function or allowed_tools")?;
    let mut options = Options {
        output_limit: newer_limit.or(older_limit),
        limit_name: if newer_limit.is_some() { LimitName::MaxCompletionTokens } else { LimitName::MaxTokens },
        effort: fields.take("reasoning_effort", "a string")?,
        parallel_calls: fields.take("parallel_tool_calls", "true or false")?,
        tool_choice: choice.map(|choice| tool_choice(choice, tools)).transpose()?,
        format: fields.take("response_format", "an object")?,
        stop: fields.take("stop", "a string or a list of strings")?,
        temperature: fields.take("temperature", "a number")?,
        top_p: fields.take("top_p", "a number")?,
        seed: fields.take("seed", "a number")?,
        presence_penalty: fields.take("presence_penalty", "a number")?,
        frequency_penalty: fields.take("frequency_penalty", "a number")?,
        extras: fields.extras(model)?,
    };
    let schemas = tools.iter_mut().filter_map(|tool| tool.parameters.as_mut());
    options.passed_mut().chain(schemas).for_each(|place| lifted.put_back(place));
    match model.unsupported(&options) {
        Some(name) => Err(unsupported(name, model, "")),
        None => Ok(options),
    }
}

/// For an API that has other names for some. `names` has each one's name here, and then there.
pub(super) fn options_named(
    fields: Map<String, Value>,
    lifted: Lifted,
    model: &Model,
    tools: &mut Vec<Tool>,
    names: &[(&str, &str)],
) -> Result<Options> {
    options(fields, lifted, model, tools).map_err(|error| {
        let Some((here, there)) = names.iter().find(|(here, _)| error.field() == Some(here)) else { return error };
        let renamed = refuse(*there, error.to_string().trim_start_matches(&format!("{here}: ")));
        if error.code().is_some() { renamed.with_code("unsupported_parameter") } else { renamed }
    })
}

impl Fields {
    fn take<T: DeserializeOwned>(&mut self, name: &str, must_be: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(name).map(serde_json::from_value);
        value.transpose().map_err(|_| refuse(name, format!("must be {must_be}.")))
    }

    /// Some compatible servers take -1 or 0 for no limit, which must not lift the operator's.
    fn limit(&mut self, name: &str) -> Result<Option<u64>> {
        match self.take::<f64>(name, "a whole number")? {
            Some(limit) if limit.fract() != 0.0 => Err(refuse(name, "must be a whole number.")),
            limit => Ok(limit.filter(|limit| *limit > 0.0).map(|limit| limit as u64)),
        }
    }

    /// A field that is not known to be harmless might name another model, so it is not sent on.
    fn extras(self, model: &Model) -> Result<PassedFields> {
        let mut extras = PassedFields::new();
        for (name, value) in self.0 {
            if model.takes_extra(&name) && !NOT_RELAYED.contains(&name.as_str()) {
                extras.insert(name, value.into());
            } else if !is_default(&name, &value) && !LABELS.contains(&name.as_str()) {
                let may_be_allowed = model.kind == ProviderKind::OpenAi && !NOT_RELAYED.contains(&name.as_str());
                let advice = if may_be_allowed { " The operator can allow it by models[].extra_settings." } else { "" };
                return Err(unsupported(&name, model, advice));
            }
        }
        Ok(extras)
    }
}

/// Whether a setting only spells out what happens without it.
fn is_default(name: &str, value: &Value) -> bool {
    match name {
        "n" => *value == 1,
        "top_logprobs" => value.as_f64() == Some(0.0),
        "logprobs" | "store" => *value == false,
        "service_tier" => *value == "auto",
        "modalities" => *value == json!(["text"]),
        _ => *value == json!({}) || *value == json!([]),
    }
}

fn unsupported(name: &str, model: &Model, advice: &str) -> Error {
    let name = &name[..name.floor_char_boundary(100)];
    let message = format!("this is not supported with the model {}.{advice}", model.id);
    refuse(name, message).with_code("unsupported_parameter")
}

fn tool_choice(choice: Choice, tools: &mut Vec<Tool>) -> Result<ToolChoice> {
    let mode = match choice {
        Choice::Function(Named { function }) if tools.iter().any(|tool| tool.name == function.name) => {
            return Ok(ToolChoice::Named(function.name));
        }
        Choice::Function(_) => return Err(refuse("tool_choice", "must name one of the request's tools.")),
        Choice::Allowed { allowed_tools } => {
            tools.retain(|tool| allowed_tools.tools.iter().any(|allowed| allowed.function.name == tool.name));
            allowed_tools.mode
        }
        Choice::Mode(mode) => mode,
    };
    match mode {
        Mode::Auto => Ok(ToolChoice::Auto),
        Mode::None => Ok(ToolChoice::None),
        Mode::Required if tools.is_empty() => Err(refuse("tool_choice", "a call cannot be required with no tools.")),
        Mode::Required => Ok(ToolChoice::Required),
    }
}
