//! Turns whose process has died end as errors, rather than pending for ever.

use std::time::Duration;

use attachd_core::{ErrorKind, Message, Result, Status};
use attachd_store::{Record, Register, TurnKey};
use futures::{TryStreamExt, stream};

use crate::{App, sign_in::SignIn};

pub(super) const CUT_OFF: &str = "The server stopped before this reply was finished. Send the message again.";

/// Ends the turns that have had no heartbeat for `silence`.
pub(crate) async fn recover(app: &App, silence: Duration) -> Result<()> {
    let mut dead = Register::of(&app.store).adopt_silent(&app.node.id, silence).await?;
    dead.retain(|key| !app.node.live().contains_key(key));
    // All at once, since each may wait for a PDS that hangs.
    stream::iter(dead.into_iter().map(Ok)).try_for_each_concurrent(64, |key| end(app, key)).await
}

async fn end(app: &App, key: TurnKey) -> Result<()> {
    match mark_cut_off(app, &key).await {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unauthorized) => {
            tracing::warn!(%error, "a dead turn could not be ended yet");
            Ok(())
        }
        _ => Register::of(&app.store).end(&key).await,
    }
}

async fn mark_cut_off(app: &App, key: &TurnKey) -> Result<()> {
    let records = SignIn::to(app).on_behalf_of(&key.owner, key.door.clone()).await?.records();
    let mut value = records.message(&key.skey, &key.rkey).await?;
    if !cut_off(&mut value) {
        return Ok(());
    }
    records.put(&key.skey, &[Record { rkey: key.rkey.clone(), value }]).await
}

/// Ends a reply that is pending with nobody to write it. False if it had ended.
pub(super) fn cut_off(reply: &mut Message) -> bool {
    let is_pending = reply.status == Some(Status::Pending);
    if is_pending {
        reply.status = Some(Status::Error);
        reply.error = Some(CUT_OFF.to_owned());
    }
    is_pending
}
