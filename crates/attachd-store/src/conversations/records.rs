//! Conversations and their messages.

use async_trait::async_trait;
use attachd_core::{Did, Message, Result};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};

pub const SPACE_TYPE: &str = "network.sharedcomputer.chat.conversation";

#[derive(Debug, Clone, PartialEq)]
pub struct Conversation {
    pub skey: String,
    pub uri: String,
    pub title: Option<String>,
    pub created_at: String,
    /// A timestamp key for when it was last added to.
    pub used: String,
    /// The system prompt that another app has given it.
    pub instructions: Option<String>,
    /// The message whose branch its owner is on, unless that is the newest.
    pub head: Option<String>,
    /// Whether anyone else may read it. A PDS tells that only by [`RecordStore::sharing`].
    pub is_known_as_shared: bool,
}

/// The order of a listing. The greatest cursor comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recency {
    Created,
    Used,
}

impl Recency {
    pub fn cursor(self, conversation: &Conversation) -> String {
        match self {
            Self::Created => conversation.skey.clone(),
            Self::Used => format!("{}{}", conversation.used, conversation.skey),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TitleSource {
    User,
    Generated,
}

/// Who besides its owner may read a conversation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sharing {
    pub is_public: bool,
    pub members: Vec<Did>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub rkey: String,
    pub value: Message,
}

/// Messages that are to be deleted, and what their conversation is to be without them.
pub struct Removal {
    pub rkeys: Vec<String>,
    /// What the messages that follow them are to follow instead.
    pub parent: Option<String>,
    pub head: Option<String>,
    /// Its new title, if the old one came from a message.
    pub title: Option<String>,
}

/// Sorts messages' keys by age. A reply's is its question's with `.rN`, and the tenth follows the ninth.
pub fn by_age(rkey: &str) -> (&str, u32) {
    let reply = rkey.rsplit_once(".r").and_then(|(question, attempt)| Some((question, attempt.parse::<u16>().ok()?)));
    reply.map_or((rkey, 0), |(question, attempt)| (question, u32::from(attempt) + 1))
}

/// Where one user's conversations are kept. An unknown conversation is `NotFound` everywhere.
#[async_trait]
pub trait RecordStore: Send + Sync {
    /// Makes an empty conversation, unless it exists.
    async fn create(&self, skey: &str, created_at: &str) -> Result<Conversation>;

    /// Up to `limit` conversations whose cursors sort before `before`, newest first.
    async fn list(&self, order: Recency, before: Option<&str>, limit: usize) -> Result<Vec<Conversation>>;

    async fn conversation(&self, skey: &str) -> Result<Conversation>;

    /// The URI to ask the blob store with. It reads no record.
    async fn uri(&self, skey: &str) -> Result<String>;

    async fn set_title(&self, skey: &str, title: &str, source: TitleSource) -> Result<()>;

    async fn set_head(&self, skey: &str, head: Option<&str>) -> Result<()>;

    /// Its members are sorted.
    async fn sharing(&self, skey: &str) -> Result<Sharing>;

    async fn share(&self, skey: &str, sharing: &Sharing) -> Result<()>;

    /// Deletes a conversation, and the blobs that only it has.
    async fn delete(&self, skey: &str) -> Result<()>;

    /// Deletes messages, the blobs that only they have, and what other messages repeat of either.
    async fn delete_messages(&self, skey: &str, removal: &Removal) -> Result<()>;

    /// All its messages, in the order of their keys.
    async fn messages(&self, skey: &str) -> Result<Vec<Record>>;

    /// Its messages, of which only a few are held at a time.
    async fn stream(&self, skey: &str, order: Order) -> Result<BoxStream<'static, Result<Record>>> {
        Ok(stream::iter(order.applied(self.messages(skey).await?)).map(Ok).boxed())
    }

    /// How many messages it has, and the key of the newest.
    async fn extent(&self, skey: &str) -> Result<(usize, Option<String>)> {
        let all = self.messages(skey).await?;
        Ok((all.len(), all.into_iter().map(|record| record.rkey).max_by(|a, b| by_age(a).cmp(&by_age(b)))))
    }

    async fn message(&self, skey: &str, rkey: &str) -> Result<Message>;

    /// Writes or replaces messages. A blob that the user doesn't have, or has with another size,
    /// is `InvalidRequest`. A wrong type is refused so too, or corrected.
    async fn put(&self, skey: &str, records: &[Record]) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

impl Order {
    pub(super) fn applied<T>(self, mut oldest_first: Vec<T>) -> Vec<T> {
        if self == Self::NewestFirst {
            oldest_first.reverse();
        }
        oldest_first
    }
}

pub fn conversation_uri(did: &Did, skey: &str) -> String {
    format!("at://{did}/space/{SPACE_TYPE}/{skey}")
}
