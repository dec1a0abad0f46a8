//! The sweep: deleting what nobody holds.

use std::time::Duration;

use attachd_core::{Cid, Error, ErrorKind, Result};

use crate::{FileId, Owned, Store, blobs, catalog::sql, clock, refs::Holder};

const BATCH: i64 = 500;
/// A blob that has been pending this long has lost its writer.
const WRITE_TIME: Duration = Duration::from_secs(3600);
/// A blob that has been doomed this long has lost its sweeper. It is longer than S3 is waited for.
const DELETE_TIME: Duration = Duration::from_secs(60);

/// What a sweep removed, or would remove.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Swept {
    pub blobs: u64,
    pub bytes: u64,
}

impl Store {
    /// Removes what has expired, and the blobs that nothing holds and that are older than `age` or
    /// have been let go. It is safe beside a running server. `progress` sees the running total.
    pub async fn sweep(&self, age: Duration, dry_run: bool, progress: &(dyn Fn(Swept) + Sync)) -> Result<Swept> {
        let cutoff = clock::ago(age);
        if !dry_run {
            self.expire().await?;
            self.sweep_uploads(age).await?;
        }
        let mut swept = Swept::default();
        for user in self.users().await? {
            let seen = &mut |batch: Swept| {
                swept = Swept { blobs: swept.blobs + batch.blobs, bytes: swept.bytes + batch.bytes };
                progress(swept);
            };
            self.owned_by(&user.did).sweep(cutoff, dry_run, seen).await?;
        }
        Ok(swept)
    }

    async fn expire(&self) -> Result<()> {
        self.finish_removals().await?;
        self.db.run(sql!("DELETE FROM tokens WHERE expires_at < $1", clock::now())).await?;
        let replies = "DELETE FROM feeds WHERE feed LIKE '%.r%' AND created_at < $1";
        self.db.run(sql!(replies, clock::ago(Duration::from_secs(86_400)))).await?;
        self.db
            .run(sql!("DELETE FROM deleted_files WHERE deleted_at < $1", clock::ago(Duration::from_secs(30 * 86_400))))
            .await?;
        self.end_expired().await
    }

    /// Deletes the sessions and files whose time is up, with their bytes. It is cheap when there are none.
    pub async fn end_expired(&self) -> Result<()> {
        for (owner, skey) in self.expired_sessions().await? {
            let owned = self.owned_by(&owner);
            unless_gone(owned.end_unless_renewed(&skey).await)?;
            owned.collect_released().await?;
        }
        let expired = sql!("SELECT owner, id FROM files WHERE expires_at < $1", clock::now());
        for (owner, id) in self.db.all::<(String, i64)>(expired).await? {
            unless_gone(self.owned_by(&owner.parse()?).delete_file(FileId(id)).await)?;
        }
        Ok(())
    }

    /// Takes the lease called `name` for `span`, if nobody has it.
    pub async fn take_lease(&self, name: &str, span: Duration) -> Result<bool> {
        let take =
            "INSERT INTO leases VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET until = $2 WHERE leases.until < $3";
        Ok(self.db.run(sql!(take, name, clock::after(span), clock::now())).await? > 0)
    }

    pub(crate) async fn end_lease(&self, name: &str) -> Result<()> {
        self.db.run(sql!("DELETE FROM leases WHERE name = $1", name)).await.map(drop)
    }

    /// Makes a lease that the caller has last for `span` from now.
    pub async fn set_lease(&self, name: &str, span: Duration) -> Result<()> {
        self.db.run(sql!("UPDATE leases SET until = $2 WHERE name = $1", name, clock::after(span))).await.map(drop)
    }
}

/// For work that someone else may have done first.
pub(crate) fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error: Error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

impl Owned {
    /// Deletes now the blobs that this user has let go of, and counts them.
    pub async fn collect_released(&self) -> Result<u64> {
        let released = "SELECT cid, version FROM blobs WHERE owner = $1 AND touched_at = 0
                        AND NOT EXISTS (SELECT 1 FROM refs WHERE refs.owner = $1 AND refs.cid = blobs.cid) LIMIT $2";
        let mut count = 0;
        // Deleting a blob lets go of what was made from it, so go round again.
        loop {
            let rows = self.store.db.all(sql!(released, self.did, BATCH)).await?;
            if rows.is_empty() {
                return Ok(count);
            }
            count += self.collect(&rows).await?.blobs;
        }
    }

    /// Finishes deleting a blob, if whoever began has stopped.
    pub(crate) async fn take_over_deletion(&self, cid: &Cid) -> Result<()> {
        let stalled =
            "SELECT cid, version FROM blobs WHERE owner = $1 AND cid = $2 AND state = 'doomed' AND touched_at < $3";
        self.collect(&self.store.db.all(sql!(stalled, self.did, cid, clock::ago(DELETE_TIME))).await?).await.map(drop)
    }

