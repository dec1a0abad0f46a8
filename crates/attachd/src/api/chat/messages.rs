//! Sending a message, and streaming or stopping the reply.

use std::sync::Arc;

use attachd_agent::{Event, Model};
use attachd_core::{Error, Generation, MediaType, ModelRef, Part, Result};
use attachd_documents::Policy;
use axum::{
    Json,
    extract::Path,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Sse, sse},
};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Problem, attachments::SIZES, conversations::Record};
use crate::{
    account::Account,
    api::{body::header_text, error::ApiResult, json::JsonBody},
    app::public_message,
    turns::{self, Outgoing, SendKey},
};

const MAX_COLLECTIONS: usize = 8;
// The lexicon's limits.
const MAX_PARTS: usize = 1000;
const MAX_TEXT_BYTES: usize = 500_000;
const MAX_ALT_BYTES: usize = 10_000;
const MAX_TOOLS: usize = 64;
const MAX_ID_BYTES: usize = 128;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewMessage {
    /// Text parts, and the parts that uploads and collections have.
    parts: Vec<Part>,
    /// The `rkey` of the message that this follows. Default: the newest. Empty: none.
    parent: Option<String>,
    /// Asks for a reply. `{}` takes the default model.
    generation: Option<Asking>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Asking {
    model: Option<ModelRef>,
    /// `none`, `low`, `medium`, `high` or `max`
    effort: Option<String>,
    /// The number at the end of the reply's key. Default: 0.
    attempt: Option<u32>,
    /// attachd's own tools are always there. Any other id here gets a notice.
    tools: Option<Vec<String>>,
    /// Has the model first read every part of the files for the question, in as many calls as that takes.
    #[serde(rename = "reviewFiles", default, skip_serializing_if = "std::ops::Not::not")]
    review_files: bool,
}

impl Asking {
    fn checked(self, account: &Account) -> Result<(Arc<Model>, Generation)> {
        let model = account.app.agent.model(self.model.as_ref().map(|model| model.id.as_str()))?;
        let (tools, effort) = (self.tools.as_deref().unwrap_or_default(), self.effort.iter());
        if tools.len() > MAX_TOOLS || tools.iter().chain(effort).any(|id| id.len() > MAX_ID_BYTES) {
            return Err(Error::invalid("generation may name 64 tools, and an id or an effort may have 128 bytes."));
        }
        if self.attempt.is_some_and(|attempt| attempt > turns::MAX_ATTEMPT) {
            return Err(Error::invalid(format!("generation.attempt may be at most {}.", turns::MAX_ATTEMPT)));
        }
        let mut generation = Generation::default();
        (generation.effort, generation.attempt, generation.tools) = (self.effort, self.attempt, self.tools);
        generation.review_files = self.review_files;
        Ok((model, generation))
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sent {
    rkey: String,
    /// Null without `generation`.
    reply_rkey: Option<String>,
}

/// Sends a message. A repeat with the same `Idempotency-Key` within a week gets the first answer.
#[utoipa::path(
    post, path = "/api/conversations/{skey}/messages", request_body = NewMessage,
    params(("skey" = String, Path), ("Idempotency-Key" = Option<String>, Header)),
    responses(
        (status = 201, body = Sent),
        (status = 400, body = Problem),
        (status = 404, body = Problem),
        (status = 409, body = Problem, description = "The key has been used for another message"),
        (status = 429, body = Problem),
    ),
)]
pub(super) async fn send(
    account: Account,
    Path(skey): Path<String>,
    headers: HeaderMap,
    JsonBody(message): JsonBody<NewMessage>,
) -> ApiResult<(StatusCode, Json<Sent>)> {
    let key = send_key(&headers, &skey, &message)?;
    let NewMessage { parts, parent, generation } = message;
    check(&parts)?;
    let (model, generation) = generation.map(|asking| asking.checked(&account)).transpose()?.unzip();
    let outgoing =
        Outgoing { parts, parent, model, generation: generation.unwrap_or_default(), key, ..Outgoing::default() };
    let turns::Sent { rkey, reply_rkey } = account.turns().send(&skey, outgoing).await?;
    Ok((StatusCode::CREATED, Json(Sent { rkey, reply_rkey })))
}

fn send_key(headers: &HeaderMap, skey: &str, request: &impl Serialize) -> Result<Option<SendKey>> {
    let Some(key) = header_text(headers, "idempotency-key") else { return Ok(None) };
    if !(1..=255).contains(&key.len()) {
        return Err(Error::invalid("Idempotency-Key has 1 to 255 bytes."));
    }
    Ok(Some(SendKey::new(key, skey, &serde_json::to_string(request).map_err(Error::internal)?)))
}

/// Asks for another reply to a user's message. It takes an `Idempotency-Key` as a send does.
#[utoipa::path(
    post, path = "/api/conversations/{skey}/messages/{rkey}/regenerate", request_body = Asking,
    params(("skey" = String, Path), ("rkey" = String, Path), ("Idempotency-Key" = Option<String>, Header)),
    responses((status = 201, body = Sent), (status = 400, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn regenerate(
    account: Account,
    Path((skey, rkey)): Path<(String, String)>,
    headers: HeaderMap,
    JsonBody(asking): JsonBody<Asking, 16_384>,
) -> ApiResult<(StatusCode, Json<Sent>)> {
    let key = send_key(&headers, &skey, &(&rkey, &asking))?;
    let (model, generation) = asking.checked(&account)?;
    let outgoing = Outgoing { model: Some(model), generation, key, ..Outgoing::default() };
    let reply_rkey = account.turns().regenerate(&skey, &rkey, outgoing).await?;
    Ok((StatusCode::CREATED, Json(Sent { rkey, reply_rkey: Some(reply_rkey) })))
}

/// One message.
#[utoipa::path(
    get, path = "/api/conversations/{skey}/messages/{rkey}", params(("skey" = String, Path), ("rkey" = String, Path)),
    responses((status = 200, body = Record), (status = 404, body = Problem)),
)]
pub(super) async fn message(account: Account, Path((skey, rkey)): Path<(String, String)>) -> ApiResult<Json<Record>> {
    Ok(Json(Record { value: account.conversations().message(&skey, &rkey).await?, rkey, versions: None }))
}

fn check(parts: &[Part]) -> Result<()> {
    if parts.len() > MAX_PARTS {
        return Err(Error::invalid(format!("A message may have at most {MAX_PARTS} parts.")));
    }
    if parts.iter().all(|part| part.as_text().is_some_and(|text| text.trim().is_empty())) {
        return Err(Error::invalid("The message is empty."));
    }
    if parts.iter().filter(|part| matches!(part, Part::Collection(_))).count() > MAX_COLLECTIONS {
        return Err(Error::invalid(format!("A message may have at most {MAX_COLLECTIONS} collections.")));
    }
    for (blob, _) in parts.iter().filter_map(Part::attachment) {
        SIZES.check(blob)?;
    }
    parts.iter().try_for_each(check_part)
}

fn check_part(part: &Part) -> Result<()> {
    let fault = match part {
        Part::Text(part) if part.text.len() > MAX_TEXT_BYTES => {
            "A text part may have at most 500,000 bytes. Attach it as a file."
        }
        Part::Image(part) if !part.image.mime_type.is_image() => "An image part's type must be PNG, JPEG, WebP or GIF.",
        Part::Image(part) if part.alt.as_ref().is_some_and(|alt| alt.len() > MAX_ALT_BYTES) => {
            "alt may have at most 10,000 bytes."
        }
        Part::Image(part) if part.omission.as_ref().is_some_and(|omission| omission.len() > MAX_ALT_BYTES) => {
            "omission may have at most 10,000 bytes."
        }
        Part::File(part) if part.extracted.as_ref().is_some_and(|it| it.text.mime_type != MediaType::TEXT) => {
            "Extracted text's type must be text/plain."
        }
        Part::Text(_) | Part::Image(_) | Part::File(_) | Part::Collection(_) => return Ok(()),
        _ => "A user's message may have only text, image, file and collection parts.",
    };
    Err(Error::invalid(fault))
}

/// A reply as server-sent events, from its start.
///
/// The events are `part-start`, `delta`, `part`, `notice`, and last `status`.
#[utoipa::path(
    get, path = "/api/conversations/{skey}/messages/{rkey}/stream",
    params(("skey" = String, Path), ("rkey" = String, Path)),
    responses((status = 200, body = String, content_type = "text/event-stream"), (status = 404, body = Problem)),
)]
pub(super) async fn stream(
    account: Account,
    Path((skey, rkey)): Path<(String, String)>,
) -> ApiResult<impl IntoResponse> {
    let events = account.turns().follow(&skey, &rkey).await?.map(|event| {
        let event = event.unwrap_or_else(|error| Event::failure(public_message(&error)));
        sse::Event::default().event(event.name()).json_data(event)
    });
    // nginx would hold the events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(sse::KeepAlive::default())))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Cancelled {
    /// False if the reply had already ended.
    cancelled: bool,
}

/// Stops a reply. What it has written is kept.
#[utoipa::path(
    post, path = "/api/conversations/{skey}/messages/{rkey}/cancel",
    params(("skey" = String, Path), ("rkey" = String, Path)),
    responses((status = 200, body = Cancelled), (status = 404, body = Problem)),
)]
pub(super) async fn cancel(account: Account, Path((skey, rkey)): Path<(String, String)>) -> ApiResult<Json<Cancelled>> {
    account.conversations().message(&skey, &rkey).await?;
    Ok(Json(Cancelled { cancelled: account.turns().cancel(&skey, &rkey).await? }))
}
