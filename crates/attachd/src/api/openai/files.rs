//! `/v1/files`

use std::time::Duration;

use attachd_core::Result;
use attachd_store::{File, FileId, Keep, Listing, clock};
use axum::{
    Json,
    extract::{Multipart, Path, Query},
    http::{HeaderMap, Method},
    response::Response,
};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{form, refuse};
use crate::{
    account::Account,
    api::{download, error::ApiResult},
    audit::{self, Action},
    pipeline::MAX_FILE_BYTES,
};

const PURPOSES: &[&str] = &["assistants", "batch", "fine-tune", "vision", "user_data", "evals"];
const MAX_PAGE: usize = 10_000;
/// Most files are read within this, and so are `processed` at once.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
pub(super) struct Expiry {
    anchor: String,
    seconds: u64,
}

pub(super) fn keep(purpose: Option<&str>, expiry: Option<Expiry>) -> ApiResult<Keep> {
    let purpose = purpose
        .filter(|purpose| PURPOSES.contains(purpose))
        .ok_or_else(|| refuse("purpose", format!("must be one of {}.", PURPOSES.join(", "))))?;
    let seconds = match expiry {
        Some(Expiry { anchor, seconds: seconds @ 3600..=2_592_000 }) if anchor == "created_at" => Some(seconds),
        Some(_) => {
            return Err(
                refuse("expires_after", "needs the anchor created_at, and from 3600 to 2592000 seconds.").into()
            );
        }
        None => None,
    };
    Ok(Keep { purpose: Some(purpose.to_owned()), lifetime: seconds.map(Duration::from_secs), md5: None })
}

pub(super) async fn describe(account: &Account, file: &File) -> Result<Value> {
    let (status, details) = match account.reading_status(&file.blob).await? {
        None => ("uploaded", None),
        Some(Ok(())) => ("processed", None),
        Some(Err(error)) => ("error", Some(error.to_string())),
    };
    Ok(json!({
        "id": file.id.spelled("file-"), "object": "file", "bytes": file.blob.size, "created_at": clock::seconds(file.created_at),
        "expires_at": file.expires_at.map(clock::seconds), "filename": file.name, "purpose": file.purpose.as_deref().unwrap_or("user_data"),
        "status": status, "status_details": details,
    }))
}

/// Starts reading a file if nobody has, and describes it. The reading goes on without the caller.
pub(super) async fn read_and_describe(account: &Account, file: &File) -> Result<Value> {
    let (reader, blob, name) = (account.clone(), file.blob.clone(), file.name.clone());
    let _ = tokio::time::timeout(PATIENCE, tokio::spawn(async move { reader.part(&blob, &name).await })).await;
    describe(account, file).await
}

pub(super) async fn create(account: Account, headers: HeaderMap, body: Multipart) -> ApiResult<Json<Value>> {
    let form = account
        .audit_refusal(Action::Upload, None, form::read(&account, &headers, body, "file", MAX_FILE_BYTES))
        .await?;
    let field = |name: &str| form.fields.get(name).map(String::as_str);
    let (anchor, seconds) = (field("expires_after[anchor]"), field("expires_after[seconds]"));
    let expiry = anchor.or(seconds).map(|_| Expiry {
        anchor: anchor.unwrap_or_default().to_owned(),
        seconds: seconds.and_then(|it| it.parse().ok()).unwrap_or(0),
    });
    let keep = keep(field("purpose"), expiry)?;
    let received = account.identify(form.spool, form.name, form.label).await?;
    let file =
        account.audit_refusal(Action::Upload, None, account.store_file(FileId::random(), received, Some(keep))).await?;
    Ok(Json(read_and_describe(&account, &file).await?))
}

#[derive(Deserialize)]
pub(super) struct Paging {
    purpose: Option<String>,
    limit: Option<usize>,
    order: Option<String>,
    after: Option<String>,
}

pub(super) async fn list(account: Account, Query(paging): Query<Paging>) -> ApiResult<Json<Value>> {
    let limit = Some(paging.limit.unwrap_or(MAX_PAGE))
        .filter(|limit| (1..=MAX_PAGE).contains(limit))
        .ok_or_else(|| refuse("limit", "must be from 1 to 10000."))?;
    let oldest_first = match paging.order.as_deref() {
        None | Some("desc") => false,
        Some("asc") => true,
        Some(_) => return Err(refuse("order", "must be asc or desc.").into()),
    };
    let after = paging.after.as_deref().map(str::parse).transpose()?;
    let mut files =
        account.local()?.files(Listing { purpose: paging.purpose, after, oldest_first, limit: limit + 1 }).await?;
    let has_more = files.len() > limit;
    files.truncate(limit);
    let account = &account;
    let data: Vec<Value> =
        stream::iter(files).map(|file| async move { describe(account, &file).await }).buffered(4).try_collect().await?;
    let [first, last] = [data.first(), data.last()].map(|file| file.map(|file| file["id"].clone()));
    Ok(Json(json!({"object": "list", "data": data, "first_id": first, "last_id": last, "has_more": has_more})))
}

pub(super) async fn retrieve(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Ok(Json(read_and_describe(&account, &account.file(id.parse()?).await?).await?))
}

pub(super) async fn content(
    account: Account,
    Path(id): Path<String>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let response =
        async { download::file(account.local()?, account.file(id.parse()?).await?, &method, &headers).await }.await;
    Ok(account.audited(Action::Download, audit::file_id(&id), None, response).await?)
}

pub(super) async fn delete(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let id: FileId = id.parse()?;
    account.local()?.delete_file(id).await?;
    Ok(Json(json!({"id": id.spelled("file-"), "object": "file", "deleted": true})))
}
