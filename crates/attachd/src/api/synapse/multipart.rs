//! Multipart upload: numbered parts, each put to a signed URL and then added with its MD5.

use std::ops::Range;

use attachd_core::{Did, Error, ErrorKind, FileName, Result};
use attachd_store::{Checksum, Door, Keep, Place, Plan, Upload, UploadState, clock};
use axum::{
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Caller, Created, Signed, created};
use crate::{
    App,
    api::{
        body::{self, JsonBody},
        error::ApiResult,
    },
    audit::Action,
    pipeline::Incoming,
};

const MAX_PARTS: u64 = 10_000;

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

fn part_count(plan: &Plan) -> u64 {
    plan.size.div_ceil(plan.part_size.unwrap_or(1)).max(1)
}

fn part_range(upload: &Upload, number: u64) -> Result<Range<u64>> {
    let (count, size) = (part_count(&upload.plan), upload.plan.part_size.unwrap_or(1));
    if !(1..=count).contains(&number) {
        return Err(Error::invalid(format!("This upload's parts are numbered from 1 to {count}.")));
    }
    Ok((number - 1) * size..upload.plan.size.min(number * size))
}

async fn status(caller: &Caller, upload: &Upload) -> Result<Created> {
    let gaps = upload.missing().await?;
    let is_added = |part: Range<u64>| {
        gaps.get(gaps.partition_point(|gap| gap.end <= part.start)).is_none_or(|gap| gap.start >= part.end)
    };
    let parts: String = (1..=part_count(&upload.plan))
        .map(|number| if part_range(upload, number).is_ok_and(is_added) { '1' } else { '0' })
        .collect();
    let mut status = json!({
        "uploadId": upload.id.to_string(), "startedBy": caller.number().to_string(), "startedOn": clock::rfc3339(upload.created_at),
        "updatedOn": clock::rfc3339(upload.touched_at), "partsState": parts, "state": "UPLOADING",
    });
    if upload.state == UploadState::Done {
        (status["state"], status["resultFileHandleId"]) = ("COMPLETED".into(), upload.id.to_string().into());
    }
    Ok(created(status))
}

/// The same request again resumes, or finds the file made.
pub(super) async fn start(
    caller: Caller,
    Query(query): Query<Restart>,
    JsonBody(request): JsonBody<UploadRequest, 16_384>,
) -> ApiResult<Created> {
    if request.md5.len() != 32 || hex::decode(&request.md5).is_err() {
        return Err(Error::invalid("contentMD5Hex must be 32 hex digits.").into());
    }
    let keep = Keep { md5: Some(request.md5.to_ascii_lowercase()), ..Keep::default() };
    let plan = Plan {
        name: request.file_name,
        label: request.content_type,
        size: request.file_size_bytes,
        part_size: Some(request.part_size_bytes),
        keep: Some(keep),
    };
    if request.part_size_bytes == 0 || part_count(&plan) > MAX_PARTS {
        return Err(Error::invalid(format!("partSizeBytes must make at most {MAX_PARTS} parts.")).into());
    }
    let account = &caller.account;
    if let Some(mut earlier) = account.local()?.upload_planned(Door::Synapse, &plan).await? {
        match (earlier.state, query.force_restart.is_some_and(|flag| flag.eq_ignore_ascii_case("true"))) {
            (UploadState::Open, true) => earlier.end(UploadState::Cancelled).await?,
            (state, false) if state == UploadState::Open || account.file(earlier.id).await.is_ok() => {
                return Ok(status(&caller, &earlier).await?);
            }
            _ => {}
        }
    }
    Ok(status(&caller, &account.audit_refusal(Action::Upload, None, account.begin_upload(plan)).await?).await?)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UrlRequest {
    part_numbers: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PartClaims {
    user: Did,
    upload: String,
    part: u64,
}

pub(super) async fn part_urls(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(request): JsonBody<UrlRequest, 100_000>,
) -> ApiResult<Created> {
    let (upload, mut urls) = (caller.account.upload(&id).await?, Vec::new());
    for part in request.part_numbers {
        part_range(&upload, part)?;
        let claims = PartClaims { user: caller.account.user.did.clone(), upload: upload.id.to_string(), part };
        urls.push(json!({"partNumber": part, "uploadPresignedUrl": caller.signed_url("part", &claims).await?, "signedHeaders": {}}));
    }
    Ok(created(json!({"partPresignedUrls": urls})))
}

pub(super) async fn put_part(
    State(app): State<App>,
    Query(signed): Query<Signed>,
    headers: HeaderMap,
    part: Body,
) -> ApiResult<StatusCode> {
    let claims: PartClaims = app.store.signed(&signed.signature).await?;
    let account = app.signer(&claims.user).await?;
    let upload = account.upload(&claims.upload).await?;
    upload.check_open()?;
    let range = part_range(&upload, claims.part)?;
    body::check_length(&headers, "part", range.end - range.start)?;
    let spool = account.local()?.spool(Incoming::limit(body::stream(part), "part", range.end - range.start)).await?;
    upload.add(Place::Slot(claims.part), spool).await?;
    Ok(StatusCode::OK)
}

#[derive(Deserialize)]
pub(super) struct PartMd5 {
    #[serde(rename = "partMD5Hex")]
    md5: String,
}

pub(super) async fn add(
    caller: Caller,
    Path((id, number)): Path<(String, u64)>,
    Query(given): Query<PartMd5>,
) -> ApiResult<Created> {
    let upload = caller.account.upload(&id).await?;
    let mut answer = json!({"uploadId": upload.id.to_string(), "partNumber": number, "addPartState": "ADD_SUCCESS"});
    match upload.confirm(number, part_range(&upload, number)?, &Checksum::Md5(given.md5)).await {
        Err(error) if error.kind() == ErrorKind::InvalidRequest => {
            (answer["addPartState"], answer["errorMessage"]) = ("ADD_FAILED".into(), error.to_string().into())
        }
        other => other?,
    }
    Ok(created(answer))
}

pub(super) async fn complete(caller: Caller, Path(id): Path<String>) -> ApiResult<Created> {
    let mut upload = caller.account.upload(&id).await?;
    let md5 = upload.plan.keep.as_ref().and_then(|keep| keep.md5.clone()).map_or(Checksum::None, Checksum::Md5);
    caller.account.complete_upload(&mut upload, None, &md5, |_| Ok(())).await?;
    upload.state = UploadState::Done;
    Ok(status(&caller, &upload).await?)
}
