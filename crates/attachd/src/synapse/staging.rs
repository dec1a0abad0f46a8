//! A request's attachments: each is authorized, judged and staged by itself, and fails by itself.

use attachd_core::{Cid, Error, ErrorKind, FileName, MediaType, Message, Part, Result, Role};
use attachd_documents::{Incoming, Sizes};
use attachd_store::{FileId, FileUse};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{
    Association, Caller, Failure, FileHandle, MAX_BATCH, Resolved,
    handles::{Granted, Urls, counted_type},
};
use crate::{app::public_message, audit::Action};

/// What a later turn must authorize again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Held {
    association: Association,
    cid: Cid,
}

/// As it is stored, and as clients get it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct AttachmentStatus {
    #[serde(flatten)]
    association: Association,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "UPPERCASE", rename_all_fields = "camelCase")]
enum Outcome {
    Staged {
        file_name: Option<String>,
        session_path: Option<String>,
        content_type: Option<String>,
        content_size_bytes: Option<u64>,
    },
    Failed {
        failure_code: Failure,
        failure_message: String,
    },
}

impl AttachmentStatus {
    /// One line of a job's trace.
    pub(crate) fn summary(&self) -> String {
        match &self.outcome {
            Outcome::Staged { session_path, .. } => format!("STAGED {}", session_path.as_deref().unwrap_or_default()),
            Outcome::Failed { failure_message, .. } => format!("FAILED {failure_message}"),
        }
    }
}

#[derive(Default)]
pub(super) struct Staged {
    /// The files, and a note on those that failed.
    pub(super) parts: Vec<Part>,
    pub(super) statuses: Vec<AttachmentStatus>,
    pub(super) held: Vec<Held>,
    /// Earlier files that the caller may no longer download.
    pub(super) withheld: Vec<Cid>,
    pub(super) uses: Vec<FileUse>,
}

enum Attempt {
    Staged { part: Box<Part>, handle: FileHandle, id: Option<FileId> },
    Failed { failure: Failure, message: String },
}

impl Attempt {
    fn failed(error: &Error, message: String) -> Self {
        let failure = match error.kind() {
            ErrorKind::UnsupportedMediaType => Failure::UnsupportedType,
            ErrorKind::PayloadTooLarge => Failure::ExceedsSizeLimit,
            ErrorKind::NotFound => Failure::NotFound,
            ErrorKind::Unauthorized | ErrorKind::Forbidden => Failure::Unauthorized,
            _ => Failure::UnknownError,
        };
        Self::Failed { failure, message }
    }
}

pub(super) struct Staging<'a> {
    pub(super) caller: &'a Caller,
    pub(super) has_vision: bool,
}

