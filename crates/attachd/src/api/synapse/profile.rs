//! Users, as far as a client needs them to sign in and to grant access.

use attachd_core::Error;
use attachd_store::User;
use axum::{
    Json,
    extract::{Path, Query},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Caller;
use crate::api::error::ApiResult;

fn profile(user: &User) -> Value {
    json!({"ownerId": user.number.to_string(), "userName": user.name, "isIndividual": true})
}

pub(super) async fn own(caller: Caller) -> Json<Value> {
    let name = caller.upstream.as_ref().map_or(&caller.account.user.name, |upstream| &upstream.user_name);
    Json(json!({"ownerId": caller.number().to_string(), "userName": name}))
}

pub(super) async fn by_id(caller: Caller, Path(number): Path<i64>) -> ApiResult<Json<Value>> {
    Ok(Json(profile(&caller.account.app.store.user_numbered(number).await?.ok_or_else(|| Error::not_found("user"))?)))
}

#[derive(Deserialize)]
pub(super) struct Search {
    prefix: String,
}

/// Only a whole name matches, so that the users cannot be listed.
pub(super) async fn by_name(caller: Caller, Query(search): Query<Search>) -> ApiResult<Json<Value>> {
    let found = Vec::from_iter(caller.account.app.store.user(&search.prefix).await?.as_ref().map(profile));
    Ok(Json(json!({"totalNumberOfResults": found.len(), "children": found})))
}

pub(super) async fn bundle(caller: Caller, number: Path<i64>) -> ApiResult<Json<Value>> {
    let Json(profile) = by_id(caller, number).await?;
    Ok(Json(json!({"userId": profile["ownerId"], "userProfile": profile})))
}
