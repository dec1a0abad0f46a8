//! What takes up a user's space.

use attachd_core::{Cid, Error, MediaType};
use attachd_store::Holding;
use axum::{
    Json,
    extract::{Path, Query},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{CLEAR_CACHE, ClearCache, Problem};
use crate::{account::Account, api::error::ApiResult, clock};

const PAGE: usize = 50;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// The `cursor` of the page before.
    cursor: Option<usize>,
    /// Only those whose names have this.
    q: Option<String>,
    /// `largest`, the default, or `newest`.
    order: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Files {
    files: Vec<File>,
    /// Present when there are more.
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<usize>,
    /// With messages, and all that is derived from files.
    used_bytes: u64,
    quota_bytes: Option<u64>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct File {
    /// Names it at every door.
    file_id: String,
    cid: Cid,
    name: String,
    mime_type: MediaType,
    size: u64,
    created_at: String,
    chats: Vec<Chat>,
    /// Whether a collection or another door keeps it.
    is_used_elsewhere: bool,
}

#[derive(Serialize, ToSchema)]
struct Chat {
    skey: String,
    title: Option<String>,
}

impl From<Holding> for File {
    fn from(Holding { id, blob, name, created_at, chats, is_used_elsewhere }: Holding) -> Self {
        Self {
            file_id: id.spelled("att_"),
            cid: blob.cid,
            name,
            mime_type: blob.mime_type,
            size: blob.size,
            created_at: clock::rfc3339(created_at),
            chats: chats.into_iter().map(|(skey, title)| Chat { skey, title }).collect(),
            is_used_elsewhere,
        }
    }
}

/// The user's files from every door, largest first. Users whose files are on a PDS get 403.
#[utoipa::path(
    get, path = "/api/files", params(Paging),
    responses((status = 200, body = Files), (status = 403, body = Problem)),
)]
pub(super) async fn files(account: Account, Query(paging): Query<Paging>) -> ApiResult<Json<Files>> {
    let (files, skip) = (account.documents.files()?, paging.cursor.unwrap_or(0));
    let newest_first = match paging.order.as_deref() {
        None | Some("largest") => false,
        Some("newest") => true,
        Some(_) => return Err(Error::invalid("order must be largest or newest.").into()),
    };
    let holdings = files.holdings().list(paging.q.as_deref().unwrap_or_default(), newest_first, skip, PAGE + 1).await?;
    let (used_bytes, quota_bytes) = files.quota().await?;
    let cursor = (holdings.len() > PAGE).then(|| skip + PAGE);
    let files = holdings.into_iter().take(PAGE).map(File::from).collect();
    Ok(Json(Files { files, cursor, used_bytes, quota_bytes }))
}

/// Deletes a file everywhere, and frees its space. Each message that had it gets a note instead, and so does each
/// output of a tool that read it. A model's own words stay.
#[utoipa::path(
    delete, path = "/api/files/{cid}", params(("cid" = String, Path)),
    responses((status = 204), (status = 404, body = Problem)),
)]
pub(super) async fn remove(account: Account, Path(cid): Path<String>) -> ApiResult<(StatusCode, ClearCache)> {
    account.deletion().everywhere(cid.parse().map_err(|_| Error::not_found("file"))?).await?;
    Ok((StatusCode::NO_CONTENT, CLEAR_CACHE))
}
