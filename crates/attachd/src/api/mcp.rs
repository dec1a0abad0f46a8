//! The MCP door: `/mcp`, by streamable HTTP. It keeps no sessions, so any node answers any request.

use std::sync::Arc;

use attachd_store::Door;
use axum::{Router, body::Body, extract::Request, response::Response, routing::any};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use super::{
    Wiring,
    error::{ApiResult, problem},
    json,
};
use crate::{
    App,
    account::Account,
    mcp::{Server, Stored},
};

pub(super) const WIRING: Wiring = Wiring { door: Door::named("mcp"), prefixes: &["/mcp"], routes, envelope: problem };

const MAX_REQUEST_BYTES: u64 = 4 << 20;

fn routes() -> Router<App> {
    Router::new().route("/mcp", any(serve))
}

async fn serve(account: Account, request: Request) -> ApiResult<Response> {
    let (parts, body) = request.into_parts();
    let json = json::checked(Request::from_parts(parts.clone(), body), MAX_REQUEST_BYTES, &account.app).await?;
    // Each request has a token, so no page can use a browser to reach this under another name.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    config.legacy_session_mode = false;
    config.json_response = true;
    let server = move || Ok(Server::new(account.clone(), Stored::new(account.documents.clone())));
    let service = StreamableHttpService::new(server, Arc::new(NeverSessionManager::default()), config);
    Ok(service.handle(Request::from_parts(parts, Body::from(json))).await.map(Body::new))
}
