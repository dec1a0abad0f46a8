//! What has been made from a blob, such as its text. It lives as long as the blob does.

use attachd_core::{BlobRef, Cid, Error, MediaType, Result};
use serde::{Serialize, de::DeserializeOwned};

use super::{Charge, Holder, being_deleted, refs};
use crate::{
    Owned, Spool,
    catalog::{Sql, from_json, to_json},
    sql,
};

pub struct DerivedData {
    pub(crate) owner: Owned,
}

/// The outcome of the work called `kind` on the blob `source`.
pub struct Derivative<D> {
    pub source: Cid,
    pub kind: String,
    pub outcome: D,
}

/// The outcome of some work on a blob.
pub trait Derived: Serialize + DeserializeOwned {
    /// The blobs that the work made.
    fn blobs(&self) -> Vec<&BlobRef>;

    /// When the work is to be done again, if it fell short for a cause that may pass.
    fn until(&self) -> Option<i64> {
        None
    }
}

impl DerivedData {
    /// The outcome of the work called `kind` on a blob, if it has been done.
    pub async fn get<D: Derived>(&self, source: &Cid, kind: &str) -> Result<Option<D>> {
        let find = "SELECT outcome FROM derived WHERE owner = $1 AND cid = $2 AND kind = $3";
        let row: Option<(String,)> = self.owner.db().first(sql!(find, self.owner.did, source, kind)).await?;
        row.map(|(outcome,)| from_json(&outcome)).transpose()
    }

    /// The outcomes of all work on some blobs, at least one, whose kind begins with `word` and a space.
    pub async fn all<D: Derived>(&self, sources: &[Cid], word: &str) -> Result<Vec<Derivative<D>>> {
        let find = "SELECT cid, kind, outcome FROM derived WHERE owner = $1 AND kind LIKE $2 AND cid IN";
        let find = Sql::among(find, 2, sources.len()).bind(&self.owner.did).bind(&format!("{word} %"));
        let rows: Vec<(String, String, String)> = self.owner.db().all(sources.iter().fold(find, Sql::bind)).await?;
        let parsed = |(cid, kind, outcome): (String, String, String)| {
            Ok(Derivative { source: cid.parse()?, kind, outcome: from_json(&outcome)? })
        };
        rows.into_iter().map(parsed).collect()
    }

    /// Stores what some work has made from `source`, for [`Self::set`] to complete.
    pub async fn write(&self, source: &Cid, spool: Spool, mime_type: &MediaType) -> Result<BlobRef> {
        if spool.cid != *source {
            return self.owner.blobs().write(spool, mime_type, Charge::Derived).await;
        }
        // Plain text is its own reading. Storing it again would bring back a file that has just been deleted.
        let add_type = "INSERT INTO blob_types VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.owner.db().run_for(&self.owner.did, sql!(add_type, self.owner.did, source, mime_type)).await?;
        Ok(BlobRef::new(spool.cid, mime_type.clone(), spool.size))
    }

    /// Records an outcome, and ties the blobs that it made to their source. If that is gone, they go too.
    pub async fn set(&self, source: &Cid, kind: &str, outcome: &impl Derived) -> Result<()> {
        // Plain text must not keep itself alive.
        let made: Vec<&BlobRef> = outcome.blobs().into_iter().filter(|blob| blob.cid != *source).collect();
        let recorded = self.record(source, kind, &to_json(outcome), &made).await;
        if recorded.is_err() {
            for blob in made {
                self.owner.blobs().abandon(blob).await?;
            }
        }
        if recorded != Ok(false) {
            self.owner.collector().collect_released().await?;
        }
        recorded.map(drop)
    }

    /// True if it has let go of a blob of the outcome that it replaces.
    async fn record(&self, source: &Cid, kind: &str, outcome: &str, made: &[&BlobRef]) -> Result<bool> {
        let (blobs, did, source) = (self.owner.blobs(), &self.owner.did, source.to_string());
        let holder = Holder::Source(&source);
        let mut tx = blobs.begin_after_write().await?;
        let delete = "DELETE FROM derived WHERE owner = $1 AND cid = $2 AND kind = $3";
        let replaces = tx.run(sql!(delete, did, source, kind)).await? > 0;
        let insert = "INSERT INTO derived SELECT owner, cid, $3, $4 FROM blobs
                      WHERE owner = $1 AND cid = $2 AND state <> 'doomed'";
        if tx.run(sql!(insert, did, source, kind, outcome)).await? == 0 {
            return Err(Error::not_found("file"));
        }
        for blob in made {
            if !blobs.mark_ready(&mut tx, blob).await? {
                return Err(being_deleted());
            }
            holder.hold(&mut tx, did, blob, None).await?;
        }
        let unused = "SELECT cid FROM refs WHERE owner = $1 AND holder = $2 AND NOT EXISTS
                      (SELECT 1 FROM derived WHERE owner = $1 AND cid = $3 AND outcome LIKE '%' || refs.cid || '%')";
        let unused = if replaces { tx.all(sql!(unused, did, holder.key(), source)).await? } else { Vec::new() };
        let unused = refs::parsed(unused)?;
        for cid in &unused {
            holder.release_one(&mut tx, did, cid).await?;
        }
        tx.commit().await.map(|()| !unused.is_empty())
    }
}
