//! Segments: the indexes of many items as one blob.

use attachd_core::{BlobRef, Did, Error, ErrorKind, MediaType, Result};

use super::{Items, items::note_change, random_id};
use crate::{
    FileId, Spool,
    blobs::{Charge, Holder},
    catalog::{Sql, Tx},
    sql,
};

#[derive(Debug, Clone)]
pub struct StoredSegment {
    pub id: String,
    pub blob: BlobRef,
    pub items: usize,
}

impl Items {
    /// Those with the fewest items first.
    pub async fn segments(&self) -> Result<Vec<StoredSegment>> {
        let list = "SELECT id, cid, size, items FROM segments WHERE collection = $1 ORDER BY items, id";
        let rows: Vec<(String, String, i64, i64)> = self.owner.db().all(sql!(list, self.collection)).await?;
        let segment = |(id, cid, size, items): (String, String, i64, i64)| {
            let blob = BlobRef::new(cid.parse()?, MediaType::BINARY, size as u64);
            Ok(StoredSegment { id, blob, items: items as usize })
        };
        rows.into_iter().map(segment).collect()
    }

    /// Stores the segment of these items, which are loose or in those that it `replaces`. If any of that has changed
    /// meanwhile, nothing is kept, and this is a `Conflict`.
    pub async fn add_segment(&self, spool: Spool, ids: &[FileId], replaces: &[StoredSegment]) -> Result<()> {
        let blob = self.owner.blobs().write(spool, &MediaType::BINARY, Charge::Derived).await?;
        let recorded = self.record_segment(&blob, ids, replaces).await;
        if recorded.is_err() {
            self.owner.blobs().abandon(&blob).await?;
        }
        self.owner.collector().collect_released().await?;
        recorded
    }

    async fn record_segment(&self, blob: &BlobRef, ids: &[FileId], replaces: &[StoredSegment]) -> Result<()> {
        let (id, did) = (random_id(""), &self.owner.did);
        let mut tx = self.begin().await?;
        for old in replaces {
            delete(&mut tx, did, &old.id).await?;
        }
        let join = "UPDATE items SET segment = $2
                    WHERE collection = $1 AND segment IS NULL AND status = 'ready' AND file IN";
        let join = ids.iter().fold(Sql::among(join, 2, ids.len()).bind(&self.collection).bind(&id), Sql::bind);
        if tx.run(join).await? != ids.len() as u64 || !self.owner.blobs().mark_ready(&mut tx, blob).await? {
            return Err(Error::new(ErrorKind::Conflict, "The collection changed while its indexes were merged."));
        }
        let insert = "INSERT INTO segments VALUES ($1, $2, $3, $4, $5)";
        tx.run(sql!(insert, id, self.collection, blob.cid, blob.size, ids.len())).await?;
        Holder::Segment(&id).hold(&mut tx, did, blob, None).await?;
        tx.commit().await
    }

    /// For one that the storage has lost or damaged. Its items are merged again.
    pub async fn drop_segment(&self, segment: &StoredSegment) -> Result<()> {
        let mut tx = self.owner.begin().await?;
        note_change(&mut tx, &self.collection).await?;
        delete(&mut tx, &self.owner.did, &segment.id).await?;
        tx.commit().await?;
        self.owner.collector().collect_released().await.map(drop)
    }
}

pub(super) async fn delete(tx: &mut Tx, did: &Did, id: &str) -> Result<()> {
    tx.run(sql!("DELETE FROM segments WHERE id = $1", id)).await?;
    tx.run(sql!("UPDATE items SET segment = NULL WHERE segment = $1", id)).await?;
    Holder::Segment(id).release(tx, did).await
}
