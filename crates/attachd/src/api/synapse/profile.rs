//! Users, as far as a client needs them to sign in and to grant access.

use axum::{
    Json,
    extract::{Path, Query},
};
use serde::{Deserialize, Serialize};

use crate::{api::error::ApiResult, sign_in::User, synapse::Caller};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Profile {
    owner_id: String,
    user_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_individual: Option<bool>,
}

impl From<User> for Profile {
    fn from(user: User) -> Self {
        Self { owner_id: user.number.to_string(), user_name: user.name, is_individual: Some(true) }
    }
}

pub(super) async fn own(caller: Caller) -> Json<Profile> {
    Json(Profile { owner_id: caller.number().to_string(), user_name: caller.name().to_owned(), is_individual: None })
}

pub(super) async fn by_id(caller: Caller, Path(number): Path<i64>) -> ApiResult<Json<Profile>> {
    Ok(Json(caller.user_numbered(number).await?.into()))
}

#[derive(Deserialize)]
pub(super) struct Search {
    prefix: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Matches {
    total_number_of_results: usize,
    children: Vec<Profile>,
}

pub(super) async fn by_name(caller: Caller, Query(search): Query<Search>) -> ApiResult<Json<Matches>> {
    let children: Vec<Profile> = caller.user_named(&search.prefix).await?.into_iter().map(Profile::from).collect();
    Ok(Json(Matches { total_number_of_results: children.len(), children }))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bundle {
    user_id: String,
    user_profile: Profile,
}

pub(super) async fn bundle(caller: Caller, Path(number): Path<i64>) -> ApiResult<Json<Bundle>> {
    Ok(Json(Bundle { user_id: number.to_string(), user_profile: caller.user_numbered(number).await?.into() }))
}

#[derive(Serialize)]
pub(super) struct Teams {
    results: [(); 0],
}

/// This server has none.
pub(super) async fn teams(_: Caller) -> Json<Teams> {
    Json(Teams { results: [] })
}
