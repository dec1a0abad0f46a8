//! What every door writes to the audit record.

use attachd_core::{Error, Part, Result};
use attachd_store::{AuditEntry, FileId, clock};

use crate::account::Account;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Action {
    Download,
    /// A file is handed to a turn.
    Stage,
    /// Only a refused one is recorded.
    Upload,
}

/// A file's id as a client spelled it, if it is one. Anything else might be a name.
pub(crate) fn file_id(spelled: &str) -> Option<String> {
    spelled.parse::<FileId>().ok().map(|id| id.to_string())
}

impl Account {
    /// Records an outcome. `subject` and `object` must be ids.
    pub(crate) async fn audit(&self, action: Action, subject: Option<String>, object: Option<String>, outcome: &str) {
        let entry = AuditEntry {
            at: clock::now(),
            actor: self.user.did.to_string(),
            door: self.door.as_str().to_owned(),
            action: format!("{action:?}").to_lowercase(),
            // Some PDS builds serve a blob to anyone who knows its CID.
            subject: subject.filter(|_| self.local().is_ok()),
            object,
            outcome: outcome.to_owned(),
        };
        // A full disk must not keep users from their files.
        if let Err(error) = self.app.store.audit(entry).await {
            tracing::error!(%error, ?action, outcome, "an audit entry was not written");
        }
    }

    /// Records how `result` came out, and passes it on.
    pub(crate) async fn audited<T>(
        &self,
        action: Action,
        subject: Option<String>,
        object: Option<String>,
        result: Result<T>,
    ) -> Result<T> {
        let outcome = crate::metrics::outcome(&result);
        self.audit(action, subject, object, &outcome).await;
        result
    }

    /// Records that the files among `parts` were handed to a turn, or why not.
    pub(crate) async fn audit_staging(&self, parts: &[Part], skey: Option<&str>, refusal: Option<&Error>) {
        let outcome = refusal.map_or_else(|| "ok".to_owned(), |error| format!("{:?}", error.kind()));
        let entries = parts
            .iter()
            .filter_map(Part::attachment)
            .map(|(blob, _)| self.audit(Action::Stage, Some(blob.cid.to_string()), skey.map(str::to_owned), &outcome));
        futures::future::join_all(entries.collect::<Vec<_>>()).await;
    }

    /// As [`Self::audited`], for work of which only a refusal is news.
    pub(crate) async fn audit_refusal<T>(
        &self,
        action: Action,
        subject: Option<String>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match work.await {
            Err(error) => self.audited(action, subject, None, Err(error)).await,
            done => done,
        }
    }
}
