//! The files of a vector store.

use attachd_core::{ErrorKind, Result};
use attachd_documents::Collection;
use attachd_limits::{Allowance, collect};
use attachd_store::{Attributes, Item, ItemListing, ItemState, NewItem, unless_gone};
use axum::{
    Extension, Json,
    extract::{Path, Query},
};
use serde_json::{Value, json};

use super::{Fields, Paging, open, paging};
use crate::{
    account::Account,
    api::{error::ApiResult, fields::refuse, json::JsonBody, settings::Settings},
    audit::{self, Action},
    clock,
};

/// OpenAI's limit for one request.
pub(super) const MAX_BATCH: usize = 2000;
/// Each is OpenAI's word, and ours.
const STATUSES: [(&str, &str); 4] =
    [("in_progress", "waiting"), ("completed", "ready"), ("failed", "failed"), ("cancelled", "cancelled")];
/// A text is held as it is read, as pages, and as JSON.
const COPIES: u64 = 4;

fn described(collection: &Collection, item: &Item) -> Value {
    let last_error = match &item.state {
        ItemState::Failed { kind, message } => {
            let code = match kind {
                ErrorKind::UnsupportedMediaType => "unsupported_file",
                ErrorKind::Unreadable | ErrorKind::PayloadTooLarge => "invalid_file",
                _ => "server_error",
            };
            Some(json!({"code": code, "message": message}))
        }
        _ => None,
    };
    let status = STATUSES.iter().find(|(_, ours)| *ours == item.state.status()).map(|(theirs, _)| theirs);
    json!({
        "id": item.id.spelled("file-"), "object": "vector_store.file", "vector_store_id": collection.record.id,
        "created_at": clock::seconds(item.created_at), "usage_bytes": item.blob.size, "status": status,
        "last_error": last_error, "attributes": item.attributes, "chunking_strategy": {"type": "other"},
        "attachd": {"path": item.path, "omissions": item.text().map(|text| &text.omissions)},
    })
}

pub(super) fn check_chunking(fields: &mut Settings) -> Result<()> {
    match fields.take::<Value>("chunking_strategy", "an object")? {
        Some(strategy) if strategy["type"] != "auto" && strategy != json!({}) => Err(refuse(
            "chunking_strategy",
            "only auto is supported: passages follow a file's own sections and tables.",
        )),
        _ => Ok(()),
    }
}

pub(super) async fn new_items(
    account: &Account,
    ids: Vec<String>,
    attributes: Option<Attributes>,
) -> Result<Vec<NewItem>> {
    if ids.len() > MAX_BATCH {
        return Err(refuse("file_ids", format!("may have at most {MAX_BATCH} items.")));
    }
    let mut items = Vec::new();
    for id in ids {
        let file = account.documents.files()?.find(&id).await.map_err(|error| error.with_field("file_ids"))?;
        items.push(NewItem::of(file, attributes.clone()));
    }
    Ok(items)
}

/// From a `file_id`, with its `attributes`.
pub(super) async fn new_item(account: &Account, mut fields: Settings) -> Result<NewItem> {
    check_chunking(&mut fields)?;
    let attributes = fields.take("attributes", "an object")?;
    let id: String = fields.take("file_id", "a string")?.ok_or_else(|| refuse("file_id", "must be a string."))?;
    fields.end()?;
    Ok(NewItem::of(account.documents.files()?.find(&id).await.map_err(|it| it.with_field("file_id"))?, attributes))
}

pub(super) async fn create(
    account: Account,
    Path(id): Path<String>,
    JsonBody(fields): Fields,
) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    let item = new_item(&account, Settings::new(fields)).await?;
    collection.add(std::slice::from_ref(&item)).await?;
    Ok(Json(described(&collection, &collection.items.get(item.file.id).await?)))
}

pub(super) async fn list(
    account: Account,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Value>> {
    Ok(Json(page(&open(&account, &id).await?, None, &paging).await?))
}

/// Of all of them, or of one batch.
pub(super) async fn page(collection: &Collection, batch: Option<String>, paging: &Paging) -> Result<Value> {
    let ours = |status: &String| {
        let known = STATUSES.iter().find(|(theirs, _)| theirs == status);
        known
            .map(|(_, ours)| *ours)
            .ok_or_else(|| refuse("filter", "must be in_progress, completed, failed or cancelled."))
    };
    let status = paging.filter.as_ref().map(ours).transpose()?;
    let (limit, newest_first) = (paging.limit()?, paging.is_newest_first()?);
    let goes_back = paging.before.is_some() && paging.after.is_none();
    let after = match paging.after.as_ref().or(paging.before.as_ref()) {
        // A client that deletes files as it lists them has deleted all before this one too.
        Some(id) => unless_gone(collection.items.get(id.parse()?).await)?.map(|item| item.created_at),
        None => None,
    };
    let listing =
        ItemListing { status, batch, words: None, after, newest_first: newest_first != goes_back, limit: limit + 1 };
    let mut items = collection.items.list(&listing).await?;
    let end = items.iter().position(|item| paging.before.as_ref().is_some_and(|id| id.parse() == Ok(item.id)));
    items.truncate(end.unwrap_or(usize::MAX));
    let has_more = items.len() > limit;
    items.truncate(limit);
    if goes_back {
        items.reverse();
    }
    Ok(paging::page(items.iter().map(|item| described(collection, item)).collect(), has_more))
}

pub(super) async fn retrieve(account: Account, Path((id, file)): Path<(String, String)>) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    Ok(Json(described(&collection, &collection.items.get(file.parse()?).await?)))
}

pub(super) async fn update(
    account: Account,
    Path((id, file)): Path<(String, String)>,
    JsonBody(fields): Fields,
) -> ApiResult<Json<Value>> {
    let (collection, mut fields) = (open(&account, &id).await?, Settings::new(fields));
    let attributes = fields.take("attributes", "an object")?.unwrap_or_default();
    fields.end()?;
    Ok(Json(described(&collection, &collection.set_attributes(file.parse()?, &attributes).await?)))
}

pub(super) async fn delete(account: Account, Path((id, file)): Path<(String, String)>) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    account.deletion().items(&collection, vec![collection.items.get(file.parse()?).await?.id]).await?;
    Ok(Json(json!({"id": file, "object": "vector_store.file.deleted", "deleted": true})))
}

/// Its text, with an item for each page.
pub(super) async fn content(
    account: Account,
    Extension(memory): Extension<Allowance>,
    Path((id, file)): Path<(String, String)>,
) -> ApiResult<Json<Value>> {
    let collection = open(&account, &id).await?;
    let item = collection.items.get(file.parse()?).await;
    let item = account.audit().outcome(Action::Download, audit::file_id(&file), Some(id), item).await?;
    if item.text().is_none() {
        return Err(attachd_core::Error::invalid("The file has not been read. Its status says why.").into());
    }
    let document = collection.document(&item)?;
    memory.raise_to(COPIES * document.text().await?.size).await?;
    let text = collect(document.markdown().await?).await?;
    let pages = String::from_utf8_lossy(&text);
    let data: Vec<Value> = pages.split('\u{c}').map(|page| json!({"type": "text", "text": page})).collect();
    Ok(Json(json!({"object": "vector_store.file_content.page", "data": data, "has_more": false, "next_page": null})))
}
