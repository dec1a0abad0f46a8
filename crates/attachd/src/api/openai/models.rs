//! `/v1/models`

use std::sync::Arc;

use attachd_agent::Model;
use axum::{Json, extract::Path};
use serde::Serialize;

use crate::{
    account::Account,
    api::{error::ApiResult, fields},
};

#[derive(Serialize)]
pub(super) struct ModelObject {
    id: String,
    object: &'static str,
    created: i64,
    owned_by: &'static str,
}

#[derive(Serialize)]
pub(super) struct List {
    object: &'static str,
    data: Vec<ModelObject>,
}

fn describe(model: &Arc<Model>) -> ModelObject {
    ModelObject { id: model.id.clone(), object: "model", created: 0, owned_by: model.kind.as_str() }
}

pub(super) async fn list(account: Account) -> Json<List> {
    Json(List { object: "list", data: account.app.agent.models().iter().map(describe).collect() })
}

pub(super) async fn retrieve(account: Account, Path(id): Path<String>) -> ApiResult<Json<ModelObject>> {
    Ok(Json(describe(&fields::model(&account, Some(&id))?)))
}
