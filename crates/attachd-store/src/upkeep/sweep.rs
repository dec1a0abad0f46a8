//! The sweep: deleting what has expired, and what nobody holds.

use std::{ops::Add, time::Duration};

use attachd_core::Result;

use crate::{
    FileId, Store, Users,
    blobs::{INLINE_TIME, Unheld},
    clock, collections, conversations,
    files::uploads,
    responses, sql, unless_gone,
};

/// How long the events of a reply are kept for other nodes.
const REPLY_FEED_TIME: Duration = Duration::from_secs(86_400);
/// How long a deleted file's id is remembered.
const DELETED_FILE_TIME: Duration = Duration::from_secs(30 * 86_400);

/// Inline files are looked at each minute for this long after their last use. The daily sweep finds older ones.
const LOOK_BACK: Duration = Duration::from_secs(2 * 86_400);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sweep {
    Remove,
    /// Only counts.
    DryRun,
}

/// What a sweep removed, or would remove.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Swept {
    pub blobs: u64,
    pub bytes: u64,
}

impl Swept {
    pub(crate) fn one(size: i64) -> Self {
        Self { blobs: 1, bytes: size as u64 }
    }
}

impl Add for Swept {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { blobs: self.blobs + other.blobs, bytes: self.bytes + other.bytes }
    }
}

/// It is safe beside a running server.
pub struct Sweeper<'a> {
    store: &'a Store,
    /// How long a stored response is kept.
    response_time: Duration,
}

impl<'a> Sweeper<'a> {
    pub fn new(store: &'a Store, response_time: Duration) -> Self {
        Self { store, response_time }
    }

    /// Removes what has expired, and the blobs that nothing holds and that are older than `age` or
    /// have been let go. `progress` sees the running total.
    pub async fn sweep(&self, age: Duration, mode: Sweep, progress: &(dyn Fn(Swept) + Sync)) -> Result<Swept> {
        if mode == Sweep::DryRun {
            return self.blobs(age, mode, progress).await;
        }
        let work = async || {
            self.forget_old_rows().await?;
            self.end_expired_rows().await?;
            uploads::sweep(self.store, age).await?;
            self.blobs(age, mode, progress).await
        };
        self.store.deleting(work).await
    }

    async fn blobs(&self, age: Duration, mode: Sweep, progress: &(dyn Fn(Swept) + Sync)) -> Result<Swept> {
        let cutoff = clock::ago(age);
        let mut swept = Swept::default();
        // One user's failure does not end the pass for the rest.
        let mut outcome = Ok(());
        for user in Users::of(self.store).all().await? {
            let seen = &mut |batch: Swept| {
                swept = swept + batch;
                progress(swept);
            };
            outcome = outcome.and(self.store.owned_by(&user.did).collector().sweep(cutoff, mode, seen).await);
        }
        outcome.map(|()| swept)
    }

    async fn forget_old_rows(&self) -> Result<()> {
        let db = &self.store.db;
        Users::of(self.store).finish_removals().await?;
        db.run(sql!("DELETE FROM tokens WHERE expires_at < $1", clock::now())).await?;
        db.run(sql!("DELETE FROM sends WHERE created_at < $1", clock::ago(conversations::SEND_TIME))).await?;
        db.run(sql!("DELETE FROM feeds WHERE feed LIKE '%.r%' AND created_at < $1", clock::ago(REPLY_FEED_TIME)))
            .await?;
        db.run(sql!("DELETE FROM deleted_files WHERE deleted_at < $1", clock::ago(DELETED_FILE_TIME))).await.map(drop)
    }

    /// Deletes all that has expired, with its bytes. It is cheap when nothing has.
    pub async fn end_expired(&self) -> Result<()> {
        let has_ended_rows = self.end_expired_rows().await?;
        if self.end_inline_files().await? || has_ended_rows {
            self.store.with_reserve(|| self.store.db.scrub()).await?;
        }
        self.store.fill_reserve();
        Ok(())
    }

    /// True if any was left in SQLite's log.
    async fn end_expired_rows(&self) -> Result<bool> {
        let expired = sql!("SELECT owner, id FROM files WHERE expires_at < $1", clock::now());
        for (owner, id) in self.store.db.all::<(String, i64)>(expired).await? {
            unless_gone(self.store.owned_by(&owner.parse()?).deletion().file(FileId(id)).await)?;
        }
        let had_channels = conversations::end_idle_channels(self.store).await?;
        let had_collections = collections::empty_expired(self.store).await?;
        let had_uses = collections::update_outdated_uses(self.store).await?;
        let had_responses = responses::end_old_responses(self.store, self.response_time).await?;
        Ok(had_channels || had_collections || had_uses || had_responses)
    }

    async fn end_inline_files(&self) -> Result<bool> {
        let find = "SELECT owner, cid, version FROM blobs
                    WHERE inline_name IS NOT NULL AND touched_at BETWEEN $1 AND $2 AND state = 'ready'
                    AND NOT EXISTS (SELECT 1 FROM refs WHERE refs.owner = blobs.owner AND refs.cid = blobs.cid)";
        let find = sql!(find, clock::ago(LOOK_BACK), clock::ago(INLINE_TIME));
        let unused: Vec<(String, String, i64)> = self.store.db.all(find).await?;
        for (owner, cid, version) in &unused {
            let collector = self.store.owned_by(&owner.parse()?).collector();
            let work = async || {
                collector.collect(vec![Unheld { cid: cid.clone(), version: *version }]).await?;
                collector.collect_released().await
            };
            unless_gone(self.store.with_reserve(work).await)?;
        }
        Ok(!unused.is_empty())
    }
}
