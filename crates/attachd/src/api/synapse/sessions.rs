//! Agent sessions.

use attachd_core::Result;
use attachd_store::{Door, Session, clock};
use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Caller, Created, created};
use crate::api::{body::JsonBody, error::ApiResult};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Level {
    #[default]
    PubliclyAccessible,
    ReadYourPrivateData,
    WriteYourPrivateData,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct State {
    level: Level,
    pub(super) model: String,
    started_at: i64,
    modified_at: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wanted {
    agent_access_level: Option<Level>,
    /// A model's id.
    agent_registration_id: Option<String>,
}

pub(super) async fn find(caller: &Caller, id: &str) -> Result<Session<State>> {
    caller.account.local()?.session(Door::Synapse, id).await
}

fn describe(caller: &Caller, Session { id, state, .. }: &Session<State>) -> Value {
    json!({
        "sessionId": id, "agentAccessLevel": state.level, "startedOn": clock::rfc3339(state.started_at), "startedBy": caller.number(),
        "modifiedOn": clock::rfc3339(state.modified_at), "agentRegistrationId": state.model, "etag": state.modified_at.to_string(),
    })
}

pub(super) async fn start(caller: Caller, JsonBody(wanted): JsonBody<Wanted, 16_384>) -> ApiResult<Created> {
    let (model, now) =
        (caller.account.app.agent.model(wanted.agent_registration_id.as_deref())?.id.clone(), clock::now());
    let state =
        State { level: wanted.agent_access_level.unwrap_or_default(), model, started_at: now, modified_at: now };
    let id = hex::encode(rand::random::<[u8; 16]>());
    Ok(created(describe(
        &caller,
        &caller.account.local()?.create_session(Door::Synapse, &id, &state, caller.settings().session_idle()).await?,
    )))
}

pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    Ok(Json(describe(&caller, &find(&caller, &id).await?)))
}

pub(super) async fn update(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(wanted): JsonBody<Wanted, 16_384>,
) -> ApiResult<Json<Value>> {
    let mut session = find(&caller, &id).await?;
    (session.state.level, session.state.modified_at) =
        (wanted.agent_access_level.unwrap_or(session.state.level), clock::now());
    caller
        .account
        .local()?
        .renew_session(&session.skey, Some(&session.state), caller.settings().session_idle())
        .await?;
    Ok(Json(describe(&caller, &session)))
}

/// Ends a session now, and deletes its staged copies.
pub(super) async fn end(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    caller.account.delete_conversation(&find(&caller, &id).await?.skey).await?;
    caller.account.local()?.collect_released().await?;
    Ok(StatusCode::NO_CONTENT)
}
