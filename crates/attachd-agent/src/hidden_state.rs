//! What a turn hands to a caller who runs a tool, so that their next request can go on from it.

use std::collections::HashSet;

use attachd_core::{Cid, Message, Part, ToolCallPart, ToolResultPart};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::step::{Call, Step, is_blank};

/// The steps of a reply, with all that its message does not show: thinking, and the work of attachd's tools.
///
/// It goes to the provider as it is, so a door must make sure that it comes back unchanged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HiddenState {
    /// The model and API that wrote the steps.
    author: String,
    steps: Vec<Step>,
    /// The files that their code made, which a caller's history does not have.
    #[serde(default)]
    made: Vec<Cid>,
}

impl HiddenState {
    /// `None` if the message shows everything.
    pub(crate) fn new(author: String, steps: Vec<Step>, reply: &[Part]) -> Option<Self> {
        let made = reply.iter().filter_map(Part::attachment).map(|(blob, _)| blob.cid).collect();
        let hides_something = |step: &Step| step.has_state() || step.calls().any(|call| call.output.is_some());
        steps.iter().any(hides_something).then_some(Self { author, steps, made })
    }

    /// The attachments that the outputs of its tools came from.
    pub fn sources(&self) -> impl Iterator<Item = Cid> {
        self.steps.iter().flat_map(Step::calls).flat_map(|call| call.sources.iter().copied())
    }

    /// The steps behind `message`, with the caller's answers. `None` if the caller has edited it.
    ///
    /// Also `None` if they came from a file that is not among those that the history still has.
    pub(crate) fn resume(&self, message: &Message, author: &str, files: &HashSet<Cid>) -> Option<Vec<Step>> {
        if self.sources().any(|source| !files.contains(&source) && !self.made.contains(&source)) {
            return None;
        }
        let (calls, text) = (calls_of(message), message.text());
        let waiting: Vec<&Call> = self.steps.last()?.calls().filter(|call| call.output.is_none()).collect();
        let has_same_calls =
            calls.len() == waiting.len() && calls.iter().zip(waiting).all(|(theirs, ours)| is_same(theirs, ours));
        // Some clients drop the text that came with a call.
        let has_same_text = is_blank(&text) || letters(&text) == letters(&self.text());
        if !(has_same_calls && has_same_text) {
            return None;
        }
        let mut steps = self.steps.clone();
        for call in steps.last_mut()?.calls_mut().filter(|call| call.output.is_none()) {
            let result = result_of(message, &call.id);
            call.output = result.map(|result| result.output.clone());
            call.failed = result.is_some_and(|result| result.is_error);
        }
        if self.author != author {
            steps.iter_mut().for_each(Step::forget_state);
        }
        Some(steps)
    }

    fn text(&self) -> String {
        self.steps.iter().flat_map(Step::texts).collect()
    }
}

fn calls_of(message: &Message) -> Vec<&ToolCallPart> {
    let calls = message.parts.iter().filter_map(|part| match part {
        Part::ToolCall(call) => Some(call),
        _ => None,
    });
    calls.collect()
}

fn result_of<'a>(message: &'a Message, call_id: &str) -> Option<&'a ToolResultPart> {
    message.parts.iter().find_map(|part| match part {
        Part::ToolResult(result) if result.call_id == call_id => Some(result),
        _ => None,
    })
}

/// Clients parse the arguments, and write them again with other spacing.
fn is_same(theirs: &ToolCallPart, ours: &Call) -> bool {
    let parsed = |arguments: &str| serde_json::from_str::<Value>(arguments).ok();
    theirs.call_id == ours.id && theirs.tool == ours.name && parsed(&theirs.input) == parsed(&ours.arguments)
}

fn letters(text: &str) -> String {
    text.split_whitespace().collect()
}
