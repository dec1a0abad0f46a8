//! A step as it arrives, within limits.

use std::collections::BTreeMap;

use attachd_core::Usage;
use serde_json::Value;

use super::Fault;
use crate::step::{Block, Call, Step, Text, is_blank};

/// Past this the reply is cut, as if at the model's output limit.
const MAX_TEXT_BYTES: usize = 8 << 20;
const MAX_ARGUMENT_BYTES: usize = 4 << 20;
const MAX_THINKING_BYTES: usize = 16 << 20;
const MAX_BLOCKS: usize = 2000;

/// Why a model stopped writing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Stop {
    Natural,
    Length,
    ContextFull,
    /// With the provider's reason.
    Filtered(String),
    /// With the model's words.
    Refused(String),
}

pub(crate) struct Generated {
    pub(crate) step: Step,
    pub(crate) stop: Stop,
    /// The caller's text at which the model stopped, if its provider tells.
    pub(crate) sequence: Option<String>,
}

/// A block's place in its step, as the provider numbers them.
pub(super) type Slot = u64;

#[derive(Default)]
pub(super) struct Draft {
    thinking: BTreeMap<Slot, Value>,
    texts: BTreeMap<Slot, Text>,
    calls: BTreeMap<Slot, Call>,
    /// Text that the user has not been shown. White space waits here until something follows it.
    unshown: String,
    has_words: bool,
    refusal: String,
    text_bytes: usize,
    argument_bytes: usize,
    thinking_bytes: usize,
    pub(super) usage: Option<Usage>,
    /// Once this is known the step is whole, whatever becomes of the stream.
    pub(super) stop: Option<Stop>,
    pub(super) sequence: Option<String>,
    /// Nothing more of use will come.
    pub(super) is_over: bool,
}

impl Draft {
    pub(super) fn write(&mut self, slot: Slot, piece: &str) {
        if piece.is_empty() {
            return;
        }
        self.text(slot).text += piece;
        self.unshown += piece;
        self.has_words |= !is_blank(piece);
        self.text_bytes += piece.len();
    }

    /// Parts what is written next from what came before, in what the user is shown.
    pub(super) fn begin_paragraph(&mut self) {
        if self.has_words {
            self.unshown += "\n\n";
        }
    }

    pub(super) fn has_text(&self) -> bool {
        self.text_bytes > 0
    }

    pub(super) fn refuse(&mut self, piece: &str) {
        self.refusal += piece;
        self.text_bytes += piece.len();
    }

    pub(super) fn has_refusal(&self) -> bool {
        !self.refusal.is_empty()
    }

    /// Starts a call, or starts it afresh.
    pub(super) fn begin_call(&mut self, slot: Slot, id: String, name: String) {
        let replaced = self.calls.remove(&slot).map_or(0, |call| call.arguments.len());
        self.argument_bytes = self.argument_bytes - replaced + id.len() + name.len();
        self.calls.insert(slot, Call { id, name, ..Call::default() });
    }

    pub(super) fn call(&self, slot: Slot) -> Option<&Call> {
        self.calls.get(&slot)
    }

    pub(super) fn name_call(&mut self, slot: Slot, name: String) {
        self.argument_bytes += name.len();
        self.calls.entry(slot).or_default().name = name;
    }

    pub(super) fn add_arguments(&mut self, slot: Slot, piece: &str) {
        self.calls.entry(slot).or_default().arguments += piece;
        self.argument_bytes += piece.len();
    }

    pub(super) fn tag_call(&mut self, slot: Slot, name: &str, value: Value) {
        self.thinking_bytes += value.to_string().len();
        self.calls.entry(slot).or_default().tags.insert(name.to_owned(), value);
    }

    pub(super) fn tag_text(&mut self, slot: Slot, name: &str, value: Value) {
        self.thinking_bytes += value.to_string().len();
        self.text(slot).tags.insert(name.to_owned(), value);
    }

    /// A block of thinking, to which `bytes` are about to be added. It begins as null.
    pub(super) fn thinking(&mut self, slot: Slot, bytes: usize) -> &mut Value {
        self.thinking_bytes += bytes;
        self.thinking.entry(slot).or_default()
    }

    pub(super) fn set_thinking(&mut self, slot: Slot, block: Value) {
        let bytes = block.to_string().len();
        *self.thinking(slot, bytes) = block;
    }

    /// Adds to the text at `path` in a block of thinking.
    pub(super) fn add_thinking(&mut self, slot: Slot, path: &[&str], piece: &str) {
        let mut place = self.thinking(slot, piece.len());
        for key in path {
            if !place.is_object() {
                *place = Value::Null;
            }
            place = &mut place[key];
        }
        append(place, piece);
    }

    fn text(&mut self, slot: Slot) -> &mut Text {
        self.texts.entry(slot).or_default()
    }

    pub(super) fn end(&mut self, stop: Stop) {
        self.stop = Some(stop);
        self.is_over = true;
    }

    pub(super) fn take_unshown(&mut self) -> Option<String> {
        (self.has_words && !self.unshown.is_empty()).then(|| std::mem::take(&mut self.unshown))
    }

    pub(super) fn check_limits(&mut self) -> Result<(), Fault> {
        if self.argument_bytes > MAX_ARGUMENT_BYTES {
            return Err(Fault::TooLarge("over 4 MiB of tool arguments"));
        }
        if self.thinking_bytes > MAX_THINKING_BYTES {
            return Err(Fault::TooLarge("over 16 MiB of thinking"));
        }
        if self.thinking.len() + self.texts.len() + self.calls.len() > MAX_BLOCKS {
            return Err(Fault::TooLarge("over 2,000 texts and tool calls"));
        }
        if self.text_bytes > MAX_TEXT_BYTES {
            self.end(Stop::Length);
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Generated, Fault> {
        let stop = match self.stop.ok_or(Fault::Broken)? {
            _ if !is_blank(&self.refusal) => Stop::Refused(self.refusal),
            stop => stop,
        };
        if stop == Stop::Natural && self.calls.values().any(|call| call.name.is_empty()) {
            return Err(Fault::Malformed("a tool call with no name".to_owned()));
        }
        for call in self.calls.values_mut().filter(|call| is_blank(&call.arguments) || call.arguments == "null") {
            "{}".clone_into(&mut call.arguments);
        }
        let thinking = self.thinking.into_iter().map(|(slot, thinking)| (slot, Block::Thinking(thinking)));
        let texts = self.texts.into_iter().map(|(slot, text)| (slot, Block::Text(text)));
        let calls = self.calls.into_iter().map(|(slot, call)| (slot, Block::Call(call)));
        let mut blocks: Vec<(Slot, Block)> = thinking.chain(texts).chain(calls).collect();
        blocks.sort_by_key(|(slot, _)| *slot);
        let blocks = blocks.into_iter().map(|(_, block)| block).collect();
        Ok(Generated { step: Step { blocks, is_verbatim: true, pictures: Vec::new() }, stop, sequence: self.sequence })
    }
}

/// Adds to a JSON string, or starts one.
pub(super) fn append(value: &mut Value, piece: &str) {
    match value {
        Value::String(text) => *text += piece,
        other => *other = piece.into(),
    }
}
