//! `/v1/uploads`

use attachd_core::FileName;
use attachd_documents::Sizes;
use attachd_store::{Checksum, FileId, Plan, Slot, Upload, UploadState};
use axum::{
    Json,
    extract::{Path, Request},
};
use serde::{Deserialize, Serialize};

use super::{
    files::{self, FileObject},
    refuse,
};
use crate::{
    account::Account,
    api::{error::ApiResult, form, json::JsonBody},
    audit::Action,
    clock,
};

const MAX_PART_BYTES: u64 = 64 << 20;
/// The sweep takes an upload that has been idle for this long.
const IDLE_SECONDS: i64 = 86_400;

#[derive(Serialize)]
pub(super) struct UploadObject {
    id: String,
    object: &'static str,
    bytes: u64,
    created_at: i64,
    expires_at: i64,
    filename: FileName,
    purpose: Option<String>,
    status: &'static str,
    file: Option<FileObject>,
}

fn describe(upload: Upload, status: &'static str, file: Option<FileObject>) -> Json<UploadObject> {
    Json(UploadObject {
        id: upload.id.spelled("upload_"),
        object: "upload",
        bytes: upload.plan.size,
        created_at: clock::seconds(upload.created_at),
        expires_at: clock::seconds(upload.touched_at) + IDLE_SECONDS,
        filename: upload.plan.name,
        purpose: upload.plan.keep.and_then(|keep| keep.purpose),
        status,
        file,
    })
}

#[derive(Deserialize)]
pub(super) struct NewUpload {
    filename: FileName,
    purpose: String,
    bytes: u64,
    mime_type: Option<String>,
    expires_after: Option<files::Expiry>,
}

pub(super) async fn create(
    account: Account,
    JsonBody(new): JsonBody<NewUpload, 16_384>,
) -> ApiResult<Json<UploadObject>> {
    let keep = Some(files::keep(Some(&new.purpose), new.expires_after)?);
    let plan = Plan { name: new.filename, label: new.mime_type, size: new.bytes, part_size: None, keep };
    let upload = account.uploads()?.begin(plan).await;
    Ok(describe(account.audit().refusal(Action::Upload, None, upload).await?, "pending", None))
}

#[derive(Serialize)]
pub(super) struct PartObject {
    id: String,
    object: &'static str,
    created_at: i64,
    upload_id: String,
}

pub(super) async fn add_part(
    account: Account,
    Path(id): Path<String>,
    request: Request,
) -> ApiResult<Json<PartObject>> {
    let upload = account.uploads()?.find(&id).await?;
    upload.check_open()?;
    let form = form::read(&account, request, "data", MAX_PART_BYTES).await?;
    let part = upload.add(Slot::Listed, form.file.spool).await?;
    Ok(Json(PartObject {
        id: part.spelled("part_"),
        object: "upload.part",
        created_at: clock::seconds(clock::now()),
        upload_id: upload.id.spelled("upload_"),
    }))
}

#[derive(Deserialize)]
pub(super) struct Completion {
    part_ids: Vec<String>,
    md5: Option<String>,
}

pub(super) async fn complete(
    account: Account,
    Path(id): Path<String>,
    JsonBody(given): JsonBody<Completion, 1_000_000>,
) -> ApiResult<Json<UploadObject>> {
    let uploads = account.uploads()?;
    let mut upload = uploads.find(&id).await?;
    let parts: Result<Vec<FileId>, _> = given.part_ids.iter().map(|id| id.parse()).collect();
    let parts = parts.map_err(|_| refuse("part_ids", "one is no part's id."))?;
    let checksum = given.md5.map_or(Checksum::None, Checksum::Md5);
    let file = uploads.complete(&mut upload, Some(&parts), &checksum, &Sizes::LARGEST).await?;
    Ok(describe(upload, "completed", Some(files::read_and_describe(&account, &file).await?)))
}

pub(super) async fn cancel(account: Account, Path(id): Path<String>) -> ApiResult<Json<UploadObject>> {
    let mut upload = account.uploads()?.find(&id).await?;
    if upload.state != UploadState::Cancelled {
        upload.check_open()?;
        upload.end(UploadState::Cancelled).await?;
    }
    Ok(describe(upload, "cancelled", None))
}
