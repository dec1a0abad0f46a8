//! Uploading a file, and getting the part to send.

use attachd_core::{Error, ErrorKind, FileName, MediaType, Part, Result};
use attachd_documents::{Attached, Incoming, Policy, ReadingState, Received, Sizes, Taking};
use attachd_read::{CONVERTED, decode};
use attachd_store::File;
use attachd_worker::Stage;
use axum::{
    Json,
    body::Body,
    extract::{Path, Query},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Problem;
use crate::{
    account::Account,
    api::{body, error::ApiResult},
    audit::Action,
};

pub(super) const SIZES: Sizes = Sizes { image: 20_000_000, file: 50_000_000 };

const MOMENT: std::time::Duration = std::time::Duration::from_millis(200);

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attachment {
    /// Goes into a message as it is.
    part: Part,
    /// Names the file at every door. Users whose files are on a PDS get none.
    #[serde(skip_serializing_if = "Option::is_none")]
    file_id: Option<String>,
    /// What was not read, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    omissions: Vec<String>,
}

impl Attachment {
    async fn of(account: &Account, Attached { part, file_id }: Attached) -> Self {
        let document = account.documents.of_conversation(None).document(&part).filter(|_| part.extracted().is_some());
        let outline = match document {
            Some(document) => document.outline().await.unwrap_or_default(),
            None => Default::default(),
        };
        let of_copy = if let Part::Image(image) = &part { image.omission.clone() } else { None };
        let omissions = outline.omissions.iter().map(ToString::to_string).chain(of_copy).collect();
        Self { part, file_id: file_id.map(|id| id.spelled("att_")), omissions }
    }
}

/// A file that is still being read.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Unfinished {
    file_id: String,
    /// `queued` or `reading`
    stage: &'static str,
    /// Pages or pieces, where its reader tells them.
    done: Option<usize>,
    total: Option<usize>,
}

/// 201 once the file is read, and until then 202.
async fn progress_of(account: &Account, file: File) -> Result<Response> {
    let readings = account.documents.readings()?;
    let (stage, progress) = match readings.state(&file.blob).await? {
        // A failure that may pass is not on record, and is found by asking again.
        ReadingState::Unread if tokio::time::timeout(MOMENT, readings.begin(&file)).await.is_err() => ("queued", None),
        ReadingState::UnderWay(Stage::Queued) => ("queued", None),
        ReadingState::UnderWay(Stage::Running(progress)) => ("reading", progress),
        _ => {
            let part = readings.part(&file.blob, &file.name).await?;
            return Ok(created(account, Attached { part, file_id: Some(file.id) }).await);
        }
    };
    let (done, total) = progress.map(|it| (it.done, it.total)).unzip();
    Ok((StatusCode::ACCEPTED, Json(Unfinished { file_id: file.id.spelled("att_"), stage, done, total }))
        .into_response())
}

async fn created(account: &Account, attached: Attached) -> Response {
    (StatusCode::CREATED, Json(Attachment::of(account, attached).await)).into_response()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// `text` takes an image as the text that OCR reads in it, for a model without vision. `file` takes any type,
    /// for the model's code.
    r#as: Option<String>,
}