    async fn sweep(&self, cutoff: i64, dry_run: bool, seen: &mut (dyn FnMut(Swept) + Send)) -> Result<()> {
        let unheld = "SELECT cid, version, size FROM blobs WHERE owner = $1 AND cid > $2
                      AND touched_at < CASE state WHEN 'ready' THEN $3 WHEN 'pending' THEN $4 ELSE $5 END
                      AND NOT EXISTS (SELECT 1 FROM refs WHERE refs.owner = $1 AND refs.cid = blobs.cid)
                      ORDER BY cid LIMIT $6";
        let (mut after, mut took_any) = (String::new(), false);
        loop {
            let page = sql!(unheld, self.did, after, cutoff, clock::ago(WRITE_TIME), clock::ago(DELETE_TIME), BATCH);
            let rows: Vec<(String, i64, i64)> = self.store.db.all(page).await?;
            let Some((last, ..)) = rows.last() else {
                // Deleting a blob lets go of what was made from it, so go round again.
                if !std::mem::take(&mut took_any) {
                    return Ok(());
                }
                after.clear();
                continue;
            };
            after = last.clone();
            if dry_run {
                seen(Swept { blobs: rows.len() as u64, bytes: rows.iter().map(|row| row.2 as u64).sum() });
                for (cid, ..) in &rows {
                    seen(self.held_only_by(&Holder::Source(cid)).await?);
                }
                continue;
            }
            let taken =
                self.collect(&rows.into_iter().map(|(cid, version, _)| (cid, version)).collect::<Vec<_>>()).await?;
            took_any |= taken.blobs > 0;
            seen(taken);
        }
    }

    async fn held_only_by(&self, holder: &Holder<'_>) -> Result<Swept> {
        let held = "SELECT size FROM refs JOIN blobs USING (owner, cid) WHERE owner = $1 AND holder = $2
                    AND (SELECT COUNT(*) FROM refs AS others WHERE others.owner = $1 AND others.cid = blobs.cid) = 1";
        let sizes: Vec<(i64,)> = self.store.db.all(sql!(held, self.did, holder.key())).await?;
        Ok(Swept { blobs: sizes.len() as u64, bytes: sizes.iter().map(|(size,)| *size as u64).sum() })
    }

    /// Deletes those of these blobs that are still at the version at which they were found unheld.
    pub(crate) async fn collect(&self, blobs: &[(String, i64)]) -> Result<Swept> {
        if blobs.is_empty() {
            return Ok(Swept::default());
        }
        let did = &self.did;
        let mut doomed = Vec::new();
        let (mut tx, _) = self.store.db.begin_for(did).await?;
        for (cid, version) in blobs {
            let doom = "UPDATE blobs SET state = 'doomed', touched_at = $4, version = version + 1
                        WHERE owner = $1 AND cid = $2 AND version = $3";
            if tx.run(sql!(doom, did, cid, version, clock::now())).await? > 0 {
                tx.run(sql!("DELETE FROM files WHERE owner = $1 AND cid = $2", did, cid)).await?;
                doomed.push((cid, version + 1));
            }
        }
        tx.commit().await?;

        let keys =
            doomed.iter().flat_map(|(cid, _)| blobs::names(cid)).map(|name| format!("{}/{name}", blobs::dir(did)));
        let deleted = self.store.objects.delete(keys.collect()).await;

        let mut swept = Swept::default();
        let (mut tx, _) = self.store.db.begin_for(did).await?;
        // Another may have taken over meanwhile, and the bytes may even be back.
        for (cid, version) in doomed {
            if deleted.is_err() {
                // Nothing is deleting it now, so whoever comes next may take over at once.
                let free = "UPDATE blobs SET touched_at = 0 WHERE owner = $1 AND cid = $2 AND version = $3";
                tx.run(sql!(free, did, cid, version)).await?;
                continue;
            }
            let delete = "DELETE FROM blobs WHERE owner = $1 AND cid = $2 AND version = $3 RETURNING size";
            if let Some((size,)) = tx.first::<(i64,)>(sql!(delete, did, cid, version)).await? {
                swept = Swept { blobs: swept.blobs + 1, bytes: swept.bytes + size as u64 };
                Holder::Source(cid).release(&mut tx, did).await?;
            }
        }
        tx.run(sql!("UPDATE users SET used_bytes = used_bytes - $2 WHERE did = $1", did, swept.bytes)).await?;
        tx.commit().await?;
        deleted.map(|()| swept)
    }
}
