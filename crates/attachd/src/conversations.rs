//! One user's conversations at one door. Messages are written by [`crate::turns`].

use attachd_core::{Blob, Cid, Error, Message, Result};
use attachd_documents::{Document, Drawn, Fit, View};
pub(crate) use attachd_store::{Conversation, Record};
use attachd_store::{Order, RecordStore};
use futures::{TryStreamExt, stream::BoxStream};

use crate::{account::Account, audit::Action, clock};

pub(crate) struct Conversations<'a> {
    account: &'a Account,
    records: Box<dyn RecordStore>,
}

pub(crate) struct Page {
    pub(crate) conversations: Vec<Conversation>,
    /// Where the next page begins, if there is one.
    pub(crate) cursor: Option<String>,
}

impl<'a> Conversations<'a> {
    pub(crate) fn new(account: &'a Account) -> Self {
        Self { account, records: account.documents.home().records(&account.door) }
    }

    pub(crate) async fn create(&self) -> Result<Conversation> {
        self.records.create(&clock::tid(None), &clock::rfc3339(clock::now())).await
    }

    /// Newest first.
    pub(crate) async fn page(&self, cursor: Option<&str>, limit: usize) -> Result<Page> {
        let mut conversations = self.records.list(cursor, limit + 1).await?;
        let has_more = conversations.len() > limit;
        conversations.truncate(limit);
        let cursor = conversations.last().filter(|_| has_more).map(|last| last.skey.clone());
        Ok(Page { conversations, cursor })
    }

    pub(crate) async fn get(&self, skey: &str) -> Result<Conversation> {
        self.records.conversation(skey).await
    }

    /// Oldest first.
    pub(crate) async fn messages(&self, skey: &str) -> Result<Vec<Record>> {
        self.records.messages(skey).await
    }

    /// Oldest first, a few at a time.
    pub(crate) async fn stream(&self, skey: &str) -> Result<BoxStream<'static, Result<Record>>> {
        self.records.stream(skey, Order::OldestFirst).await
    }

    pub(crate) async fn message(&self, skey: &str, rkey: &str) -> Result<Message> {
        self.records.message(skey, rkey).await
    }

    /// A blob that a message of the conversation refers to. The download is recorded.
    pub(crate) async fn download(&self, skey: &str, cid: &Cid) -> Result<Box<dyn Blob>> {
        let blobs = self.account.documents.home().blobs();
        let blob = async {
            // The catalog has the conversations of every door, and a PDS only those of this one.
            if self.account.documents.home().may_leave_traces() {
                self.records.conversation(skey).await.map_err(|_| Error::not_found("blob"))?;
            }
            blobs.get(&self.records.uri(skey).await?, cid).await
        };
        self.audited(skey, cid, blob.await).await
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

    /// The file or image with this CID that a message of the conversation carries.
    pub(crate) async fn document(&self, skey: &str, cid: &Cid) -> Result<Document> {
        self.records.conversation(skey).await?;
        let mut records = self.records.stream(skey, Order::NewestFirst).await?;
        while let Some(record) = records.try_next().await? {
            let part =
                record.value.parts.iter().find(|part| part.attachment().is_some_and(|(blob, _)| blob.cid == *cid));
            if let Some(document) =
                part.and_then(|part| self.account.documents.of_conversation(Some(skey)).document(part))
            {
                return Ok(document);
            }
        }
        Err(Error::not_found("blob"))
    }

    async fn audited<T>(&self, skey: &str, cid: &Cid, download: Result<T>) -> Result<T> {
        // Anything else that a client wrote there might be a name.
        let object = clock::is_tid(skey).then(|| skey.to_owned());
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
