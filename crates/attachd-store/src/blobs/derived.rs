//! What has been made from a blob, such as its text. It lives as long as the blob does.

use attachd_core::{BlobRef, Cid, MediaType, Result};
use serde::{Serialize, de::DeserializeOwned};

use super::{Charge, Holder};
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

    /// Stores what some work has made, for [`Self::set`] to complete.
    pub async fn write(&self, spool: Spool, mime_type: &MediaType) -> Result<BlobRef> {
        self.owner.blobs().write(spool, mime_type, Charge::Derived).await
    }

    /// Records an outcome, and ties the blobs that it made to their source.
    pub async fn set(&self, source: &Cid, kind: &str, outcome: &impl Derived) -> Result<()> {
        let blobs = self.owner.blobs();
        let mut tx = blobs.begin_after_write().await?;
        let upsert =
            "INSERT INTO derived VALUES ($1, $2, $3, $4) ON CONFLICT (owner, cid, kind) DO UPDATE SET outcome = $4";
        tx.run(sql!(upsert, self.owner.did, source, kind, to_json(outcome))).await?;
        // Plain text is its own extraction, and must not keep itself alive.
        for blob in outcome.blobs().into_iter().filter(|blob| blob.cid != *source) {
            blobs.mark_ready(&mut tx, blob).await?;
            Holder::Source(&source.to_string()).hold(&mut tx, &self.owner.did, blob, None).await?;
        }
        tx.commit().await
    }
}
