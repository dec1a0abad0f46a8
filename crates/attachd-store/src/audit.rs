//! The audit record. Nothing changes or deletes an entry.

use attachd_core::{Error, Result};
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use crate::{
    Store,
    catalog::{Catalog, Sql, sql},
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

type Pending = (AuditEntry, oneshot::Sender<Result<()>>);
type AuditRow = (i64, String, String, String, Option<String>, Option<String>, String);

/// Entries that come while one commit is under way share the next.
#[derive(Clone)]
pub(crate) struct Writer(mpsc::Sender<Pending>);

impl Writer {
    pub(crate) fn start(db: Catalog) -> Self {
        let (sender, mut queue) = mpsc::channel::<Pending>(4 * BATCH);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, BATCH).await > 0 {
                let written = db.run(insert(&db, &batch)).await.map(drop);
                batch.drain(..).for_each(|(_, waiter)| drop(waiter.send(written.clone())));
            }
        });
        Self(sender)
    }
}

fn insert(db: &Catalog, batch: &[Pending]) -> Sql {
    batch.iter().fold(Sql::insert(db, "audit", 7, batch.len()), |sql, (it, _)| {
        sql.bind(&it.at)
            .bind(&it.actor)
            .bind(&it.door)
            .bind(&it.action)
            .bind(&it.subject)
            .bind(&it.object)
            .bind(&it.outcome)
    })
}

impl Store {
    /// Adds an entry, durably.
    pub async fn audit(&self, entry: AuditEntry) -> Result<()> {
        let (waiter, written) = oneshot::channel();
        self.audit.0.send((entry, waiter)).await.map_err(Error::internal)?;
        written.await.map_err(Error::internal)?
    }

    /// A page of the entries that are later than `after`, oldest first.
    pub async fn audit_after(&self, after: i64, actor: Option<&str>) -> Result<Vec<AuditEntry>> {
        // A page ends with all the entries of its last instant, so that the next can start after it.
        let page = "SELECT * FROM audit WHERE at > $1 AND actor = COALESCE($2, actor) AND at <= (SELECT MAX(at) FROM
                    (SELECT at FROM audit WHERE at > $1 AND actor = COALESCE($2, actor) ORDER BY at LIMIT $3) AS page) ORDER BY at";
        let rows: Vec<AuditRow> = self.db.all(sql!(page, after, actor, PAGE)).await?;
        Ok(rows
            .into_iter()
            .map(|(at, actor, door, action, subject, object, outcome)| AuditEntry {
                at,
                actor,
                door,
                action,
                subject,
                object,
                outcome,
            })
            .collect())
    }
}
