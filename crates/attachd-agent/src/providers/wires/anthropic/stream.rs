//! The events of a message.

use serde::Deserialize;
use serde_json::Value;

use super::claude;
use crate::providers::{
    Fault, Stop,
    draft::{Draft, Slot},
    framing::{Frame, parse},
    generation::Reader,
};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Started,
    },
    ContentBlockStart {
        index: Slot,
        content_block: Value,
    },
    ContentBlockDelta {
        index: Slot,
        delta: Delta,
    },
    MessageDelta {
        delta: Ending,
        usage: Option<Tokens>,
    },
    MessageStop,
    Error {
        error: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Started {
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Ending {
    stop_reason: Option<String>,
    stop_sequence: Option<String>,
    #[serde(default)]
    stop_details: Value,
}

/// Counts so far. An event has those that have changed.
#[derive(Default, Deserialize)]
struct Tokens {
    input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    output_tokens: Option<u32>,
}

#[derive(Default)]
pub(super) struct Events {
    tokens: Tokens,
}

impl Reader for Events {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault> {
        match parse(&frame.data)? {
            Event::MessageStart { message } => self.count(message.usage, draft),
            Event::ContentBlockStart { index, content_block } => begin_block(index, content_block, draft),
            Event::ContentBlockDelta { index, delta } => match delta {
                Delta::Text { text } => draft.write(index, &text),
                Delta::Input { partial_json } if draft.call(index).is_some() => {
                    draft.add_arguments(index, &partial_json);
                }
                Delta::Thinking { thinking } => draft.add_thinking(index, &["thinking"], &thinking),
                Delta::Signature { signature } => draft.add_thinking(index, &["signature"], &signature),
                Delta::Input { .. } | Delta::Other => {}
            },
            Event::MessageDelta { delta, usage } => {
                self.count(usage, draft);
                draft.stop = delta.stop()?.or(draft.stop.take());
                draft.sequence = delta.stop_sequence.or(draft.sequence.take());
            }
            Event::MessageStop => {
                draft.stop.get_or_insert(Stop::Natural);
                draft.is_over = true;
            }
            Event::Error { error } => return Err(Fault::in_stream(&error, None)),
            Event::Other => {}
        }
        Ok(())
    }
}

impl Events {
    fn count(&mut self, new: Option<Tokens>, draft: &mut Draft) {
        let Some(new) = new else { return };
        let all = &mut self.tokens;
        all.input_tokens = new.input_tokens.or(all.input_tokens);
        all.cache_read_input_tokens = new.cache_read_input_tokens.or(all.cache_read_input_tokens);
        all.cache_creation_input_tokens = new.cache_creation_input_tokens.or(all.cache_creation_input_tokens);
        all.output_tokens = new.output_tokens.or(all.output_tokens);
        let input = [all.input_tokens, all.cache_read_input_tokens, all.cache_creation_input_tokens];
        draft.usage = Some(claude::usage(input, all.output_tokens.unwrap_or(0)));
    }
}

impl Ending {
    fn stop(&self) -> Result<Option<Stop>, Fault> {
        let Some(reason) = &self.stop_reason else { return Ok(None) };
        Ok(Some(match (claude::stop(reason)?, self.stop_details["explanation"].as_str()) {
            (Stop::Filtered(reason), Some(explanation)) => Stop::Filtered(format!("{reason}: {explanation}")),
            (stop, _) => stop,
        }))
    }
}

fn begin_block(slot: Slot, block: Value, draft: &mut Draft) {
    let text = |key: &str| block[key].as_str().unwrap_or_default().to_owned();
    match block["type"].as_str() {
        Some("text") => draft.write(slot, &text("text")),
        Some("tool_use") => {
            draft.begin_call(slot, text("id"), text("name"));
            // Anthropic streams the input. A compatible server may give it whole.
            if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                draft.add_arguments(slot, &block["input"].to_string());
            }
        }
        _ => draft.set_thinking(slot, block),
    }
}