/// Uploads a file as the raw body, and reads it.
#[utoipa::path(
    post, path = "/api/attachments",
    params(
        ("X-Filename" = Option<String>, Header, description = "Percent-encoded, or plain UTF-8"),
        ("Prefer" = Option<String>, Header, description = "With respond-async, a slow file may get 202"),
        Wanted,
    ),
    request_body(content = String, content_type = "*/*"),
    responses(
        (status = 201, body = Attachment),
        (status = 202, body = Unfinished),
        (status = 413, body = Problem, description = "Too large, or over quota"),
        (status = 415, body = Problem, description = "Nothing reads this type"),
        (status = 422, body = Problem, description = "The file cannot be read"),
        (status = 503, body = Problem, description = "Busy: see Retry-After"),
    ),
)]
pub(super) async fn upload(
    account: Account,
    Query(wanted): Query<Wanted>,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<Response> {
    Ok(account.audit().refusal(Action::Upload, None, attach(&account, wanted, &headers, body).await).await?)
}

async fn attach(account: &Account, wanted: Wanted, headers: &HeaderMap, body: Body) -> Result<Response> {
    let taking = match wanted.r#as.as_deref() {
        None => Taking::AsItIs,
        Some("text") => Taking::AsText,
        Some("file") => Taking::ForCode,
        Some(_) => return Err(Error::invalid("as must be text or file, or left out.")),
    };
    let label = body::header_text(headers, header::CONTENT_TYPE).map(str::to_owned);
    let labelled = label.as_deref().and_then(|label| label.parse().ok()).unwrap_or(MediaType::BINARY);
    if labelled.as_str() == "multipart/form-data" {
        let message = "Send the file as the raw body (curl --data-binary @FILE), not as a multipart form.";
        return Err(Error::new(ErrorKind::UnsupportedMediaType, message));
    }
    SIZES.check_size(&labelled, body::announced_length(headers))?;
    let incoming = Incoming { name: file_name(headers)?, label, body: body::stream(body) };
    let received: Received = account.documents.admit(incoming, &SIZES).await?;
    let may_wait = body::header_text(headers, "prefer").is_some_and(|wishes| wishes.contains("respond-async"));
    if may_wait && taking == Taking::AsItIs && account.documents.can_attach_later(&received) {
        let (file, upload) = account.documents.attach_later(received).await?;
        return upload.end(progress_of(account, file).await).await;
    }
    Ok(created(account, account.documents.attach_as(taking, received).await?).await)
}

/// How far the reading of an upload that got 202 is. The answers are those of the upload.
#[utoipa::path(
    get, path = "/api/attachments/{fileId}/progress", params(("fileId" = String, Path)),
    responses((status = 201, body = Attachment), (status = 202, body = Unfinished), (status = 422, body = Problem)),
)]
pub(super) async fn progress(account: Account, Path(id): Path<String>) -> ApiResult<Response> {
    Ok(progress_of(&account, account.documents.files()?.find(&id).await?).await?)
}

/// Takes an upload back. Its space is freed, unless a message or another upload has the same bytes.
#[utoipa::path(
    delete, path = "/api/attachments/{fileId}", params(("fileId" = String, Path)),
    responses((status = 204), (status = 404, body = Problem)),
)]
pub(super) async fn take_back(account: Account, Path(id): Path<String>) -> ApiResult<StatusCode> {
    account.deletion().upload(id.parse()?).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) fn file_name(headers: &HeaderMap) -> Result<FileName> {
    file_path(headers).parse()
}

/// With any folders that the client has named.
pub(super) fn file_path(headers: &HeaderMap) -> String {
    let given = headers.get("x-filename").map(|value| value.as_bytes()).unwrap_or_default();
    // "100%d0ne.txt" is not percent-encoded, and Python's HTTP client sends Latin-1.
    percent_decode(given).decode_utf8().unwrap_or_else(|_| decode(given)).into_owned()
}

/// The part for a file that came by any door.
#[utoipa::path(
    get, path = "/api/attachments/{fileId}",
    params(("fileId" = String, Path, description = "In any door's spelling")),
    responses((status = 200, body = Attachment), (status = 404, body = Problem), (status = 413, body = Problem)),
)]
pub(super) async fn part(account: Account, Path(id): Path<String>) -> ApiResult<Json<Attachment>> {
    let file = account.audit().file_to_stage(&id).await?;
    SIZES.check(&file.blob)?;
    let part = account.documents.readings()?.part_or_bare(&file.blob, &file.name).await?;
    Ok(Json(Attachment::of(&account, Attached { part, file_id: Some(file.id) }).await))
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
    let reader = account.app.library.extractor();
    let is_taken = |name: &&str| name.parse().is_ok_and(|mime_type| reader.check_type(&mime_type).is_ok());
    Json(Types {
        images: MediaType::IMAGES.to_vec(),
        files: reader
            .types()
            .into_iter()
            .chain(CONVERTED.iter().copied().filter(is_taken).map(str::to_owned))
            .collect(),
        max_image_bytes: SIZES.image,
        max_file_bytes: SIZES.file,
    })
}
