//! What a provider is sent, before any provider's spelling.

use serde_json::{Map, Value};

use crate::Fitted;

/// Sampling and output settings, under the names that OpenAI gives them.
pub type Sampling = Map<String, Value>;

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    pub parameters: Option<Value>,
    pub strict: Option<bool>,
}

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: Value,
    /// Gemini wants these back with the call.
    pub(crate) signatures: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Text(String),
    Image(Fitted),
}

#[derive(Debug, Clone)]
pub(crate) struct Answer {
    pub(crate) call_id: String,
    pub(crate) name: String,
    pub(crate) output: String,
}

#[derive(Debug, Clone)]
pub(crate) enum Entry {
    User(Vec<Content>),
    Assistant {
        text: String,
        calls: Vec<Call>,
    },
    /// The answers to all the calls of the entry before.
    Answers(Vec<Answer>),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub(crate) system: Option<String>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) sampling: Sampling,
}

impl Request {
    /// The cap on the reply, under either of its names.
    pub(crate) fn max_tokens(sampling: &Sampling) -> Option<usize> {
        ["max_completion_tokens", "max_tokens"]
            .iter()
            .find_map(|name| sampling.get(*name)?.as_u64())
            .map(|most| most as usize)
    }

    pub(crate) fn stops(&self) -> Vec<String> {
        let stop = self.sampling.get("stop");
        let each = stop.and_then(Value::as_array).map_or_else(|| Vec::from_iter(stop), |all| all.iter().collect());
        each.into_iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// Every text that came from the user or their files.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(Entry::texts)
    }
}

impl Entry {
    pub(crate) fn texts(&self) -> Vec<&str> {
        match self {
            Self::User(content) => content.iter().filter_map(Content::as_text).collect(),
            Self::Assistant { text, .. } => vec![text],
            Self::Answers(answers) => answers.iter().map(|answer| answer.output.as_str()).collect(),
        }
    }
}

impl Content {
    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Image(_) => None,
        }
    }
}
