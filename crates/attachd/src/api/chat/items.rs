//! The files of a collection: adding, listing, searching and removing them.

use attachd_core::{Cid, Error, MediaType, Notice};
use attachd_documents::{Incoming, MAX_FILE_BYTES, MAX_RESULTS, Passage, Scope, Sizes, search_collections};
use attachd_store::{Attributes, ItemListing, ItemState, NewItem};
use axum::{
    Json,
    body::Body,
    extract::{Path, Query},
    http::{HeaderMap, StatusCode, header},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{CLEAR_CACHE, ClearCache, Problem, attachments::file_path};
use crate::{
    account::Account,
    api::{body, error::ApiResult, json::JsonBody},
    audit::Action,
};

const USUAL_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;
const USUAL_RESULTS: usize = 10;
const STATUSES: [&str; 4] = ["waiting", "ready", "failed", "cancelled"];

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Item {
    file_id: String,
    cid: Cid,
    /// Its name, after those of its folders.
    path: String,
    mime_type: MediaType,
    size: u64,
    #[schema(value_type = Object)]
    attributes: Attributes,
    /// `waiting`, `ready`, `failed` or `cancelled`
    status: &'static str,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pages: Option<usize>,
    /// What was not read, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    omissions: Vec<String>,
}

impl From<attachd_store::Item> for Item {
    fn from(attachd_store::Item { id, path, blob, attributes, state, .. }: attachd_store::Item) -> Self {
        let status = state.status();
        let (error, pages, omissions) = match state {
            ItemState::Ready(text) => (None, Some(text.pages), text.omissions),
            ItemState::Failed { message, .. } => (Some(message), None, Vec::new()),
            ItemState::Waiting | ItemState::Cancelled => Default::default(),
        };
        let (file_id, cid, mime_type, size) = (id.spelled("att_"), blob.cid, blob.mime_type, blob.size);
        Self { file_id, cid, path, mime_type, size, attributes, status, error, pages, omissions }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// From 1 to 1,000. Default: 100.
    limit: Option<usize>,
    /// The `cursor` of the page before.
    cursor: Option<i64>,
    /// Only those with this status.
    status: Option<String>,
    /// Only those with this in their paths.
    q: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Items {
    files: Vec<Item>,
    /// Present when there are more.
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

/// A collection's files, in the order in which they were added.
#[utoipa::path(
    get, path = "/api/collections/{id}/files", params(("id" = String, Path), Paging),
    responses((status = 200, body = Items), (status = 404, body = Problem)),
)]
pub(super) async fn list_items(
    account: Account,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Items>> {
    let collection = account.documents.collections()?.open(&id).await?;
    let limit = Some(paging.limit.unwrap_or(USUAL_PAGE)).filter(|limit| (1..=MAX_PAGE).contains(limit));
    let limit = limit.ok_or_else(|| Error::invalid(format!("limit must be from 1 to {MAX_PAGE}.")))?;
    let unknown = || Error::invalid(format!("status must be one of {}.", STATUSES.join(", ")));
    let status =
        paging.status.map(|it| STATUSES.into_iter().find(|known| *known == it).ok_or_else(unknown)).transpose()?;
    let listing = ItemListing { status, words: paging.q, after: paging.cursor, limit: limit + 1, ..Default::default() };
    let items = collection.items.list(&listing).await?;
    let cursor = (items.len() > limit).then(|| items[limit - 1].created_at.to_string());
    Ok(Json(Items { files: items.into_iter().take(limit).map(Item::from).collect(), cursor }))
}

/// Uploads a file into a collection, as the raw body. It is read in the background.
#[utoipa::path(
    post, path = "/api/collections/{id}/files",
    params(("id" = String, Path), ("X-Filename" = Option<String>, Header, description = "Its path, percent-encoded")),
    request_body(content = String, content_type = "*/*"),
    responses((status = 201, body = Item), (status = 404, body = Problem), (status = 413, body = Problem)),
)]
pub(super) async fn upload_item(
    account: Account,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<(StatusCode, Json<Item>)> {
    let upload = async {
        let collection = account.documents.collections()?.open(&id).await?;
        collection.items.check_own()?;
        body::check_length(&headers, "file", MAX_FILE_BYTES)?;
        let (path, label) = (file_path(&headers), body::header_text(&headers, header::CONTENT_TYPE).map(str::to_owned));
        let incoming = Incoming { name: path.parse()?, label, body: body::stream(body) };
        collection.upload(account.documents.admit(incoming, &Sizes::LARGEST).await?, &path).await
    };
    Ok((StatusCode::CREATED, Json(account.audit().refusal(Action::Upload, None, upload.await).await?.into())))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Adding {
    /// Up to 16 strings, numbers and booleans. Default: those that it has.
    #[schema(value_type = Option<Object>)]
    attributes: Option<Attributes>,
}

/// Adds a stored file to a collection, or sets its attributes there. One that had failed is tried again.
#[utoipa::path(
    put, path = "/api/collections/{id}/files/{fileId}", params(("id" = String, Path), ("fileId" = String, Path)),
    request_body = Adding, responses((status = 200, body = Item), (status = 404, body = Problem)),
)]
pub(super) async fn add_item(
    account: Account,
    Path((id, file_id)): Path<(String, String)>,
    JsonBody(Adding { attributes }): JsonBody<Adding, 100_000>,
) -> ApiResult<Json<Item>> {
    let collection = account.documents.collections()?.open(&id).await?;
    collection.items.check_own()?;
    let item = NewItem::of(account.documents.files()?.find(&file_id).await?, attributes);
    collection.add(std::slice::from_ref(&item)).await?;
    Ok(Json(collection.items.get(item.file.id).await?.into()))
}

/// Takes a file out of a collection. It is deleted, unless something else holds it.
#[utoipa::path(
    delete, path = "/api/collections/{id}/files/{fileId}", params(("id" = String, Path), ("fileId" = String, Path)),
    responses((status = 204), (status = 404, body = Problem)),
)]
pub(super) async fn remove_item(
    account: Account,
    Path((id, file_id)): Path<(String, String)>,
) -> ApiResult<(StatusCode, ClearCache)> {
    let collection = account.documents.collections()?.open(&id).await?;
    account.deletion().items(&collection, vec![collection.items.get(file_id.parse()?).await?.id]).await?;
    Ok((StatusCode::NO_CONTENT, CLEAR_CACHE))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Asked {
    /// A question, or some words.
    q: String,
    /// From 1 to 50. Default: 10.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Results {
    results: Vec<Match>,
    notices: Vec<Notice>,
}

#[derive(Serialize, ToSchema)]
struct Match {
    file: Item,
    page: usize,
    /// From the top of the page.
    line: usize,
    text: String,
    /// As a share of the best one's.
    score: f32,
}

/// The passages that best match a question, best first.
#[utoipa::path(
    get, path = "/api/collections/{id}/search", params(("id" = String, Path), Asked),
    responses((status = 200, body = Results), (status = 404, body = Problem)),
)]
pub(super) async fn search_items(
    account: Account,
    Path(id): Path<String>,
    Query(asked): Query<Asked>,
) -> ApiResult<Json<Results>> {
    let scopes = [Scope::all_of(account.documents.collections()?.open(&id).await?)];
    let limit = Some(asked.limit.unwrap_or(USUAL_RESULTS)).filter(|limit| (1..=MAX_RESULTS).contains(limit));
    let limit = limit.ok_or_else(|| Error::invalid(format!("limit must be from 1 to {MAX_RESULTS}.")))?;
    let found = search_collections(&account.documents, &scopes, &asked.q, limit).await;
    let (passages, notices) = account.audit().outcome(Action::View, None, Some(id), found).await?;
    let result = |Passage { item, page, line, text, score }| Match { file: item.into(), page, line, text, score };
    Ok(Json(Results { results: passages.into_iter().map(result).collect(), notices }))
}
