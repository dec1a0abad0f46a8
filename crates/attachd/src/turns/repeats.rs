//! A send that comes again is answered as it was the first time.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{SendKey, Sends, unless_gone};

use super::Turns;
use crate::clock;

/// How long another node's send is waited for, before it is taken to have died.
const SEND_TIME: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

impl Turns {
    /// Gives the message that an earlier send with this key made. Otherwise this one is to make `rkey`.
    ///
    /// The caller holds the conversation's place among this node's senders.
    pub(super) async fn made_before(&self, skey: &str, key: Option<&SendKey>, rkey: &str) -> Result<Option<String>> {
        let Some(key) = key else { return Ok(None) };
        while let Some(earlier) = self.sends().claim(key, rkey).await? {
            if unless_gone(self.account.records().message(skey, &earlier.rkey).await)?.is_some() {
                let reused = Error::new(ErrorKind::Conflict, "This Idempotency-Key has been used for another message.");
                return if earlier.is_same { Ok(Some(earlier.rkey)) } else { Err(reused) };
            }
            if self.account.app.store.is_shared() && earlier.began_at > clock::ago(SEND_TIME) {
                tokio::time::sleep(POLL).await;
            } else {
                self.sends().release(key, &earlier.rkey).await?;
            }
        }
        Ok(None)
    }

    fn sends(&self) -> Sends {
        self.account.app.store.owned_by(&self.account.user.did).sends()
    }
}
