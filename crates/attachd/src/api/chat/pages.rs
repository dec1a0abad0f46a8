//! Serving what a model is shown of a conversation's documents.

use attachd_core::{Error, Result};
use attachd_read::{Drawn, View};
use axum::{
    extract::{Path, Query},
    http::header,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Problem;
use crate::{account::Account, api::error::ApiResult, conversations::Conversations};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// A poster or a long strip comes in tiles, counted from 1. `X-Tiles` says how many there are.
    tile: Option<usize>,
}

/// A page of a PDF that a message of the conversation carries, as a picture.
#[utoipa::path(
    get, path = "/api/conversations/{skey}/blobs/{cid}/pages/{number}",
    params(("skey" = String, Path), ("cid" = String, Path), ("number" = usize, Path, description = "From 1"), Wanted),
    responses(
        (status = 200, body = String, content_type = "image/*"),
        (status = 404, body = Problem),
        (status = 422, body = Problem, description = "It cannot be drawn"),
    ),
)]
pub(super) async fn page(
    account: Account,
    Path((skey, cid, number)): Path<(String, String, usize)>,
    Query(wanted): Query<Wanted>,
) -> ApiResult<Response> {
    Ok(respond(&account.conversations(), &skey, &cid, View::Page(number), wanted).await?)
}

/// The picture that a file's text marks as `[Picture N]`.
#[utoipa::path(
    get, path = "/api/conversations/{skey}/blobs/{cid}/pictures/{number}",
    params(("skey" = String, Path), ("cid" = String, Path), ("number" = usize, Path, description = "From 1"), Wanted),
    responses(
        (status = 200, body = String, content_type = "image/*"),
        (status = 404, body = Problem),
        (status = 422, body = Problem, description = "It cannot be drawn"),
    ),
)]
pub(super) async fn picture(
    account: Account,
    Path((skey, cid, number)): Path<(String, String, usize)>,
    Query(wanted): Query<Wanted>,
) -> ApiResult<Response> {
    Ok(respond(&account.conversations(), &skey, &cid, View::Picture(number), wanted).await?)
}

pub(super) async fn respond(
    conversations: &Conversations<'_>,
    skey: &str,
    cid: &str,
    view: View,
    wanted: Wanted,
) -> Result<Response> {
    let cid = cid.parse().map_err(|_| Error::not_found("blob"))?;
    respond_with(&conversations.draw(skey, &cid, view).await?, wanted)
}

pub(super) fn respond_with(drawn: &Drawn, wanted: Wanted) -> Result<Response> {
    let tile = drawn.tiles.get(wanted.tile.unwrap_or(1).wrapping_sub(1)).ok_or_else(|| Error::not_found("tile"))?;
    let headers = [
        (header::CONTENT_TYPE, tile.mime_type.to_string()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (header::CACHE_CONTROL, "private, max-age=86400".to_owned()),
        (header::VARY, "Cookie".to_owned()),
        (header::HeaderName::from_static("x-tiles"), drawn.tiles.len().to_string()),
    ];
    Ok((headers, tile.bytes.clone()).into_response())
}
