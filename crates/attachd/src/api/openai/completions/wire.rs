//! A completion, whole or in chunks.

use attachd_core::ToolCallPart;
use serde::Serialize;

use crate::{api::openai::files::Extra, clock};

/// What a completion and each of its chunks begin with.
#[derive(Clone, Serialize)]
pub(super) struct Head {
    pub(super) id: String,
    object: &'static str,
    created: i64,
    model: String,
}

/// What is known of a reply once it has ended.
pub(super) struct Ending {
    pub(super) content: String,
    pub(super) refusal: Option<String>,
    pub(super) tool_calls: Vec<ToolCall>,
    pub(super) reason: &'static str,
    pub(super) usage: Option<Usage>,
    pub(super) extra: Extra,
}

#[derive(Serialize)]
pub(super) struct Usage {
    prompt_tokens: u64,
    completion_tokens: u64,
    total_tokens: u64,
}

#[derive(Serialize)]
pub(super) struct ToolCall {
    id: String,
    r#type: &'static str,
    function: Function,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<ExtraContent>,
    /// Only in a chunk.
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<usize>,
}

#[derive(Serialize)]
struct Function {
    name: String,
    arguments: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ExtraContent {
    Attachd { state: String },
}

#[derive(Serialize)]
pub(super) struct Completion {
    #[serde(flatten)]
    head: Head,
    choices: [Choice; 1],
    usage: Option<Usage>,
    attachd: Extra,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Chunk {
    Delta {
        #[serde(flatten)]
        head: Head,
        choices: [Choice; 1],
        #[serde(skip_serializing_if = "Option::is_none")]
        attachd: Option<Box<Extra>>,
    },
    Totals {
        #[serde(flatten)]
        head: Head,
        choices: [Choice; 0],
        usage: Option<Usage>,
    },
}

#[derive(Serialize)]
pub(super) struct Choice {
    index: u32,
    #[serde(flatten)]
    said: Said,
    finish_reason: Option<&'static str>,
    logprobs: (),
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Said {
    Message {
        role: &'static str,
        content: Option<String>,
        refusal: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
    },
    Delta(Delta),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Delta {
    Opening { role: &'static str, content: &'static str },
    Text { content: String },
    Refusal { refusal: String },
    Call { tool_calls: [ToolCall; 1] },
    Nothing {},
}

impl Head {
    pub(super) fn new(model: &str) -> Self {
        Self {
            id: format!("chatcmpl-{}", hex::encode(rand::random::<[u8; 12]>())),
            object: "chat.completion",
            created: clock::seconds(clock::now()),
            model: model.to_owned(),
        }
    }

    pub(super) fn completion(
        self,
        Ending { content, refusal, tool_calls, reason, usage, extra }: Ending,
    ) -> Completion {
        let has_content = !content.is_empty() || (tool_calls.is_empty() && refusal.is_none());
        let said = Said::Message { role: "assistant", content: has_content.then_some(content), refusal, tool_calls };
        Completion { head: self, choices: choices(said, Some(reason)), usage, attachd: extra }
    }

    pub(super) fn opening(&self) -> Chunk {
        self.delta(Delta::Opening { role: "assistant", content: "" })
    }

    pub(super) fn text(&self, content: String) -> Chunk {
        self.delta(Delta::Text { content })
    }

    /// The chunks after the text.
    pub(super) fn closing(&self, ending: Ending, wants_usage: bool) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        if let Some(refusal) = ending.refusal {
            chunks.push(self.delta(Delta::Refusal { refusal }));
        }
        for (index, call) in ending.tool_calls.into_iter().enumerate() {
            chunks.push(self.delta(Delta::Call { tool_calls: [ToolCall { index: Some(index), ..call }] }));
        }
        let last = choices(Said::Delta(Delta::Nothing {}), Some(ending.reason));
        chunks.push(Chunk::Delta { head: self.of_chunk(), choices: last, attachd: Some(Box::new(ending.extra)) });
        if wants_usage {
            chunks.push(Chunk::Totals { head: self.of_chunk(), choices: [], usage: ending.usage });
        }
        chunks
    }

    fn delta(&self, delta: Delta) -> Chunk {
        Chunk::Delta { head: self.of_chunk(), choices: choices(Said::Delta(delta), None), attachd: None }
    }

    fn of_chunk(&self) -> Self {
        Self { object: "chat.completion.chunk", ..self.clone() }
    }
}

fn choices(said: Said, finish_reason: Option<&'static str>) -> [Choice; 1] {
    [Choice { index: 0, said, finish_reason, logprobs: () }]
}

impl ToolCall {
    /// Clients keep a call's unknown fields, since Gemini's compatible route needs this one too.
    pub(super) fn carry(&mut self, state: String) {
        self.extra_content = Some(ExtraContent::Attachd { state });
    }
}

impl From<&ToolCallPart> for ToolCall {
    fn from(call: &ToolCallPart) -> Self {
        let function = Function { name: call.tool.clone(), arguments: call.input.clone() };
        Self { id: call.call_id.clone(), r#type: "function", function, extra_content: None, index: None }
    }
}

impl From<attachd_core::Usage> for Usage {
    fn from(usage: attachd_core::Usage) -> Self {
        Self {
            prompt_tokens: usage.input_tokens,
            completion_tokens: usage.output_tokens,
            total_tokens: usage.input_tokens.saturating_add(usage.output_tokens),
        }
    }
}
