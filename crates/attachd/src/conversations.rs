//! One user's conversations at one door. Messages are written by [`crate::turns`].

use attachd_core::{Blob, Cid, Did, Error, FileName, Message, Part, Result};
use attachd_documents::{Document, Documents, Drawn, Fit, View};
pub(crate) use attachd_store::{Conversation, Recency, Record};
use attachd_store::{Order, RecordStore, TitleSource, unless_gone};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use crate::{account::Account, audit::Action, clock};

const MAX_WINDOW_BYTES: usize = 2 << 20;
const MAX_TITLE_CHARS: usize = 300;
/// A PDS is asked for each conversation that is searched, and all users share its limit on calls.
const SEARCHED_ON_A_PDS: usize = 20;

pub(crate) struct Conversations<'a> {
    account: &'a Account,
    /// Whose they are, if that is not the account's user.
    host: Option<Did>,
    documents: Documents,
    records: Box<dyn RecordStore>,
}

pub(crate) type Messages = BoxStream<'static, Result<Record>>;

pub(crate) struct Download {
    pub(crate) blob: Box<dyn Blob>,
    pub(crate) name: Option<FileName>,
}

pub(crate) struct Page {
    pub(crate) conversations: Vec<Conversation>,
    /// Where the next page begins, if there is one.
    pub(crate) cursor: Option<String>,
}

impl<'a> Conversations<'a> {
    pub(crate) fn new(account: &'a Account) -> Self {
        Self { account, host: None, records: account.records(), documents: account.documents.clone() }
    }

    /// Someone else's, for reading.
    pub(crate) fn visited(account: &'a Account, host: Did, documents: Documents) -> Self {
        Self { account, host: Some(host), records: documents.home().records(&account.door), documents }
    }

    pub(crate) async fn create(&self) -> Result<Conversation> {
        self.records.create(&clock::tid(None), &clock::rfc3339(clock::now())).await
    }

    /// Newest first. With `words`, only those that have them all in their title, text or files' names.
    pub(crate) async fn page(&self, order: Recency, cursor: Option<&str>, limit: usize, words: &str) -> Result<Page> {
        let words: Vec<String> = words.split_whitespace().map(str::to_lowercase).collect();
        let candidates =
            self.records.list(order, cursor, if words.is_empty() { limit + 1 } else { usize::MAX }).await?;
        let searched = if self.documents.home().may_leave_traces() { usize::MAX } else { SEARCHED_ON_A_PDS };
        let mut conversations = Vec::new();
        for (index, conversation) in candidates.into_iter().enumerate() {
            if conversations.len() <= limit && self.has(&conversation, &words, index < searched).await? {
                conversations.push(conversation);
            }
        }
        let has_more = conversations.len() > limit;
        conversations.truncate(limit);
        let cursor = conversations.last().filter(|_| has_more).map(|last| order.cursor(last));
        Ok(Page { conversations, cursor })
    }

