//! A reply as the steps in which it was written, and how they give way when the context is full.

use attachd_core::{Message, Part};
use attachd_search::{clip, count_tokens};

use super::Room;
use crate::{
    request::{Content, Entry},
    step::{Block, Call, Step, Text},
};

/// What stands for a tool's output that is no longer sent.
pub(super) const ELIDED: &str = "[This output is left out. Call the tool again if you need it.]";
const DROPPED: &str = "[This picture is no longer shown. Call view_page if you need it again.]";
const CUT: &str = "\n[The rest of this output is left out: it is too long for your context.]";

pub(super) fn of_message(message: &Message) -> Vec<Step> {
    // A preview repeats the whole prompt, and would double it at every turn.
    if message.is_preview() {
        return vec![Step::saying("[An earlier preview.]")];
    }
    let parts: Vec<&Part> = message.parts.iter().filter(|part| part.attachment().is_none()).collect();
    let is_result = |part: &Part| matches!(part, Part::ToolResult(_));
    let steps = parts.chunk_by(|before, next| !is_result(before) || is_result(next)).map(of_parts);
    steps.filter(|step| step.has_text() || step.has_calls()).collect()
}

fn of_parts(parts: &[&Part]) -> Step {
    let mut step = Step::default();
    let texts: Vec<&Part> = parts.iter().copied().filter(|part| part.as_text().is_some()).collect();
    for run in texts.chunk_by(|one, next| phase(one) == phase(next)) {
        let gap = (!step.blocks.is_empty()).then_some("");
        let pieces: Vec<&str> = gap.into_iter().chain(run.iter().filter_map(|part| part.as_text())).collect();
        step.blocks.push(Block::Text(Text { text: pieces.join("\n\n"), phase: phase(run[0]), ..Text::default() }));
    }
    for part in parts {
        match part {
            Part::ToolCall(call) => step.blocks.push(Block::Call(Call {
                id: call.call_id.clone(),
                name: call.tool.clone(),
                arguments: call.input.clone(),
                ..Call::default()
            })),
            Part::ToolResult(result) => {
                if let Some(call) = step.calls_mut().find(|call| call.id == result.call_id && call.output.is_none()) {
                    (call.output, call.failed) = (Some(result.output.clone()), result.is_error);
                }
            }
            _ => {}
        }
    }
    step
}

fn phase(part: &Part) -> Option<String> {
    let Part::Text(text) = part else { return None };
    let data: serde_json::Value = serde_json::from_str(text.provider_data.as_ref()?).ok()?;
    data["phase"].as_str().filter(|phase| ["commentary", "final_answer"].contains(phase)).map(str::to_owned)
}

/// Cuts a step's longest outputs to one length, which saves `excess` tokens. False if none was cut.
pub(super) fn shorten_outputs(step: &mut Step, excess: usize) -> bool {
    let mut outputs: Vec<&mut String> = step.calls_mut().filter_map(|call| call.output.as_mut()).collect();
    outputs.sort_by_cached_key(|output| count_tokens(output));
    let mut room = outputs.iter().map(|output| count_tokens(output)).sum::<usize>().saturating_sub(excess);
    let mut has_cut = false;
    for (left, output) in (1..=outputs.len()).rev().zip(outputs) {
        let share = room / left;
        if count_tokens(output) > share {
            output.truncate(clip(output, share.saturating_sub(count_tokens(CUT))).len());
            output.push_str(CUT);
            has_cut = true;
        }
        room = room.saturating_sub(count_tokens(output));
    }
    has_cut
}

pub(super) fn drop_images(content: &mut [Content]) {
    for image in content.iter_mut().filter(|content| content.as_image().is_some()) {
        *image = Content::Text(DROPPED.to_owned());
    }
}

/// Takes out images that the model has seen until that saves `excess`: those that tools gave, and then the
/// prompt's own from its end, where pages' pictures are. False if none was taken.
pub(super) fn drop_seen_images(entries: &mut [Entry], mut excess: Room) -> bool {
    let (mut from_tools, mut from_prompt) = (Vec::new(), Vec::new());
    let seen = entries.len().saturating_sub(1);
    for entry in &mut entries[..seen] {
        match entry {
            Entry::Pictures(content) => from_tools.extend(content),
            Entry::User(content) => from_prompt.extend(content),
            Entry::Assistant(_) => {}
        }
    }
    let mut has_dropped = false;
    for content in from_tools.into_iter().chain(from_prompt.into_iter().rev()) {
        if let Some(image) = content.as_image().filter(|_| excess.images > 0 || excess.bytes > 0) {
            excess.spend(Room { tokens: 0, bytes: image.encoded_bytes(), images: 1 });
            *content = Content::Text(DROPPED.to_owned());
            has_dropped = true;
        }
    }
    has_dropped
}

/// A step for a request that defines no tools, in which providers take no calls.
pub(super) fn as_text(step: &Step) -> Vec<Entry> {
    if !step.has_calls() {
        let mut plain = step.clone();
        plain.forget_state();
        return vec![Entry::Assistant(plain)];
    }
    let mut text = step.text();
    let mut outputs = Vec::new();
    for call in step.calls() {
        text += &format!("\n[Called {}: {}]", call.name, call.input());
        outputs.push(Content::Text(format!("[Output of {}]\n{}", call.name, call.flagged_answer())));
    }
    vec![Entry::Assistant(Step::saying(text)), Entry::User(outputs)]
}
