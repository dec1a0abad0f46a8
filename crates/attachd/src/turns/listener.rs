//! Reading a channel's feed as it grows.

use std::{collections::HashMap, time::Duration};

use attachd_core::Result;
pub(crate) use attachd_store::FeedEntry;
use attachd_store::{Feed, FeedSpan};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Channel, channel::Orphan};

/// While a reply is due, which another node may be writing.
const WAITING_POLL: Duration = Duration::from_millis(150);
/// For a message that another node has accepted.
const SHARED_POLL: Duration = Duration::from_secs(3);

/// Wakes this node's listeners when it adds to their feed.
#[derive(Default)]
pub(super) struct Bells(Mutex<HashMap<String, watch::Sender<()>>>);

impl Bells {
    fn listen(&self, conversation: String) -> watch::Receiver<()> {
        let mut bells = self.0.lock();
        if bells.len() == bells.capacity() {
            bells.retain(|_, bell| !bell.is_closed());
        }
        bells.entry(conversation).or_default().subscribe()
    }

    pub(super) fn ring(&self, conversation: &str) {
        if let Some(bell) = self.0.lock().get(conversation) {
            bell.send_replace(());
        }
    }
}

pub(crate) struct Listener {
    channel: Channel,
    bell: watch::Receiver<()>,
    orphan: Option<Orphan>,
    /// The feed when listening began.
    pub(crate) span: FeedSpan,
    /// The number of the last entry that was delivered.
    pub(crate) cursor: u64,
    /// Whether a message has yet to get its last entries.
    pub(crate) is_waiting: bool,
}

impl Listener {
    /// Listens from the entry after `since`, or else from the first reply that nobody has heard to its end.
    pub(crate) async fn new(channel: Channel, since: Option<u64>) -> Result<Self> {
        let bell = channel.turns.account.app.node.bells.listen(channel.turns.conversation_key(&channel.skey));
        let span = channel.feed.span().await?;
        let cursor = since.or(channel.heard).map_or(span.newest, |since| since.min(span.newest));
        Ok(Self { is_waiting: channel.is_resumed, channel, bell, orphan: None, span, cursor })
    }

    /// Waits until the feed may have grown.
    pub(crate) async fn stirred(&mut self) {
        let poll = if self.is_waiting {
            WAITING_POLL
        } else if self.channel.turns.account.app.store.is_shared() {
            SHARED_POLL
        } else {
            Duration::MAX
        };
        let _ = tokio::time::timeout(poll, self.bell.changed()).await;
    }

    /// Delivers what the feed has gained. After a failure, the next call goes on from where this stopped.
    pub(crate) async fn catch_up<F: Future<Output = ()>>(&mut self, deliver: impl Fn(FeedEntry) -> F) -> Result<()> {
        self.bell.mark_unchanged();
        // Asked before the feed is read, so that a last entry cannot slip between the two.
        let is_waiting = self.channel.settle(&mut self.orphan).await?.is_some();
        loop {
            let page = self.channel.feed.after(self.cursor).await?;
            let is_last_page = page.len() < Feed::PAGE;
            for entry in page {
                self.cursor = entry.number;
                if !entry.body.is_empty() {
                    deliver(entry).await;
                }
            }
            if is_last_page {
                self.is_waiting = is_waiting;
                return if is_waiting { Ok(()) } else { self.channel.mark_heard(self.cursor).await };
            }
        }
    }
}
