//! The events of a ConverseStream.

use base64_simd::STANDARD as BASE64;
use serde::Deserialize;
use serde_json::Value;

use super::claude;
use crate::providers::{
    Fault,
    draft::{Draft, Slot},
    framing::{Frame, parse},
    generation::Reader,
};

/// The fields of all the events. Each has few of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    content_block_index: Slot,
    start: Change,
    delta: Change,
    stop_reason: Option<String>,
    additional_model_response_fields: Value,
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Change {
    text: String,
    tool_use: Option<ToolUse>,
    reasoning_content: Option<Reasoning>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolUse {
    tool_use_id: String,
    name: String,
    input: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reasoning {
    text: String,
    signature: Option<String>,
    redacted_content: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u32,
    cache_read_input_tokens: Option<u32>,
    cache_write_input_tokens: Option<u32>,
    output_tokens: u32,
}

pub(super) struct Events;

impl Reader for Events {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault> {
        let event: Event = parse(&frame.data)?;
        let slot = event.content_block_index;
        if let Some(call) = event.start.tool_use {
            draft.begin_call(slot, call.tool_use_id, call.name);
        }
        draft.write(slot, &event.delta.text);
        if let Some(call) = event.delta.tool_use {
            draft.add_arguments(slot, &call.input);
        }
        if let Some(reasoning) = event.delta.reasoning_content {
            reasoning.add_to(slot, draft)?;
        }
        if let Some(reason) = event.stop_reason {
            draft.stop = Some(claude::stop(&reason)?);
            draft.sequence = event.additional_model_response_fields["stop_sequence"].as_str().map(str::to_owned);
        }
        if let Some(tokens) = event.usage {
            let input = [Some(tokens.input_tokens), tokens.cache_read_input_tokens, tokens.cache_write_input_tokens];
            draft.usage = Some(claude::usage(input, tokens.output_tokens));
        }
        draft.is_over |= draft.stop.is_some() && draft.usage.is_some();
        Ok(())
    }
}

impl Reasoning {
    fn add_to(self, slot: Slot, draft: &mut Draft) -> Result<(), Fault> {
        let Some(redacted) = self.redacted_content else {
            draft.add_thinking(slot, &["reasoningText", "text"], &self.text);
            if let Some(signature) = self.signature {
                draft.add_thinking(slot, &["reasoningText", "signature"], &signature);
            }
            return Ok(());
        };
        // Each piece is base64 by itself, so the last quantum of those before is joined to it as bytes.
        let place = &mut draft.thinking(slot, redacted.len())["redactedContent"];
        let mut all = match place.take() {
            Value::String(earlier) => earlier,
            _ => String::new(),
        };
        let decode = |text: &str| BASE64.decode_to_vec(text).map_err(|_| Fault::Unparsable);
        let last_quantum = all.split_off(all.len().saturating_sub(4));
        all += &BASE64.encode_to_string([decode(&last_quantum)?, decode(&redacted)?].concat());
        *place = all.into();
        Ok(())
    }
}
