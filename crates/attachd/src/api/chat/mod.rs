//! The chat door: `/api`.

mod attachments;
mod blobs;
mod collections;
mod conversations;
mod files;
mod items;
mod links;
mod loader;
mod messages;
mod pages;
mod reading;
mod session;
mod sharing;
mod stored;
mod usage;

use attachd_store::Door;
use axum::{Json, Router, routing::get};
use utoipa::{
    OpenApi,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Wiring,
    error::{Problem, problem},
};
use crate::App;

pub(super) const WIRING: Wiring = Wiring { door: Door::CHAT, prefixes: &["/api"], routes, envelope: problem };

type ClearCache = [(&'static str, &'static str); 1];
/// A browser keeps blobs and pictures of pages for long, and would go on showing those that are deleted.
const CLEAR_CACHE: ClearCache = [("clear-site-data", "\"cache\"")];

#[derive(OpenApi)]
#[openapi(
    info(title = "attachd chat API", license(name = "MIT OR Apache-2.0")),
    security(("token" = [])),
    components(schemas(Problem)),
)]
struct Document;

fn routes() -> Router<App> {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(attachments::upload))
        .routes(routes!(attachments::types))
        .routes(routes!(attachments::part, attachments::take_back))
        .routes(routes!(attachments::progress))
        .routes(routes!(stored::stored_content))
        .routes(routes!(stored::stored_reading))
        .routes(routes!(stored::stored_page))
        .routes(routes!(stored::stored_picture))
        .routes(routes!(collections::create_collection, collections::list_collections))
        .routes(routes!(collections::read_collection, collections::rename_collection, collections::delete_collection))
        .routes(routes!(collections::readers, collections::share_collection))
        .routes(routes!(items::list_items, items::upload_item))
        .routes(routes!(items::add_item, items::remove_item))
        .routes(routes!(items::search_items))
        .routes(routes!(files::files))
        .routes(routes!(files::remove))
        .routes(routes!(session::me))
        .routes(routes!(session::models))
        .routes(routes!(usage::usage))
        .routes(routes!(session::read, session::start, session::end))
        .routes(routes!(conversations::create, conversations::list))
        .routes(routes!(conversations::read, conversations::change, conversations::delete))
        .routes(routes!(messages::send))
        .routes(routes!(messages::message, conversations::delete_message))
        .routes(routes!(messages::regenerate))
        .routes(routes!(messages::stream))
        .routes(routes!(messages::cancel))
        .routes(routes!(blobs::download))
        .routes(routes!(pages::page))
        .routes(routes!(pages::picture))
        .routes(routes!(reading::reading))
        .routes(routes!(reading::shared_reading))
        .routes(routes!(sharing::audience, sharing::share))
        .routes(routes!(sharing::shared))
        .routes(routes!(sharing::shared_blob))
        .routes(routes!(sharing::shared_page))
        .routes(routes!(sharing::shared_picture))
        .routes(routes!(links::follow))
        .routes(routes!(loader::process))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    router.route("/api/openapi.json", get(Json(document)))
}
