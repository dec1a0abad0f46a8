//! Routes for load balancers.

use axum::{Router, routing::get};

use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/healthz", get("ok\n"))
}
