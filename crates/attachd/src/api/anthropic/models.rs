//! `/anthropic/v1/models`

use attachd_agent::Model;
use axum::{Json, extract::Path};
use serde_json::{Value, json};

use crate::{
    account::Account,
    api::{error::ApiResult, fields},
    clock,
};

fn describe(model: &Model) -> Value {
    json!({
        "type": "model", "id": model.id, "display_name": model.id, "created_at": clock::rfc3339(0),
        "max_input_tokens": model.context_tokens, "lifecycle": "active",
    })
}

pub(super) async fn list(account: Account) -> Json<Value> {
    super::page(&account.app.agent.models().iter().map(|model| describe(model)).collect::<Vec<_>>(), false)
}

pub(super) async fn retrieve(account: Account, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Ok(Json(describe(&*fields::model(&account, Some(&id))?)))
}
