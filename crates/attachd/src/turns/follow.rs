//! Following a reply from its start: on this node, on another, or after it has ended.

use std::time::Duration;

use attachd_agent::Event;
use attachd_core::{Error, Result, Status};
use attachd_store::Feed;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{
    Turns,
    recovery::{CUT_OFF, cut_off},
    running::{Live, Running},
};

const RELAY_PERIOD: Duration = Duration::from_millis(50);
const FEED_POLL: Duration = Duration::from_millis(100);
/// For a home without feeds, where only the record can be asked.
const RECORD_POLL: Duration = Duration::from_secs(1);

impl Turns {
    /// The events of a reply from its start. The last is its status.
    pub(crate) async fn follow(&self, skey: &str, rkey: &str) -> Result<BoxStream<'static, Result<Event>>> {
        if let Some(live) = self.live(skey, rkey) {
            return Ok(follow_here(&live).map(Ok).boxed());
        }
        let message = self.account.records().message(skey, rkey).await?;
        if message.status != Some(Status::Pending) {
            return Ok(stream::iter(Event::replay(&message)).map(Ok).boxed());
        }
        let remote = Remote { turns: self.clone(), skey: skey.to_owned(), rkey: rkey.to_owned(), events: 0, parts: 0 };
        let batches = stream::try_unfold(Some(remote), async |remote| {
            let Some(mut remote) = remote else { return Ok::<_, Error>(None) };
            let batch = remote.poll().await?;
            let has_more = !batch.last().is_some_and(Event::is_last);
            Ok(Some((stream::iter(batch).map(Ok), has_more.then_some(remote))))
        });
        Ok(batches.try_flatten().boxed())
    }

    /// What to tell of a reply on this node whose model is being waited for.
    pub(crate) fn waiting_message(&self, skey: &str, rkey: &str) -> Option<String> {
        self.live(skey, rkey)?.events.borrow().last()?.as_waiting().map(str::to_owned)
    }
}

pub(super) fn follow_here(live: &Live) -> BoxStream<'static, Event> {
    stream::unfold(Some((live.events.subscribe(), 0)), async |state| {
        let (mut events, seen) = state?;
        let next = events.wait_for(|events| events.len() > seen).await.map(|events| events[seen].clone());
        let event = next.unwrap_or_else(|_| Event::failure(CUT_OFF.to_owned()));
        let state = (!event.is_last()).then_some((events, seen + 1));
        Some((event, state))
    })
    .boxed()
}

/// A reply that another node writes, and how many of its events and parts have been seen.
struct Remote {
    turns: Turns,
    skey: String,
    rkey: String,
    events: u64,
    parts: usize,
}

impl Remote {
    /// Its next events, or none after a pause.
    async fn poll(&mut self) -> Result<Vec<Event>> {
        // The feed is complete before the record is, and the record before the turn leaves the register.
        let is_running = self.turns.under_way(&self.skey).await?.contains(&self.rkey);
        let mut message = self.turns.account.records().message(&self.skey, &self.rkey).await?;
        if !is_running {
            cut_off(&mut message);
        }
        let (entries, pause) = match self.turns.account.documents.home().feed(&self.skey, &self.rkey) {
            Some(feed) => (feed.after(self.events).await?, FEED_POLL),
            None => (Vec::new(), RECORD_POLL),
        };
        if let Some(last) = entries.last() {
            let events: Vec<Event> = entries.iter().flat_map(|entry| serde_json::from_str(&entry.body)).collect();
            self.events = last.number;
            self.parts += events.iter().filter(|event| matches!(event, Event::Part { .. })).count();
            return Ok(events);
        }
        if message.status == Some(Status::Pending) {
            tokio::time::sleep(pause).await;
            return Ok(Vec::new());
        }
        let mut rest = Event::replay(&message);
        if self.events > 0 {
            rest.retain(|event| event.is_last() || matches!(event, Event::Part { index, .. } if *index >= self.parts));
        }
        Ok(rest)
    }
}

/// Copies a reply's events into the catalog, for followers on other nodes.
pub(super) struct Relay {
    ended: CancellationToken,
    task: Option<JoinHandle<Result<()>>>,
}

impl Relay {
    pub(super) fn start(turns: &Turns, running: &Running) -> Self {
        let ended = CancellationToken::new();
        let feed = turns.account.documents.home().feed(&running.key.skey, &running.key.rkey);
        let feed = feed.filter(|_| turns.account.app.store.is_shared());
        let task = feed.map(|feed| tokio::spawn(copy(running.live.events.subscribe(), feed, ended.clone())));
        Self { ended, task }
    }

    /// Waits until every event so far is copied.
    pub(super) async fn finish(self) {
        self.ended.cancel();
        if let Some(task) = self.task {
            // Followers fall back on the record.
            let _ = task.await;
        }
    }
}

async fn copy(mut events: watch::Receiver<Vec<Event>>, feed: Feed, ended: CancellationToken) -> Result<()> {
    let mut copied = 0;
    loop {
        let is_last = ended.run_until_cancelled(tokio::time::sleep(RELAY_PERIOD)).await.is_none();
        let batch: Vec<String> = events.borrow_and_update()[copied..].iter().flat_map(serde_json::to_string).collect();
        if !batch.is_empty() {
            feed.append(&batch).await?;
            copied += batch.len();
        }
        if is_last || events.has_changed().is_err() {
            return Ok(());
        }
    }
}
