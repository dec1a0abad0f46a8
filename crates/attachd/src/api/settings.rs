//! A request's settings, taken one by one as their types. What cannot be honoured is refused by name.

use attachd_agent::{Extras, Model, Options, ProviderKind, Tool, ToolChoice};
use attachd_core::{Error, Result};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::fields::refuse;

/// Settings that ask for something in the reply that is not relayed.
const NOT_RELAYED: &[&str] =
    &["n", "logprobs", "top_logprobs", "audio", "modalities", "functions", "function_call", "web_search_options"];
/// These label a request or steer a cache, for a provider that takes them, and change no reply.
const LABELS: &[&str] = &[
    "user",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "prompt_cache_options",
    "client_metadata",
];
/// A refusal quotes no more of a setting's name.
const MAX_NAME_BYTES: usize = 100;

/// What a door calls some of the [`Options`]. Each pair is a name in Chat Completions, and the door's own.
pub(super) type Names = [(&'static str, &'static str)];

/// The fields of an object that have not been taken yet. A null counts as absent.
pub(super) struct Settings {
    fields: Map<String, Value>,
    /// What stands before a field's name in a refusal, such as `text.`.
    prefix: String,
    /// See [`Options::ignored`].
    ignored: Vec<String>,
}

/// Whether the model may call tools, or must.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    Auto,
    None,
    #[serde(alias = "any")]
    Required,
}

/// A caller's `tool_choice`.
pub(super) enum Choice {
    Mode(Mode),
    Named(String),
    Among(Mode, Vec<String>),
}

impl Settings {
    pub(super) fn new(mut fields: Map<String, Value>) -> Self {
        fields.retain(|_, value| !value.is_null());
        Self { fields, prefix: String::new(), ignored: Vec::new() }
    }

    /// Those of the object at this place of a request.
    pub(super) fn at(fields: Map<String, Value>, at: &str) -> Self {
        Self { prefix: format!("{at}."), ..Self::new(fields) }
    }

    pub(super) fn take<T: DeserializeOwned>(&mut self, name: &str, must_be: &str) -> Result<Option<T>> {
        let value = self.fields.shift_remove(name).map(serde_json::from_value);
        value.transpose().map_err(|_| self.refuse(name, format!("must be {must_be}.")))
    }

    /// A refusal of one of these, by its whole name.
    pub(super) fn refuse(&self, name: &str, message: impl std::fmt::Display) -> Error {
        refuse(format!("{}{name}", self.prefix), message)
    }

    /// The settings within one. There are none if it is absent.
    pub(super) fn within(&mut self, name: &str) -> Result<Self> {
        Ok(Self::at(self.take(name, "an object")?.unwrap_or_default(), &format!("{}{name}", self.prefix)))
    }

    /// A limit of tokens. Some compatible servers take -1 or 0 for none, which must not lift the operator's.
    pub(super) fn limit(&mut self, name: &str) -> Result<Option<u64>> {
        match self.take::<f64>(name, "a whole number")? {
            Some(limit) if limit.fract() != 0.0 => Err(refuse(name, "must be a whole number.")),
            limit => Ok(limit.filter(|limit| *limit > 0.0).map(|limit| limit as u64)),
        }
    }

    /// Takes a setting that cannot be honoured and does no harm, for the reply to tell of.
    /// The `idle` values ask for nothing.
    pub(super) fn ignore(&mut self, name: &str, idle: &[Value]) {
        if self.fields.shift_remove(name).is_some_and(|value| !idle.contains(&value)) {
            self.ignored.push(format!("{}{name}", self.prefix));
        }
    }

    /// Ends the settings that were [`Self::within`] these.
    pub(super) fn end_inner(&mut self, mut inner: Self) -> Result<()> {
        self.ignored.append(&mut inner.ignored);
        inner.end()
    }

    /// Refuses the first that has not been taken.
    pub(super) fn end(self) -> Result<()> {
        match self.fields.keys().next() {
            Some(name) => Err(refuse(format!("{}{name:.MAX_NAME_BYTES$}", self.prefix), "this is not supported.")),
            None => Ok(()),
        }
    }

    /// Adds to a door's `own` options those that every API spells alike, and checks that the model takes them all.
    pub(super) fn finish(mut self, own: Options, model: &Model, names: &Names) -> Result<Options> {
        let options = Options {
            reviews_files: self.take("review_files", "true or false")?.unwrap_or(false),
            temperature: self.take("temperature", "a number")?,
            top_p: self.take("top_p", "a number")?,
            seed: self.take("seed", "a number")?,
            presence_penalty: self.take("presence_penalty", "a number")?,
            frequency_penalty: self.take("frequency_penalty", "a number")?,
            extras: extras(own.extras.into_iter().chain(self.fields), model, names)?,
            ignored: self.ignored,
            ..own
        };
        match model.unsupported(&options) {
            Some(name) => Err(unsupported(name, model, names, "")),
            None => Ok(options),
        }
    }
}

impl Choice {
    /// `tools` loses those that it does not allow.
    pub(super) fn of(self, tools: &mut Vec<Tool>) -> Result<ToolChoice> {
        let mode = match self {
            Self::Named(name) if tools.iter().any(|tool| tool.name == name) => return Ok(ToolChoice::Named(name)),
            Self::Named(_) => return Err(refuse("tool_choice", "must name one of the request's tools.")),
            Self::Among(mode, allowed) => {
                tools.retain(|tool| allowed.contains(&tool.name));
                mode
            }
            Self::Mode(mode) => mode,
        };
        match mode {
            Mode::Auto => Ok(ToolChoice::Auto),
            Mode::None => Ok(ToolChoice::None),
            Mode::Required if tools.is_empty() => {
                Err(refuse("tool_choice", "a call cannot be required with no tools."))
            }
            Mode::Required => Ok(ToolChoice::Required),
        }
    }
}

/// A field that is not known to be harmless might name another model, so it is not sent on.
fn extras(fields: impl Iterator<Item = (String, Value)>, model: &Model, names: &Names) -> Result<Extras> {
    let mut extras = Extras::new();
    for (name, value) in fields {
        let is_relayed = !NOT_RELAYED.contains(&name.as_str());
        if is_relayed && model.takes_extra(&name) {
            extras.insert(name, value);
        } else if !is_default(&name, &value) && !LABELS.contains(&name.as_str()) {
            let may_be_allowed = is_relayed && model.kind == ProviderKind::OpenAi;
            let advice = if may_be_allowed { " The operator can allow it by models[].extra_settings." } else { "" };
            return Err(unsupported(&name, model, names, advice));
        }
    }
    Ok(extras)
}

/// Whether a setting only spells out what happens without it.
fn is_default(name: &str, value: &Value) -> bool {
    match name {
        "n" => *value == 1,
        "top_logprobs" => value.as_f64() == Some(0.0),
        "logprobs" | "store" => *value == false,
        "service_tier" => *value == "auto" || *value == "default",
        "modalities" => *value == json!(["text"]),
        _ => *value == json!({}) || *value == json!([]),
    }
}

fn unsupported(name: &str, model: &Model, names: &Names, advice: &str) -> Error {
    let name = names.iter().find(|(usual, _)| *usual == name).map_or(name, |(_, own)| own);
    let message = format!("this is not supported with the model {}.{advice}", model.id);
    refuse(&name[..name.floor_char_boundary(MAX_NAME_BYTES)], message).with_code("unsupported_parameter")
}
