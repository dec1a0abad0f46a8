//! What a model wrote in answer to one request.

use std::borrow::Cow;

use attachd_core::Cid;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::request::Content;

/// Fields that a provider put on a text or a call, and wants back on it.
pub(crate) type Tags = Map<String, Value>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    /// In the order in which they were written.
    pub(crate) blocks: Vec<Block>,
    /// It is as this provider wrote it, rather than rebuilt from a stored message.
    pub(crate) is_verbatim: bool,
    /// What its calls asked to see, with labels. They last for one request of the caller's.
    #[serde(skip)]
    pub(crate) pictures: Vec<Content>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Block {
    /// Thinking, in the provider's own spelling. It goes back unchanged, and nothing here reads it.
    Thinking(Value),
    Text(Text),
    Call(Call),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Text {
    pub(crate) text: String,
    pub(crate) tags: Tags,
    /// OpenAI's word for whether it is a remark on the way, or the answer.
    #[serde(default)]
    pub(crate) phase: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    /// JSON as the model wrote it, which may be invalid.
    pub(crate) arguments: String,
    pub(crate) tags: Tags,
    /// What the tool gave, once it has run.
    pub(crate) output: Option<String>,
    #[serde(default)]
    pub(crate) failed: bool,
    /// How many of its step's `pictures` are this call's.
    #[serde(skip)]
    pub(crate) pictures: usize,
    /// The attachments that the output came from.
    #[serde(default)]
    pub(crate) sources: Vec<Cid>,
}

impl Step {
    /// A step of text alone.
    pub(crate) fn saying(text: impl Into<String>) -> Self {
        let text = Text { text: text.into(), ..Text::default() };
        Self { blocks: vec![Block::Text(text)], ..Self::default() }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Text(text) => Some(text.text.as_str()),
            _ => None,
        })
    }

    pub(crate) fn text(&self) -> String {
        self.texts().collect()
    }

    pub(crate) fn has_text(&self) -> bool {
        self.texts().any(|text| !is_blank(text))
    }

    pub(crate) fn thinking(&self) -> impl Iterator<Item = &Value> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Thinking(thinking) => Some(thinking),
            _ => None,
        })
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Call(call) => Some(call),
            _ => None,
        })
    }

    pub(crate) fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.blocks.iter_mut().filter_map(|block| match block {
            Block::Call(call) => Some(call),
            _ => None,
        })
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.calls().next().is_some()
    }

    /// Whether it has anything that only its provider understands.
    pub(crate) fn has_state(&self) -> bool {
        self.blocks.iter().any(|block| match block {
            Block::Thinking(_) => true,
            Block::Text(Text { tags, .. }) | Block::Call(Call { tags, .. }) => !tags.is_empty(),
        })
    }

    /// Leaves only what any provider takes.
    pub(crate) fn forget_state(&mut self) {
        self.is_verbatim = false;
        self.blocks.retain_mut(|block| match block {
            Block::Thinking(_) => false,
            Block::Text(Text { tags, .. }) | Block::Call(Call { tags, .. }) => {
                tags.clear();
                true
            }
        });
    }
}

impl Call {
    pub(crate) fn parsed(&self) -> Option<Map<String, Value>> {
        serde_json::from_str(&self.arguments).ok()
    }

    /// Its arguments, as they go back to a provider, which takes only an object.
    pub(crate) fn input(&self) -> Value {
        self.parsed().map_or_else(|| json!({"invalid_json": self.arguments}), Value::Object)
    }

    /// [`Self::input`] as text, in the model's own spelling.
    pub(crate) fn input_text(&self) -> Cow<'_, str> {
        if self.parsed().is_some() { self.arguments.as_str().into() } else { self.input().to_string().into() }
    }

    /// [`Self::answer`] for an API that has no flag for a failure.
    pub(crate) fn flagged_answer(&self) -> Cow<'_, str> {
        let answer = self.answer();
        if self.failed && !answer.starts_with("Error") { format!("Error: {answer}").into() } else { answer.into() }
    }

    /// What the model is told of the call. Providers refuse a call with no answer, or a blank one.
    pub(crate) fn answer(&self) -> &str {
        match &self.output {
            None => "The call was stopped before it ended.",
            Some(output) if is_blank(output) => "(no output)",
            Some(output) => output,
        }
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}
