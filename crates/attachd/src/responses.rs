//! Stored responses. Each is a blob, so that it counts to the quota, in a conversation that holds its files.

use std::collections::HashMap;

use attachd_agent::{Carried, Finish};
use attachd_core::{Cid, Error, FileName, Message, Part, Result, Role};
use attachd_documents::{Door, Spool, collect};
use attachd_store::{Record, RecordStore};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{account::Account, clock, turns::Ending};

/// The conversations under this name are responses.
pub(crate) const DOOR: Door = Door::named("responses");
const ONLY_RECORD: &str = "response";

/// What a later request goes on from. It is stored as JSON, so a new field needs a default.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Thread {
    /// Whole, so that deleting an earlier response takes nothing from it.
    pub(crate) history: Vec<Message>,
    /// The system's messages. A request's `instructions` are for it alone.
    pub(crate) system: Vec<String>,
    pub(crate) carried: HashMap<usize, Carried>,
    /// The id by which the caller knows each file.
    pub(crate) file_ids: HashMap<Cid, String>,
}

impl Thread {
    pub(crate) fn add_reply(&mut self, Ending { mut reply, finish, calls, .. }: Ending) {
        // The work of attachd's own tools is in what is carried.
        if let Finish::CallerTools(Some(carried)) = finish {
            reply.parts.retain(|part| !matches!(part, Part::ToolCall(_) | Part::ToolResult(_)));
            reply.parts.extend(calls.into_iter().map(Part::ToolCall));
            self.carried.insert(self.history.len(), carried);
        }
        self.history.push(reply);
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    /// As its caller was sent it.
    pub(crate) response: Value,
    pub(crate) input_items: Vec<Value>,
    pub(crate) thread: Thread,
}

/// One user's.
pub(crate) struct Responses<'a> {
    account: &'a Account,
    records: Box<dyn RecordStore>,
}

fn missing() -> Error {
    Error::not_found("response")
}

impl<'a> Responses<'a> {
    pub(crate) fn new(account: &'a Account) -> Self {
        Self { account, records: account.documents.home().records(&DOOR) }
    }

    pub(crate) async fn put(&self, id: &str, stored: &Stored) -> Result<()> {
        let documents = &self.account.documents;
        let spool = Spool::in_memory(serde_json::to_vec(stored).map_err(Error::internal)?.into());
        let blob = documents.files()?.store(&documents.identify(spool, FileName::default(), None).await?).await?;
        let held =
            stored.thread.history.iter().flat_map(|message| &message.parts).filter(|part| part.attachment().is_some());
        let parts = [Part::file(blob, None, None)].into_iter().chain(held.cloned()).collect();
        self.records.create(id, &clock::rfc3339(clock::now())).await?;
        self.records.put(id, &[Record { rkey: ONLY_RECORD.to_owned(), value: Message::new(Role::User, parts) }]).await
    }

    pub(crate) async fn get(&self, id: &str) -> Result<Stored> {
        let not_found = |error: Error| if error.kind() == missing().kind() { missing() } else { error };
        let conversation = self.records.conversation(id).await.map_err(not_found)?;
        if conversation.created_at < clock::rfc3339(clock::ago(self.account.app.config.clients.response_time())) {
            return Err(missing());
        }
        let record = self.records.message(id, ONLY_RECORD).await.map_err(not_found)?;
        let (blob, _) = record.parts.first().and_then(Part::attachment).ok_or_else(missing)?;
        let bytes = collect(self.account.documents.of_conversation(None).read(blob).await?).await?;
        serde_json::from_slice(&bytes).map_err(Error::internal)
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<()> {
        self.get(id).await?;
        self.records.delete(id).await?;
        self.account.documents.files()?.collect_released().await
    }
}
