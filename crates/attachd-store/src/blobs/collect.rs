//! Deleting one user's blobs that nothing holds.

use std::time::Duration;

use attachd_core::{Cid, Result};

use super::{Holder, INLINE_TIME, dir, names};
use crate::{Owned, Sweep, Swept, clock, sql};

const BATCH: i64 = 500;
/// A blob that has been pending this long has lost its writer.
const WRITE_TIME: Duration = Duration::from_secs(3600);
/// A blob that has been doomed this long has lost its sweeper. It is longer than S3 is waited for.
const DELETE_TIME: Duration = Duration::from_secs(60);

pub struct Collector {
    pub(crate) owner: Owned,
}

/// A blob as it was when nothing held it. If its version has risen since, something may.
pub(crate) struct Unheld {
    pub(crate) cid: String,
    pub(crate) version: i64,
}

impl Unheld {
    fn from_row((cid, version): (String, i64)) -> Self {
        Self { cid, version }
    }
}

impl Collector {
    /// Deletes now the blobs that this user has let go of, and counts them.
    pub async fn collect_released(&self) -> Result<u64> {
        let released = "SELECT cid, version FROM blobs WHERE owner = $1 AND touched_at = 0
                        AND NOT EXISTS (SELECT 1 FROM refs WHERE refs.owner = $1 AND refs.cid = blobs.cid) LIMIT $2";
        let mut count = 0;
        // Deleting a blob lets go of what was made from it, so go round again.
        loop {
            let rows = self.owner.db().all(sql!(released, self.owner.did, BATCH)).await?;
            if rows.is_empty() {
                return Ok(count);
            }
            count += self.collect(rows.into_iter().map(Unheld::from_row).collect()).await?.blobs;
        }
    }

    /// Finishes deleting a blob, if whoever began has stopped.
    pub(super) async fn take_over_deletion(&self, cid: &Cid) -> Result<()> {
        let stalled =
            "SELECT cid, version FROM blobs WHERE owner = $1 AND cid = $2 AND state = 'doomed' AND touched_at < $3";
        let rows = self.owner.db().all(sql!(stalled, self.owner.did, cid, clock::ago(DELETE_TIME))).await?;
        self.collect(rows.into_iter().map(Unheld::from_row).collect()).await.map(drop)
    }

    /// Deletes the blobs that nothing holds and that were last uploaded before `cutoff`. `seen` hears of each batch.
    pub(crate) async fn sweep(&self, cutoff: i64, mode: Sweep, seen: &mut (dyn FnMut(Swept) + Send)) -> Result<()> {
        let unheld = "SELECT cid, version, size FROM blobs WHERE owner = $1 AND cid > $2
                      AND touched_at < CASE WHEN state = 'pending' THEN $4 WHEN state = 'doomed' THEN $5
                                            WHEN inline_name IS NULL THEN $3 ELSE $7 END
                      AND NOT EXISTS (SELECT 1 FROM refs WHERE refs.owner = $1 AND refs.cid = blobs.cid)
                      ORDER BY cid LIMIT $6";
        let inline_cutoff = cutoff.max(clock::ago(INLINE_TIME));
        let mut after = String::new();
        let mut took_any = false;
        loop {
            let (unwritten, undeleted) = (clock::ago(WRITE_TIME), clock::ago(DELETE_TIME));
            let page = sql!(unheld, self.owner.did, after, cutoff, unwritten, undeleted, BATCH, inline_cutoff);
            let rows: Vec<(String, i64, i64)> = self.owner.db().all(page).await?;
            let Some((last, ..)) = rows.last() else {
                // Deleting a blob lets go of what was made from it, so go round again.
                if !std::mem::take(&mut took_any) {
                    return Ok(());
                }
                after.clear();
                continue;
            };
            after = last.clone();
            if mode == Sweep::DryRun {
                for (cid, _, size) in &rows {
                    seen(Swept::one(*size) + self.held_only_by(&Holder::Source(cid)).await?);
                }
                continue;
            }
            let taken =
                self.collect(rows.into_iter().map(|(cid, version, _)| Unheld { cid, version }).collect()).await?;
            took_any |= taken.blobs > 0;
            seen(taken);
        }
    }

    async fn held_only_by(&self, holder: &Holder<'_>) -> Result<Swept> {
        let held = "SELECT size FROM refs JOIN blobs USING (owner, cid) WHERE owner = $1 AND holder = $2
                    AND (SELECT COUNT(*) FROM refs AS others WHERE others.owner = $1 AND others.cid = blobs.cid) = 1";
        let sizes: Vec<(i64,)> = self.owner.db().all(sql!(held, self.owner.did, holder.key())).await?;
        Ok(sizes.into_iter().fold(Swept::default(), |total, (size,)| total + Swept::one(size)))
    }

    /// Deletes those of these blobs that are still at the version at which they were found.
    pub(crate) async fn collect(&self, blobs: Vec<Unheld>) -> Result<Swept> {
        if blobs.is_empty() {
            return Ok(Swept::default());
        }
        let doomed = self.doom(blobs).await?;
        let dir = dir(&self.owner.did);
        let keys = doomed.iter().flat_map(|blob| names(&blob.cid)).map(|name| format!("{dir}/{name}"));
        if let Err(error) = self.owner.store.objects.delete(keys.collect()).await {
            self.abandon(&doomed).await?;
            return Err(error);
        }
        self.delete_rows(&doomed).await
    }

    /// Marks blobs as being deleted, and gives those that it marked, at their new versions.
    async fn doom(&self, blobs: Vec<Unheld>) -> Result<Vec<Unheld>> {
        let doom = "UPDATE blobs SET state = 'doomed', touched_at = $4, version = version + 1
                    WHERE owner = $1 AND cid = $2 AND version = $3";
        let did = &self.owner.did;
        let mut doomed = Vec::new();
        let mut tx = self.owner.begin().await?;
        for Unheld { cid, version } in blobs {
            if tx.run(sql!(doom, did, cid, version, clock::now())).await? > 0 {
                tx.run(sql!("DELETE FROM files WHERE owner = $1 AND cid = $2", did, cid)).await?;
                doomed.push(Unheld { cid, version: version + 1 });
            }
        }
        tx.commit().await?;
        Ok(doomed)
    }

    /// Nothing is deleting these now, so whoever comes next may take over at once.
    async fn abandon(&self, doomed: &[Unheld]) -> Result<()> {
        let free = "UPDATE blobs SET touched_at = 0 WHERE owner = $1 AND cid = $2 AND version = $3";
        let mut tx = self.owner.begin().await?;
        for Unheld { cid, version } in doomed {
            tx.run(sql!(free, self.owner.did, cid, version)).await?;
        }
        tx.commit().await
    }

    async fn delete_rows(&self, doomed: &[Unheld]) -> Result<Swept> {
        // Another may have taken over meanwhile, and the bytes may even be back.
        let delete = "DELETE FROM blobs WHERE owner = $1 AND cid = $2 AND version = $3 RETURNING size";
        let did = &self.owner.did;
        let mut swept = Swept::default();
        let mut tx = self.owner.begin().await?;
        for Unheld { cid, version } in doomed {
            if let Some((size,)) = tx.first::<(i64,)>(sql!(delete, did, cid, version)).await? {
                swept = swept + Swept::one(size);
                Holder::Source(cid).release(&mut tx, did).await?;
            }
        }
        tx.run(sql!("UPDATE users SET used_bytes = used_bytes - $2 WHERE did = $1", did, swept.bytes)).await?;
        tx.commit().await?;
        Ok(swept)
    }
}
