//! The events of a response.

use attachd_core::Usage;
use serde::Deserialize;
use serde_json::Value;

use super::{is_self_contained, openai};
use crate::providers::{
    Fault, Stop,
    draft::{Draft, Slot},
    framing::{Frame, parse},
    generation::Reader,
};

#[derive(Deserialize)]
struct Event {
    r#type: Option<String>,
    #[serde(default)]
    output_index: Slot,
    #[serde(default)]
    delta: Value,
    #[serde(default)]
    item: Value,
    response: Option<Outcome>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Outcome {
    status: Option<String>,
    output: Option<Vec<Value>>,
    usage: Option<Tokens>,
    #[serde(default)]
    incomplete_details: Value,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: u64,
    #[serde(default)]
    input_tokens_details: Value,
    output_tokens: u64,
}

#[derive(Default)]
pub(super) struct Events {
    /// The message whose text came last.
    writing: Option<Slot>,
}

impl Reader for Events {
    fn read(&mut self, frame: &Frame, draft: &mut Draft) -> Result<(), Fault> {
        let event: Event = parse(&frame.data)?;
        let (slot, delta) = (event.output_index, event.delta.as_str().unwrap_or_default());
        match event.r#type.as_deref().unwrap_or(&frame.name) {
            kind if kind == "error" || event.error.is_some() => {
                return Err(Fault::in_stream(&parse(&frame.data)?, None));
            }
            "response.output_text.delta" => self.write(slot, delta, draft),
            "response.refusal.delta" => draft.refuse(delta),
            "response.function_call_arguments.delta" => draft.add_arguments(slot, delta),
            "response.output_item.added" if event.item["type"] == "function_call" => {
                self.take_item(slot, event.item, draft);
            }
            "response.output_item.done" => self.take_item(slot, event.item, draft),
            kind @ ("response.completed" | "response.incomplete" | "response.failed") => {
                self.end(kind.trim_start_matches("response."), event.response.unwrap_or_default(), draft)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Events {
    fn write(&mut self, slot: Slot, text: &str, draft: &mut Draft) {
        if self.writing.replace(slot) != Some(slot) {
            draft.begin_paragraph();
        }
        draft.write(slot, text);
    }

    /// Takes an item as it now stands. The same one comes several times.
    fn take_item(&mut self, slot: Slot, item: Value, draft: &mut Draft) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match item["type"].as_str() {
            Some("function_call") => {
                draft.begin_call(slot, text(&item["call_id"]), text(&item["name"]));
                draft.add_arguments(slot, &text(&item["arguments"]));
                if item["id"].is_string() {
                    draft.tag_call(slot, "id", item["id"].clone());
                }
            }
            Some("message") => {
                let (has_text, has_refusal) = (draft.has_text(), draft.has_refusal());
                for part in item["content"].as_array().into_iter().flatten() {
                    match part["type"].as_str() {
                        Some("output_text") if !has_text => self.write(slot, &text(&part["text"]), draft),
                        Some("refusal") if !has_refusal => draft.refuse(&text(&part["refusal"])),
                        _ => {}
                    }
                }
                for tag in ["id", "phase"].into_iter().filter(|tag| item[tag].is_string()) {
                    draft.tag_text(slot, tag, item[tag].clone());
                }
            }
            // The first that has its content stands. The last event has it again, encrypted afresh.
            Some("reasoning") if !is_self_contained(draft.thinking(slot, 0)) => draft.set_thinking(slot, item),
            _ => {}
        }
    }

    fn end(&mut self, kind: &str, outcome: Outcome, draft: &mut Draft) -> Result<(), Fault> {
        for (slot, item) in (0..).zip(outcome.output.into_iter().flatten()) {
            self.take_item(slot, item, draft);
        }
        draft.usage = outcome.usage.map(|tokens| {
            openai::with_details(Usage::new(tokens.input_tokens, tokens.output_tokens), &tokens.input_tokens_details)
        });
        let reason = outcome.incomplete_details["reason"].as_str().unwrap_or("incomplete").to_owned();
        let stop = match (outcome.status.as_deref().unwrap_or(kind), reason.as_str()) {
            ("completed", _) => Stop::Natural,
            ("incomplete", "max_output_tokens") => Stop::Length,
            ("incomplete", "content_filter") => Stop::Filtered(reason),
            ("incomplete", _) => return Err(Fault::Malformed(reason)),
            _ => return Err(Fault::in_stream(&outcome.error, None)),
        };
        draft.end(stop);
        Ok(())
    }
}
