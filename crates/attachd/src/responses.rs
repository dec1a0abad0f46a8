//! Stored responses: the thread that a request goes on from, and what its response adds to that.

use std::collections::{BTreeMap, HashMap};

use attachd_agent::{Finish, HiddenState, Model};
use attachd_core::{Cid, Error, Given, Message, Part, Result};
use attachd_limits::Allowance;
use attachd_store::{Added, FileUse, Link, NewResponse};
pub(crate) use attachd_store::{Quote, Shown};
use futures::TryStreamExt;
use serde_json::Value;

use crate::{
    account::Account,
    clock,
    turns::{Ending, TextRoom},
};

/// A history, as earlier responses have left it and as one request adds to it.
#[derive(Default)]
pub(crate) struct Thread {
    pub(crate) history: Vec<Message>,
    /// The system's messages. A request's `instructions` are for it alone.
    pub(crate) system: Vec<String>,
    pub(crate) hidden_state: HashMap<usize, HiddenState>,
    /// The id by which the caller knows each file.
    pub(crate) file_ids: HashMap<Cid, String>,
    /// The request's files that came by their ids.
    pub(crate) uses: Vec<FileUse>,
    /// The ids of those that the request searches.
    pub(crate) collections: Vec<String>,
    stored: Stored,
}

/// How much of a thread earlier responses hold.
#[derive(Default)]
struct Stored {
    /// The newest of them.
    id: Option<String>,
    /// The number of parts of each message.
    parts: Vec<usize>,
    system: usize,
    file_ids: HashMap<Cid, String>,
}

impl Thread {
    pub(crate) fn add_reply(&mut self, Ending { mut reply, finish, calls, .. }: Ending) {
        // The work of attachd's own tools is in the hidden state.
        if let Finish::CallerTools(Some(hidden_state)) = finish {
            reply.parts.retain(|part| !matches!(part, Part::ToolCall(_) | Part::ToolResult(_)));
            reply.parts.extend(calls.into_iter().map(Part::ToolCall));
            self.hidden_state.insert(self.history.len(), hidden_state);
        }
        // A later turn adds up what all earlier ones were given, so only news is kept.
        let earlier: HashMap<(&str, Cid), &Given> =
            self.history.iter().flat_map(|message| &message.given).map(|it| ((&*it.name, it.cid), it)).collect();
        reply.given.retain(|given| earlier.get(&(&*given.name, given.cid)) != Some(&given));
        reply.notices.clear();
        self.history.push(reply);
    }

    fn extend(&mut self, Link { added, carried }: Link) -> Result<()> {
        for (place, message) in added.messages {
            match self.history.get_mut(place) {
                Some(earlier) => earlier.parts.extend(message.parts),
                None => self.history.push(message),
            }
        }
        self.system.extend(added.system);
        self.file_ids.extend(added.file_ids);
        if let Some(hidden_state) = carried {
            self.hidden_state
                .extend(serde_json::from_str::<HashMap<usize, HiddenState>>(&hidden_state).map_err(Error::internal)?);
        }
        Ok(())
    }

    /// What earlier responses lack of it.
    fn into_new(mut self, id: &str, shown: Shown, input_items: Vec<Value>) -> Result<NewResponse> {
        let stored = self.stored;
        let mut messages = BTreeMap::new();
        for (place, mut message) in self.history.into_iter().enumerate() {
            match stored.parts.get(place) {
                Some(&count) if count == message.parts.len() => {}
                Some(&count) => {
                    drop(messages.insert(place, Message::new(message.role, message.parts.split_off(count))))
                }
                None => drop(messages.insert(place, message)),
            }
        }
        self.file_ids.retain(|cid, id| stored.file_ids.get(cid) != Some(id));
        self.hidden_state.retain(|&place, _| place >= stored.parts.len());
        let hidden_state = (!self.hidden_state.is_empty()).then(|| serde_json::to_string(&self.hidden_state));
        Ok(NewResponse {
            id: id.to_owned(),
            previous: stored.id,
            shown,
            input_items,
            added: Added { messages, system: self.system.split_off(stored.system), file_ids: self.file_ids },
            carried: hidden_state.transpose().map_err(Error::internal)?,
            state_from: self.hidden_state.values().flat_map(HiddenState::sources).collect(),
            uses: self.uses,
            collections: self.collections,
        })
    }
}

/// One user's.
pub(crate) struct Responses<'a> {
    account: &'a Account,
}

impl<'a> Responses<'a> {
    pub(crate) fn new(account: &'a Account) -> Self {
        Self { account }
    }

    pub(crate) async fn put(&self, id: &str, thread: Thread, shown: Shown, input_items: Vec<Value>) -> Result<()> {
        self.stored()?.put(thread.into_new(id, shown, input_items)?).await
    }

    /// As its caller was sent it, but for what came from a file that has been deleted since.
    pub(crate) async fn get(&self, id: &str) -> Result<Value> {
        self.holding(id).await?.shown(id).await
    }

    pub(crate) async fn input_items(&self, id: &str) -> Result<Vec<Value>> {
        self.holding(id).await?.input_items(id).await
    }

    /// The thread that ends with a response. Messages that are too old to fit `model` have no text.
    pub(crate) async fn thread(&self, id: &str, model: &Model) -> Result<Thread> {
        let mut chain = self.holding(id).await?.chain(id).await?;
        let (mut links, mut room) = (Vec::new(), TextRoom::of(model));
        while let Some(mut link) = chain.try_next().await? {
            link.carried.take_if(|_| room.is_full());
            link.added.messages.values_mut().rev().for_each(|message| room.admit(message));
            if let Some(memory) = Allowance::current() {
                memory.raise_to(room.weight().min(memory.most())).await?;
            }
            links.push(link);
        }
        let mut thread = Thread::default();
        links.into_iter().rev().try_for_each(|link| thread.extend(link))?;
        thread.stored = Stored {
            id: Some(id.to_owned()),
            parts: thread.history.iter().map(|message| message.parts.len()).collect(),
            system: thread.system.len(),
            file_ids: thread.file_ids.clone(),
        };
        Ok(thread)
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<()> {
        self.holding(id).await?;
        self.account.deletion().response(id).await
    }

    /// The store, if it has this response and that has not expired.
    async fn holding(&self, id: &str) -> Result<attachd_store::Responses> {
        let stored = self.stored()?;
        stored.check(id, clock::ago(self.account.app.config.clients.response_time())).await.map(|()| stored)
    }

    fn stored(&self) -> Result<attachd_store::Responses> {
        Ok(self.account.documents.home().local()?.owned().responses())
    }
}
