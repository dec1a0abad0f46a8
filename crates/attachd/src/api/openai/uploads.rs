//! `/v1/uploads`

use attachd_core::FileName;
use attachd_store::{Checksum, FileId, Place, Plan, Upload, UploadState, clock};
use axum::{
    Json,
    extract::{Multipart, Path},
    http::HeaderMap,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{files, form, refuse};
use crate::{
    account::Account,
    api::{body::JsonBody, error::ApiResult},
    audit::Action,
};

const MAX_PART_BYTES: u64 = 64 << 20;
/// The sweep takes an upload that has been idle for this long.
const IDLE_SECONDS: i64 = 86_400;

fn describe(upload: &Upload, status: &str, file: Option<Value>) -> Json<Value> {
    Json(json!({
        "id": upload.id.spelled("upload_"), "object": "upload", "bytes": upload.plan.size, "created_at": clock::seconds(upload.created_at),
        "expires_at": clock::seconds(upload.touched_at) + IDLE_SECONDS, "filename": upload.plan.name,
        "purpose": upload.plan.keep.as_ref().and_then(|keep| keep.purpose.as_ref()), "status": status, "file": file,
    }))
}

#[derive(Deserialize)]
pub(super) struct NewUpload {
    filename: FileName,
    purpose: String,
    bytes: u64,
    mime_type: Option<String>,
    expires_after: Option<files::Expiry>,
}

pub(super) async fn create(account: Account, JsonBody(new): JsonBody<NewUpload, 16_384>) -> ApiResult<Json<Value>> {
    let keep = Some(files::keep(Some(&new.purpose), new.expires_after)?);
    let plan = Plan { name: new.filename, label: new.mime_type, size: new.bytes, part_size: None, keep };
    Ok(describe(&account.audit_refusal(Action::Upload, None, account.begin_upload(plan)).await?, "pending", None))
}

pub(super) async fn add_part(
    account: Account,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Multipart,
) -> ApiResult<Json<Value>> {
    let upload = account.upload(&id).await?;
    upload.check_open()?;
    let part =
        upload.add(Place::Listed, form::read(&account, &headers, body, "data", MAX_PART_BYTES).await?.spool).await?;
    let (id, upload_id) = (part.spelled("part_"), upload.id.spelled("upload_"));
    Ok(Json(
        json!({"id": id, "object": "upload.part", "created_at": clock::seconds(clock::now()), "upload_id": upload_id}),
    ))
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
) -> ApiResult<Json<Value>> {
    let mut upload = account.upload(&id).await?;
    let parts: Vec<FileId> = given
        .part_ids
        .iter()
        .map(|id| id.parse())
        .collect::<Result<_, _>>()
        .map_err(|_| refuse("part_ids", "one is no part's id."))?;
    let file = account
        .complete_upload(&mut upload, Some(&parts), &given.md5.map_or(Checksum::None, Checksum::Md5), |_| Ok(()))
        .await?;
    Ok(describe(&upload, "completed", Some(files::read_and_describe(&account, &file).await?)))
}

pub(super) async fn cancel(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let mut upload = account.upload(&id).await?;
    if upload.state != UploadState::Cancelled {
        upload.check_open()?;
        upload.end(UploadState::Cancelled).await?;
    }
    Ok(describe(&upload, "cancelled", None))
}
