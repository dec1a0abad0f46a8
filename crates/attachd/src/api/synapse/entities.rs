//! Projects, folders and files.

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{Entity, Grant, Reached, clock};
use axum::{Json, extract::Path, http::StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Caller, Created, acl, concrete, created, files,
    handles::{Association, OwnHandles},
};
use crate::api::{body::JsonBody, error::ApiResult};

pub(super) fn spell_id(id: i64) -> String {
    format!("syn{id}")
}

/// Takes `syn123`, `123` and `syn123.4`.
pub(super) fn parse_id(text: &str) -> Result<i64> {
    text.to_ascii_lowercase()
        .trim_start_matches("syn")
        .split('.')
        .next()
        .and_then(|id| id.parse().ok())
        .ok_or_else(|| Error::not_found("entity"))
}

pub(super) async fn reach(caller: &Caller, id: &str, access: &str) -> Result<Reached> {
    caller.account.app.store.reach(&caller.account.user, parse_id(id)?, access).await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Draft {
    concrete_type: String,
    name: String,
    description: Option<String>,
    parent_id: Option<String>,
    data_file_handle_id: Option<String>,
    etag: Option<String>,
}

impl Draft {
    /// Writes the draft over `document`. A handle can be put in an entity only by its creator, or
    /// anyone could share anyone's.
    async fn apply(&self, caller: &Caller, document: &mut Value) -> Result<()> {
        if !(1..=256).contains(&self.name.chars().count()) {
            return Err(Error::invalid("An entity's name has 1 to 256 characters."));
        }
        if document["concreteType"] == concrete("FileEntity")
            && (self.data_file_handle_id.is_none() || document["dataFileHandleId"] != json!(self.data_file_handle_id))
        {
            let id = self
                .data_file_handle_id
                .as_deref()
                .ok_or_else(|| Error::invalid("A FileEntity needs a dataFileHandleId."))?;
            let version = document["versionNumber"].as_u64().unwrap_or(0) + 1;
            document["dataFileHandleId"] = files::own(caller, id).await?["id"].take();
            (document["versionNumber"], document["versionLabel"], document["isLatestVersion"]) =
                (version.into(), version.to_string().into(), true.into());
        }
        (document["name"], document["description"]) = (json!(self.name), json!(self.description));
        (document["modifiedOn"], document["modifiedBy"]) =
            (clock::rfc3339(clock::now()).into(), caller.number().to_string().into());
        document["etag"] = hex::encode(rand::random::<[u8; 16]>()).into();
        Ok(())
    }
}

pub(super) async fn create(caller: Caller, JsonBody(draft): JsonBody<Draft, 65_536>) -> ApiResult<Created> {
    let user = &caller.account.user;
    let (parent, acl) = match draft.concrete_type.strip_prefix(&concrete("")) {
        Some("Project") => {
            (None, Some(vec![Grant { principal: user.number, access: acl::ALL.map(str::to_owned).into() }]))
        }
        Some("Folder" | "FileEntity") => {
            (Some(parse_id(draft.parent_id.as_deref().ok_or_else(|| Error::invalid("parentId is required."))?)?), None)
        }
        _ => return Err(Error::invalid("concreteType must be that of a Project, a Folder or a FileEntity.").into()),
    };
    let id = rand::random_range(1_000_000..1i64 << 53);
    let mut document = json!({
        "concreteType": draft.concrete_type, "id": spell_id(id), "parentId": parent.map(spell_id),
        "createdOn": clock::rfc3339(clock::now()), "createdBy": caller.number().to_string(),
    });
    draft.apply(&caller, &mut document).await?;
    let entity = Entity { id, parent, name: draft.name, document, acl };
    caller.account.app.store.add_entity(user, &entity).await?;
    Ok(created(entity.document))
}

pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Ok(Json(reach(&caller, &id, "READ").await?.entity.document))
}

pub(super) async fn update(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(draft): JsonBody<Draft, 65_536>,
) -> ApiResult<Json<Value>> {
    let was = reach(&caller, &id, "UPDATE").await?.entity;
    let (parent, mut document) = (was.parent, was.document.clone());
    let changed = || Error::new(ErrorKind::Conflict, "The entity has changed since it was fetched.").into();
    if draft.etag.as_ref().is_some_and(|etag| document["etag"] != *etag) {
        return Err(changed());
    }
    if parent.is_some() && draft.parent_id.as_deref().is_some_and(|given| parse_id(given).ok() != parent) {
        return Err(Error::invalid("An entity cannot be moved on this server.").into());
    }
    draft.apply(&caller, &mut document).await?;
    let is_updated = caller.account.app.store.update_entity(&was, &draft.name, &document).await?;
    if is_updated { Ok(Json(document)) } else { Err(changed()) }
}

pub(super) async fn delete(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    caller.account.app.store.delete_entity(reach(&caller, &id, "DELETE").await?.entity.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// What the client's `get` asks for.
pub(super) async fn bundle(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let document = reach(&caller, &id, "READ").await?.entity.document;
    let text = |key: &str| document[key].as_str().map(str::to_owned);
    let wanted = Association {
        file_handle_id: text("dataFileHandleId"),
        associate_object_id: text("id"),
        associate_object_type: Some("FileEntity".to_owned()),
    };
    let handles = Vec::from_iter(OwnHandles(&caller).resolve_one(&wanted).await?.map(|found| found.handle));
    Ok(Json(json!({
        "annotations": {"id": document["id"], "etag": document["etag"], "annotations": {}}, "entity": document, "fileHandles": handles,
        "restrictionInformation": {"restrictionLevel": "OPEN", "hasUnmetAccessRequirement": false},
    })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lookup {
    parent_id: Option<String>,
    entity_name: String,
}

pub(super) async fn child(caller: Caller, JsonBody(lookup): JsonBody<Lookup, 65_536>) -> ApiResult<Json<Value>> {
    let parent = lookup.parent_id.as_deref().map(parse_id).transpose()?;
    Ok(Json(
        json!({"id": spell_id(caller.account.app.store.child(&caller.account.user, parent, &lookup.entity_name).await?)}),
    ))
}

pub(super) async fn upload_destination(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    reach(&caller, &id, "READ").await?;
    Ok(Json(json!({"concreteType": concrete("file.S3UploadDestination"), "storageLocationId": 1, "uploadType": "S3"})))
}

/// Only the newest version is kept.
pub(super) async fn bundle_of_version(
    caller: Caller,
    Path((id, version)): Path<(String, u64)>,
) -> ApiResult<Json<Value>> {
    let found = bundle(caller, Path(id)).await?;
    if found["entity"]["versionNumber"] == version { Ok(found) } else { Err(Error::not_found("version").into()) }
}
