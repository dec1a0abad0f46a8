//! Making, listing, sharing and deleting collections.

use attachd_core::{Error, Part, Result};
use attachd_store::About;
use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CLEAR_CACHE, ClearCache, Problem};
use crate::{
    account::Account,
    api::{error::ApiResult, json::JsonBody},
    clock,
    sharing::Person,
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Collection {
    /// Also its id as a vector store.
    id: String,
    name: String,
    created_at: String,
    /// Present if it is another user's, which the caller may only read.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<Person>,
    /// Present if it was given an expiry, and that has passed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_expired: bool,
    counts: Counts,
    /// Of its files.
    bytes: u64,
    /// Goes into a message as it is.
    part: Part,
}

/// Its files, by their status.
#[derive(Serialize, ToSchema)]
struct Counts {
    waiting: u64,
    ready: u64,
    failed: u64,
    cancelled: u64,
    total: u64,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Collections {
    collections: Vec<Collection>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Naming {
    name: String,
}

impl Naming {
    fn name(&self) -> Result<String> {
        let name = Some(self.name.trim()).filter(|name| !name.is_empty());
        name.map(str::to_owned).ok_or_else(|| Error::invalid("A collection needs a name."))
    }
}

async fn described(account: &Account, collection: &attachd_documents::Collection) -> Result<Collection> {
    let (record, counts) = (&collection.record, collection.items.counts(None).await?);
    let attachd_store::Counts { waiting, ready, failed, cancelled, bytes } = counts;
    Ok(Collection {
        id: record.id.clone(),
        name: collection.name().to_owned(),
        created_at: clock::rfc3339(record.created_at),
        owner: if collection.is_own() { None } else { Some(account.shares().person(record.owner.clone()).await) },
        is_expired: record.is_expired(),
        counts: Counts { waiting, ready, failed, cancelled, total: counts.total() },
        bytes,
        part: collection.part(),
    })
}

/// Makes an empty collection. Users whose files are on a PDS get 403.
#[utoipa::path(
    post, path = "/api/collections", request_body = Naming,
    responses((status = 201, body = Collection), (status = 403, body = Problem)),
)]
pub(super) async fn create_collection(
    account: Account,
    JsonBody(naming): JsonBody<Naming, 16_384>,
) -> ApiResult<(StatusCode, Json<Collection>)> {
    let made = account.documents.collections()?.create(&About { name: naming.name()?, ..About::default() }).await?;
    Ok((StatusCode::CREATED, Json(described(&account, &made).await?)))
}

/// The caller's collections and those that are shared with them, newest first.
#[utoipa::path(
    get, path = "/api/collections", responses((status = 200, body = Collections), (status = 403, body = Problem)),
)]
pub(super) async fn list_collections(account: Account) -> ApiResult<Json<Collections>> {
    let mut collections = Vec::new();
    for collection in account.documents.collections()?.list().await? {
        collections.push(described(&account, &collection).await?);
    }
    Ok(Json(Collections { collections }))
}

/// One collection, with how far the reading of its files is.
#[utoipa::path(
    get, path = "/api/collections/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Collection), (status = 404, body = Problem)),
)]
pub(super) async fn read_collection(account: Account, Path(id): Path<String>) -> ApiResult<Json<Collection>> {
    Ok(Json(described(&account, &account.documents.collections()?.open(&id).await?).await?))
}

/// Renames a collection.
#[utoipa::path(
    patch, path = "/api/collections/{id}", params(("id" = String, Path)), request_body = Naming,
    responses((status = 200, body = Collection), (status = 403, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn rename_collection(
    account: Account,
    Path(id): Path<String>,
    JsonBody(naming): JsonBody<Naming, 16_384>,
) -> ApiResult<Json<Collection>> {
    let collection = account.documents.collections()?.open(&id).await?;
    let renamed = collection.describe(&About { name: naming.name()?, ..collection.record.about.clone() }).await?;
    Ok(Json(described(&account, &renamed).await?))
}

/// Deletes a collection, with the files that nothing else holds, and what tools quoted of them in any chat.
#[utoipa::path(
    delete, path = "/api/collections/{id}", params(("id" = String, Path)),
    responses((status = 204), (status = 403, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn delete_collection(account: Account, Path(id): Path<String>) -> ApiResult<(StatusCode, ClearCache)> {
    account.deletion().collection(&account.documents.collections()?.open(&id).await?).await?;
    Ok((StatusCode::NO_CONTENT, CLEAR_CACHE))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Readers {
    members: Vec<Person>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewReaders {
    /// Names or DIDs of users. Empty: nobody.
    members: Vec<String>,
}

/// Who may read a collection, beside its owner.
#[utoipa::path(
    get, path = "/api/collections/{id}/sharing", params(("id" = String, Path)),
    responses((status = 200, body = Readers), (status = 403, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn readers(account: Account, Path(id): Path<String>) -> ApiResult<Json<Readers>> {
    let collection = account.documents.collections()?.open(&id).await?;
    Ok(Json(Readers { members: account.shares().readers(&collection).await? }))
}

/// Sets who may read a collection. Whoever is left out loses it at once, in chats that they have begun too.
#[utoipa::path(
    put, path = "/api/collections/{id}/sharing", params(("id" = String, Path)), request_body = NewReaders,
    responses((status = 200, body = Readers), (status = 400, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn share_collection(
    account: Account,
    Path(id): Path<String>,
    JsonBody(wanted): JsonBody<NewReaders, 100_000>,
) -> ApiResult<Json<Readers>> {
    let collection = account.documents.collections()?.open(&id).await?;
    account.shares().share_collection(&collection, &wanted.members).await?;
    Ok(Json(Readers { members: account.shares().readers(&collection).await? }))
}
