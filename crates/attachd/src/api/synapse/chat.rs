//! `/agent/chat`

use attachd_core::{Check, Citation, Notice, Part, Status};
use axum::{
    Json,
    extract::Path,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};

use super::Created;
use crate::{
    api::{error::ApiResult, json::JsonBody},
    clock,
    synapse::{Association, AttachmentStatus, Caller, Job, Output, Question, concrete},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChatRequest {
    session_id: String,
    chat_text: String,
    attachments: Option<Vec<Association>>,
}

#[derive(Serialize)]
pub(super) struct Started {
    token: String,
}

pub(super) async fn start(
    caller: Caller,
    JsonBody(request): JsonBody<ChatRequest, 1_000_000>,
) -> ApiResult<Created<Started>> {
    let question = Question { text: request.chat_text, attachments: request.attachments.unwrap_or_default() };
    Ok(Created(Started { token: caller.jobs().start(&request.session_id, question).await? }))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JobStatus {
    job_id: String,
    #[serde(flatten)]
    state: JobState,
}

#[derive(Serialize)]
#[serde(tag = "jobState", rename_all = "UPPERCASE", rename_all_fields = "camelCase")]
enum JobState {
    Processing {
        #[serde(flatten)]
        progress: JobProgress,
    },
    Failed {
        error_message: String,
        error_details: String,
    },
}

/// The Python client takes a message only with both counts, and gives up on a job whose count stands still.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JobProgress {
    progress_message: String,
    progress_current: i64,
    progress_total: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChatResponse {
    concrete_type: String,
    session_id: String,
    response_text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attachment_statuses: Vec<AttachmentStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    output_files: Vec<Output>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notices: Vec<Notice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    citations: Vec<Citation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check>,
}

pub(super) async fn poll(caller: Caller, Path(token): Path<String>) -> ApiResult<Response> {
    let mut job = caller.jobs().get(&token).await?;
    let status = |code, state| (code, Json(JobStatus { job_id: token, state })).into_response();
    Ok(match job.reply.status {
        Some(Status::Complete) => {
            let output_files = caller.jobs().outputs(&mut job).await?;
            let response = ChatResponse {
                concrete_type: concrete("agent.AgentChatResponse"),
                session_id: job.state.session_id,
                response_text: job.reply.text(),
                attachment_statuses: job.state.statuses,
                output_files,
                notices: job.reply.notices,
                citations: job.reply.citations,
                checks: job.reply.checks,
            };
            Created(response).into_response()
        }
        Some(Status::Pending) => {
            let usual = if job.rkey.is_empty() { "Staging the attachments." } else { "The agent is working." };
            let seconds = clock::seconds(clock::now() - job.state.started_at);
            let progress = JobProgress {
                progress_message: caller.jobs().waiting_message(&job).unwrap_or_else(|| usual.to_owned()),
                progress_current: seconds,
                progress_total: seconds + 1,
            };
            status(StatusCode::ACCEPTED, JobState::Processing { progress })
        }
        // Given as an HTTP error, a failure that mentions a timeout would be retried for twenty minutes.
        _ => {
            let error_message = job.reply.error.unwrap_or_else(|| "The reply was cancelled.".to_owned());
            let error_details = job.reply.error_code.unwrap_or_default();
            status(StatusCode::OK, JobState::Failed { error_message, error_details })
        }
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TraceRequest {
    newer_than_timestamp: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Trace {
    job_id: String,
    page: Vec<TraceEvent>,
}

#[derive(Serialize)]
struct TraceEvent {
    timestamp: i64,
    message: String,
}

pub(super) async fn trace(
    caller: Caller,
    Path(token): Path<String>,
    JsonBody(request): JsonBody<TraceRequest, 16_384>,
) -> ApiResult<Json<Trace>> {
    let mut page = trace_events(&caller.jobs().get(&token).await?);
    page.retain(|event| request.newer_than_timestamp.is_none_or(|seen| event.timestamp > seen));
    Ok(Json(Trace { job_id: token, page }))
}

/// Events are a millisecond apart from the job's start, which keeps their order.
fn trace_events(job: &Job) -> Vec<TraceEvent> {
    let mut messages = vec!["The request was received.".to_owned()];
    messages.extend(job.state.statuses.iter().map(AttachmentStatus::summary));
    for part in &job.reply.parts {
        match part {
            Part::ToolCall(call) => messages.push(format!("Called {}: {}", call.tool, call.input)),
            Part::ToolResult(result) => messages.push(result.output.clone()),
            _ => {}
        }
    }
    let times = job.state.started_at / 1000..;
    times.zip(messages).map(|(timestamp, message)| TraceEvent { timestamp, message }).collect()
}
