//! The sweep: deleting what has expired, and what nobody holds.

use std::{ops::Add, time::Duration};

use attachd_core::Result;

use crate::{FileId, Store, Users, clock, conversations, files::uploads, sql, unless_gone};

/// How long the events of a reply are kept for other nodes.
const REPLY_FEED_TIME: Duration = Duration::from_secs(86_400);
/// How long a deleted file's id is remembered.
const DELETED_FILE_TIME: Duration = Duration::from_secs(30 * 86_400);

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
}

impl<'a> Sweeper<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store }
    }

    /// Removes what has expired, and the blobs that nothing holds and that are older than `age` or
    /// have been let go. `progress` sees the running total.
    pub async fn sweep(&self, age: Duration, mode: Sweep, progress: &(dyn Fn(Swept) + Sync)) -> Result<Swept> {
        let cutoff = clock::ago(age);
        if mode == Sweep::Remove {
            self.forget_old_rows().await?;
            self.end_expired().await?;
            uploads::sweep(self.store, age).await?;
        }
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

    /// Deletes the channels and files whose time is up, with their bytes. It is cheap when there are none.
    pub async fn end_expired(&self) -> Result<()> {
        conversations::end_idle_channels(self.store).await?;
        let expired = sql!("SELECT owner, id FROM files WHERE expires_at < $1", clock::now());
        for (owner, id) in self.store.db.all::<(String, i64)>(expired).await? {
            unless_gone(self.store.owned_by(&owner.parse()?).files().delete(FileId(id)).await)?;
        }
        Ok(())
    }

    /// Deletes a door's conversations that began more than `lifetime` ago.
    pub async fn end_conversations(&self, door: &crate::Door, lifetime: Duration) -> Result<()> {
        let select = "SELECT owner, skey FROM conversations WHERE door = $1 AND created_at < $2";
        let old = sql!(select, door.as_str(), clock::rfc3339(clock::ago(lifetime)));
        for (owner, skey) in self.store.db.all::<(String, String)>(old).await? {
            let owner = self.store.owned_by(&owner.parse()?);
            unless_gone(crate::RecordStore::delete(&owner.records(door.clone()), &skey).await)?;
            owner.collector().collect_released().await?;
        }
        Ok(())
    }
}
