//! Turns whose process has died end as errors, rather than pending for ever.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result, Status};
use attachd_store::{Record, TurnKey};

use crate::App;

pub(super) const CUT_OFF: &str = "The server stopped before this reply was finished. Send the message again.";

impl App {
    /// Ends the turns that have had no heartbeat for `silence`.
    pub(crate) async fn bury_turns(&self, silence: Duration) -> Result<()> {
        for key in self.store.adopt_silent_turns(&self.turns.node, silence).await? {
            if self.turns.live().contains_key(&key) {
                continue;
            }
            match self.mark_cut_off(&key).await {
                Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unauthorized) => {
                    tracing::warn!(%error, "a dead turn could not be ended yet");
                }
                _ => self.store.end_turn(&key).await?,
            }
        }
        Ok(())
    }

    async fn mark_cut_off(&self, key: &TurnKey) -> Result<()> {
        let user = self.store.user(key.owner.as_str()).await?.ok_or_else(|| Error::not_found("user"))?;
        let records = self.account(user, key.door)?.records();
        let mut value = records.message(&key.skey, &key.rkey).await?;
        if value.status != Some(Status::Pending) {
            return Ok(());
        }
        (value.status, value.error) = (Some(Status::Error), Some(CUT_OFF.to_owned()));
        records.put(&key.skey, &[Record { rkey: key.rkey.clone(), value }]).await
    }
}
