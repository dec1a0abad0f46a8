//! A request's attachments: each is authorized, judged and staged by itself, and fails by itself.

use attachd_core::{Cid, Error, ErrorKind, FileName, MediaType, Message, Part, Result, Role};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Caller, concrete,
    handles::{Association, Failure, MAX_BATCH, Resolved},
};
use crate::{audit::Action, pipeline::Incoming, turns::public_message};

/// What a later turn must authorize again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Held {
    association: Association,
    cid: Cid,
}

#[derive(Default)]
pub(super) struct Staged {
    /// The files, and a note on those that failed.
    pub(super) parts: Vec<Part>,
    pub(super) statuses: Vec<Value>,
    pub(super) held: Vec<Held>,
    /// Earlier files that the caller may no longer download.
    pub(super) withheld: Vec<Cid>,
}

type Refusal = (Failure, String);

/// `history` is the session so far, and `earlier` what it has staged.
pub(super) async fn stage(
    caller: &Caller,
    wanted: &[Association],
    earlier: &[Held],
    mut history: Vec<Message>,
    has_vision: bool,
) -> Staged {
    let all: Vec<Association> = wanted.iter().chain(earlier.iter().map(|held| &held.association)).cloned().collect();
    let mut resolved = Vec::new();
    for batch in all.chunks(MAX_BATCH) {
        let failed = |_| batch.iter().map(|_| Err(Failure::UnknownError)).collect();
        resolved.extend(caller.handles().resolve(batch).await.unwrap_or_else(failed));
    }
    let rechecked = resolved.split_off(wanted.len());
    let outcomes: Vec<_> =
        stream::iter(resolved).map(|found| stage_one(caller, found, has_vision)).buffered(2).collect().await;

    let mut staged =
        Staged { parts: outcomes.iter().flatten().map(|(part, _)| part.clone()).collect(), ..Staged::default() };
    history.push(Message::new(Role::User, staged.parts.clone()));
    let (mut paths, mut failures) = (attachd_agent::staged_paths(&history).into_iter(), Vec::new());
    for (association, outcome) in wanted.iter().zip(outcomes) {
        let ((subject, object), mut status) = (association.ids(), json!(association));
        let code = outcome.as_ref().map_or_else(|(failure, _)| failure.code(), |_| "ok".to_owned());
        let fields = match outcome {
            Ok((part, handle)) => {
                staged.held.extend(
                    part.attachment().map(|(blob, _)| Held { association: association.clone(), cid: blob.cid }),
                );
                json!({
                    "status": "STAGED", "fileName": handle["fileName"], "sessionPath": paths.next(), "contentType": handle["contentType"],
                    "contentSizeBytes": handle["contentSize"],
                })
            }
            Err((_, message)) => {
                failures
                    .push(format!("file handle {}: {code}. {message}", subject.as_deref().unwrap_or("(malformed)")));
                json!({"status": "FAILED", "failureCode": code, "failureMessage": message})
            }
        };
        fields.as_object().into_iter().flatten().for_each(|(key, value)| status[key] = value.clone());
        staged.statuses.push(status);
        caller.account.audit(Action::Stage, subject, object, &code).await;
    }
    if !failures.is_empty() {
        staged
            .parts
            .push(Part::text(format!("[These attachments failed, and are not available:\n{}]", failures.join("\n"))));
    }
    let allowed: Vec<Cid> = earlier
        .iter()
        .zip(&rechecked)
        .filter(|(_, found)| found.is_ok())
        .map(|(held, _)| held)
        .chain(&staged.held)
        .map(|held| held.cid)
        .collect();
    for (held, failure) in earlier.iter().zip(&rechecked).filter(|(held, _)| !allowed.contains(&held.cid)) {
        let (subject, object) = held.association.ids();
        caller
            .account
            .audit(
                Action::Stage,
                subject,
                object,
                &failure.as_ref().err().map_or_else(String::new, |failure| failure.code()),
            )
            .await;
        staged.withheld.push(held.cid);
    }
    staged
}

/// The checks come in Synapse's order: authorization, existence, storage, type, size.
async fn stage_one(
    caller: &Caller,
    found: Result<Resolved, Failure>,
    has_vision: bool,
) -> Result<(Part, Value), Refusal> {
    let found = found.map_err(|failure| {
        let message = match failure {
            Failure::Unauthorized => "You are not authorized to download this file.",
            Failure::NotFound => "The file no longer exists.",
            _ => "The file handle could not be resolved.",
        };
        (failure, message.to_owned())
    })?;
    let (handle, policy) = (&found.handle, caller.settings().policy());
    let name: FileName = handle["fileName"].as_str().and_then(|name| name.parse().ok()).unwrap_or_default();
    let refuse = |error: Error| {
        let failure = match error.kind() {
            ErrorKind::UnsupportedMediaType => Failure::UnsupportedType,
            ErrorKind::PayloadTooLarge => Failure::ExceedsSizeLimit,
            ErrorKind::NotFound => Failure::NotFound,
            _ => Failure::UnknownError,
        };
        (failure, format!("{name}: {}", public_message(&error)))
    };
    if handle["concreteType"] != concrete("file.S3FileHandle") {
        return Err(refuse(Error::invalid("Only S3-backed file handles are staged, and this one is external.")));
    }
    let label: MediaType =
        handle["contentType"].as_str().and_then(|label| label.parse().ok()).unwrap_or(MediaType::BINARY);
    let part = async {
        policy.check_type(&label)?;
        policy.check_size(handle["contentSize"].as_u64().unwrap_or(0))?;
        let account = &caller.account;
        let blob = match found.file.as_ref().filter(|file| file.owner == account.user.did) {
            Some(own) => own.blob.clone(),
            // The copy is the caller's, has no handle, and is held by the session alone.
            None => {
                let incoming = Incoming {
                    name: name.clone(),
                    label: Some(label.to_string()),
                    body: caller.handles().read(&found).await?,
                };
                account.store(&account.receive(incoming, policy.max_attachment_bytes).await?).await?
            }
        };
        if blob.mime_type.is_image() && !has_vision {
            return Err(Error::new(ErrorKind::UnsupportedMediaType, "This model cannot read images."));
        }
        account.part_or_bare(&blob, &name).await
    };
    Ok((part.await.map_err(refuse)?, handle.clone()))
}
