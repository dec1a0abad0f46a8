//! `/entity`

use attachd_core::{Error, Result};
use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};

use super::{Created, Empty};
use crate::{
    api::{error::ApiResult, json::JsonBody},
    synapse::{Access, Caller, Document, Draft, FileHandle, concrete},
};

async fn readable(caller: &Caller, id: &str) -> Result<Document> {
    Ok(caller.entities().reach(id.parse()?, Access::READ).await?.entity.document)
}

pub(super) async fn create(caller: Caller, JsonBody(draft): JsonBody<Draft, 65_536>) -> ApiResult<Created<Document>> {
    Ok(Created(caller.entities().create(draft).await?))
}

pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Document>> {
    Ok(Json(readable(&caller, &id).await?))
}

pub(super) async fn update(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(draft): JsonBody<Draft, 65_536>,
) -> ApiResult<Json<Document>> {
    Ok(Json(caller.entities().update(id.parse()?, draft).await?))
}

pub(super) async fn delete(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    caller.entities().delete(id.parse()?).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bundle {
    annotations: Annotations,
    entity: Document,
    file_handles: Vec<FileHandle>,
    restriction_information: Restrictions,
}

#[derive(Serialize)]
struct Annotations {
    id: String,
    etag: String,
    annotations: Empty,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Restrictions {
    restriction_level: &'static str,
    has_unmet_access_requirement: bool,
}

/// What the client's `get` asks for.
pub(super) async fn bundle(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Bundle>> {
    let entity = readable(&caller, &id).await?;
    Ok(Json(Bundle {
        annotations: Annotations { id: entity.id.clone(), etag: entity.etag.clone(), annotations: Empty {} },
        file_handles: caller.own_handles().of_entity(&entity).await?.into_iter().collect(),
        entity,
        restriction_information: Restrictions { restriction_level: "OPEN", has_unmet_access_requirement: false },
    }))
}

pub(super) async fn bundle_of_version(
    caller: Caller,
    Path((id, number)): Path<(String, u64)>,
) -> ApiResult<Json<Bundle>> {
    let found = bundle(caller, Path(id)).await?;
    let is_newest = found.entity.version.as_ref().is_some_and(|version| version.version_number == number);
    if is_newest { Ok(found) } else { Err(Error::not_found("version").into()) }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lookup {
    parent_id: Option<String>,
    entity_name: String,
}

#[derive(Serialize)]
pub(super) struct Child {
    id: String,
}

pub(super) async fn child(caller: Caller, JsonBody(lookup): JsonBody<Lookup, 65_536>) -> ApiResult<Json<Child>> {
    let parent = lookup.parent_id.as_deref().map(str::parse).transpose()?;
    Ok(Json(Child { id: caller.entities().child(parent, &lookup.entity_name).await?.to_string() }))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Destination {
    concrete_type: String,
    storage_location_id: u32,
    upload_type: &'static str,
}

pub(super) async fn upload_destination(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Destination>> {
    readable(&caller, &id).await?;
    Ok(Json(Destination {
        concrete_type: concrete("file.S3UploadDestination"),
        storage_location_id: 1,
        upload_type: "S3",
    }))
}
