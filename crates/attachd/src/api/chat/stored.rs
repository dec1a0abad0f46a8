//! Opening a file by its id: one of the caller's, or one of a collection that they may read.

use attachd_core::Result;
use attachd_documents::AttachedFile;
use attachd_read::View;
use axum::{
    extract::{Path, Query},
    http::{HeaderMap, HeaderValue, Method, header},
    response::Response,
};

use super::{Problem, pages, reading};
use crate::{
    account::Account,
    api::{download, error::ApiResult},
    audit::{self, Action},
};

/// It is recorded as a download. No cache may outlast access.
async fn respond(
    account: &Account,
    id: &str,
    with: impl AsyncFnOnce(AttachedFile) -> Result<Response>,
) -> ApiResult<Response> {
    let file = account.documents.open_stored(id).await;
    let mut response = with(account.audit().outcome(Action::Download, audit::file_id(id), None, file).await?).await?;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// The file itself. `Range`, `If-None-Match` and `HEAD` work.
#[utoipa::path(
    get, path = "/api/attachments/{fileId}/content", params(("fileId" = String, Path)),
    responses((status = 200, body = String, content_type = "*/*"), (status = 404, body = Problem)),
)]
pub(super) async fn stored_content(
    account: Account,
    Path(id): Path<String>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    respond(&account, &id, async |file| download::as_stored(&*file.download().await?, &method, &headers).await).await
}

/// Its outline, or one page of its text, or the lines that have some words.
#[utoipa::path(
    get, path = "/api/attachments/{fileId}/reading", params(("fileId" = String, Path), reading::Wanted),
    responses((status = 200, body = reading::Reading), (status = 404, body = Problem), (status = 422, body = Problem)),
)]
pub(super) async fn stored_reading(
    account: Account,
    Path(id): Path<String>,
    Query(wanted): Query<reading::Wanted>,
) -> ApiResult<Response> {
    respond(&account, &id, async |file| reading::respond_with(file, wanted).await).await
}

/// One of its pages, as a picture.
#[utoipa::path(
    get, path = "/api/attachments/{fileId}/pages/{number}",
    params(("fileId" = String, Path), ("number" = usize, Path, description = "From 1"), pages::Wanted),
    responses((status = 200, body = String, content_type = "image/*"), (status = 404, body = Problem)),
)]
pub(super) async fn stored_page(
    account: Account,
    Path((id, number)): Path<(String, usize)>,
    Query(wanted): Query<pages::Wanted>,
) -> ApiResult<Response> {
    respond(&account, &id, async |file| pages::respond_with(&file.show(View::Page(number)).await?, wanted)).await
}

/// The picture that its text marks as `[Picture N]`.
#[utoipa::path(
    get, path = "/api/attachments/{fileId}/pictures/{number}",
    params(("fileId" = String, Path), ("number" = usize, Path, description = "From 1"), pages::Wanted),
    responses((status = 200, body = String, content_type = "image/*"), (status = 404, body = Problem)),
)]
pub(super) async fn stored_picture(
    account: Account,
    Path((id, number)): Path<(String, usize)>,
    Query(wanted): Query<pages::Wanted>,
) -> ApiResult<Response> {
    respond(&account, &id, async |file| pages::respond_with(&file.show(View::Picture(number)).await?, wanted)).await
}
