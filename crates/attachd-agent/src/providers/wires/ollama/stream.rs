//! The lines of a chat.

use attachd_core::Usage;
use serde::Deserialize;
use serde_json::Value;

use crate::providers::{
    Fault, Stop,
    draft::{Draft, Slot},
    framing::{Frame, parse},
    generation::Reader,
};

/// The place of the thinking and the text, which go before every call.
const FIRST: Slot = 0;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    message: Written,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Written {
    content: Option<String>,
    thinking: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolCall {
    id: String,
    function: Called,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Called {
    name: String,
    arguments: Value,
}

#[derive(Default)]
pub(super) struct Lines {
    calls: Slot,
}

impl Reader for Lines {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault> {
        let line: Line = parse(&frame.data)?;
        if let Some(error) = line.error {
            return Err(Fault::in_stream(&error, None));
        }
        draft.write(FIRST, &line.message.content.unwrap_or_default());
        if let Some(piece) = line.message.thinking.filter(|piece| !piece.is_empty()) {
            draft.add_thinking(FIRST, &[], &piece);
        }
        for call in line.message.tool_calls.into_iter().flatten() {
            draft.begin_call(self.calls, call.id, call.function.name);
            draft.add_arguments(self.calls, &call.function.arguments.to_string());
            self.calls += 1;
        }
        if line.done {
            draft.usage = line.prompt_eval_count.map(|input| Usage::new(input, line.eval_count.unwrap_or(0)));
            draft.end(if line.done_reason.as_deref() == Some("length") { Stop::Length } else { Stop::Natural });
        }
        Ok(())
    }
}
