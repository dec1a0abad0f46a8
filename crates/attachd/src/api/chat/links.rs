//! Downloading a file by a signed link.

use attachd_core::Error;
use attachd_store::Door;
use axum::{
    extract::{Path, State},
    http::{HeaderMap, Method},
    response::Response,
};

use super::Problem;
use crate::{
    App,
    api::{admission::Admission, auth, download, error::ApiResult},
    audit::Action,
    links::{self, Link},
    sign_in::SignIn,
};

/// A file that the agent made, by the link in a reply's text.
#[utoipa::path(
    get, path = "/api/links/{token}", params(("token" = String, Path)), security(()),
    responses(
        (status = 200, body = String, content_type = "*/*"),
        (status = 403, body = Problem, description = "It has expired"),
        (status = 404, body = Problem),
    ),
)]
pub(super) async fn follow(
    State(app): State<App>,
    Path(token): Path<String>,
    admission: Admission,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let Link { owner, file_id } = links::follow(&token, &app).await?;
    let caller = SignIn::to(&app).with_token(auth::credential(&app, &headers, false)?.as_deref(), Door::CHAT).await;
    if caller.is_ok_and(|caller| caller.user.did != owner.user.did) {
        return Err(Error::not_found("file").into());
    }
    admission.of(&owner)?;
    let files = owner.documents.files()?;
    let response =
        async { download::as_stored(&*files.open(files.find(&file_id).await?)?, &method, &headers).await }.await;
    Ok(owner.audit().outcome(Action::Download, Some(file_id), None, response).await?)
}
