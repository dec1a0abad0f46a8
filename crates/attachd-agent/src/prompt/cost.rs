//! The tokens that the parts of a request take.

use attachd_read::Fitted;
use attachd_search::count_tokens;
use serde_json::Value;

use super::MAX_BYTES_A_TOKEN;
use crate::{
    Tool,
    request::{Content, Entry},
    step::Step,
    tariff::Tariff,
};

/// What a provider's own framing takes for each message.
const MESSAGE_TOKENS: usize = 8;
const CALL_TOKENS: usize = 5 * MESSAGE_TOKENS;
const TOOL_TOKENS: usize = 16;
const USUAL_BYTES_A_TOKEN: usize = 4;

pub(super) fn of_image(image: &Fitted, tariff: Tariff) -> usize {
    tariff.ours(tariff.image(image.width, image.height))
}

/// What a page's picture is likely to take with its label, before it is drawn.
pub(super) fn of_usual_picture(tariff: Tariff) -> usize {
    tariff.ours(tariff.image(856, 1108)) + 2 * MESSAGE_TOKENS
}

pub(super) fn of_content(content: &[Content], tariff: Tariff) -> usize {
    let of_one = |content: &Content| match content {
        Content::Text(text) => count_tokens(text),
        Content::Image(image) => of_image(image, tariff),
        Content::CacheMark => 0,
    };
    content.iter().map(of_one).sum()
}

/// What every request of a turn has: the system prompt and the tools.
#[derive(Clone, Copy)]
pub(super) struct Preamble {
    pub(super) tokens: usize,
    pub(super) bytes: usize,
}

pub(super) fn of_preamble(system: Option<String>, tools: &[Tool], context_tokens: usize) -> Preamble {
    let mut texts = Vec::from_iter(system);
    for tool in tools {
        texts.extend(tool.about().map(str::to_owned));
        texts.extend(tool.parameters.as_ref().map(Value::to_string));
    }
    let bytes = texts.iter().map(String::len).sum();
    let is_far_too_long = bytes > context_tokens * MAX_BYTES_A_TOKEN;
    let tokens =
        if is_far_too_long { bytes / USUAL_BYTES_A_TOKEN } else { texts.iter().map(|text| count_tokens(text)).sum() };
    Preamble { tokens: tokens + tools.len() * TOOL_TOKENS, bytes }
}

/// Thinking is not counted: its size says little of its cost, and it has the room that its reply had.
pub(super) fn of_step(step: &Step, tariff: Tariff) -> usize {
    let texts: usize = step.texts().map(count_tokens).sum();
    let calls: usize =
        step.calls().map(|call| CALL_TOKENS + count_tokens(&call.arguments) + count_tokens(call.answer())).sum();
    MESSAGE_TOKENS + texts + calls + of_content(&step.pictures, tariff)
}

pub(super) fn of_entries(entries: &[Entry], tariff: Tariff) -> usize {
    let of_entry = |entry: &Entry| match entry {
        Entry::User(content) | Entry::Pictures(content) => MESSAGE_TOKENS + of_content(content, tariff),
        Entry::Assistant(step) => of_step(step, tariff),
    };
    entries.iter().map(of_entry).sum()
}
