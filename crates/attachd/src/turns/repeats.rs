//! A send that comes again is answered as it was the first time.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{SendKey, unless_gone};

use crate::{account::Account, clock};

/// How long another node's send is waited for, before it is taken to have died.
const SEND_TIME: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

/// Gives the message that an earlier send with this key made. Otherwise this one is to make `rkey`.
///
/// The caller holds the conversation's place among this node's senders.
pub(super) async fn made_before(
    account: &Account,
    skey: &str,
    key: Option<&SendKey>,
    rkey: &str,
) -> Result<Option<String>> {
    let Some(key) = key else { return Ok(None) };
    let sends = account.app.store.owned_by(&account.user.did).sends();
    while let Some(earlier) = sends.claim(key, rkey).await? {
        if unless_gone(account.records().message(skey, &earlier.rkey).await)?.is_some() {
            let reused = Error::new(ErrorKind::Conflict, "This Idempotency-Key has been used for another message.");
            return if earlier.is_same { Ok(Some(earlier.rkey)) } else { Err(reused) };
        }
        if account.app.store.is_shared() && earlier.began_at > clock::ago(SEND_TIME) {
            tokio::time::sleep(POLL).await;
        } else {
            sends.release(key, &earlier.rkey).await?;
        }
    }
    Ok(None)
}
