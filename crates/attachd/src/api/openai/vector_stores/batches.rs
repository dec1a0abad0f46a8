//! Files that are added to a vector store together.

use attachd_core::Result;
use attachd_documents::Collection;
use attachd_store::NewItem;
use axum::{
    Json,
    extract::{Path, Query},
};
use serde_json::{Map, Value, json};

use super::{
    Fields, Paging, file_counts,
    files::{self, MAX_BATCH},
    open,
};
use crate::{
    account::Account,
    api::{error::ApiResult, fields::refuse, json::JsonBody, settings::Settings},
    clock,
};

async fn described(collection: &Collection, id: &str) -> Result<Value> {
    let (batch, counts) = (collection.items.batch(id).await?, collection.items.counts(Some(id)).await?);
    let status = match counts.waiting {
        _ if batch.is_cancelled => "cancelled",
        0 => "completed",
        _ => "in_progress",
    };
    Ok(json!({
        "id": batch.id, "object": "vector_store.files_batch", "vector_store_id": collection.record.id,
        "created_at": clock::seconds(batch.created_at), "status": status, "file_counts": file_counts(counts),
    }))
}

async fn new_items(account: &Account, mut fields: Settings) -> Result<Vec<NewItem>> {
    files::check_chunking(&mut fields)?;
    let attributes = fields.take("attributes", "an object")?;
    let ids: Vec<String> = fields.take("file_ids", "a list of strings")?.unwrap_or_default();
    let each: Vec<Map<String, Value>> = fields.take("files", "a list of objects")?.unwrap_or_default();
    fields.end()?;
    if ids.is_empty() == each.is_empty() || each.len() > MAX_BATCH {
        return Err(refuse("file_ids", format!("give either file_ids or files, with 1 to {MAX_BATCH} items.")));
    }
    let mut items = files::new_items(account, ids, attributes).await?;
    for file in each {
        items.push(files::new_item(account, Settings::new(file)).await?);
    }
    Ok(items)
}

pub(super) async fn create(
    account: Account,
    Path(id): Path<String>,
    JsonBody(fields): Fields,
) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    let batch = collection.add_batch(&new_items(&account, Settings::new(fields)).await?).await?;
    Ok(Json(described(&collection, &batch.id).await?))
}

pub(super) async fn retrieve(account: Account, Path((id, batch)): Path<(String, String)>) -> ApiResult<Json<Value>> {
    Ok(Json(described(&open(&account, &id).await?, &batch).await?))
}

pub(super) async fn cancel(account: Account, Path((id, batch)): Path<(String, String)>) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    collection.items.cancel_batch(&batch).await?;
    Ok(Json(described(&collection, &batch).await?))
}

pub(super) async fn files(
    account: Account,
    Path((id, batch)): Path<(String, String)>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    let batch = collection.items.batch(&batch).await?;
    Ok(Json(files::page(&collection, Some(batch.id), &paging).await?))
}
