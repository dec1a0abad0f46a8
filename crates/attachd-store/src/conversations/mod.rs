//! Conversations: their messages, the ids by which doors know them, and their turns under way.

mod channels;
mod feeds;
mod local;
mod records;
mod register;
mod sends;
mod submissions;

use std::borrow::Cow;

pub(crate) use self::{
    channels::end_idle_channels,
    local::{delete_conversation, in_batches},
    sends::SEND_TIME,
};
pub use self::{
    channels::{Channel, Channels},
    feeds::{Feed, FeedEntry, FeedSpan},
    local::Records,
    records::{
        Conversation, Order, Recency, Record, RecordStore, Removal, SPACE_TYPE, Sharing, TitleSource, by_age,
        conversation_uri,
    },
    register::{Register, TurnKey},
    sends::{EarlierSend, SendKey, Sends},
    submissions::{Submission, Submissions},
};

/// The name of the protocol that a request came by. Each sees only its own conversations and uploads.
///
/// It is stored, so a released door keeps its name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Door(Cow<'static, str>);

impl Door {
    /// The door whose conversations a PDS can hold.
    pub const CHAT: Self = Self::named("chat");

    pub const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    pub(crate) fn stored(name: String) -> Self {
        Self(Cow::Owned(name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
