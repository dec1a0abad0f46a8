//! The chunks of a generation.

use attachd_core::Usage;
use serde::Deserialize;
use serde_json::Value;

use super::{ID, SIGNATURE};
use crate::providers::{
    Fault, Stop,
    draft::{Draft, Slot},
    framing::{Frame, parse},
    generation::Reader,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chunk {
    candidates: Vec<Candidate>,
    prompt_feedback: Feedback,
    usage_metadata: Option<Tokens>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Candidate {
    content: Written,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    parts: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Feedback {
    block_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    prompt_token_count: u32,
    cached_content_token_count: u32,
    candidates_token_count: u32,
    thoughts_token_count: u32,
}

#[derive(Default)]
pub(super) struct Chunks {
    /// Where the next part goes. Pieces of unsigned text share one.
    slot: Slot,
}

impl Reader for Chunks {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault> {
        let chunk: Chunk = parse(&frame.data)?;
        if let Some(error) = chunk.error {
            return Err(Fault::in_stream(&error, None));
        }
        if let Some(tokens) = chunk.usage_metadata {
            let output = u64::from(tokens.candidates_token_count) + u64::from(tokens.thoughts_token_count);
            draft.usage = Some(
                Usage::new(tokens.prompt_token_count.into(), output)
                    .with_cached(tokens.cached_content_token_count.into()),
            );
        }
        if let Some(reason) = chunk.prompt_feedback.block_reason {
            draft.end(Stop::Filtered(format!("the prompt was blocked ({reason})")));
        }
        if let Some(candidate) = chunk.candidates.into_iter().next() {
            draft.stop = candidate.stop()?.or(draft.stop.take());
            candidate.content.parts.into_iter().for_each(|part| self.add(part, draft));
        }
        Ok(())
    }
}

impl Chunks {
    fn add(&mut self, part: Value, draft: &mut Draft) {
        let text = part["text"].as_str().filter(|_| part["thought"] != true);
        if let (Some(text), None) = (text, part.get(SIGNATURE)) {
            return draft.write(self.slot, text);
        }
        // A signature belongs to its own part, which may not be joined to another.
        let slot = self.slot + 1;
        self.slot += 2;
        if let Some(text) = text {
            draft.write(slot, text);
            draft.tag_text(slot, SIGNATURE, part[SIGNATURE].clone());
        } else if let Some(call) = part.get("functionCall") {
            let field = |name: &str| call[name].as_str().unwrap_or_default().to_owned();
            draft.begin_call(slot, field("id"), field("name"));
            draft.add_arguments(slot, &call["args"].to_string());
            for (name, value) in [(ID, &call["id"]), (SIGNATURE, &part[SIGNATURE])] {
                if value.is_string() {
                    draft.tag_call(slot, name, value.clone());
                }
            }
        } else if part.is_object() {
            draft.set_thinking(slot, part);
        }
    }
}

impl Candidate {
    fn stop(&self) -> Result<Option<Stop>, Fault> {
        let Some(reason) = self.finish_reason.clone() else { return Ok(None) };
        match reason.trim_start_matches("IMAGE_") {
            "" | "FINISH_REASON_UNSPECIFIED" => Ok(None),
            "STOP" => Ok(Some(Stop::Natural)),
            "MAX_TOKENS" | "CONTINUATION" => Ok(Some(Stop::Length)),
            "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "MODEL_ARMOR" | "ESCALATION" => {
                Ok(Some(Stop::Filtered(reason)))
            }
            _ => Err(Fault::Malformed(reason)),
        }
    }
}