impl Staging<'_> {
    /// `history` is the session so far, and `earlier` what it has staged.
    pub(super) async fn stage(
        &self,
        wanted: &[Association],
        earlier: &[Held],
        history: Vec<Message>,
    ) -> Result<Staged> {
        let rechecked = self.recheck(earlier).await?;
        let attempts = match self.caller.handles().resolve(wanted, Urls::Unwanted).await {
            Ok(resolved) => stream::iter(resolved).map(|resolved| self.attempt(resolved)).buffered(2).collect().await,
            Err(error) => wanted.iter().map(|_| Attempt::failed(&error, public_message(&error))).collect(),
        };
        let mut staged = self.report(wanted, attempts, history).await;
        staged.withheld = self.withhold(earlier, &rechecked, &staged.held).await;
        Ok(staged)
    }

    /// Without an answer the turn fails: that is neither access, nor the loss of it.
    async fn recheck(&self, earlier: &[Held]) -> Result<Vec<Resolved>> {
        let mut all = Vec::new();
        for batch in earlier.chunks(MAX_BATCH) {
            let batch: Vec<Association> = batch.iter().map(|held| held.association.clone()).collect();
            all.extend(self.caller.handles().resolve(&batch, Urls::Unwanted).await.map_err(|error| {
                Error::new(error.kind(), format!("Your access to this session's files could not be checked. {error}"))
            })?);
        }
        Ok(all)
    }

    /// Tells the client, the model and the audit record what became of each.
    async fn report(&self, wanted: &[Association], attempts: Vec<Attempt>, mut history: Vec<Message>) -> Staged {
        let mut staged = Staged::default();
        for attempt in &attempts {
            if let Attempt::Staged { part, .. } = attempt {
                staged.parts.push(Part::clone(part));
            }
        }
        history.push(Message::new(Role::User, staged.parts.clone()));
        let mut paths = attachd_agent::staged_paths(&history).into_iter();
        let mut failures = Vec::new();
        for (association, attempt) in wanted.iter().zip(attempts) {
            let outcome = match attempt {
                Attempt::Staged { part, handle, id } => {
                    self.caller.record(Action::Stage, association, "ok").await;
                    if let Some((blob, _)) = part.attachment() {
                        staged.held.push(Held { association: association.clone(), cid: blob.cid });
                    }
                    staged
                        .uses
                        .extend(id.zip(part.original()).map(|(file, (blob, _))| FileUse { file, cid: blob.cid }));
                    Outcome::Staged {
                        file_name: handle.file_name().map(str::to_owned),
                        session_path: paths.next(),
                        content_type: handle.content_type().map(str::to_owned),
                        content_size_bytes: handle.content_size(),
                    }
                }
                Attempt::Failed { failure, message } => {
                    self.caller.record(Action::Stage, association, failure.code()).await;
                    let id = association.subject().unwrap_or_else(|| "(malformed)".to_owned());
                    failures.push(format!("file handle {id}: {}. {message}", failure.code()));
                    Outcome::Failed { failure_code: failure, failure_message: message }
                }
            };
            staged.statuses.push(AttachmentStatus { association: association.clone(), outcome });
        }
        if !failures.is_empty() {
            let note = format!("[These attachments failed, and are not available:\n{}]", failures.join("\n"));
            staged.parts.push(Part::text(note));
        }
        staged
    }

    /// The earlier files that the caller can now reach by no handle.
    async fn withhold(&self, earlier: &[Held], rechecked: &[Resolved], new: &[Held]) -> Vec<Cid> {
        let mut allowed: Vec<Cid> = new.iter().map(|held| held.cid).collect();
        for (held, resolved) in earlier.iter().zip(rechecked) {
            if let Resolved::Granted(_) = resolved {
                allowed.push(held.cid);
            }
        }
        let mut withheld = Vec::new();
        for (held, resolved) in earlier.iter().zip(rechecked) {
            if let Resolved::Refused(failure) = resolved
                && !allowed.contains(&held.cid)
            {
                self.caller.record(Action::Stage, &held.association, failure.code()).await;
                withheld.push(held.cid);
            }
        }
        withheld
    }

    /// The checks come in Synapse's order: authorization, existence, storage, type, size.
    async fn attempt(&self, resolved: Resolved) -> Attempt {
        let granted = match resolved {
            Resolved::Granted(granted) => granted,
            Resolved::Refused(failure) => {
                let message = match failure {
                    Failure::Unauthorized => "You are not authorized to download this file.",
                    Failure::NotFound => "The file no longer exists.",
                    _ => "The file handle could not be resolved.",
                };
                return Attempt::Failed { failure, message: message.to_owned() };
            }
        };
        let name: FileName = granted.handle.file_name().and_then(|name| name.parse().ok()).unwrap_or_default();
        match self.part(&granted, &name).await {
            Ok(part) => {
                Attempt::Staged { part: Box::new(part), handle: granted.handle, id: granted.file.map(|file| file.id) }
            }
            Err(error) => Attempt::failed(&error, format!("{name}: {}", public_message(&error))),
        }
    }

    async fn part(&self, granted: &Granted, name: &FileName) -> Result<Part> {
        let account = &self.caller.account;
        let handle = &granted.handle;
        if !handle.is_in_s3() {
            return Err(Error::invalid("Only S3-backed file handles are staged, and this one is external."));
        }
        let label = handle.content_type().and_then(|label| label.parse().ok()).unwrap_or(MediaType::BINARY);
        let policy = self.caller.settings().policy();
        // Text may be approved as what it is declared to be, or as what it is.
        let check = |real: &MediaType| {
            policy.check_type(real).or_else(|_| policy.check_type(&counted_type(real, Some(label.as_str()))))
        };
        check(granted.file.as_ref().map_or(&label, |file| &file.blob.mime_type))?;
        policy.check_size(handle.content_size().unwrap_or(0))?;
        let blob = match &granted.file {
            Some(file) if file.owner == account.user.did => file.blob.clone(),
            // The copy is the caller's, has no handle, and is held by the session alone.
            _ => {
                let body = self.caller.handles().read(granted).await?;
                let incoming = Incoming { name: name.clone(), label: Some(label.to_string()), body };
                let received = account.documents.admit(incoming, &Sizes::up_to(policy.max_attachment_bytes)).await?;
                check(&received.blob.mime_type)?;
                account.documents.files()?.store(&received).await?
            }
        };
        if blob.mime_type.is_image() && !self.has_vision {
            return Err(Error::new(ErrorKind::UnsupportedMediaType, "This model cannot read images."));
        }
        account.documents.readings()?.part_or_bare(&blob, name).await
    }
}
