//! Turns, for every door: started, followed, cancelled, and ended on record whatever happens.

mod burial;
mod carrying;
mod conversation;
mod follow;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use attachd_agent::{Cause, Event, Finish, Reply, Turn};
use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{Locks, TurnKey};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::conversation::{Outgoing, Sent};
use crate::{App, account::Account};

/// The turns that run on this node.
pub(crate) struct Turns {
    node: String,
    live: Mutex<HashMap<TurnKey, Arc<Live>>>,
    senders: Locks,
    /// Cancelled when a draining server can wait no longer.
    pub(crate) halted: CancellationToken,
}

#[derive(Default)]
struct Live {
    events: watch::Sender<Vec<Event>>,
    cancelled: CancellationToken,
}

/// A registered turn. Dropped before [`Self::end`], it is left for [`App::bury_turns`].
pub(crate) struct Running {
    app: App,
    key: TurnKey,
    live: Arc<Live>,
    heartbeat: tokio::task::AbortHandle,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            node: hex::encode(rand::random::<[u8; 8]>()),
            live: Mutex::default(),
            senders: Locks::default(),
            halted: CancellationToken::new(),
        }
    }
}

impl Turns {
    fn live(&self) -> MutexGuard<'_, HashMap<TurnKey, Arc<Live>>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Account {
    fn turn_key(&self, skey: &str, rkey: &str) -> TurnKey {
        TurnKey { owner: self.user.did.clone(), door: self.door, skey: skey.to_owned(), rkey: rkey.to_owned() }
    }

    /// Registers the turn that will write the reply `rkey`, within the user's limit.
    pub(crate) async fn begin_turn(&self, skey: &str, rkey: &str) -> Result<Running> {
        self.register(skey, rkey, self.app.config.limits.concurrent_turns).await
    }

    async fn register(&self, skey: &str, rkey: &str, most: u64) -> Result<Running> {
        let (app, key, live) = (self.app.clone(), self.turn_key(skey, rkey), Arc::<Live>::default());
        if app.draining.is_cancelled() {
            return Err(Error::new(ErrorKind::Unavailable, "The server is restarting.")
                .with_retry_after(Duration::from_secs(1)));
        }
        app.store.begin_turn(&key, &app.turns.node, most).await?;
        app.turns.live().insert(key.clone(), live.clone());
        let heartbeat = tokio::spawn(beat(app.clone(), key.clone(), live.cancelled.clone())).abort_handle();
        app.metrics.running_turns.inc();
        Ok(Running { app, key, live, heartbeat })
    }

    /// Stops a reply, on whichever node it runs. False if it was not under way.
    pub(crate) async fn cancel_turn(&self, skey: &str, rkey: &str) -> Result<bool> {
        let key = self.turn_key(skey, rkey);
        let here = self.app.turns.live().get(&key).cloned();
        match here {
            Some(live) => {
                live.cancelled.cancel();
                Ok(!live.events.borrow().last().is_some_and(Event::is_last))
            }
            None => self.app.store.cancel_turn(&key).await,
        }
    }

    /// Stops every reply of a conversation, newest first so that none that waits begins, and counts them.
    pub(crate) async fn cancel_turns(&self, skey: &str) -> Result<usize> {
        let mut count = 0;
        for rkey in self.app.store.running_turns(&self.user.did, skey).await?.iter().rev() {
            count += usize::from(self.cancel_turn(skey, rkey).await?);
        }
        Ok(count)
    }
}

/// Shows other nodes that this one is alive, and hears of a cancel that came to them.
async fn beat(app: App, key: TurnKey, cancelled: CancellationToken) {
    let period = Duration::from_millis(if app.store.is_shared() { 500 } else { 4000 });
    loop {
        tokio::time::sleep(period).await;
        if app.store.beat(&key).await == Ok(false) {
            cancelled.cancel();
        }
    }
}

impl Running {
    /// Runs `work` until it ends or the turn is stopped. `None` if the user cancelled.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Option<Result<T>> {
        let began = std::time::Instant::now();
        let outcome = tokio::select! {
        biased;
                    () = self.live.cancelled.cancelled() => None,
                    () = self.app.turns.halted.cancelled() => Some(Err(Error::new(ErrorKind::Unavailable, burial::CUT_OFF))),
                    outcome = work => Some(outcome),
                };
        let label = outcome.as_ref().map_or_else(|| "cancelled".to_owned(), crate::metrics::outcome);
        self.app
            .metrics
            .turns
            .observe(vec![("door", self.key.door.as_str().to_owned()), ("outcome", label)], began.elapsed());
        outcome
    }

    /// Has the agent write the reply, within the time limit.
    pub(crate) async fn generate(&self, turn: Turn<'_>, reply: &mut Reply<'_>) -> Result<Finish> {
        let limit = self.app.agent.timeout();
        tokio::time::timeout(limit, self.app.agent.run(turn, reply)).await.unwrap_or_else(|_| {
            let message = format!("The reply timed out: it took longer than the limit of {} seconds.", limit.as_secs());
            Err(Cause::Timeout.error(message))
        })
    }

    fn emit(&self, event: Event) {
        self.live.events.send_modify(|events| events.push(event));
    }

    /// Takes the turn off the register.
    pub(crate) async fn end(&self) {
        if let Err(error) = self.app.store.end_turn(&self.key).await {
            tracing::warn!(%error, "an ended turn is still on the register");
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.heartbeat.abort();
        self.app.metrics.running_turns.dec();
        self.app.turns.live().remove(&self.key);
    }
}

/// What a user is told of an error. The server's own faults go to the log instead.
pub(crate) fn public_message(error: &Error) -> String {
    if error.kind() != ErrorKind::Internal {
        return error.to_string();
    }
    tracing::error!(%error, "internal error");
    "The server hit an internal error. Its log has the details.".to_owned()
}
