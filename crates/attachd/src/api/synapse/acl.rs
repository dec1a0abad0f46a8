//! `/entity/{id}/acl`, and what follows from it.

use attachd_core::{Cid, Error, ErrorKind, Result};
use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Created;
use crate::{
    api::{error::ApiResult, json::JsonBody},
    synapse::{Access, Caller, EntityId, Grant, Reached},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Acl {
    id: String,
    etag: Cid,
    resource_access: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewAcl {
    resource_access: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// A number. A client may send a string of one.
    principal_id: Value,
    access_type: Vec<String>,
}

impl Entry {
    fn into_grant(self) -> Result<Grant> {
        let principal = self.principal_id.as_i64().or_else(|| self.principal_id.as_str()?.parse().ok());
        let principal = principal.ok_or_else(|| Error::invalid("principalId must be a number."))?;
        Ok(Grant { principal, access: self.access_type })
    }
}

fn describe(id: EntityId, grants: Vec<Grant>) -> Result<Acl> {
    let entry = |grant: Grant| Entry { principal_id: grant.principal.into(), access_type: grant.access };
    let resource_access: Vec<Entry> = grants.into_iter().map(entry).collect();
    let etag = Cid::of(&serde_json::to_vec(&resource_access).map_err(Error::internal)?);
    Ok(Acl { id: id.to_string(), etag, resource_access })
}

#[derive(Serialize)]
pub(super) struct Header {
    id: String,
    name: String,
    r#type: String,
}

pub(super) async fn benefactor(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Header>> {
    let id = caller.entities().reach(id.parse()?, Access::READ).await?.benefactor;
    let document = caller.entities().reach(id, Access::READ).await?.entity.document;
    Ok(Json(Header { id: document.id, name: document.name, r#type: document.concrete_type }))
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Permissions {
    can_view: bool,
    can_download: bool,
    can_add_child: bool,
    can_certified_user_add_child: bool,
    can_edit: bool,
    can_certified_user_edit: bool,
    can_delete: bool,
    can_moderate: bool,
    can_change_permissions: bool,
    can_change_settings: bool,
    can_move: bool,
    can_upload: bool,
    can_enable_inheritance: bool,
    can_public_read: bool,
    is_entity_open_data: bool,
    is_certified_user: bool,
    is_certification_required: bool,
    owner_principal_id: Option<i64>,
}

pub(super) async fn permissions(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Permissions>> {
    let reached = caller.entities().reach(id.parse()?, Access::READ).await?;
    Ok(Json(Permissions {
        can_view: true,
        can_download: reached.allows(Access::DOWNLOAD),
        can_add_child: reached.allows(Access::CREATE),
        can_certified_user_add_child: reached.allows(Access::CREATE),
        can_edit: reached.allows(Access::UPDATE),
        can_certified_user_edit: reached.allows(Access::UPDATE),
        can_delete: reached.allows(Access::DELETE),
        can_moderate: reached.allows(Access::MODERATE),
        can_change_permissions: reached.allows(Access::CHANGE_PERMISSIONS),
        can_change_settings: reached.allows(Access::CHANGE_SETTINGS),
        can_upload: true,
        can_enable_inheritance: reached.allows(Access::CHANGE_PERMISSIONS) && reached.entity.parent.is_some(),
        is_certified_user: true,
        owner_principal_id: reached.entity.document.created_by.parse().ok(),
        ..Permissions::default()
    }))
}

/// An entity that inherits has no list of its own.
pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Acl>> {
    let Reached { entity, benefactor, .. } = caller.entities().reach(id.parse()?, Access::READ).await?;
    let Some(grants) = entity.acl else {
        let message = format!(
            "The requested ACL does not exist. This entity inherits its permissions from: /entity/{benefactor}/acl"
        );
        return Err(Error::new(ErrorKind::NotFound, message).into());
    };
    Ok(Json(describe(entity.id, grants)?))
}

async fn set(caller: &Caller, id: EntityId, acl: NewAcl) -> Result<Acl> {
    // An entity that is out of reach is refused as that, whatever the list says.
    caller.entities().reach(id, Access::CHANGE_PERMISSIONS).await?;
    let entries = acl.resource_access.into_iter().filter(|entry| !entry.access_type.is_empty());
    let grants = entries.map(Entry::into_grant).collect::<Result<_>>()?;
    describe(id, caller.entities().set_acl(id, grants).await?)
}

pub(super) async fn create(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(acl): JsonBody<NewAcl, 1_000_000>,
) -> ApiResult<Created<Acl>> {
    Ok(Created(set(&caller, id.parse()?, acl).await?))
}

pub(super) async fn replace(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(acl): JsonBody<NewAcl, 1_000_000>,
) -> ApiResult<Json<Acl>> {
    Ok(Json(set(&caller, id.parse()?, acl).await?))
}

pub(super) async fn delete(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    caller.entities().remove_acl(id.parse()?).await?;
    Ok(StatusCode::NO_CONTENT)
}
