//! Access lists.

use attachd_core::{Error, Result};
use attachd_store::{Grant, Reached};
use axum::{Json, extract::Path, http::StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Caller, Created, created,
    entities::{reach, spell_id},
};
use crate::api::{body::JsonBody, error::ApiResult};

const CHANGE: &str = "CHANGE_PERMISSIONS";
pub(super) const ALL: [&str; 8] =
    ["READ", "DOWNLOAD", "CREATE", "UPDATE", "DELETE", CHANGE, "CHANGE_SETTINGS", "MODERATE"];

fn describe(id: i64, grants: &[Grant]) -> Value {
    let list: Value =
        grants.iter().map(|grant| json!({"principalId": grant.principal, "accessType": grant.access})).collect();
    json!({"id": spell_id(id), "etag": attachd_core::Cid::of(list.to_string().as_bytes()), "resourceAccess": list})
}

pub(super) async fn benefactor(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let id = spell_id(reach(&caller, &id, "READ").await?.benefactor.0);
    let entity = reach(&caller, &id, "READ").await?.entity;
    Ok(Json(json!({"id": id, "name": entity.name, "type": entity.document["concreteType"]})))
}

pub(super) async fn permissions(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let Reached { access, entity, .. } = reach(&caller, &id, "READ").await?;
    let can = |kind: &str| access.iter().any(|granted| granted == kind);
    Ok(Json(json!({
        "canView": true, "canDownload": can("DOWNLOAD"), "canAddChild": can("CREATE"), "canCertifiedUserAddChild": can("CREATE"),
        "canEdit": can("UPDATE"), "canCertifiedUserEdit": can("UPDATE"), "canDelete": can("DELETE"), "canModerate": can("MODERATE"),
        "canChangePermissions": can(CHANGE), "canChangeSettings": can("CHANGE_SETTINGS"), "canMove": false, "canUpload": true,
        "canEnableInheritance": can(CHANGE) && entity.parent.is_some(), "canPublicRead": false, "isEntityOpenData": false,
        "isCertifiedUser": true, "isCertificationRequired": false,
        "ownerPrincipalId": entity.document["createdBy"].as_str().and_then(|number| number.parse::<i64>().ok()),
    })))
}

/// An entity that inherits has no list of its own.
pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let Reached { entity, benefactor, .. } = reach(&caller, &id, "READ").await?;
    let inherits = || {
        format!(
            "The requested ACL does not exist. This entity inherits its permissions from: /entity/{}/acl",
            spell_id(benefactor.0)
        )
    };
    Ok(Json(describe(entity.id, &entity.acl.ok_or_else(|| Error::new(attachd_core::ErrorKind::NotFound, inherits()))?)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct List {
    resource_access: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// A number, or a string of one.
    principal_id: Value,
    access_type: Vec<String>,
}

async fn set(caller: &Caller, id: &str, list: List) -> Result<Value> {
    let id = reach(caller, id, CHANGE).await?.entity.id;
    let grant = |entry: Entry| {
        let principal = entry.principal_id.as_i64().or_else(|| entry.principal_id.as_str()?.parse().ok())?;
        Some(Grant { principal, access: entry.access_type })
    };
    let grants: Option<Vec<Grant>> =
        list.resource_access.into_iter().filter(|entry| !entry.access_type.is_empty()).map(grant).collect();
    let mut grants = grants.ok_or_else(|| Error::invalid("principalId must be a number."))?;
    // A list that left its author out would lock everyone out.
    if !grants.iter().any(|grant| grant.access.iter().any(|kind| kind == CHANGE)) {
        let principal = caller.account.user.number;
        grants.retain(|grant| grant.principal != principal);
        grants.push(Grant { principal, access: ALL.map(str::to_owned).into() });
    }
    caller.account.app.store.set_acl(id, Some(&grants)).await?;
    Ok(describe(id, &grants))
}

pub(super) async fn create(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(list): JsonBody<List, 1_000_000>,
) -> ApiResult<Created> {
    Ok(created(set(&caller, &id, list).await?))
}

pub(super) async fn replace(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(list): JsonBody<List, 1_000_000>,
) -> ApiResult<Json<Value>> {
    Ok(Json(set(&caller, &id, list).await?))
}

/// Makes an entity inherit again.
pub(super) async fn delete(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    let entity = reach(&caller, &id, CHANGE).await?.entity;
    entity.parent.ok_or_else(|| Error::invalid("A project must have an access list."))?;
    caller.account.app.store.set_acl(entity.id, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
