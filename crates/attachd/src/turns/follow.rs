//! Following a reply from its start: on this node, on another, or after it has ended.

use std::time::Duration;

use attachd_agent::Event;
use attachd_core::{Error, Result, Status};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{Running, burial::cut_off};
use crate::account::Account;

/// Copies a reply's events into the catalog, for followers on other nodes.
pub(super) struct Relay {
    ended: CancellationToken,
    task: Option<JoinHandle<Result<()>>>,
}

impl Relay {
    /// Waits until every event so far is copied.
    pub(super) async fn finish(self) {
        self.ended.cancel();
        if let Some(task) = self.task {
            // Followers fall back on the record.
            let _ = task.await;
        }
    }
}

impl Account {
    pub(super) fn relay(&self, running: &Running) -> Relay {
        let ended = CancellationToken::new();
        let owned = self.local().ok().filter(|_| self.app.store.is_shared()).cloned();
        let task = owned.map(|owned| {
            let (mut events, key, ended) = (running.live.events.subscribe(), running.key.clone(), ended.clone());
            tokio::spawn(async move {
                let mut copied = 0;
                loop {
                    let is_last =
                        ended.run_until_cancelled(tokio::time::sleep(Duration::from_millis(50))).await.is_none();
                    let batch: Vec<String> =
                        events.borrow_and_update()[copied..].iter().flat_map(serde_json::to_string).collect();
                    if !batch.is_empty() {
                        owned.append_feed(&key.skey, &key.rkey, &batch).await?;
                        copied += batch.len();
                    }
                    if is_last || events.has_changed().is_err() {
                        return Ok(());
                    }
                }
            })
        });
        Relay { ended, task }
    }

    /// The events of a reply from its start. The last is its status.
    pub(crate) async fn follow(&self, skey: &str, rkey: &str) -> Result<BoxStream<'static, Result<Event>>> {
        if let Some(live) = self.app.turns.live().get(&self.turn_key(skey, rkey)) {
            return Ok(follow_here(live.events.subscribe()));
        }
        let message = self.records().message(skey, rkey).await?;
        if message.status != Some(Status::Pending) {
            return Ok(stream::iter(Event::replay(&message)).map(Ok).boxed());
        }
        let (account, skey, rkey) = (self.clone(), skey.to_owned(), rkey.to_owned());
        let batches = stream::try_unfold(Some(Seen::default()), move |seen| {
            let (account, skey, rkey) = (account.clone(), skey.clone(), rkey.clone());
            async move {
                let Some(mut seen) = seen else { return Ok::<_, Error>(None) };
                let batch = account.poll(&skey, &rkey, &mut seen).await?;
                let more = !batch.last().is_some_and(Event::is_last);
                Ok(Some((stream::iter(batch).map(Ok), more.then_some(seen))))
            }
        });
        Ok(batches.try_flatten().boxed())
    }

    /// What to tell of a reply on this node whose model is being waited for.
    pub(crate) fn waiting_message(&self, skey: &str, rkey: &str) -> Option<String> {
        let live = self.app.turns.live().get(&self.turn_key(skey, rkey))?.clone();
        live.events.borrow().last()?.as_waiting().map(str::to_owned)
    }

    /// The next events of a reply that another node writes.
    async fn poll(&self, skey: &str, rkey: &str, seen: &mut Seen) -> Result<Vec<Event>> {
        // The feed is complete before the record is, and the record before the turn leaves the register.
        let is_running = self.app.store.running_turns(&self.user.did, skey).await?.iter().any(|turn| turn == rkey);
        let mut message = self.records().message(skey, rkey).await?;
        if !is_running {
            cut_off(&mut message);
        }
        let (rows, pause) = match self.local() {
            Ok(owned) => (owned.read_feed(skey, rkey, seen.events).await?, 100),
            Err(_) => (Vec::new(), 1000),
        };
        let events: Vec<Event> = rows.iter().flat_map(|(_, body)| serde_json::from_str(body)).collect();
        seen.parts += events.iter().filter(|event| matches!(event, Event::Part { .. })).count();
        match rows.last() {
            Some((seq, _)) => seen.events = *seq,
            None if message.status == Some(Status::Pending) => tokio::time::sleep(Duration::from_millis(pause)).await,
            None if seen.events == 0 => return Ok(Event::replay(&message)),
            None => {
                let is_unseen = |event: &Event| {
                    event.is_last() || matches!(event, Event::Part { index, .. } if *index >= seen.parts)
                };
                return Ok(Event::replay(&message).into_iter().filter(is_unseen).collect());
            }
        }
        Ok(events)
    }
}

#[derive(Default)]
struct Seen {
    events: u64,
    parts: usize,
}

fn follow_here(events: watch::Receiver<Vec<Event>>) -> BoxStream<'static, Result<Event>> {
    stream::unfold(Some((events, 0)), async |state| {
        let (mut events, seen) = state?;
        let next = events.wait_for(|events| events.len() > seen).await.map(|events| events[seen].clone());
        let event = next.unwrap_or_else(|_| Event::failure(super::burial::CUT_OFF.to_owned()));
        let state = (!event.is_last()).then_some((events, seen + 1));
        Some((Ok(event), state))
    })
    .boxed()
}
