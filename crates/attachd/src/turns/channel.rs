//! A conversation that a client knows by an id of its own, and whose replies wait for it in a feed.
//!
//! A message that is accepted gets its last entries exactly once, in order, whoever is listening and
//! whichever node dies.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use attachd_agent::Event;
use attachd_core::{Message, Result, Status};
use attachd_store::{Feed, File, Owned, Submission, Submissions, unless_gone};
use futures::StreamExt;

use super::{Outgoing, Turns};

const FEED: &str = "frames";
/// A reply that ended this long ago, and whose last entries are not written, has lost its writer.
const ORPHAN_TIME: Duration = Duration::from_secs(2);
const QUEUE_POLL: Duration = Duration::from_millis(100);

/// A door's words for a reply. Each string is one entry of the feed.
pub(crate) trait Narrator: Send + Sync {
    /// For what the reply adds to its plain text.
    fn text(&self, text: &str) -> Vec<String>;

    /// For news of a model that is being waited for.
    fn waiting(&self, message: &str) -> String;

    /// For the finished reply, and the files that it made.
    fn ending(&self, reply: &Message, files: &[File]) -> Vec<String>;
}

#[derive(Clone)]
pub(crate) struct Channel {
    pub(super) turns: Turns,
    owned: Owned,
    pub(super) skey: String,
    pub(super) feed: Feed,
    narrator: Arc<dyn Narrator>,
    idle: Duration,
    /// Whether it was there before it was opened.
    pub(crate) is_resumed: bool,
    /// The last entry of the last reply that a listener heard to its end, when it was opened.
    pub(super) heard: Option<u64>,
}

/// Since when the oldest open submission has been seen to have an ended reply.
pub(super) struct Orphan {
    id: String,
    since: Instant,
}

impl Channel {
    /// Finds or makes the channel `id`. It ends after `idle` without a message.
    pub(crate) async fn open(turns: Turns, id: &str, idle: Duration, narrator: Arc<dyn Narrator>) -> Result<Self> {
        let owned = turns.owned()?.clone();
        let channels = owned.channels(turns.account.door.clone());
        let found = unless_gone(channels.get::<Option<u64>>(id).await)?;
        let is_resumed = found.is_some();
        let attachd_store::Channel { skey, state: heard, .. } = match found {
            Some(channel) => channel,
            None => channels.create(id, &Some(0), idle).await?,
        };
        Ok(Self { feed: owned.feed(&skey, FEED), turns, owned, skey, narrator, idle, is_resumed, heard })
    }

    pub(super) async fn mark_heard(&mut self, entry: u64) -> Result<()> {
        if self.heard.replace(entry) == Some(entry) {
            return Ok(());
        }
        let channel = attachd_store::Channel { id: String::new(), skey: self.skey.clone(), state: self.heard };
        self.owned.channels(self.turns.account.door.clone()).save(&channel, self.idle).await
    }

    pub(crate) async fn has_received(&self, id: &str) -> Result<bool> {
        Ok(self.submissions().find::<()>(id, Some(&self.skey)).await?.is_some())
    }

    /// Whether a message has yet to get its last entries.
    pub(crate) async fn is_busy(&self) -> Result<bool> {
        Ok(self.oldest_open().await?.is_some())
    }

    /// Stores a message under `id`, starts its reply, and adds the entry `accepted`.
    pub(crate) async fn submit(&self, id: String, outgoing: Outgoing, accepted: String) -> Result<()> {
        self.owned.channels(self.turns.account.door.clone()).renew(&self.skey, self.idle).await?;
        let rkey = self.turns.send(&self.skey, outgoing).await?.reply_rkey.unwrap_or_default();
        let submission = Submission { id, skey: self.skey.clone(), rkey, state: () };
        self.submissions().announce(&submission, &self.feed, accepted).await?;
        let channel = self.clone();
        self.turns.account.app.work.spawn(async move {
            if let Err(error) = channel.narrate(&submission).await {
                tracing::warn!(%error, "a reply is left for its listener to finish");
            }
        });
        Ok(())
    }

    pub(crate) async fn cancel_first(&self) -> Result<bool> {
        self.turns.cancel_first(&self.skey).await
    }

    /// Stops every reply, and counts them.
    pub(crate) async fn cancel(&self) -> Result<usize> {
        self.turns.cancel_all(&self.skey).await
    }

    /// The id of the oldest open submission. Called again and again, it ends one whose writer has died.
    pub(super) async fn settle(&self, orphan: &mut Option<Orphan>) -> Result<Option<String>> {
        let Some(oldest) = self.oldest_open().await? else { return Ok(None) };
        let since = orphan.take().filter(|seen| seen.id == oldest.id).map_or_else(Instant::now, |seen| seen.since);
        if self.turns.account.records().message(&self.skey, &oldest.rkey).await?.status != Some(Status::Pending) {
            *orphan = Some(Orphan { id: oldest.id.clone(), since });
            if since.elapsed() > ORPHAN_TIME {
                self.finish(&oldest).await?;
            }
        }
        Ok(Some(oldest.id))
    }

    async fn narrate(&self, submission: &Submission<()>) -> Result<()> {
        let mut batches = self.turns.follow(&self.skey, &submission.rkey).await?.ready_chunks(128);
        // Replies keep the order of their messages.
        let mut orphan = None;
        while self.settle(&mut orphan).await?.is_some_and(|oldest| oldest != submission.id) {
            tokio::time::sleep(QUEUE_POLL).await;
        }
        let mut has_text = false;
        while let Some(batch) = batches.next().await {
            let mut entries = Vec::new();
            for event in batch {
                entries.extend(self.entries_for(event?, &mut has_text));
            }
            if !entries.is_empty() {
                self.submissions().tell(submission, &self.feed, &entries).await?;
                self.ring();
            }
        }
        self.finish(submission).await
    }

    fn entries_for(&self, event: Event, has_text: &mut bool) -> Vec<String> {
        if let Some(message) = event.as_waiting() {
            return vec![self.narrator.waiting(message)];
        }
        event.into_text(has_text).map(|text| self.narrator.text(&text)).unwrap_or_default()
    }

    async fn finish(&self, submission: &Submission<()>) -> Result<()> {
        let reply = self.turns.account.records().message(&self.skey, &submission.rkey).await?;
        let occasion = format!("{} {}", self.skey, submission.rkey);
        let files = self.turns.account.documents.files()?.add_outputs(&reply, &occasion, None).await?;
        self.submissions().close(submission, &self.feed, &self.narrator.ending(&reply, &files)).await?;
        self.ring();
        Ok(())
    }

    async fn oldest_open(&self) -> Result<Option<Submission<()>>> {
        Ok(self.submissions().open(&self.skey).await?.into_iter().next())
    }

    fn ring(&self) {
        self.turns.account.app.node.bells.ring(&self.turns.conversation_key(&self.skey));
    }

    fn submissions(&self) -> Submissions {
        self.owned.submissions(self.turns.account.door.clone())
    }
}
