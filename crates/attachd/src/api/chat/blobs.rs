//! Serving a conversation's blobs.

use attachd_core::{Error, MediaType, Result};
use axum::{
    extract::{Path, Query},
    http::{HeaderMap, HeaderValue, Method, header},
    response::Response,
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Problem;
use crate::{
    account::Account,
    api::{download, error::ApiResult},
    conversations::{self, Conversations, Download},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// An image type or `application/pdf` to serve it as. Any other type is ignored.
    r#type: Option<String>,
    /// Which of its names to serve it under, if messages have given it several.
    name: Option<String>,
    /// For a picture that was converted, such as HEIC: the file as it was uploaded, in place of its copy.
    #[serde(default)]
    original: bool,
}

/// A blob that a message of the conversation refers to.
///
/// Images and PDFs are served inline, and all else as a download. `Range`, `If-None-Match` and `HEAD` work.
#[utoipa::path(
    get, path = "/api/conversations/{skey}/blobs/{cid}",
    params(("skey" = String, Path), ("cid" = String, Path), Wanted),
    responses(
        (status = 200, body = String, content_type = "*/*"),
        (status = 206),
        (status = 304),
        (status = 404, body = Problem),
    ),
)]
pub(super) async fn download(
    account: Account,
    Path((skey, cid)): Path<(String, String)>,
    Query(wanted): Query<Wanted>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let mut response = respond(&account.conversations(), (&skey, &cid), wanted, &method, &headers).await?;
    if !response.status().is_client_error() {
        response
            .headers_mut()
            .insert(header::CACHE_CONTROL, HeaderValue::from_static("private, max-age=31536000, immutable"));
        response.headers_mut().insert(header::VARY, HeaderValue::from_static("Cookie"));
    }
    Ok(response)
}

pub(super) async fn respond(
    conversations: &Conversations<'_>,
    (skey, cid): (&str, &str),
    wanted: Wanted,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Response> {
    let cid = cid.parse().map_err(|_| Error::not_found("blob"))?;
    let which = conversations::Wanted { name: wanted.name.as_deref(), is_original: wanted.original };
    let Download { blob, name } = conversations.download(skey, &cid, which).await?;
    let asked = wanted.r#type.and_then(|name| name.parse::<MediaType>().ok()).filter(download::is_viewable);
    let mime_type = asked.as_ref().unwrap_or(&blob.reference().mime_type);
    download::respond(&*blob, mime_type, name.as_ref(), method, headers).await
}