    async fn has(&self, conversation: &Conversation, words: &[String], in_messages: bool) -> Result<bool> {
        let mut missing: Vec<&String> = words.iter().collect();
        let mut meet = |text: &str| {
            let text = text.to_lowercase();
            missing.retain(|word| !text.contains(word.as_str()));
            missing.is_empty()
        };
        let is_in_title = meet(conversation.title.as_deref().unwrap_or_default());
        if is_in_title || !in_messages {
            return Ok(is_in_title);
        }
        let Some(mut records) = unless_gone(self.stream(&conversation.skey).await)? else { return Ok(false) };
        while let Some(Record { value, .. }) = records.try_next().await? {
            let names = value.parts.iter().filter_map(|part| Some(part.attachment()?.1?.as_str()));
            if value.parts.iter().filter_map(Part::as_text).chain(names).any(&mut meet) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) async fn rename(&self, skey: &str, title: &str) -> Result<Conversation> {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        if !(1..=MAX_TITLE_CHARS).contains(&title.chars().count()) {
            return Err(Error::invalid(format!("A title has 1 to {MAX_TITLE_CHARS} characters.")));
        }
        self.records.set_title(skey, &title, TitleSource::User).await?;
        self.get(skey).await
    }

    /// The newest `limit` messages whose keys sort before `before`, oldest first, and whether there are older ones.
    pub(crate) async fn window(&self, skey: &str, before: Option<&str>, limit: usize) -> Result<(Messages, bool)> {
        let mut records = self.records.stream(skey, Order::NewestFirst).await?;
        let (mut newest_first, mut bytes) = (Vec::new(), 0);
        let has_older = loop {
            let Some(record) = records.try_next().await? else { break false };
            if before.is_some_and(|before| *record.rkey >= *before) {
                continue;
            }
            if newest_first.len() == limit || bytes > MAX_WINDOW_BYTES {
                break true;
            }
            bytes += serde_json::to_vec(&record.value).map_err(Error::internal)?.len();
            newest_first.push(record);
        };
        Ok((stream::iter(newest_first.into_iter().rev().map(Ok)).boxed(), has_older))
    }

    pub(crate) async fn get(&self, skey: &str) -> Result<Conversation> {
        self.records.conversation(skey).await
    }

    /// Oldest first, a few at a time.
    pub(crate) async fn stream(&self, skey: &str) -> Result<Messages> {
        self.records.stream(skey, Order::OldestFirst).await
    }

    pub(crate) async fn message(&self, skey: &str, rkey: &str) -> Result<Message> {
        self.records.message(skey, rkey).await
    }

    /// A blob that a message of the conversation refers to, and its name. The download is recorded.
    ///
    /// The same bytes may be there under several names, of which `wanted` chooses one.
    pub(crate) async fn download(&self, skey: &str, cid: &Cid, wanted: Option<&str>) -> Result<Download> {
        let home = self.documents.home();
        let download = async {
            // The catalog has the conversations of every door, and a PDS only those of this one.
            if home.may_leave_traces() {
                self.records.conversation(skey).await.map_err(|_| Error::not_found("blob"))?;
            }
            let blob = home.blobs().get(&self.records.uri(skey).await?, cid).await?;
            let mut name = blob.name().cloned();
            if wanted.is_some() || !home.may_leave_traces() {
                let part = self.part(skey, cid, wanted).await?;
                name = part.as_ref().and_then(|part| part.attachment()?.1.cloned()).or(name);
            }
            Ok(Download { blob, name })
        };
        self.audited(skey, cid, download.await).await
    }

    /// A page or a picture of a file that a message of the conversation carries. It is recorded as a download.
    pub(crate) async fn draw(&self, skey: &str, cid: &Cid, view: View) -> Result<Drawn> {
        let drawn = async {
            let document = self.document(skey, cid).await?;
            document.visuals().await?.check(view)?;
            document.draw_one(view, Fit::USUAL).await
        };
        self.audited(skey, cid, drawn.await).await
    }

    /// A file to be read by a person. It is recorded as a download.
    pub(crate) async fn open(&self, skey: &str, cid: &Cid) -> Result<Document> {
        self.audited(skey, cid, self.document(skey, cid).await).await
    }

    /// The file or image with this CID that a message of the conversation carries.
    async fn document(&self, skey: &str, cid: &Cid) -> Result<Document> {
        let part = self.part(skey, cid, None).await?;
        let document = part.and_then(|part| self.documents.of_conversation(Some(skey)).document(&part));
        document.ok_or_else(|| Error::not_found("blob"))
    }

    /// The newest part with this blob, and with this name if one is given.
    async fn part(&self, skey: &str, cid: &Cid, name: Option<&str>) -> Result<Option<Part>> {
        let is_it = |part: &Part| {
            let has_name = |own: Option<&FileName>| name.is_none() || own.map(FileName::as_str) == name;
            part.attachment().is_some_and(|(blob, own)| blob.cid == *cid && has_name(own))
        };
        let mut records = self.records.stream(skey, Order::NewestFirst).await?;
        while let Some(record) = records.try_next().await? {
            if let Some(part) = record.value.parts.into_iter().find(is_it) {
                return Ok(Some(part));
            }
        }
        Ok(None)
    }

    async fn audited<T>(&self, skey: &str, cid: &Cid, download: Result<T>) -> Result<T> {
        let place = self.host.as_ref().map_or_else(|| skey.to_owned(), |host| format!("{host}/{skey}"));
        // Anything else that a client wrote there might be a name.
        let object = clock::is_tid(skey).then_some(place);
        self.account.audit().outcome(Action::Download, Some(cid.to_string()), object, download).await
    }

    /// Deletes a conversation, stopping its replies first.
    pub(crate) async fn delete(&self, skey: &str) -> Result<()> {
        self.records.conversation(skey).await?;
        let turns = self.account.turns();
        turns.cancel_all(skey).await?;
        self.records.delete(skey).await?;
        turns.end_sandbox(skey);
        Ok(())
    }
}
