//! What a caller asks of a reply. Each provider translates it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

/// Settings that a caller gives and a provider gets, and that attachd does not interpret.
pub type Extras = Map<String, Value>;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The most tokens that one step may write.
    pub output_limit: Option<u64>,
    pub limit_name: LimitName,
    pub effort: Option<Effort>,
    pub parallel_calls: Option<bool>,
    pub tool_choice: Option<ToolChoice>,
    pub format: Option<Format>,
    /// The model is first to read every part of the files for the question. No provider is sent this.
    pub reviews_files: bool,
    /// A history that is too long for the model fails the turn, rather than lose its first messages.
    pub keeps_history: bool,
    /// The most times that code is run for one reply.
    pub max_code_runs: Option<usize>,
    /// The caller speaks another API than OpenAI's, so one of OpenAI's refusals would mean nothing to them.
    pub is_translated: bool,
    /// Settings of the caller's that cannot be honoured, and do no harm. The reply tells of each.
    pub ignored: Vec<String>,
    pub stop: Option<Stops>,
    pub temperature: Option<Number>,
    pub top_p: Option<Number>,
    pub seed: Option<Number>,
    pub presence_penalty: Option<Number>,
    pub frequency_penalty: Option<Number>,
    /// Settings that attachd does not interpret. Only those that [`crate::Model::takes_extra`] belong here.
    pub extras: Extras,
}

/// Chat Completions has two names for the output limit, and a server may know only one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LimitName {
    #[default]
    MaxTokens,
    MaxCompletionTokens,
}

/// How hard a model thinks before it writes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
    /// A compatible server's own level.
    #[serde(untagged)]
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolChoice {
    Auto,
    None,
    Required,
    Named(String),
}

/// The form of the reply, as Chat Completions spells it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Format {
    Text,
    /// Some compatible servers take further keys here.
    JsonObject(Extras),
    JsonSchema {
        json_schema: Schema,
    },
    /// A compatible server's own kind, such as a grammar.
    #[serde(untagged)]
    Other(Extras),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Schema {
    #[serde(default = "Schema::usual_name")]
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) description: Option<String>,
    pub(crate) schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) strict: Option<bool>,
}

/// The texts at which the model stops.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "must be a string or a list of strings")]
pub enum Stops {
    One(String),
    Many(Vec<String>),
}

impl Schema {
    /// For an API whose schemas have no names.
    pub fn unnamed(schema: Value) -> Self {
        Self { name: Self::usual_name(), description: None, schema, strict: None }
    }

    fn usual_name() -> String {
        "reply".to_owned()
    }
}

impl Effort {
    /// The tokens of thinking that it stands for, for models that take a number.
    pub(crate) fn budget(&self) -> u64 {
        match self {
            Self::None => 0,
            Self::Minimal | Self::Low => 1024,
            Self::Medium | Self::Other(_) => 8192,
            Self::High | Self::XHigh | Self::Max => 24_576,
        }
    }
}

impl ToolChoice {
    pub(crate) fn forces_a_call(&self) -> bool {
        matches!(self, Self::Required | Self::Named(_))
    }
}

impl Options {
    pub(crate) fn stops(&self) -> &[String] {
        match &self.stop {
            Some(Stops::One(stop)) => std::slice::from_ref(stop),
            Some(Stops::Many(stops)) => stops,
            None => &[],
        }
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        match &self.format {
            Some(Format::JsonSchema { json_schema }) => Some(json_schema),
            _ => None,
        }
    }

    /// Whether the reply is for a person to read, and has no set form.
    pub fn is_prose(&self) -> bool {
        matches!(self.format, None | Some(Format::Text))
    }

    pub(crate) fn wants_any_json(&self) -> bool {
        matches!(self.format, Some(Format::JsonObject(_)))
    }

    pub(crate) fn forces_a_call(&self) -> bool {
        self.tool_choice.as_ref().is_some_and(ToolChoice::forces_a_call)
    }

    /// Those of `seed` and the two penalties that would change a reply. Several APIs lack all three.
    pub(crate) fn seed_and_penalties(&self) -> Vec<&'static str> {
        let is_set = |penalty: &Option<Number>| penalty.as_ref().is_some_and(|number| number.as_f64() != Some(0.0));
        let settings = [
            ("seed", self.seed.is_some()),
            ("presence_penalty", is_set(&self.presence_penalty)),
            ("frequency_penalty", is_set(&self.frequency_penalty)),
        ];
        settings.into_iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name).collect()
    }

    /// A setting whose value only a compatible server could understand.
    pub(crate) fn untranslatable(&self) -> Option<&'static str> {
        match self {
            Self { effort: Some(Effort::Other(_)), .. } => Some("reasoning_effort"),
            Self { format: Some(Format::Other(_)), .. } => Some("response_format"),
            _ => None,
        }
    }
}
