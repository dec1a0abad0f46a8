//! The audit record. Nothing deletes an entry.

use attachd_core::{Did, Error, Result};
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use crate::{
    catalog::{Catalog, Sql},
    sql,
};

const BATCH: usize = 128;
const PAGE: i64 = 1000;

/// Who did what to which file, by way of which object. It holds ids only.
#[derive(Debug, Clone, Serialize)]
pub struct AuditEntry {
    #[serde(skip)]
    pub at: i64,
    pub actor: String,
    pub door: String,
    pub action: String,
    pub subject: Option<String>,
    pub object: Option<String>,
    pub outcome: String,
}

impl AuditEntry {
    fn from_row((at, actor, door, action, subject, object, outcome): AuditRow) -> Self {
        Self { at, actor, door, action, subject, object, outcome }
    }
}

type AuditRow = (i64, String, String, String, Option<String>, Option<String>, String);

struct Pending {
    entry: AuditEntry,
    written: oneshot::Sender<Result<()>>,
}

/// Entries that come while one commit is under way share the next.
pub struct AuditRecord {
    db: Catalog,
    queue: mpsc::Sender<Pending>,
}

impl AuditRecord {
    pub(crate) fn start(db: Catalog) -> Self {
        let (queue, queued) = mpsc::channel(4 * BATCH);
        tokio::spawn(write(db.clone(), queued));
        Self { db, queue }
    }

    /// Adds an entry, durably.
    pub async fn add(&self, entry: AuditEntry) -> Result<()> {
        let (written, outcome) = oneshot::channel();
        self.queue.send(Pending { entry, written }).await.map_err(Error::internal)?;
        outcome.await.map_err(Error::internal)?
    }

    /// Takes a user's CIDs out, since a PDS may serve a blob to anyone who knows one.
    pub async fn forget_subjects(&self, owner: &Did) -> Result<()> {
        let forget = "UPDATE audit SET subject = NULL
                      WHERE subject LIKE 'baf%' AND (actor = $1 OR SUBSTR(object, 1, LENGTH($2)) = $2)";
        self.db.run(sql!(forget, owner, format!("{owner}/"))).await.map(drop)
    }

    /// A page of the entries that are later than `time`, oldest first.
    pub async fn after(&self, time: i64, actor: Option<&str>) -> Result<Vec<AuditEntry>> {
        // A page ends with all the entries of its last instant, so that the next can start after it.
        let page = "SELECT * FROM audit WHERE at > $1 AND actor = COALESCE($2, actor) AND at <= (
                        SELECT MAX(at) FROM (
                            SELECT at FROM audit WHERE at > $1 AND actor = COALESCE($2, actor) ORDER BY at LIMIT $3
                        ) AS page
                    ) ORDER BY at";
        Ok(self.db.all(sql!(page, time, actor, PAGE)).await?.into_iter().map(AuditEntry::from_row).collect())
    }
}

async fn write(db: Catalog, mut queued: mpsc::Receiver<Pending>) {
    let mut batch = Vec::new();
    while queued.recv_many(&mut batch, BATCH).await > 0 {
        let mut insert = Sql::insert(&db, "audit", 7, batch.len());
        for Pending { entry: AuditEntry { at, actor, door, action, subject, object, outcome }, .. } in &batch {
            insert = insert.bind(at).bind(actor).bind(door).bind(action).bind(subject).bind(object).bind(outcome);
        }
        let outcome = db.run(insert).await.map(drop);
        for pending in batch.drain(..) {
            let _ = pending.written.send(outcome.clone());
        }
    }
}
