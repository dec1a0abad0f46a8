//! Accepting connections, and draining them at the end.

mod holding;
mod lobby;
mod socket;

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Router,
    http::{Request, StatusCode},
    response::Response,
};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};

pub(crate) use self::{
    holding::{drawing_on, holding},
    lobby::Guest,
    socket::Inflow,
};
use self::{
    lobby::{Lobby, Returning},
    socket::Socket,
};
use crate::App;

/// What a connection may buffer. It bounds the headers, and the memory that each upload takes.
const BUFFER_BYTES: usize = 256 << 10;
/// With the usual 128, one user's burst of connections makes another's wait a second or more to be tried again.
const BACKLOG: u32 = 4096;

/// Listens on the first of a name's addresses that can be had.
pub(crate) async fn listen(name: &str) -> io::Result<TcpListener> {
    let listen_on = |address: SocketAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    let mut listener = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in lookup_host(name).await? {
        listener = listener.or_else(|_| listen_on(address));
    }
    listener
}

/// Serves `router` until the app starts to drain.
pub(crate) async fn accept(app: App, listener: TcpListener, router: Router) {
    let lobby = Lobby::default();
    while let Some(accepted) = app.draining.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => drop(app.work.spawn(converse(app.clone(), stream, lobby.admit(), router.clone()))),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

async fn converse(app: App, stream: TcpStream, guest: Guest, router: Router) {
    let limits = &app.config.limits;
    let guest = Arc::new(guest);
    let socket = Socket::new(stream, limits.stall_timeout(), guest.clone());
    let inflow = socket.inflow();
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(inflow.clone());
        answer(request, router.clone(), guest.clone())
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(Duration::from_secs(limits.header_timeout_seconds))
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(socket), service)
        .with_upgrades();
    tokio::pin!(connection);
    // A connection's failure is its client's business.
    tokio::select! {
        _ = connection.as_mut() => {}
        () = guest.evicted.cancelled() => {}
        () = app.draining.cancelled() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

/// With a new request the connection is the lobby's newest. It leaves once the request's user is known.
async fn answer(mut request: Request<Incoming>, router: Router, guest: Arc<Guest>) -> Result<Response, Infallible> {
    guest.enter();
    request.extensions_mut().insert(guest.clone());
    let response = TowerToHyperService::new(router).call(request).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        return Ok(response);
    }
    Ok(response.map(|body| holding(body, Returning(guest))))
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
