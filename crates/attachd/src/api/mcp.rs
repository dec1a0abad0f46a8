//! The MCP door: `/mcp`, by streamable HTTP. It keeps no sessions, so any node answers any request.

use std::sync::Arc;

use attachd_documents::Door;
use axum::{Router, body::Body, extract::Request, response::Response, routing::any};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use super::{Wiring, error::problem};
use crate::{
    App,
    account::Account,
    mcp::{Server, Stored},
};

pub(super) const WIRING: Wiring = Wiring { door: Door::named("mcp"), prefixes: &["/mcp"], routes, envelope: problem };

fn routes() -> Router<App> {
    Router::new().route("/mcp", any(serve))
}

async fn serve(account: Account, request: Request) -> Response {
    // Each request has a token, so no page can use a browser to reach this under another name.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    config.legacy_session_mode = false;
    config.json_response = true;
    let server = move || Ok(Server::new(account.clone(), Stored::default()));
    StreamableHttpService::new(server, Arc::new(NeverSessionManager::default()), config)
        .handle(request)
        .await
        .map(Body::new)
}
