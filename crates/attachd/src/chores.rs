//! What a server does in the background.

use std::time::Duration;

use attachd_core::Result;

use crate::App;

const DAY: Duration = Duration::from_secs(86_400);
/// How long a sweep that has begun keeps other nodes off. If its node dies, another takes over then.
const SWEEP_TIME: Duration = Duration::from_secs(3600);
/// A turn with no heartbeat for this long has lost its node.
const SILENCE: Duration = Duration::from_secs(15);

pub(crate) async fn start(app: &App) -> Result<()> {
    // A server that is alone knows that every turn on record was cut off.
    let claim = app.store.claim()?;
    app.bury_turns(if claim.is_some() { Duration::ZERO } else { SILENCE }).await?;
    app.ingest.warm().await?;
    every(app, Duration::from_secs(3), move |app| {
        let _held = &claim;
        app.agent.end_idle_sessions();
        async move {
            let buried = app.bury_turns(SILENCE).await;
            if buried.is_err() {
                // No node could beat while the catalog was away, so the living get time to show it.
                while app.store.has_users().await.is_err() {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                tokio::time::sleep(SILENCE).await;
            }
            buried
        }
    });
    every(app, Duration::from_secs(600), sweep);
    every(app, Duration::from_secs(60), async |app: App| {
        app.rate.iter().for_each(crate::rate::Rate::forget_idle_users);
        app.store.end_expired().await
    });
    Ok(())
}

fn every<F: Future<Output = Result<()>> + Send>(
    app: &App,
    period: Duration,
    chore: impl Fn(App) -> F + Send + 'static,
) {
    let app = app.clone();
    tokio::spawn(async move {
        loop {
            if let Err(error) = chore(app.clone()).await {
                tracing::warn!(%error, "background work failed, and will be tried again");
            }
            tokio::time::sleep(period).await;
        }
    });
}

async fn sweep(app: App) -> Result<()> {
    if app.store.take_lease("sweep", SWEEP_TIME).await? {
        let swept = app.store.sweep(DAY, false, &|_| {}).await?;
        app.store.set_lease("sweep", DAY).await?;
        tracing::info!(blobs = swept.blobs, bytes = swept.bytes, "swept");
    }
    Ok(())
}
