//! `/v1/files`

use std::time::Duration;

use attachd_core::{Check, Citation, FileName, Notice, Result};
use attachd_documents::{MAX_FILE_BYTES, ReadingState};
use attachd_store::{File, FileId, Keep, Listing};
use axum::{
    Json,
    extract::{Path, Query, Request},
};
use serde::{Deserialize, Serialize};

use super::refuse;
use crate::{
    account::Account,
    api::{error::ApiResult, form},
    audit::Action,
    clock,
    turns::Ending,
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
    Ok(Keep { purpose: Some(purpose.to_owned()), lifetime: seconds.map(Duration::from_secs), ..Keep::default() })
}

#[derive(Serialize)]
pub(super) struct FileObject {
    id: String,
    object: &'static str,
    bytes: u64,
    created_at: i64,
    expires_at: Option<i64>,
    filename: FileName,
    purpose: String,
    status: &'static str,
    status_details: Option<String>,
}

pub(super) async fn describe(account: &Account, file: &File) -> Result<FileObject> {
    Ok(file_object(file, account.documents.readings()?.state(&file.blob).await?))
}

fn file_object(file: &File, reading: ReadingState) -> FileObject {
    let (status, status_details) = match reading {
        ReadingState::Unread | ReadingState::UnderWay(_) => ("uploaded", None),
        ReadingState::NotNeeded | ReadingState::Done(_) => ("processed", None),
        ReadingState::Failed { error, .. } => ("error", Some(error.to_string())),
    };
    FileObject {
        id: file.id.spelled("file-"),
        object: "file",
        bytes: file.blob.size,
        created_at: clock::seconds(file.created_at),
        expires_at: file.expires_at.map(clock::seconds),
        filename: file.name.clone(),
        purpose: file.purpose.as_deref().unwrap_or("user_data").to_owned(),
        status,
        status_details,
    }
}

/// What OpenAI's schema has no place for in a reply.
#[derive(Serialize)]
pub(super) struct Extra {
    /// Those that the agent made.
    files: Vec<FileObject>,
    notices: Vec<Notice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    citations: Vec<Citation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check>,
}

pub(super) async fn extra(account: &Account, Ending { reply, files, .. }: &Ending) -> Result<Extra> {
    let (citations, checks) = (reply.citations.clone(), reply.checks.clone());
    let mut extra = Extra { files: Vec::new(), notices: reply.notices.clone(), citations, checks };
    for file in files {
        extra.files.push(describe(account, file).await?);
    }
    Ok(extra)
}

/// Starts reading a file if nobody has, and describes it. The reading goes on without the caller.
pub(super) async fn read_and_describe(account: &Account, file: &File) -> Result<FileObject> {
    let _ = tokio::time::timeout(PATIENCE, account.documents.readings()?.begin(file)).await;
    describe(account, file).await
}

pub(super) async fn create(account: Account, request: Request) -> ApiResult<Json<FileObject>> {
    let form = form::read(&account, request, "file", MAX_FILE_BYTES).await;
    let form::Form { file, fields } = account.audit().refusal(Action::Upload, None, form).await?;
    let field = |name: &str| fields.get(name).map(String::as_str);
    let anchor = field("expires_after[anchor]");
    let seconds = field("expires_after[seconds]");
    let expiry = anchor.or(seconds).map(|_| Expiry {
        anchor: anchor.unwrap_or_default().to_owned(),
        seconds: seconds.and_then(|it| it.parse().ok()).unwrap_or(0),
    });
    let keep = keep(field("purpose"), expiry)?;
    let received = account.documents.identify(file.spool, file.name, file.label).await?;
    let file = account.documents.files()?.add(FileId::random(), received, Some(keep)).await;
    let file = account.audit().refusal(Action::Upload, None, file).await?;
    Ok(Json(read_and_describe(&account, &file).await?))
}

#[derive(Deserialize)]
pub(super) struct Paging {
    purpose: Option<String>,
    limit: Option<usize>,
    order: Option<String>,
    after: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Page {
    object: &'static str,
    data: Vec<FileObject>,
    first_id: Option<String>,
    last_id: Option<String>,
    has_more: bool,
}

pub(super) async fn list(account: Account, Query(paging): Query<Paging>) -> ApiResult<Json<Page>> {
    let limit = paging.limit.unwrap_or(MAX_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(refuse("limit", "must be from 1 to 10000.").into());
    }
    let oldest_first = match paging.order.as_deref() {
        None | Some("desc") => false,
        Some("asc") => true,
        Some(_) => return Err(refuse("order", "must be asc or desc.").into()),
    };
    let after = paging.after.as_deref().map(str::parse).transpose()?;
    let listing = Listing { purpose: paging.purpose, after, oldest_first, limit: limit + 1 };
    let mut files = account.documents.files()?.list(listing).await?;
    let has_more = files.len() > limit;
    files.truncate(limit);
    let blobs: Vec<_> = files.iter().map(|file| &file.blob).collect();
    let readings = account.documents.readings()?.states(&blobs).await?;
    let data: Vec<FileObject> = files.iter().zip(readings).map(|(file, reading)| file_object(file, reading)).collect();
    let first_id = data.first().map(|file| file.id.clone());
    let last_id = data.last().map(|file| file.id.clone());
    Ok(Json(Page { object: "list", data, first_id, last_id, has_more }))
}

pub(super) async fn retrieve(account: Account, Path(id): Path<String>) -> ApiResult<Json<FileObject>> {
    let file = account.documents.files()?.find(&id).await?;
    // A client may poll, which must not send the file to a failing service each time.
    Ok(Json(match account.documents.readings()?.state(&file.blob).await? {
        ReadingState::Unread => read_and_describe(&account, &file).await?,
        state => file_object(&file, state),
    }))
}

#[derive(Serialize)]
pub(super) struct Deleted {
    id: String,
    object: &'static str,
    deleted: bool,
}

pub(super) async fn delete(account: Account, Path(id): Path<String>) -> ApiResult<Json<Deleted>> {
    let id: FileId = id.parse()?;
    account.deletion().file(id).await?;
    Ok(Json(Deleted { id: id.spelled("file-"), object: "file", deleted: true }))
}
