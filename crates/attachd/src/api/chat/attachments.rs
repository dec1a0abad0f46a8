//! Uploading a file, and getting the part to send.

use attachd_core::{FileName, MediaType, Part, Result};
use attachd_store::FileId;
use axum::{
    Json,
    body::Body,
    extract::Path,
    http::{HeaderMap, StatusCode, header},
};
use percent_encoding::percent_decode;
use serde::Serialize;
use utoipa::ToSchema;

use super::Problem;
use crate::{
    account::Account,
    api::{body, error::ApiResult},
    audit::Action,
    pipeline::{Incoming, too_large},
};

const MAX_IMAGE_BYTES: u64 = 20_000_000;
const MAX_FILE_BYTES: u64 = 50_000_000;

fn limit(mime_type: &MediaType) -> (&'static str, u64) {
    if mime_type.is_image() { ("image", MAX_IMAGE_BYTES) } else { ("file", MAX_FILE_BYTES) }
}

pub(super) fn check_size(mime_type: &MediaType, size: u64) -> Result<()> {
    let (what, most) = limit(mime_type);
    if size > most { Err(too_large(what, most)) } else { Ok(()) }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attachment {
    /// Goes into a message as it is.
    part: Part,
    /// Names the file at every door. Users whose files are on a PDS get none.
    #[serde(skip_serializing_if = "Option::is_none")]
    file_id: Option<String>,
}

/// Uploads a file as the raw body, and reads it.
#[utoipa::path(
    post, path = "/api/attachments",
    params(("X-Filename" = Option<String>, Header, description = "Percent-encoded, or plain UTF-8")),
    request_body(content = String, content_type = "*/*"),
    responses(
        (status = 201, body = Attachment),
        (status = 413, body = Problem, description = "Too large, or over quota"),
        (status = 415, body = Problem, description = "Nothing reads this type"),
        (status = 422, body = Problem, description = "The file cannot be read"),
        (status = 503, body = Problem, description = "Busy: see Retry-After"),
    ),
)]
pub(super) async fn upload(
    account: Account,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<(StatusCode, Json<Attachment>)> {
    let (part, id) = account.audit_refusal(Action::Upload, None, admit(&account, &headers, body)).await?;
    Ok((StatusCode::CREATED, Json(Attachment { part, file_id: id.map(|id| id.spelled("att_")) })))
}

async fn admit(account: &Account, headers: &HeaderMap, body: Body) -> Result<(Part, Option<FileId>)> {
    let label = body::header_text(headers, header::CONTENT_TYPE).map(str::to_owned);
    let labelled = label.as_deref().and_then(|label| label.parse().ok()).unwrap_or(MediaType::BINARY);
    if labelled.as_str() == "multipart/form-data" {
        let message = "Send the file as the raw body (curl --data-binary @FILE), not as a multipart form.";
        return Err(attachd_core::Error::new(attachd_core::ErrorKind::UnsupportedMediaType, message));
    }
    let (what, most) = limit(&labelled);
    body::check_length(headers, what, most)?;
    let received = account
        .receive(Incoming { name: file_name(headers)?, label, body: body::stream(body) }, MAX_FILE_BYTES)
        .await?;
    check_size(&received.mime_type, received.spool.size)?;
    account.attach(received).await
}

fn file_name(headers: &HeaderMap) -> Result<FileName> {
    let given = headers.get("x-filename").map(|value| value.as_bytes()).unwrap_or_default();
    // "100%d0ne.txt" is not percent-encoded, and Python's HTTP client sends Latin-1.
    percent_decode(given).decode_utf8().unwrap_or_else(|_| attachd_ingest::decode(given)).parse()
}

/// The part for a file that came by any door.
#[utoipa::path(
    get, path = "/api/attachments/{fileId}", params(("fileId" = String, Path, description = "In any door's spelling")),
    responses((status = 200, body = Attachment), (status = 404, body = Problem), (status = 413, body = Problem)),
)]
pub(super) async fn part(account: Account, Path(id): Path<String>) -> ApiResult<Json<Attachment>> {
    let file = account.file_to_stage(&id).await?;
    check_size(&file.blob.mime_type, file.blob.size)?;
    let part = account.part_or_bare(&file.blob, &file.name).await?;
    Ok(Json(Attachment { part, file_id: Some(file.id.spelled("att_")) }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Types {
    images: Vec<&'static str>,
    /// Source code and other text of any name counts as `text/plain`.
    files: Vec<String>,
    max_image_bytes: u64,
    max_file_bytes: u64,
}

/// What may be uploaded.
#[utoipa::path(get, path = "/api/attachments/types", responses((status = 200, body = Types)))]
pub(super) async fn types(account: Account) -> Json<Types> {
    let (images, files) = (MediaType::IMAGES.to_vec(), account.app.ingest.types());
    Json(Types { images, files, max_image_bytes: MAX_IMAGE_BYTES, max_file_bytes: MAX_FILE_BYTES })
}
