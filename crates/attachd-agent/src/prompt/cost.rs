//! The tokens that the parts of a request take, erring high.

use attachd_documents::{Fitted, estimate};

use crate::{
    Model, Tool,
    request::{Content, Entry},
    step::Step,
};

/// What a provider's own framing takes for each message.
const MESSAGE_TOKENS: usize = 8;
const CALL_TOKENS: usize = 5 * MESSAGE_TOKENS;
const TOOL_TOKENS: usize = 16;

/// By Anthropic's rule, which is the dearest.
pub(super) fn of_image(image: &Fitted, model: &Model) -> usize {
    (image.width as usize * image.height as usize / 750).clamp(260, model.max_image_tokens)
}

pub(super) fn of_tool(tool: &Tool) -> usize {
    let schema = tool.parameters.as_ref().map_or(0, |schema| estimate(&schema.to_string()));
    TOOL_TOKENS + estimate(tool.about().unwrap_or_default()) + schema
}

/// Thinking is not counted: its size says little of its cost, and it has the room that its reply had.
pub(super) fn of_step(step: &Step) -> usize {
    let texts: usize = step.texts().map(estimate).sum();
    let calls: usize = step.calls().map(|call| CALL_TOKENS + estimate(&call.arguments) + estimate(call.answer())).sum();
    MESSAGE_TOKENS + texts + calls
}

pub(super) fn of_entries(entries: &[Entry], model: &Model) -> usize {
    let of_content = |content: &Content| match content {
        Content::Text(text) => estimate(text),
        Content::Image(image) => of_image(image, model),
        Content::CacheMark => 0,
    };
    let of_entry = |entry: &Entry| match entry {
        Entry::User(content) => MESSAGE_TOKENS + content.iter().map(of_content).sum::<usize>(),
        Entry::Assistant(step) => of_step(step),
    };
    entries.iter().map(of_entry).sum()
}
