//! Sharing a conversation, and reading one that is shared.

use attachd_core::{Error, ErrorKind, Result};
use attachd_read::View;
use axum::{
    Json,
    extract::{Path, Query},
    http::{HeaderMap, HeaderValue, Method, header},
    response::Response,
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    Problem, blobs,
    conversations::{Thread, Window, thread},
    pages,
};
use crate::{
    account::Account,
    api::{error::ApiResult, json::JsonBody},
    sharing::{Audience, Mode},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewAudience {
    mode: Mode,
    /// For `people`: DIDs, or handles, or names of users. Default: those that it has.
    members: Option<Vec<String>>,
}

/// Who may read a conversation.
#[utoipa::path(
    get, path = "/api/conversations/{skey}/sharing", params(("skey" = String, Path)),
    responses((status = 200, body = Audience), (status = 404, body = Problem)),
)]
pub(super) async fn audience(account: Account, Path(skey): Path<String>) -> ApiResult<Json<Audience>> {
    Ok(Json(account.shares().audience(&skey).await?))
}

/// Sets who may read a conversation.
#[utoipa::path(
    put, path = "/api/conversations/{skey}/sharing", params(("skey" = String, Path)), request_body = NewAudience,
    responses((status = 200, body = Audience), (status = 400, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn share(
    account: Account,
    Path(skey): Path<String>,
    JsonBody(wanted): JsonBody<NewAudience, 100_000>,
) -> ApiResult<Json<Audience>> {
    Ok(Json(account.shares().share(&skey, wanted.mode, wanted.members).await?))
}

/// No cache may outlast access, and whatever is missing is missing in the same words.
pub(super) fn viewed(response: Result<Response>) -> ApiResult<Response> {
    let mut response = response.map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::not_found("conversation"),
        _ => error,
    })?;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// A conversation that is shared with the caller, with the messages of the branch that its owner is on.
#[utoipa::path(
    get, path = "/api/shared/{ownerDid}/{skey}", params(("ownerDid" = String, Path), ("skey" = String, Path), Window),
    responses((status = 200, body = Thread), (status = 401, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn shared(
    account: Account,
    Path((owner, skey)): Path<(String, String)>,
    Query(window): Query<Window>,
) -> ApiResult<Response> {
    let theirs = account.shares().visit(&owner, &skey).await?;
    let owner = account.shares().person(owner.parse()?).await;
    viewed(thread(&theirs, &skey, window, Some(owner)).await)
}

/// A blob that a shared conversation refers to.
#[utoipa::path(
    get, path = "/api/shared/{ownerDid}/{skey}/blobs/{cid}",
    params(("ownerDid" = String, Path), ("skey" = String, Path), ("cid" = String, Path), blobs::Wanted),
    responses((status = 200, body = String, content_type = "*/*"), (status = 404, body = Problem)),
)]
pub(super) async fn shared_blob(
    account: Account,
    Path((owner, skey, cid)): Path<(String, String, String)>,
    Query(wanted): Query<blobs::Wanted>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let theirs = account.shares().visit(&owner, &skey).await?;
    viewed(blobs::respond(&theirs, (&skey, &cid), wanted, &method, &headers).await)
}

/// A page of a PDF in a shared conversation, as a picture.
#[utoipa::path(
    get, path = "/api/shared/{ownerDid}/{skey}/blobs/{cid}/pages/{number}",
    params(
        ("ownerDid" = String, Path), ("skey" = String, Path), ("cid" = String, Path), ("number" = usize, Path),
        pages::Wanted,
    ),
    responses((status = 200, body = String, content_type = "image/*"), (status = 404, body = Problem)),
)]
pub(super) async fn shared_page(
    account: Account,
    Path((owner, skey, cid, number)): Path<(String, String, String, usize)>,
    Query(wanted): Query<pages::Wanted>,
) -> ApiResult<Response> {
    let theirs = account.shares().visit(&owner, &skey).await?;
    viewed(pages::respond(&theirs, &skey, &cid, View::Page(number), wanted).await)
}

/// A picture within a file of a shared conversation.
#[utoipa::path(
    get, path = "/api/shared/{ownerDid}/{skey}/blobs/{cid}/pictures/{number}",
    params(
        ("ownerDid" = String, Path), ("skey" = String, Path), ("cid" = String, Path), ("number" = usize, Path),
        pages::Wanted,
    ),
    responses((status = 200, body = String, content_type = "image/*"), (status = 404, body = Problem)),
)]
pub(super) async fn shared_picture(
    account: Account,
    Path((owner, skey, cid, number)): Path<(String, String, String, usize)>,
    Query(wanted): Query<pages::Wanted>,
) -> ApiResult<Response> {
    let theirs = account.shares().visit(&owner, &skey).await?;
    viewed(pages::respond(&theirs, &skey, &cid, View::Picture(number), wanted).await)
}
