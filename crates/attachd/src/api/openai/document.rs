//! `/v1/files/{id}/document`

use attachd_core::Result;
use axum::{
    body::Body,
    extract::{Path, Query},
    http::header,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use super::refuse;
use crate::{
    account::Account,
    api::error::ApiResult,
    audit::{self, Action},
};

#[derive(Deserialize)]
pub(super) struct Wanted {
    format: Option<String>,
}

pub(super) async fn retrieve(
    account: Account,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
) -> ApiResult<Response> {
    let is_json = match wanted.format.as_deref() {
        None | Some("json") => true,
        Some("markdown") => false,
        Some(_) => return Err(refuse("format", "must be json or markdown.").into()),
    };
    let response = respond(&account, &id, is_json).await;
    Ok(account.audit().outcome(Action::Download, audit::file_id(&id), None, response).await?)
}

async fn respond(account: &Account, id: &str, is_json: bool) -> Result<Response> {
    let file = account.documents.read_stored(id).await?;
    let (mime_type, body) = match is_json {
        true => ("application/json", file.json().await?),
        false => ("text/markdown; charset=utf-8", file.markdown().await?),
    };
    let headers = [(header::CONTENT_TYPE, mime_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, Body::from_stream(body)).into_response())
}
