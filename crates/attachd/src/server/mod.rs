//! Accepting connections, and draining them at the end.

mod socket;

use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::{TcpListener, TcpStream};

use self::socket::Socket;
use crate::App;

/// What a connection may buffer. It bounds the headers, and the memory that each upload takes.
const BUFFER_BYTES: usize = 256 << 10;

/// Serves `router` until the app starts to drain.
pub(crate) async fn accept(app: App, listener: TcpListener, router: Router) {
    while let Some(accepted) = app.draining.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => drop(app.work.spawn(converse(app.clone(), stream, router.clone()))),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

async fn converse(app: App, stream: TcpStream, router: Router) {
    let limits = &app.config.limits;
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(Duration::from_secs(limits.header_timeout_seconds))
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(Socket::new(stream, limits.stall_timeout())), TowerToHyperService::new(router))
        .with_upgrades();
    tokio::pin!(connection);
    // A connection's failure is its client's business.
    if app.draining.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Lets requests and replies under way finish. Those that outlast the limit end as errors, on record.
pub(crate) async fn drain(app: &App) {
    app.draining.cancel();
    app.work.close();
    let limit = Duration::from_secs(app.config.limits.drain_seconds);
    if tokio::time::timeout(limit, app.work.wait()).await.is_err() {
        app.node.halted.cancel();
        let _ = tokio::time::timeout(Duration::from_secs(3), app.work.wait()).await;
    }
    let _ = tokio::time::timeout(Duration::from_secs(15), app.agent.end_all_sandboxes()).await;
    let _ = tokio::time::timeout(Duration::from_secs(1), app.store.close()).await;
}
