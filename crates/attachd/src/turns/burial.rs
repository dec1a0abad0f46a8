//! Turns whose process has died end as errors, rather than pending for ever.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Message, Result, Status};
use attachd_store::{Record, TurnKey};
use futures::{TryStreamExt, stream};

use crate::App;

pub(super) const CUT_OFF: &str = "The server stopped before this reply was finished. Send the message again.";

impl App {
    /// Ends the turns that have had no heartbeat for `silence`.
    pub(crate) async fn bury_turns(&self, silence: Duration) -> Result<()> {
        let mut dead = self.store.adopt_silent_turns(&self.turns.node, silence).await?;
        dead.retain(|key| !self.turns.live().contains_key(key));
        // All at once, since each may wait for a PDS that hangs.
        stream::iter(dead.into_iter().map(Ok)).try_for_each_concurrent(64, |key| self.bury(key)).await
    }

    async fn bury(&self, key: TurnKey) -> Result<()> {
        match self.mark_cut_off(&key).await {
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unauthorized) => {
                tracing::warn!(%error, "a dead turn could not be ended yet");
                Ok(())
            }
            _ => self.store.end_turn(&key).await,
        }
    }

    async fn mark_cut_off(&self, key: &TurnKey) -> Result<()> {
        let user = self.store.user(key.owner.as_str()).await?.ok_or_else(|| Error::not_found("user"))?;
        let records = self.account(user, key.door)?.records();
        let mut value = records.message(&key.skey, &key.rkey).await?;
        if !cut_off(&mut value) {
            return Ok(());
        }
        records.put(&key.skey, &[Record { rkey: key.rkey.clone(), value }]).await
    }
}

/// Ends a reply that is pending with nobody to write it. False if it had ended.
pub(super) fn cut_off(reply: &mut Message) -> bool {
    let is_pending = reply.status == Some(Status::Pending);
    if is_pending {
        (reply.status, reply.error) = (Some(Status::Error), Some(CUT_OFF.to_owned()));
    }
    is_pending
}
