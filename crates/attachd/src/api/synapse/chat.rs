//! The asynchronous chat job.

use attachd_core::{Error, Message, Part, Result, Status};
use attachd_store::{Door, Job, Keep, Session, clock};
use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Caller, Created, concrete, created,
    handles::Association,
    sessions,
    staging::{self, Held},
};
use crate::{
    api::{body::JsonBody, error::ApiResult},
    audit::Action,
    turns::{Outgoing, public_message},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChatRequest {
    session_id: String,
    chat_text: String,
    attachments: Option<Vec<Association>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Progress {
    session_id: String,
    started_at: i64,
    statuses: Vec<Value>,
    held: Vec<Held>,
    /// Why there will be no reply.
    error: Option<String>,
    /// The handles of the files that the agent made, once they have been given out.
    outputs: Option<Vec<Value>>,
}

pub(super) async fn start(caller: Caller, JsonBody(request): JsonBody<ChatRequest, 1_000_000>) -> ApiResult<Created> {
    let (account, session) = (caller.account.clone(), sessions::find(&caller, &request.session_id).await?);
    if let Err(error) = caller.settings().policy().check_count(request.attachments.as_ref().map_or(0, Vec::len)) {
        const CODE: &str = "TOO_MANY_ATTACHMENTS";
        account.audit(Action::Stage, None, Some(session.skey), CODE).await;
        return Err(error.with_code(CODE).into());
    }
    if request.chat_text.trim().is_empty() {
        return Err(Error::invalid("chatText must not be empty.").into());
    }
    let state = Progress { session_id: session.id.clone(), started_at: clock::now(), ..Progress::default() };
    let mut job = Job {
        id: rand::random_range(1..1i64 << 53).to_string(),
        skey: session.skey.clone(),
        rkey: String::new(),
        state,
    };
    let token = job.id.clone();
    // Staging is on the register as a turn, so that it counts as one and its node's death is noticed.
    let staging = account.begin_turn(&job.skey, &job.id).await?;
    account.local()?.save_job(&job, "", &[]).await?;
    account.app.work.spawn(async move {
        let sent = staging.guard(stage_and_send(&caller, &session, request, &mut job)).await;
        match sent.unwrap_or_else(|| Err(Error::invalid("The request was cancelled."))) {
            Ok(rkey) => job.rkey = rkey,
            Err(error) => job.state.error = Some(public_message(&error)),
        }
        // Unsaved, the job is found to have died.
        let _ = async { caller.account.local()?.save_job(&job, "", &[]).await }.await;
        staging.end().await;
    });
    Ok(created(json!({"token": token})))
}

async fn stage_and_send(
    caller: &Caller,
    session: &Session<sessions::State>,
    request: ChatRequest,
    job: &mut Job<Progress>,
) -> Result<String> {
    let (account, skey) = (&caller.account, &session.skey);
    let (owned, model) = (account.local()?, account.app.agent.model(Some(&session.state.model))?);
    owned.renew_session(skey, None::<&()>, caller.settings().session_idle()).await?;
    let history = account.records().messages(skey).await?.into_iter().map(|record| record.value).collect();
    let mut earlier: Vec<Held> = Vec::new();
    for held in owned.open_jobs::<Progress>(skey).await?.into_iter().flat_map(|job| job.state.held) {
        earlier.extend(Some(held).filter(|held| !earlier.contains(held)));
    }
    let mut staged =
        staging::stage(caller, &request.attachments.unwrap_or_default(), &earlier, history, model.vision).await;
    // On record before the message is, so that no later turn can miss checking them.
    (job.state.statuses, job.state.held) = (staged.statuses, staged.held);
    owned.save_job(job, "", &[]).await?;
    staged.parts.push(Part::text(request.chat_text));
    let outgoing = Outgoing {
        parts: staged.parts,
        model: Some(model),
        withheld: staged.withheld,
        is_admitted: true,
        ..Outgoing::default()
    };
    Ok(account.send(skey, outgoing).await?.reply_rkey.unwrap_or_default())
}

async fn find(caller: &Caller, token: &str) -> Result<Job<Progress>> {
    caller.account.local()?.job(Door::Synapse, token, None).await?.ok_or_else(|| Error::not_found("job"))
}

/// The job and its reply, which is pending while the files are staged.
async fn look_up(caller: &Caller, token: &str) -> Result<(Job<Progress>, Message)> {
    let account = &caller.account;
    let mut job = find(caller, token).await?;
    let is_staging =
        job.rkey.is_empty() && account.app.store.running_turns(&account.user.did, &job.skey).await?.contains(&job.id);
    if job.rkey.is_empty() && !is_staging {
        job = find(caller, token).await?;
    }
    if !job.rkey.is_empty() {
        return Ok((job.clone(), account.records().message(&job.skey, &job.rkey).await?));
    }
    let mut reply = Message::default();
    reply.status = Some(if is_staging { Status::Pending } else { Status::Error });
    reply.error = Some(
        job.state.error.clone().unwrap_or_else(|| "The server stopped while it staged the attachments.".to_owned()),
    );
    Ok((job, reply))
}

pub(super) async fn poll(caller: Caller, Path(token): Path<String>) -> ApiResult<(StatusCode, Json<Value>)> {
    let (mut job, reply) = look_up(&caller, &token).await?;
    match reply.status {
        Some(Status::Complete) => {}
        Some(Status::Pending) => {
            let mut status = json!({"jobId": token, "jobState": "PROCESSING"});
            if let Some(message) = caller.account.waiting_message(&job.skey, &job.rkey) {
                // The Python client takes a message only with both counts.
                status["progressMessage"] = message.into();
                status["progressCurrent"] = 0.into();
                status["progressTotal"] = 1.into();
            }
            return Ok((StatusCode::ACCEPTED, Json(status)));
        }
        // Given as an HTTP error, a failure that mentions a timeout would be retried for twenty minutes.
        _ => {
            let message = reply.error.as_deref().unwrap_or("The reply was cancelled.");
            let code = reply.error_code.as_deref().unwrap_or_default();
            let status = json!({"jobId": token, "jobState": "FAILED", "errorMessage": message, "errorDetails": code});
            return Ok((StatusCode::OK, Json(status)));
        }
    }
    if job.state.outputs.is_none() && reply.parts.iter().any(|part| part.attachment().is_some()) {
        let files = caller.account.files_made(&reply, Some(Keep::default())).await?.into_iter();
        let describe = |file: attachd_store::File| json!({"fileHandleId": file.id.to_string(), "fileName": file.name, "contentType": file.blob.mime_type, "contentSizeBytes": file.blob.size});
        job.state.outputs = Some(files.map(describe).collect());
        caller.account.local()?.save_job(&job, "", &[]).await?;
    }
    let mut response = json!({"concreteType": concrete("agent.AgentChatResponse"), "sessionId": job.state.session_id, "responseText": reply.text()});
    for (key, list) in [
        ("attachmentStatuses", json!(job.state.statuses)),
        ("outputFiles", json!(job.state.outputs.unwrap_or_default())),
        ("notices", json!(reply.notices)),
    ] {
        if list != json!([]) {
            response[key] = list;
        }
    }
    Ok(created(response))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TraceRequest {
    newer_than_timestamp: Option<i64>,
}

/// Events are a millisecond apart from the job's start, which keeps their order.
pub(super) async fn trace(
    caller: Caller,
    Path(token): Path<String>,
    JsonBody(request): JsonBody<TraceRequest, 16_384>,
) -> ApiResult<Json<Value>> {
    let (job, reply) = look_up(&caller, &token).await?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let staging = job.state.statuses.iter().map(|status| {
        format!("{} {}{}", text(&status["status"]), text(&status["sessionPath"]), text(&status["failureMessage"]))
    });
    let tools = reply.parts.iter().filter_map(|part| match part {
        Part::ToolCall(call) => Some(format!("Called {}: {}", call.tool, call.input)),
        Part::ToolResult(result) => Some(result.output.clone()),
        _ => None,
    });
    let events = ["The request was received.".to_owned()]
        .into_iter()
        .chain(staging)
        .chain(tools)
        .zip(job.state.started_at / 1000..);
    let newer = events.filter(|(_, time)| request.newer_than_timestamp.is_none_or(|seen| *time > seen));
    Ok(Json(
        json!({"jobId": token, "page": newer.map(|(message, time)| json!({"timestamp": time, "message": message})).collect::<Value>()}),
    ))
}
