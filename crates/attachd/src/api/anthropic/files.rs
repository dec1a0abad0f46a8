//! `/anthropic/v1/files`

use std::time::Duration;

use attachd_documents::MAX_FILE_BYTES;
use attachd_store::{File, FileId, Keep, Listing};
use axum::{
    Json,
    extract::{Path, Query, Request},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    account::Account,
    api::{error::ApiResult, fields::refuse, form},
    audit::Action,
    clock,
};

pub(super) fn describe(file: &File) -> Value {
    json!({
        "type": "file", "id": file.id.spelled("file_"), "filename": file.name, "mime_type": file.blob.mime_type,
        "size_bytes": file.blob.size, "created_at": clock::rfc3339(file.created_at), "downloadable": true,
        "expires_at": file.expires_at.map(clock::rfc3339),
    })
}

pub(super) async fn create(account: Account, request: Request) -> ApiResult<Json<Value>> {
    let added = async {
        let form::Form { file, mut fields } = form::read(&account, request, "file", MAX_FILE_BYTES).await?;
        let seconds = fields.remove("expires_in_seconds").map(|seconds| seconds.parse::<u32>()).transpose();
        let seconds = seconds.map_err(|_| refuse("expires_in_seconds", "must be a whole number."))?;
        if let Some(name) = fields.keys().next() {
            return Err(refuse(format!("{name:.100}"), "this is not supported."));
        }
        let lifetime = seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let keep = Keep { purpose: Some("user_data".to_owned()), lifetime, ..Keep::default() };
        let received = account.documents.identify(file.spool, file.name, file.label).await?;
        account.documents.files()?.add(FileId::random(), received, Some(keep)).await
    };
    let file = account.audit().refusal(Action::Upload, None, added.await).await?;
    account.documents.readings()?.begin(&file);
    Ok(Json(describe(&file)))
}

#[derive(Deserialize)]
pub(super) struct Paging {
    limit: Option<usize>,
    #[serde(alias = "page")]
    after_id: Option<String>,
    before_id: Option<String>,
}

/// Newest first.
pub(super) async fn list(account: Account, Query(paging): Query<Paging>) -> ApiResult<Json<Value>> {
    let limit = Some(paging.limit.unwrap_or(20)).filter(|limit| (1..=1000).contains(limit));
    let limit = limit.ok_or_else(|| refuse("limit", "must be from 1 to 1000."))?;
    let goes_back = paging.before_id.is_some();
    let after = paging.before_id.or(paging.after_id).map(|id| id.parse()).transpose()?;
    let listing = Listing { purpose: None, after, oldest_first: goes_back, limit: limit + 1 };
    let files = account.documents.files()?.list(listing).await?;
    let mut data: Vec<Value> = files.iter().take(limit).map(describe).collect();
    if goes_back {
        data.reverse();
    }
    Ok(super::page(&data, files.len() > limit))
}

pub(super) async fn retrieve(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Ok(Json(describe(&account.documents.files()?.find(&id).await?)))
}

pub(super) async fn delete(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let id: FileId = id.parse()?;
    account.deletion().file(id).await?;
    Ok(Json(json!({"type": "file_deleted", "id": id.spelled("file_")})))
}
