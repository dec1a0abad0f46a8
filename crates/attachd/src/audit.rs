//! What every door writes to the audit record.

use attachd_core::{Error, Part, Result};
use attachd_store::{AuditEntry, File, FileId};

use crate::{account::Account, clock, metrics};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Action {
    Download,
    /// A file is handed to a turn.
    Stage,
    /// Its outcome is the conversation's new mode.
    Share,
    /// Of someone else's conversation, or a search of a collection.
    View,
    /// Only a refused one is recorded.
    Upload,
}

/// A file's id as a client spelled it, if it is one. Anything else might be a name.
pub(crate) fn file_id(spelled: &str) -> Option<String> {
    spelled.parse::<FileId>().ok().map(|id| id.to_string())
}

/// One user's entries at one door. A `subject` is the id of a file, and an `object` of what it was reached through.
pub(crate) struct Audit<'a> {
    account: &'a Account,
}

impl<'a> Audit<'a> {
    pub(crate) fn new(account: &'a Account) -> Self {
        Self { account }
    }

    pub(crate) async fn add(&self, action: Action, subject: Option<String>, object: Option<String>, outcome: &str) {
        let Account { app, user, door, documents } = self.account;
        let entry = AuditEntry {
            at: clock::now(),
            actor: user.did.to_string(),
            door: door.as_str().to_owned(),
            action: format!("{action:?}").to_lowercase(),
            subject: subject.filter(|_| documents.home().may_leave_traces()),
            object,
            outcome: outcome.to_owned(),
        };
        // A full disk must not keep users from their files.
        if let Err(error) = app.store.audit.add(entry).await {
            tracing::error!(%error, ?action, outcome, "an audit entry was not written");
        }
    }

    /// Records how `result` came out, and passes it on.
    pub(crate) async fn outcome<T>(
        &self,
        action: Action,
        subject: Option<String>,
        object: Option<String>,
        result: Result<T>,
    ) -> Result<T> {
        let outcome = metrics::outcome(result.as_ref().err());
        self.add(action, subject, object, &outcome).await;
        result
    }

    /// As [`Self::outcome`], for work of which only a refusal is news.
    pub(crate) async fn refusal<T>(&self, action: Action, subject: Option<String>, result: Result<T>) -> Result<T> {
        if result.is_ok() { result } else { self.outcome(action, subject, None, result).await }
    }

    /// Records that the files among `parts` were handed to a turn, or why not.
    pub(crate) async fn staging(&self, parts: &[Part], skey: Option<&str>, refusal: Option<&Error>) {
        let outcome = metrics::outcome(refusal);
        let mut entries = Vec::new();
        for (blob, _) in parts.iter().filter_map(Part::attachment) {
            entries.push(self.add(Action::Stage, Some(blob.cid.to_string()), skey.map(str::to_owned), &outcome));
        }
        futures::future::join_all(entries).await;
    }

    /// A file that a client names for a turn, by its id in any spelling. A refusal is recorded.
    pub(crate) async fn file_to_stage(&self, id: &str) -> Result<File> {
        let file = match self.account.documents.files() {
            Ok(files) => files.find(id).await,
            Err(_) => Err(Error::not_found("file")),
        };
        self.refusal(Action::Stage, file_id(id), file).await
    }
}
