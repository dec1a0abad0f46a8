//! What is derived from spaces users' files, or does not fit a quota. It stays in this process's memory, and not for
//! long.

use std::{collections::HashSet, ops::Range, sync::Arc, time::Duration};

use async_trait::async_trait;
use asyncband::singleflight::Group;
use attachd_core::{Blob, BlobRef, ByteStream, Cid, Did, Error, MediaType, Result};
use attachd_limits::collect;
use attachd_store::Spool;
use moka::{policy::EvictionPolicy, sync::Cache};

use super::{Derivation, Making};

const MAX_BYTES: u64 = 64 << 20;
const IDLE_TIME: Duration = Duration::from_secs(600);

type Key = (Did, Derivation);

#[derive(Clone)]
pub(crate) struct Memory {
    kept: Cache<Key, Spool>,
    under_way: Arc<Group<Key, Result<Spool>>>,
}

pub(crate) struct InMemory {
    blob: BlobRef,
    spool: Spool,
}

impl Default for Memory {
    fn default() -> Self {
        let kept = Cache::builder()
            .max_capacity(MAX_BYTES)
            .weigher(|_, spool: &Spool| u32::try_from(spool.size + 512).unwrap_or(u32::MAX))
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE_TIME);
        Self { kept: kept.build(), under_way: Arc::new(Group::new()) }
    }
}

impl Memory {
    pub(super) fn keep(&self, owner: &Did, derivation: Derivation, spool: Spool) {
        self.kept.insert((owner.clone(), derivation), spool);
    }

    pub(super) fn get(&self, owner: &Did, derivation: Derivation) -> Option<Box<dyn Blob>> {
        let spool = self.kept.get(&(owner.clone(), derivation))?;
        Some(InMemory::blob(spool))
    }

    /// The files that something is kept of, each with its owner.
    pub(crate) fn sources(&self) -> HashSet<(Did, Cid)> {
        self.kept.iter().map(|(key, _)| (key.0.clone(), key.1.source)).collect()
    }

    pub(crate) fn forget(&self, owner: &Did, source: &Cid) {
        for (key, _) in self.kept.iter().filter(|(key, _)| key.0 == *owner && key.1.source == *source) {
            self.kept.invalidate(&*key);
        }
        self.kept.run_pending_tasks();
    }

    pub(super) fn has(&self, owner: &Did, derivation: &Derivation) -> bool {
        self.kept.contains_key(&(owner.clone(), derivation.clone()))
    }

    pub(super) async fn derive(&self, owner: &Did, derivation: Derivation, make: Making) -> Result<Box<dyn Blob>> {
        let key = (owner.clone(), derivation);
        let spool = match self.kept.get(&key) {
            Some(spool) => spool,
            None => tokio::spawn(self.clone().make(key, make)).await.map_err(Error::internal)??,
        };
        Ok(InMemory::blob(spool))
    }

    async fn make(self, key: Key, make: Making) -> Result<Spool> {
        let work = async || {
            let spool = Spool::in_memory(collect(make.await?).await?);
            self.kept.insert(key.clone(), spool.clone());
            Ok(spool)
        };
        self.under_way.work(key.clone(), work).await
    }
}

impl InMemory {
    pub(crate) fn blob(spool: Spool) -> Box<dyn Blob> {
        Box::new(Self { blob: BlobRef::new(spool.cid, MediaType::BINARY, spool.size), spool })
    }
}

#[async_trait]
impl Blob for InMemory {
    fn reference(&self) -> &BlobRef {
        &self.blob
    }

    async fn read(&self, range: Range<u64>) -> Result<ByteStream> {
        self.spool.read(range)
    }
}
