//! `/agent/session`

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};

use super::Created;
use crate::{
    api::{error::ApiResult, json::JsonBody},
    clock,
    synapse::{Caller, Level, Session},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wanted {
    agent_access_level: Option<Level>,
    /// A model's id.
    agent_registration_id: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AgentSession {
    session_id: String,
    agent_access_level: Level,
    started_on: String,
    started_by: i64,
    modified_on: String,
    agent_registration_id: String,
    etag: String,
}

fn describe(caller: &Caller, Session { id, state, .. }: Session) -> AgentSession {
    AgentSession {
        session_id: id,
        agent_access_level: state.level,
        started_on: clock::rfc3339(state.started_at),
        started_by: caller.number(),
        modified_on: clock::rfc3339(state.modified_at),
        agent_registration_id: state.model,
        etag: state.modified_at.to_string(),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Registration {
    agent_registration_id: String,
    aws_agent_id: String,
    aws_alias_id: &'static str,
    registered_on: String,
    r#type: &'static str,
}

/// Each model is a registered agent.
pub(super) async fn registration(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<Registration>> {
    let id = caller.registered_model(&id)?;
    Ok(Json(Registration {
        agent_registration_id: id.clone(),
        aws_agent_id: id,
        aws_alias_id: "TSTALIASID",
        registered_on: clock::rfc3339(0),
        r#type: "BASELINE",
    }))
}

pub(super) async fn start(
    caller: Caller,
    JsonBody(wanted): JsonBody<Wanted, 16_384>,
) -> ApiResult<Created<AgentSession>> {
    let level = wanted.agent_access_level.unwrap_or_default();
    let session = caller.sessions()?.start(level, wanted.agent_registration_id.as_deref()).await?;
    Ok(Created(describe(&caller, session)))
}

pub(super) async fn read(caller: Caller, Path(id): Path<String>) -> ApiResult<Json<AgentSession>> {
    Ok(Json(describe(&caller, caller.sessions()?.get(&id).await?)))
}

pub(super) async fn update(
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(wanted): JsonBody<Wanted, 16_384>,
) -> ApiResult<Json<AgentSession>> {
    Ok(Json(describe(&caller, caller.sessions()?.update(&id, wanted.agent_access_level).await?)))
}

pub(super) async fn end(caller: Caller, Path(id): Path<String>) -> ApiResult<StatusCode> {
    caller.sessions()?.end(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
