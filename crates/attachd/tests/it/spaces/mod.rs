//! Spaces users, against the stand-in PDS.

mod chat;
mod migrate;
mod peers;
mod sign_in;

use crate::harness::*;

async fn start(settings: Value) -> (Pds, Server) {
    let pds = Pds::start().await;
    let server = Server::with(merged(on_disk(), json!({"atproto": merged(pds.settings(), settings)}))).await;
    (pds, server)
}
