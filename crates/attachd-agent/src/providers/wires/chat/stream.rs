//! The stream of a chat completion. Each compatible server leaves out, or adds, something of its own.

use attachd_core::Usage;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use super::openai;
use crate::providers::{
    Fault, Stop,
    draft::{Draft, Slot, append},
    framing::{Frame, parse},
    generation::Reader,
};

/// The place of the reasoning and the text, which go before every call.
const FIRST: Slot = 0;

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    #[serde(default)]
    usage: Value,
    error: Option<Value>,
    /// `error`, from a server that puts an error's fields at the top.
    object: Option<String>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    /// From a server that does not stream.
    message: Option<Delta>,
    finish_reason: Option<String>,
    /// The stop sequence that was reached, or the number of a token: from vLLM, and from SGLang.
    #[serde(default)]
    stop_reason: Value,
    #[serde(default)]
    matched_stop: Value,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta {
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
    reasoning_content: Option<String>,
    #[serde(default)]
    reasoning: Value,
    reasoning_details: Option<Vec<Map<String, Value>>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u32>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    /// Where Gemini's compatible route has its thought signature.
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    #[serde(default)]
    arguments: Value,
}

#[derive(Default)]
pub(super) struct Chunks {
    /// The `index` of each call so far, if it had one. A call's slot is its place here.
    indexes: Vec<Option<u32>>,
}

impl Reader for Chunks {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault> {
        if frame.data.trim_ascii() == b"[DONE]" {
            draft.stop.get_or_insert(Stop::Natural);
            draft.is_over = true;
            return Ok(());
        }
        let chunk: Chunk = parse(&frame.data)?;
        if chunk.error.is_some() || chunk.object.as_deref() == Some("error") {
            return Err(Fault::in_stream(&parse(&frame.data)?, None));
        }
        let count = |name: &str| chunk.usage[name].as_f64().map(|tokens| tokens as u64);
        if let Some(input) = count("prompt_tokens") {
            let usage = Usage::new(input, count("completion_tokens").unwrap_or(0));
            draft.usage = Some(openai::with_details(usage, &chunk.usage["prompt_tokens_details"]));
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        if let Some(error) = choice.error {
            return Err(Fault::in_stream(&error, None));
        }
        if let Some(delta) = choice.delta.or(choice.message) {
            self.add(delta, draft)?;
        }
        if let Some(sequence) = choice.stop_reason.as_str().or(choice.matched_stop.as_str()) {
            draft.sequence = Some(sequence.to_owned());
        }
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            draft.stop = Some(self.stop(reason, draft)?);
        }
        Ok(())
    }
}

impl Chunks {
    fn add(&mut self, delta: Delta, draft: &mut Draft) -> Result<(), Fault> {
        match &delta.content {
            Value::String(text) => draft.write(FIRST, text),
            // Mistral's reasoning models send parts.
            Value::Array(parts) => {
                parts.iter().filter_map(|part| part["text"].as_str()).for_each(|text| draft.write(FIRST, text));
            }
            _ => {}
        }
        draft.refuse(delta.refusal.as_deref().unwrap_or_default());
        if let Some(piece) = &delta.reasoning_content {
            draft.add_thinking(FIRST, &["reasoning_content"], piece);
        }
        if let Some(piece) = delta.reasoning.as_str().filter(|piece| !piece.is_empty()) {
            draft.add_thinking(FIRST, &["reasoning"], piece);
        }
        delta.reasoning_details.into_iter().flatten().for_each(|detail| add_detail(detail, draft));
        for call in delta.tool_calls.into_iter().flatten() {
            self.add_call(call, draft);
            draft.check_limits()?;
        }
        Ok(())
    }

    fn add_call(&mut self, delta: CallDelta, draft: &mut Draft) {
        let function = delta.function.unwrap_or_default();
        let (id, name) = (delta.id.unwrap_or_default(), function.name.unwrap_or_default());
        let opens = function.arguments.as_str().is_none_or(|piece| piece.starts_with('{'));
        let slot = self.continued(delta.index, &id, &name, opens, draft).unwrap_or_else(|| {
            let slot = self.indexes.len() as Slot;
            self.indexes.push(delta.index);
            draft.begin_call(slot, id, String::new());
            slot
        });
        if !name.is_empty() && draft.call(slot).is_some_and(|call| call.name.is_empty()) {
            draft.name_call(slot, name);
        }
        match function.arguments {
            Value::Null => {}
            Value::String(piece) => draft.add_arguments(slot, &piece),
            whole => draft.add_arguments(slot, &whole.to_string()),
        }
        if let Some(extra) = delta.extra_content {
            draft.tag_call(slot, "extra_content", extra);
        }
    }

    /// The call that a delta goes on with. Some servers leave the index out, and some give every call the same.
    /// `opens` says that its arguments could be the start of a call's.
    fn continued(&self, index: Option<u32>, id: &str, name: &str, opens: bool, draft: &Draft) -> Option<Slot> {
        let slot = self.indexes.iter().rposition(|known| index.is_none() || *known == index)? as Slot;
        let call = draft.call(slot)?;
        let names_another = !name.is_empty() && !call.name.is_empty();
        let is_whole = || call.arguments.ends_with('}') && parse::<IgnoredAny>(call.arguments.as_bytes()).is_ok();
        let is_another = if id.is_empty() { index.is_none() || (opens && is_whole()) } else { id != call.id };
        let is_new = names_another && is_another;
        (!is_new).then_some(slot)
    }

    fn stop(&self, reason: String, draft: &Draft) -> Result<Stop, Fault> {
        match reason.to_lowercase().as_str() {
            "tool_calls" if self.indexes.is_empty() && !draft.has_text() => {
                Err(Fault::Malformed("tool_calls, with no call".to_owned()))
            }
            "length" | "max_tokens" => Ok(Stop::Length),
            "model_length" | "model_context_window_exceeded" => Ok(Stop::ContextFull),
            "content_filter" | "safety" | "sensitive" | "recitation" | "refusal" => Ok(Stop::Filtered(reason)),
            "abort" | "aborted" | "cancelled" | "insufficient_system_resource" => Err(Fault::Malformed(reason)),
            other if other.contains("error") || other.contains("malformed") => Err(Fault::Malformed(reason)),
            // Servers have many words for a natural end, such as `eos`.
            _ => Ok(Stop::Natural),
        }
    }
}

/// OpenRouter streams a block of reasoning in pieces, and wants it back whole.
fn add_detail(detail: Map<String, Value>, draft: &mut Draft) {
    const GROWING: [&str; 2] = ["text", "summary"];
    let bytes = detail.iter().map(|(key, value)| key.len() + value.to_string().len()).sum::<usize>() + 1;
    let place = &mut draft.thinking(FIRST, bytes)["reasoning_details"];
    let mut details = match place.take() {
        Value::Array(details) => details,
        _ => Vec::new(),
    };
    let is_whole = detail.get("type").is_some_and(|kind| kind == "reasoning.encrypted");
    let is_same = |last: &&mut Value| ["type", "index"].iter().all(|key| last.get(key) == detail.get(*key));
    match details.last_mut().filter(is_same) {
        Some(last) if !is_whole => {
            for (key, value) in detail {
                match value {
                    Value::Null => {}
                    Value::String(piece) if GROWING.contains(&key.as_str()) => append(&mut last[key], &piece),
                    value => last[key] = value,
                }
            }
        }
        _ => details.push(detail.into()),
    }
    *place = details.into();
}
