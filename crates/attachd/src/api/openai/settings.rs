//! The settings of a chat completion, as a turn's options.

use attachd_agent::{LimitName, Model, Options, Tool};
use attachd_core::Result;
use serde::Deserialize;

use crate::api::settings::{Choice, Mode, Settings};

#[derive(Deserialize)]
#[serde(untagged)]
enum ToolChoice {
    Mode(Mode),
    Function(Named),
    Allowed { allowed_tools: Allowed },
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

impl From<ToolChoice> for Choice {
    fn from(choice: ToolChoice) -> Self {
        match choice {
            ToolChoice::Mode(mode) => Self::Mode(mode),
            ToolChoice::Function(named) => Self::Named(named.function.name),
            ToolChoice::Allowed { allowed_tools: Allowed { mode, tools } } => {
                Self::Among(mode, tools.into_iter().map(|named| named.function.name).collect())
            }
        }
    }
}

pub(super) fn options(mut settings: Settings, model: &Model, tools: &mut Vec<Tool>) -> Result<Options> {
    let older_limit = settings.limit("max_tokens")?;
    let newer_limit = settings.limit("max_completion_tokens")?;
    let choice = settings.take::<ToolChoice>("tool_choice", "auto, none, required, a function or allowed_tools")?;
    let own = Options {
        output_limit: newer_limit.or(older_limit),
        limit_name: if newer_limit.is_some() { LimitName::MaxCompletionTokens } else { LimitName::MaxTokens },
        effort: settings.take("reasoning_effort", "a string")?,
        parallel_calls: settings.take("parallel_tool_calls", "true or false")?,
        tool_choice: choice.map(|choice| Choice::from(choice).of(tools)).transpose()?,
        format: settings.take("response_format", "an object")?,
        stop: settings.take("stop", "a string or a list of strings")?,
        ..Options::default()
    };
    settings.finish(own, model, &[])
}
