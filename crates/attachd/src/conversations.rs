//! One user's conversations at one door. Messages are written by [`crate::turns`].

use attachd_core::{Blob, Cid, Error, Message, Result};
use attachd_documents::{Drawn, Fit, View};
use attachd_store::RecordStore;
pub(crate) use attachd_store::{Conversation, Record};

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

    pub(crate) async fn message(&self, skey: &str, rkey: &str) -> Result<Message> {
        self.records.message(skey, rkey).await
    }

    /// A blob that a message of the conversation refers to. The download is recorded.
    pub(crate) async fn download(&self, skey: &str, cid: &Cid) -> Result<Box<dyn Blob>> {
        let blobs = self.account.documents.home().blobs();
        let blob = async { blobs.get(&self.records.uri(skey).await?, cid).await }.await;
        self.audited(skey, cid, blob).await
    }

    /// A page or a picture of a file that a message of the conversation carries. It is recorded as a download.
    pub(crate) async fn draw(&self, skey: &str, cid: &Cid, view: View) -> Result<Drawn> {
        let drawn = async {
            self.records.conversation(skey).await?;
            let records = self.records.messages(skey).await?;
            let mut parts = records.iter().flat_map(|record| &record.value.parts);
            let part = parts.find(|part| part.attachment().is_some_and(|(blob, _)| blob.cid == *cid));
            let document = part.and_then(|part| self.account.documents.of_conversation(Some(skey)).document(part));
            let document = document.ok_or_else(|| Error::not_found("blob"))?;
            document.visuals().await?.check(view)?;
            document.draw_one(view, Fit::USUAL).await
        };
        self.audited(skey, cid, drawn.await).await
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
