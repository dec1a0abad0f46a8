//! What a server does when no request asks it to.

use std::time::Duration;

use attachd_core::Result;
use attachd_store::{Lease, Sweep, Sweeper, Users};

use crate::{App, deletion, turns};

const DAY: Duration = Duration::from_secs(86_400);
/// How long a sweep that has begun keeps other nodes off. If its node dies, another takes over then.
const SWEEP_TIME: Duration = Duration::from_secs(3600);
/// A turn or a reading with no heartbeat for this long has lost its node.
const SILENCE: Duration = Duration::from_secs(15);

pub(crate) async fn start(app: &App) -> Result<()> {
    // A server that is alone knows that all the work on record was cut off.
    let claim = app.store.claim()?;
    recover(app, if claim.is_some() { Duration::ZERO } else { SILENCE }).await?;
    for gap in app.library.extractor().warm().await? {
        tracing::warn!("parsers are not fully confined: {gap}");
    }
    every(app, Duration::from_secs(3), move |app| {
        let _held = &claim;
        app.agent.end_idle_sandboxes();
        watch_other_nodes(app)
    });
    every(app, Duration::from_secs(1), |app| async move { deletion::forget_deleted(&app).await });
    fill_collections(app);
    every(app, Duration::from_secs(5), |app| async move {
        app.agent.settle().await;
        app.agent.ask_servers().await;
        Ok(())
    });
    every(app, Duration::from_secs(600), sweep);
    every(app, Duration::from_secs(60), forget_expired);
    Ok(())
}

/// Takes up the collections that no node is filling, such as those that a crash has left.
pub(crate) fn fill_collections(app: &App) {
    every(app, Duration::from_secs(1), |app| async move { app.library.fill_collections().await });
}

fn every<F: Future<Output = Result<()>> + Send>(app: &App, period: Duration, work: impl Fn(App) -> F + Send + 'static) {
    let app = app.clone();
    tokio::spawn(async move {
        loop {
            if let Err(error) = work(app.clone()).await {
                tracing::warn!(%error, "background work failed, and will be tried again");
            }
            tokio::time::sleep(period).await;
        }
    });
}

async fn recover(app: &App, silence: Duration) -> Result<()> {
    turns::recover(app, silence).await?;
    app.library.resume_readings(silence).await
}

async fn watch_other_nodes(app: App) -> Result<()> {
    let recovered = recover(&app, SILENCE).await;
    if recovered.is_err() {
        // No node could beat while the catalog was away, so the living get time to show it.
        while Users::of(&app.store).exist().await.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        tokio::time::sleep(SILENCE).await;
    }
    recovered
}

async fn sweep(app: App) -> Result<()> {
    if let Some(lease) = Lease::take(&app.store, "sweep", SWEEP_TIME).await? {
        let swept = sweeper(&app).sweep(DAY, Sweep::Remove, &|_| {}).await?;
        lease.extend(DAY).await?;
        tracing::info!(blobs = swept.blobs, bytes = swept.bytes, "swept");
    }
    Ok(())
}

async fn forget_expired(app: App) -> Result<()> {
    if let Some(rate) = &app.rate {
        rate.forget_idle_users();
    }
    sweeper(&app).end_expired().await
}

pub(crate) fn sweeper(app: &App) -> Sweeper<'_> {
    Sweeper::new(&app.store, app.config.clients.response_time())
}
