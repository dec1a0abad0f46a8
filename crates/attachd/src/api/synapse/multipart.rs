//! `/file/multipart`

use attachd_core::{Error, FileName};
use attachd_store::{Keep, Plan, UploadState};
use axum::{
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode},
};
use serde::{Deserialize, Serialize};

use super::{Created, Empty, Signed};
use crate::{
    App,
    api::{admission::Admission, body, error::ApiResult, json::JsonBody},
    clock,
    synapse::{Caller, PartSlot, Progress},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UploadRequest {
    file_name: FileName,
    content_type: Option<String>,
    #[serde(rename = "contentMD5Hex")]
    md5: String,
    file_size_bytes: u64,
    part_size_bytes: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Restart {
    /// Python spells it `False`.
    force_restart: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UploadStatus {
    upload_id: String,
    started_by: String,
    started_on: String,
    updated_on: String,
    parts_state: String,
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_file_handle_id: Option<String>,
}

fn status(caller: &Caller, Progress { upload, added }: Progress) -> Created<UploadStatus> {
    let is_done = upload.state == UploadState::Done;
    Created(UploadStatus {
        upload_id: upload.id.to_string(),
        started_by: caller.number().to_string(),
        started_on: clock::rfc3339(upload.created_at),
        updated_on: clock::rfc3339(upload.touched_at),
        parts_state: added.into_iter().map(|is_added| if is_added { '1' } else { '0' }).collect(),
        state: if is_done { "COMPLETED" } else { "UPLOADING" },
        result_file_handle_id: is_done.then(|| upload.id.to_string()),
    })
}

pub(super) async fn start(
    caller: Caller,
    Query(query): Query<Restart>,
    JsonBody(request): JsonBody<UploadRequest, 16_384>,
) -> ApiResult<Created<UploadStatus>> {
    if request.md5.len() != 32 || hex::decode(&request.md5).is_err() {
        return Err(Error::invalid("contentMD5Hex must be 32 hex digits.").into());
    }
    let plan = Plan {
        name: request.file_name,
        label: request.content_type,
        size: request.file_size_bytes,
        part_size: Some(request.part_size_bytes),
        keep: Some(Keep { md5: Some(request.md5.to_ascii_lowercase()), ..Keep::default() }),
    };
    let multipart = caller.multipart()?;
    let is_forced = query.force_restart.is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let progress = if is_forced { multipart.restart(plan).await? } else { multipart.start(plan).await? };
    Ok(status(&caller, progress))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UrlRequest {
    part_numbers: Vec<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PartUrls {
    part_presigned_urls: Vec<PartUrl>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PartUrl {
    part_number: u64,
    upload_presigned_url: String,
    signed_headers: Empty,
}

pub(super) async fn part_urls(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(request): JsonBody<UrlRequest, 100_000>,
) -> ApiResult<Created<PartUrls>> {
    let multipart = caller.multipart()?;
    let upload = multipart.find(&id).await?;
    let mut part_presigned_urls = Vec::new();
    for part_number in request.part_numbers {
        let upload_presigned_url = multipart.part_url(&upload, part_number).await?;
        part_presigned_urls.push(PartUrl { part_number, upload_presigned_url, signed_headers: Empty {} });
    }
    Ok(Created(PartUrls { part_presigned_urls }))
}

pub(super) async fn put_part(
    State(app): State<App>,
    Query(signed): Query<Signed>,
    admission: Admission,
    headers: HeaderMap,
    part: Body,
) -> ApiResult<StatusCode> {
    let slot = PartSlot::granted_by(&app, &signed.signature).await?;
    admission.of(&slot.account)?;
    body::check_length(&headers, "part", slot.size)?;
    slot.fill(body::stream(part)).await?;
    Ok(StatusCode::OK)
}

#[derive(Deserialize)]
pub(super) struct PartMd5 {
    #[serde(rename = "partMD5Hex")]
    md5: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Added {
    upload_id: String,
    part_number: u64,
    add_part_state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_message: Option<String>,
}

pub(super) async fn add(
    caller: Caller,
    Path((id, part_number)): Path<(String, u64)>,
    Query(given): Query<PartMd5>,
) -> ApiResult<Created<Added>> {
    let multipart = caller.multipart()?;
    let upload = multipart.find(&id).await?;
    let error_message = multipart.add(&upload, part_number, &given.md5).await?;
    let add_part_state = if error_message.is_some() { "ADD_FAILED" } else { "ADD_SUCCESS" };
    Ok(Created(Added { upload_id: upload.id.to_string(), part_number, add_part_state, error_message }))
}

pub(super) async fn complete(caller: Caller, Path(id): Path<String>) -> ApiResult<Created<UploadStatus>> {
    let multipart = caller.multipart()?;
    Ok(status(&caller, multipart.complete(multipart.find(&id).await?).await?))
}
