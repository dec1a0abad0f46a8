//! Turns, for every door: started, followed, cancelled, and ended on record whatever happens.
//!
//! One runner writes every reply, and tells of it by one stream of events. What differs is where the history
//! is (`stored`, `given`), and how a client hears of the reply later (`follow`, `channel`, `deferred`).

mod channel;
mod checkpoints;
mod closing_note;
mod deferred;
mod follow;
mod given;
mod history;
mod listener;
mod recovery;
mod relayed;
pub(crate) mod removal;
mod repeats;
mod running;
pub(crate) mod state_tokens;
mod stored;

use std::{collections::HashMap, sync::Arc};

use attachd_agent::Event;
use attachd_core::Result;
pub(crate) use attachd_store::SendKey;
use attachd_store::{Locks, Owned, Register, TurnKey};
use parking_lot::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

pub(crate) use self::{
    channel::{Channel, Narrator},
    deferred::{Deferred, Prepared, Submitted},
    given::{GivenTurn, OwnTools, add_result},
    history::TextRoom,
    listener::{FeedEntry, Listener},
    recovery::recover,
    relayed::{Ending, News},
    stored::{MAX_ATTEMPT, Outgoing, Sent},
};
use self::{listener::Bells, running::Live};
use crate::account::Account;

/// What this process knows of the turns that it runs.
pub(crate) struct Node {
    id: String,
    live: Mutex<HashMap<TurnKey, Arc<Live>>>,
    /// One sender at a time adds to a conversation.
    senders: Locks,
    bells: Bells,
    /// Cancelled when a draining server can wait no longer.
    pub(crate) halted: CancellationToken,
}

impl Default for Node {
    fn default() -> Self {
        Self {
            id: hex::encode(rand::random::<[u8; 8]>()),
            live: Mutex::default(),
            senders: Locks::default(),
            bells: Bells::default(),
            halted: CancellationToken::new(),
        }
    }
}

impl Node {
    pub(crate) fn is_writing_for(&self, user: &attachd_core::Did) -> bool {
        self.live().keys().any(|key| key.owner == *user)
    }

    fn live(&self) -> MutexGuard<'_, HashMap<TurnKey, Arc<Live>>> {
        self.live.lock()
    }
}

/// One user's turns at one door.
#[derive(Clone)]
pub(crate) struct Turns {
    account: Account,
}

impl Turns {
    pub(crate) fn new(account: Account) -> Self {
        Self { account }
    }

    /// Stops a reply, on whichever node it runs. False if it was not under way.
    pub(crate) async fn cancel(&self, skey: &str, rkey: &str) -> Result<bool> {
        let Some(live) = self.live(skey, rkey) else { return self.register().cancel(&self.key(skey, rkey)).await };
        live.cancelled.cancel();
        Ok(!live.events.borrow().last().is_some_and(Event::is_last))
    }

    /// Stops every reply of a conversation, newest first so that none that waits begins, and counts them.
    pub(crate) async fn cancel_all(&self, skey: &str) -> Result<usize> {
        let mut count = 0;
        for rkey in self.under_way(skey).await?.iter().rev() {
            count += usize::from(self.cancel(skey, rkey).await?);
        }
        Ok(count)
    }

    /// Stops the reply that is being written, and leaves those that wait for it.
    pub(crate) async fn cancel_first(&self, skey: &str) -> Result<bool> {
        match self.under_way(skey).await?.first() {
            Some(rkey) => self.cancel(skey, rkey).await,
            None => Ok(false),
        }
    }

    /// The replies that any node is writing in a conversation, oldest first.
    async fn under_way(&self, skey: &str) -> Result<Vec<String>> {
        self.register().running(&self.account.user.did, skey).await
    }

    /// A reply that this node is writing.
    fn live(&self, skey: &str, rkey: &str) -> Option<Arc<Live>> {
        self.account.app.node.live().get(&self.key(skey, rkey)).cloned()
    }

    fn key(&self, skey: &str, rkey: &str) -> TurnKey {
        let Account { user, door, .. } = &self.account;
        TurnKey { owner: user.did.clone(), door: door.clone(), skey: skey.to_owned(), rkey: rkey.to_owned() }
    }

    /// Names a conversation among all users'.
    fn conversation_key(&self, skey: &str) -> String {
        format!("{} {skey}", self.account.user.did)
    }

    fn register(&self) -> Register<'_> {
        Register::of(&self.account.app.store)
    }

    fn owned(&self) -> Result<&Owned> {
        Ok(self.account.documents.home().local()?.owned())
    }
}
