//! The settings of a request for a response, as a turn's options.

use attachd_agent::{Format, LimitName, Model, Options, Schema, Tool};
use attachd_core::Result;
use serde::Deserialize;
use serde_json::json;

use crate::api::settings::{Choice, Mode, Names, Settings};

const NAMES: &Names = &[
    ("max_completion_tokens", "max_output_tokens"),
    ("max_tokens", "max_output_tokens"),
    ("response_format", "text.format"),
    ("verbosity", "text.verbosity"),
    ("reasoning_effort", "reasoning.effort"),
];

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum TextFormat {
    Text,
    JsonSchema(Schema),
    #[serde(untagged)]
    Other(Format),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ToolChoice {
    #[serde(alias = "custom")]
    Function(Named),
    AllowedTools {
        mode: Mode,
        tools: Vec<Named>,
    },
    #[serde(untagged)]
    Mode(Mode),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Truncation {
    Auto,
    Disabled,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl TextFormat {
    fn into_format(self) -> Option<Format> {
        match self {
            Self::Text => None,
            Self::JsonSchema(json_schema) => Some(Format::JsonSchema { json_schema }),
            Self::Other(format) => Some(format),
        }
    }
}

impl From<ToolChoice> for Choice {
    fn from(choice: ToolChoice) -> Self {
        match choice {
            ToolChoice::Mode(mode) => Self::Mode(mode),
            ToolChoice::Function(named) => Self::Named(named.name),
            ToolChoice::AllowedTools { mode, tools } => {
                Self::Among(mode, tools.into_iter().map(|it| it.name).collect())
            }
        }
    }
}

pub(super) fn options(mut settings: Settings, model: &Model, tools: &mut Vec<Tool>) -> Result<Options> {
    let mut text = settings.within("text")?;
    let format = text.take("format", "an object")?;
    let verbosity = text.take::<String>("verbosity", "a string")?.filter(|verbosity| verbosity != "medium");
    text.end()?;

    let mut reasoning = settings.within("reasoning")?;
    let effort = reasoning.take("effort", "a string")?;
    // `auto` may give no summary, and none is given.
    for name in ["summary", "generate_summary", "context"] {
        reasoning.ignore(name, &[json!("auto")]);
    }
    settings.end_inner(reasoning)?;
    settings.ignore("context_management", &[json!([])]);

    let output_limit = settings.limit("max_output_tokens")?;
    let choice = settings.take::<ToolChoice>("tool_choice", "auto, none, required, a function or allowed_tools")?;
    let own = Options {
        output_limit,
        limit_name: if output_limit.is_some() { LimitName::MaxCompletionTokens } else { LimitName::MaxTokens },
        effort,
        keeps_history: matches!(settings.take("truncation", "auto or disabled")?, Some(Truncation::Disabled)),
        max_code_runs: settings.take("max_tool_calls", "a whole number")?,
        parallel_calls: settings.take("parallel_tool_calls", "true or false")?,
        tool_choice: choice.map(|choice| Choice::from(choice).of(tools)).transpose()?,
        format: format.and_then(TextFormat::into_format),
        extras: verbosity.map(|verbosity| ("verbosity".to_owned(), verbosity.into())).into_iter().collect(),
        ..Options::default()
    };
    settings.finish(own, model, NAMES)
}
