//! Routes for load balancers and monitoring.

use std::time::Duration;

use attachd_core::{Cid, Error, ErrorKind};
use axum::{
    Router,
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
    routing::get,
};

use super::{auth, error::ApiResult};
use crate::{App, app::public_message};

const PATIENCE: Duration = Duration::from_secs(3);

pub(super) fn routes() -> Router<App> {
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics))
}

async fn ready(State(app): State<App>) -> ApiResult<&'static str> {
    let why = match tokio::time::timeout(PATIENCE, app.ping()).await {
        _ if app.draining.is_cancelled() => "The server is stopping.".to_owned(),
        Ok(Ok(())) => return Ok("ok\n"),
        // Reading and deleting still work, and a node that is out of routing could never be freed.
        Ok(Err(error)) if error.kind() == ErrorKind::InsufficientStorage => return Ok("ok, but the disk is full\n"),
        Ok(Err(error)) => public_message(&error),
        Err(_) => "The server's storage does not answer.".to_owned(),
    };
    Err(Error::new(ErrorKind::Unavailable, why).into())
}

async fn metrics(State(app): State<App>, headers: HeaderMap) -> ApiResult<impl IntoResponse> {
    let settings = &app.config.metrics;
    // Digests are compared, so that the time taken says nothing of the token.
    let is_right =
        |given: &str| !settings.token.is_empty() && Cid::of(given.as_bytes()) == Cid::of(settings.token.as_bytes());
    if !settings.public && !auth::bearer(&headers).is_some_and(is_right) {
        return Err(Error::new(ErrorKind::Unauthorized, "Metrics need the token that metrics.token sets.").into());
    }
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.text()?))
}
