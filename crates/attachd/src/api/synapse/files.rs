//! `/fileHandle`, and downloads.

use attachd_core::Error;
use axum::{
    Json,
    extract::{Path, Query, State},
    http::{HeaderMap, Method, StatusCode},
    response::Response,
};
use serde::{Deserialize, Serialize};

use super::{Created, Signed};
use crate::{
    App,
    api::{admission::Admission, download, error::ApiResult, json::JsonBody},
    synapse::{Association, Caller, Download, Failure, FileHandle, MAX_BATCH, Resolved},
};

pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<FileHandle>> {
    Ok(Json(caller.own_handles().get(id.parse()?).await?))
}

pub(super) async fn delete(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    caller.own_handles().delete(id.parse()?).await?;
    Ok(StatusCode::OK)
}

pub(super) async fn create_external(
    caller: Caller,
    JsonBody(handle): JsonBody<FileHandle, 16_384>,
) -> ApiResult<Created<FileHandle>> {
    Ok(Created(caller.own_handles().add_external(handle).await?))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BatchRequest {
    requested_files: Vec<Association>,
    include_file_handles: Option<bool>,
    #[serde(rename = "includePreSignedURLs")]
    include_urls: Option<bool>,
    #[serde(rename = "includePreviewPreSignedURLs")]
    include_previews: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Batch {
    requested_files: Vec<FileResult>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct FileResult {
    file_handle_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file_handle: Option<FileHandle>,
    #[serde(rename = "preSignedURL", skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_code: Option<Failure>,
}

pub(super) async fn batch(caller: Caller, JsonBody(request): JsonBody<BatchRequest>) -> ApiResult<Created<Batch>> {
    let wants_handles = request.include_file_handles == Some(true);
    let wants_urls = request.include_urls == Some(true);
    let wants_anything = wants_handles || wants_urls || request.include_previews == Some(true);
    if request.requested_files.len() > MAX_BATCH || !wants_anything {
        let message = format!("A batch has at most {MAX_BATCH} files, and must include handles or URLs.");
        return Err(Error::invalid(message).into());
    }
    let resolved = caller.resolve(&request.requested_files).await?;
    let results = request.requested_files.into_iter().zip(resolved).map(|(wanted, resolved)| {
        let bare = FileResult { file_handle_id: wanted.file_handle_id, ..FileResult::default() };
        match resolved {
            Resolved::Granted(granted) => FileResult {
                file_handle: wants_handles.then_some(granted.handle),
                url: granted.url.filter(|_| wants_urls),
                ..bare
            },
            Resolved::Refused(failure) => FileResult { failure_code: Some(failure), ..bare },
        }
    });
    Ok(Created(Batch { requested_files: results.collect() }))
}

pub(super) async fn download(
    State(app): State<App>,
    Query(signed): Query<Signed>,
    admission: Admission,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let granted = Download::granted_by(&app, &signed.signature).await?;
    admission.of(&granted.account)?;
    let response = async { download::as_stored(&*granted.open().await?, &method, &headers).await }.await;
    Ok(granted.record(response).await?)
}
