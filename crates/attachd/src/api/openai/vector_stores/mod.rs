//! `/v1/vector_stores`, which are collections.

mod batches;
mod files;
pub(super) mod search;

use attachd_core::Result;
use attachd_documents::Collection;
use attachd_store::{About, Counts};
use axum::{
    Json, Router,
    extract::{Path, Query},
    http::HeaderValue,
    middleware::map_response,
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::paging::{self, Paging};
use crate::{
    App,
    account::Account,
    api::{error::ApiResult, fields::refuse, json::JsonBody, settings::Settings},
    clock,
};

/// How long the SDKs wait before they ask again how far a file is. Their own default is a second or five.
const POLL_MILLISECONDS: &str = "100";

type Fields = JsonBody<Map<String, Value>>;

pub(super) fn routes() -> Router<App> {
    let with_poll_time = async |mut response: Response| {
        response.headers_mut().insert("openai-poll-after-ms", HeaderValue::from_static(POLL_MILLISECONDS));
        response
    };
    Router::new()
        .route("/v1/vector_stores", post(create).get(list))
        .route("/v1/vector_stores/{id}", get(retrieve).post(update).delete(delete))
        .route("/v1/vector_stores/{id}/search", post(search::search))
        .route("/v1/vector_stores/{id}/files", post(files::create).get(files::list))
        .route("/v1/vector_stores/{id}/files/{file}", get(files::retrieve).post(files::update).delete(files::delete))
        .route("/v1/vector_stores/{id}/files/{file}/content", get(files::content))
        .route("/v1/vector_stores/{id}/file_batches", post(batches::create))
        .route("/v1/vector_stores/{id}/file_batches/{batch}", get(batches::retrieve))
        .route("/v1/vector_stores/{id}/file_batches/{batch}/cancel", post(batches::cancel))
        .route("/v1/vector_stores/{id}/file_batches/{batch}/files", get(batches::files))
        .route_layer(map_response(with_poll_time))
}

async fn open(account: &Account, id: &str) -> Result<Collection> {
    account.documents.collections()?.open(id).await
}

fn file_counts(counts: Counts) -> Value {
    json!({
        "in_progress": counts.waiting, "completed": counts.ready, "failed": counts.failed,
        "cancelled": counts.cancelled, "total": counts.total(),
    })
}

async fn described(collection: &Collection) -> Result<Value> {
    let (record, counts) = (&collection.record, collection.items.counts(None).await?);
    let status = match counts.waiting {
        _ if record.is_expired() => "expired",
        0 => "completed",
        _ => "in_progress",
    };
    let About { name, description, metadata, idle_days } = &record.about;
    Ok(json!({
        "id": record.id, "object": "vector_store", "name": name, "description": description, "metadata": metadata,
        "status": status, "file_counts": file_counts(counts), "usage_bytes": counts.bytes,
        "created_at": clock::seconds(record.created_at), "last_active_at": clock::seconds(record.active_at),
        "expires_after": idle_days.map(|days| json!({"anchor": "last_active_at", "days": days})),
        "expires_at": record.expires_at.map(clock::seconds),
    }))
}

#[derive(Deserialize)]
struct Expiry {
    anchor: String,
    days: u32,
}

/// `about`, with what the request says in place of what it had.
fn with_fields(about: About, fields: &mut Settings) -> Result<About> {
    let expiry: Option<Expiry> = fields.take("expires_after", "an anchor and a number of days")?;
    if expiry.as_ref().is_some_and(|expiry| expiry.anchor != "last_active_at") {
        return Err(refuse("expires_after.anchor", "must be last_active_at."));
    }
    Ok(About {
        name: fields.take("name", "a string")?.unwrap_or(about.name),
        description: fields.take("description", "a string")?.or(about.description),
        metadata: fields.take("metadata", "an object")?.unwrap_or(about.metadata),
        idle_days: expiry.map(|expiry| expiry.days).or(about.idle_days),
    })
}

async fn create(account: Account, JsonBody(fields): Fields) -> ApiResult<Json<Value>> {
    let mut fields = Settings::new(fields);
    let about = with_fields(About::default(), &mut fields)?;
    files::check_chunking(&mut fields)?;
    let ids = fields.take("file_ids", "a list of strings")?.unwrap_or_default();
    fields.end()?;
    let items = files::new_items(&account, ids, None).await?;
    let collection = account.documents.collections()?.create(&about).await?;
    if !items.is_empty() {
        collection.add(&items).await?;
    }
    Ok(Json(described(&collection).await?))
}

async fn list(account: Account, Query(paging): Query<Paging>) -> ApiResult<Json<Value>> {
    let all = account.documents.collections()?.list().await?;
    let (page, has_more) = paging.of_sorted(all, |collection| &collection.record.id)?;
    let mut data = Vec::new();
    for collection in &page {
        data.push(described(collection).await?);
    }
    Ok(Json(paging::page(data, has_more)))
}

async fn retrieve(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Ok(Json(described(&open(&account, &id).await?).await?))
}

async fn update(account: Account, Path(id): Path<String>, JsonBody(fields): Fields) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    let mut about = collection.record.about.clone();
    let is_cleared = |name: &str| fields.get(name).is_some_and(Value::is_null);
    about.idle_days.take_if(|_| is_cleared("expires_after"));
    about.metadata.retain(|_, _| !is_cleared("metadata"));
    let mut fields = Settings::new(fields);
    let about = with_fields(about, &mut fields)?;
    fields.end()?;
    Ok(Json(described(&collection.describe(&about).await?).await?))
}

async fn delete(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    account.deletion().collection(&open(&account, &id).await?).await?;
    Ok(Json(json!({"id": id, "object": "vector_store.deleted", "deleted": true})))
}
