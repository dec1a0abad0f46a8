//! Responses that are stored, and the files that their code made.

use attachd_core::Error;
use axum::{
    Json,
    extract::{Path, Query},
    http::{HeaderMap, Method},
    response::Response,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::super::paging::{self, Paging};
use super::{super::files, Key};
use crate::{
    account::Account,
    api::{download, error::ApiResult, fields::refuse},
    responses::Responses,
};

#[derive(Deserialize)]
pub(in super::super) struct Wanted {
    stream: Option<bool>,
}

pub(in super::super) async fn retrieve(
    account: Account,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
) -> ApiResult<Json<Value>> {
    if wanted.stream == Some(true) {
        return Err(refuse("stream", "a stored response is not streamed again.").into());
    }
    Ok(Json(Responses::new(&account).get(&id).await?))
}

pub(in super::super) async fn delete(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Responses::new(&account).delete(&id).await?;
    Ok(Json(json!({"id": id, "object": "response", "deleted": true})))
}

pub(in super::super) async fn input_items(
    account: Account,
    Path(id): Path<String>,
    Query(wanted): Query<Paging>,
) -> ApiResult<Json<Value>> {
    page(Responses::new(&account).input_items(&id).await?, &wanted)
}

/// `items` are oldest first.
fn page(mut items: Vec<Value>, paging: &Paging) -> ApiResult<Json<Value>> {
    items.reverse();
    let (data, has_more) = paging.of_all(items, |item| item["id"].as_str().unwrap_or_default())?;
    Ok(Json(paging::page(data, has_more)))
}

fn in_container(file: &Value, container: &str) -> Value {
    json!({
        "id": file["id"], "object": "container.file", "container_id": container, "created_at": file["created_at"],
        "bytes": file["bytes"], "path": file["filename"], "source": "assistant",
    })
}

pub(in super::super) async fn container_files(
    account: Account,
    Path(container): Path<String>,
    Query(wanted): Query<Paging>,
) -> ApiResult<Json<Value>> {
    let key = Key::of(&container).ok_or_else(|| Error::not_found("container"))?;
    let response = Responses::new(&account).get(&key.response()).await?;
    page(
        response["attachd"]["files"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|file| in_container(file, &container))
            .collect(),
        &wanted,
    )
}

/// A file that code made is one of its user's files, and outlasts its container.
pub(in super::super) async fn container_file(
    account: Account,
    Path((container, id)): Path<(String, String)>,
) -> ApiResult<Json<Value>> {
    let file = files::describe(&account, &account.documents.files()?.find(&id).await?).await?;
    Ok(Json(in_container(&json!(file), &container)))
}

pub(in super::super) async fn container_content(
    account: Account,
    Path((_, id)): Path<(String, String)>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    download::file(account, Path(id), method, headers).await
}
