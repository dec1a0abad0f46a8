//! The routes of file handles.

use attachd_core::{Did, Error, Result};
use attachd_store::{FileId, Handle, clock};
use axum::{
    Json,
    extract::{Path, Query, State},
    http::{HeaderMap, Method, StatusCode},
    response::Response,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Caller, Created, Signed, concrete, created,
    handles::{Association, MAX_BATCH, OwnHandles},
};
use crate::{
    App,
    api::{body::JsonBody, download, error::ApiResult},
    audit::Action,
};

/// A handle that the caller created.
pub(super) async fn own(caller: &Caller, id: &str) -> Result<Value> {
    match caller
        .account
        .app
        .store
        .handle(id.parse()?)
        .await?
        .filter(|handle| *handle.owner() == caller.account.user.did)
    {
        Some(Handle::Stored(file)) => OwnHandles(caller).describe(&file).await,
        Some(Handle::External { handle, .. }) => Ok(handle),
        _ => Err(Error::not_found("file")),
    }
}

pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Ok(Json(own(&caller, &id).await?))
}

pub(super) async fn delete(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    caller.account.local()?.delete_file(id.parse()?).await?;
    Ok(StatusCode::OK)
}

/// A handle that points elsewhere. The server never follows it.
pub(super) async fn create_external(
    caller: Caller,
    JsonBody(mut handle): JsonBody<Map<String, Value>, 16_384>,
) -> ApiResult<Created> {
    let kind = handle.entry("concreteType").or_insert_with(|| concrete("file.ExternalFileHandle").into());
    if !["ExternalFileHandle", "ExternalObjectStoreFileHandle", "ProxyFileHandle"]
        .iter()
        .any(|known| *kind == concrete(&format!("file.{known}")))
    {
        return Err(Error::invalid("concreteType must be that of an external or a proxy file handle.").into());
    }
    let (id, mut handle) = (FileId::random(), Value::from(handle));
    (handle["id"], handle["etag"]) = (id.to_string().into(), id.to_string().into());
    (handle["createdBy"], handle["createdOn"]) =
        (caller.number().to_string().into(), clock::rfc3339(clock::now()).into());
    caller.account.app.store.add_external_handle(&caller.account.user.did, id, &handle).await?;
    Ok(created(handle))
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

pub(super) async fn batch(caller: Caller, JsonBody(request): JsonBody<BatchRequest>) -> ApiResult<Created> {
    let includes =
        [request.include_file_handles, request.include_urls, request.include_previews].map(Option::unwrap_or_default);
    if request.requested_files.len() > MAX_BATCH || includes == [false; 3] {
        return Err(Error::invalid(format!(
            "A batch has at most {MAX_BATCH} files, and must include handles or URLs."
        ))
        .into());
    }
    let mut results = Vec::new();
    for (wanted, found) in request.requested_files.iter().zip(caller.handles().resolve(&request.requested_files).await?)
    {
        let mut result = Map::from_iter([("fileHandleId".to_owned(), json!(wanted.file_handle_id))]);
        match found {
            Ok(found) => {
                result.extend(includes[0].then(|| ("fileHandle".to_owned(), found.handle)));
                result.extend(found.url.filter(|_| includes[1]).map(|url| ("preSignedURL".to_owned(), url.into())));
            }
            Err(failure) => {
                let (subject, object) = wanted.ids();
                caller.account.audit(Action::Download, subject, object, &failure.code()).await;
                result.insert("failureCode".to_owned(), json!(failure));
            }
        }
        results.push(result);
    }
    Ok(created(json!({"requestedFiles": results})))
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DownloadClaims {
    pub(super) user: Did,
    pub(super) owner: Did,
    pub(super) file: String,
    pub(super) object: Option<String>,
}

pub(super) async fn download(
    State(app): State<App>,
    Query(signed): Query<Signed>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let claims: DownloadClaims = app.store.signed(&signed.signature).await?;
    let (account, owned) = (app.signer(&claims.user).await?, app.store.owned_by(&claims.owner));
    let response =
        async { download::file(&owned, owned.file(claims.file.parse()?).await?, &method, &headers).await }.await;
    Ok(account.audited(Action::Download, Some(claims.file), claims.object, response).await?)
}
