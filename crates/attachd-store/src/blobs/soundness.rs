//! Whether a blob's stored bytes are still those that its CID names.

use attachd_core::{Cid, Error, ErrorKind, Result};
use moka::sync::Cache;

use super::Blobs;
use crate::{objects::Stamp, unless_gone};

/// About 200 bytes each.
const MAX_REMEMBERED: u64 = 20_000;

/// The objects that this process has hashed, by key. Each is hashed again only when it has changed.
pub(crate) struct SoundBlobs(Cache<String, Stamp>);

impl Default for SoundBlobs {
    fn default() -> Self {
        Self(Cache::new(MAX_REMEMBERED))
    }
}

impl Blobs {
    /// False if its bytes are missing or damaged.
    pub async fn is_sound(&self, cid: &Cid) -> Result<bool> {
        Ok(unless_gone(self.is_undamaged(cid).await)? == Some(true))
    }

    /// Refuses a blob that is damaged, unless the storage would have found that itself.
    pub(super) async fn check(&self, cid: &Cid) -> Result<()> {
        if self.owner.store.objects.checks_itself() || self.is_undamaged(cid).await? {
            return Ok(());
        }
        tracing::error!(owner = %self.owner.did, %cid, "a stored blob is damaged");
        Err(Error::new(ErrorKind::Unavailable, "The server's copy of this file is damaged. Upload the file again."))
    }

    /// For bytes that have just been written.
    pub(super) async fn note_as_sound(&self, cid: &Cid) -> Result<()> {
        let (store, key) = (&self.owner.store, self.key(cid));
        if !store.objects.checks_itself() {
            store.sound.0.insert(key.clone(), store.objects.stamp(&key).await?);
        }
        Ok(())
    }

    async fn is_undamaged(&self, cid: &Cid) -> Result<bool> {
        let (store, key) = (&self.owner.store, self.key(cid));
        let stamp = store.objects.stamp(&key).await?;
        if store.sound.0.get(&key) == Some(stamp) {
            return Ok(true);
        }
        let is_undamaged = self.hash(&key).await? == *cid;
        if is_undamaged {
            store.sound.0.insert(key, stamp);
        }
        Ok(is_undamaged)
    }

    /// The CID of what is stored under `key`.
    pub(crate) async fn hash(&self, key: &str) -> Result<Cid> {
        crate::spool::cid_of(self.owner.store.objects.read_all(key).await?).await
    }
}
