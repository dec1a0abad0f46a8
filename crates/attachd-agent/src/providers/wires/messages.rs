//! A request's entries for the APIs in which two roles take turns, and a tool's answer is the user's.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    request::{Content, Entry, Image, Request},
    step::{Block, Call, Step, Text, is_blank},
};

const OPENING: &str = "[The conversation begins.]";
const GO_ON: &str = "[Go on.]";
/// What the model is made to say, where the user may not speak right after a tool.
pub(super) const AFTER_TOOLS: &str = "[I have the results.]";

pub(super) struct Message<'a> {
    pub(super) is_users: bool,
    pub(super) pieces: Vec<Piece<'a>>,
}

pub(super) enum Piece<'a> {
    /// A text of the user's. It is not blank.
    Text(&'a str),
    Image(&'a Image),
    CacheMark,
    Thinking(&'a Value),
    /// A text of the model's. It is blank only if it has tags.
    Said(&'a Text),
    Call {
        id: String,
        call: &'a Call,
        step: &'a Step,
    },
    Answer {
        id: String,
        call: &'a Call,
        /// The call's pictures with their labels, if they go inside.
        shown: &'a [Content],
    },
}

/// Where the pictures go that a call asked to see.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placing {
    Inside,
    /// After the answers, in the same message.
    Beside,
    /// In a message of their own, as anything of the user's that follows an answer.
    Apart,
}

/// Whether a request may end with words of the model's, for it to go on from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prefill {
    Taken,
    Refused,
}

/// The first is the user's, and no two in a row have the same role.
pub(super) fn alternating(request: &Request, prefill: Prefill, placing: Placing) -> Vec<Message<'_>> {
    let mut messages: Vec<Message<'_>> = Vec::new();
    let mut ids = CallIds::new(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    for entry in &request.entries {
        match entry {
            Entry::Pictures(content) if placing == Placing::Inside => put_inside(&mut messages, content),
            Entry::User(content) | Entry::Pictures(content) => {
                let last = messages.last().and_then(|last| last.pieces.last());
                if placing == Placing::Apart && matches!(last, Some(Piece::Answer { .. })) {
                    add(&mut messages, false, vec![Piece::Text(AFTER_TOOLS)]);
                }
                add(&mut messages, true, content.iter().filter_map(user_piece).collect())
            }
            Entry::Assistant(step) => add_step(&mut messages, step, &mut ids),
        }
    }
    if messages.first().is_none_or(|first| !first.is_users) {
        messages.insert(0, Message { is_users: true, pieces: vec![Piece::Text(OPENING)] });
    }
    match messages.last_mut().and_then(|last| last.pieces.last()) {
        // The next step of a tool loop finds all this in the cache.
        Some(Piece::Answer { .. }) => add(&mut messages, true, vec![Piece::CacheMark]),
        // No model goes on from white space.
        Some(Piece::Said(said)) if prefill == Prefill::Refused || said.text.ends_with(char::is_whitespace) => {
            add(&mut messages, true, vec![Piece::Text(GO_ON)]);
        }
        _ => {}
    }
    messages
}

/// Gives each answer of the last message its share of a step's `pictures`.
fn put_inside<'a>(messages: &mut [Message<'a>], mut pictures: &'a [Content]) {
    for piece in messages.last_mut().into_iter().flat_map(|last| &mut last.pieces) {
        if let Piece::Answer { call, shown, .. } = piece {
            *shown = pictures.split_off(..call.pictures).unwrap_or_default();
        }
    }
}

fn user_piece(content: &Content) -> Option<Piece<'_>> {
    match content {
        Content::Text(text) if is_blank(text) => None,
        Content::Text(text) => Some(Piece::Text(text)),
        Content::Image(image) => Some(Piece::Image(image)),
        Content::CacheMark => Some(Piece::CacheMark),
    }
}

fn add_step<'a>(messages: &mut Vec<Message<'a>>, step: &'a Step, ids: &mut CallIds) {
    let (mut written, mut answers) = (Vec::new(), Vec::new());
    for block in &step.blocks {
        match block {
            Block::Thinking(thinking) => written.push(Piece::Thinking(thinking)),
            Block::Text(text) if is_blank(&text.text) && text.tags.is_empty() => {}
            Block::Text(text) => written.push(Piece::Said(text)),
            Block::Call(call) => {
                let id = ids.next(call);
                written.push(Piece::Call { id: id.clone(), call, step });
                answers.push(Piece::Answer { id, call, shown: &[] });
            }
        }
    }
    add(messages, false, written);
    add(messages, true, answers);
}

fn add<'a>(messages: &mut Vec<Message<'a>>, is_users: bool, pieces: Vec<Piece<'a>>) {
    match messages.last_mut() {
        Some(last) if last.is_users == is_users => last.pieces.extend(pieces),
        _ if pieces.is_empty() => {}
        _ => messages.push(Message { is_users, pieces }),
    }
}

/// Gives the calls of a request ids that its API takes. A history may have any other provider's, or the caller's.
pub(super) struct CallIds {
    is_allowed: fn(u8) -> bool,
    taken: HashSet<String>,
}

impl CallIds {
    /// OpenAI's limit, which is the lowest.
    const MAX_BYTES: usize = 40;

    pub(super) fn new(is_allowed: fn(u8) -> bool) -> Self {
        Self { is_allowed, taken: HashSet::new() }
    }

    /// The call's own id if it will do. The same history always gets the same ids.
    pub(super) fn next(&mut self, call: &Call) -> String {
        let is_fit = (1..=Self::MAX_BYTES).contains(&call.id.len()) && call.id.bytes().all(self.is_allowed);
        let own = is_fit.then(|| call.id.clone());
        let made = (self.taken.len()..).map(|number| format!("call_{number:012}"));
        let id = own.into_iter().chain(made).find(|id| !self.taken.contains(id)).unwrap_or_default();
        self.taken.insert(id.clone());
        id
    }
}
