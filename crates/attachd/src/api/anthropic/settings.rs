//! The settings of a request for a message, as a turn's options.

use attachd_agent::{Effort, Format, Model, Options, Schema, Tool};
use attachd_core::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::settings::{Choice, Mode, Names, Settings};

const NAMES: &Names = &[
    ("stop", "stop_sequences"),
    ("reasoning_effort", "thinking"),
    ("response_format", "output_config.format"),
    ("parallel_tool_calls", "tool_choice.disable_parallel_tool_use"),
];
/// The budgets of thinking at which the effort is medium, and high.
const MEDIUM_TOKENS: u64 = 8192;
const HIGH_TOKENS: u64 = 24_576;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Thinking {
    #[serde(alias = "between_tools")]
    Disabled,
    Adaptive,
    Enabled {
        budget_tokens: u64,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum OutputFormat {
    JsonSchema { schema: Value },
}

#[derive(Deserialize)]
struct ToolChoice {
    #[serde(flatten)]
    kind: ChoiceKind,
    disable_parallel_tool_use: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum ChoiceKind {
    Auto,
    None,
    Any,
    Tool { name: String },
}

impl Thinking {
    /// Most providers take a level, and no number of tokens.
    fn effort(self) -> Effort {
        match self {
            Self::Disabled => Effort::None,
            Self::Enabled { budget_tokens: ..MEDIUM_TOKENS } => Effort::Low,
            Self::Enabled { budget_tokens: HIGH_TOKENS.. } => Effort::High,
            Self::Enabled { .. } | Self::Adaptive => Effort::Medium,
        }
    }
}

impl From<ChoiceKind> for Choice {
    fn from(kind: ChoiceKind) -> Self {
        match kind {
            ChoiceKind::Auto => Self::Mode(Mode::Auto),
            ChoiceKind::None => Self::Mode(Mode::None),
            ChoiceKind::Any => Self::Mode(Mode::Required),
            ChoiceKind::Tool { name } => Self::Named(name),
        }
    }
}

pub(super) fn options(mut settings: Settings, model: &Model, tools: &mut Vec<Tool>) -> Result<Options> {
    const A_FORMAT: &str = "a json_schema with its schema";
    let mut output = settings.within("output_config")?;
    let effort = output.take("effort", "a string")?;
    let format = output.take("format", A_FORMAT)?.or(settings.take("output_format", A_FORMAT)?);
    output.ignore("task_budget", &[]);
    settings.end_inner(output)?;
    // attachd fits the history to the model by its own rules. No other tier or speed is asked for.
    settings.ignore("context_management", &[json!({}), json!({"edits": []})]);
    settings.ignore("service_tier", &[json!("auto")]);
    settings.ignore("speed", &[json!("standard")]);
    settings.ignore("diagnostics", &[]);
    let thinking = settings
        .take("thinking", "disabled, between_tools, adaptive, or enabled with budget_tokens")?
        .map(Thinking::effort);
    let choice = settings.take::<ToolChoice>("tool_choice", "auto, none, any, or tool with a name")?;
    let is_serial = choice.as_ref().is_some_and(|choice| choice.disable_parallel_tool_use == Some(true));
    let own = Options {
        output_limit: settings.take("max_tokens", "a whole number")?,
        is_translated: true,
        effort: if thinking == Some(Effort::None) { thinking } else { effort.or(thinking) },
        parallel_calls: is_serial.then_some(false),
        tool_choice: choice.map(|choice| Choice::from(choice.kind).of(tools)).transpose()?,
        format: format
            .map(|OutputFormat::JsonSchema { schema }| Format::JsonSchema { json_schema: Schema::unnamed(schema) }),
        stop: settings.take("stop_sequences", "a list of strings")?,
        ..Options::default()
    };
    settings.finish(own, model, NAMES)
}
