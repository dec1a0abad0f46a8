//! The stored indexes that are open on this node.

use std::{io, ops::Range, sync::Arc, time::Duration};

use attachd_core::{Blob, Cid, Result};
use attachd_limits::{Cores, collect};
use attachd_search::Source;
use moka::{policy::EvictionPolicy, sync::Cache};
use tokio::runtime::Handle;

use crate::document::whole;

/// Up to this size, one read of it all is quicker than the few dozen that a search makes.
const WHOLE_BYTES: u64 = 4 << 20;
const IDLE_TIME: Duration = Duration::from_secs(600);

/// By their own CIDs, with about the memory that each takes. No two builds have one CID, so no two users share one.
pub(crate) struct Opened<T>(Cache<Cid, (Arc<T>, u64)>);

impl<T: Send + Sync + 'static> Opened<T> {
    pub(crate) fn within(most_bytes: u64) -> Self {
        let cache = Cache::builder()
            .max_capacity(most_bytes)
            .weigher(|_, (_, bytes): &(Arc<T>, u64)| u32::try_from(*bytes).unwrap_or(u32::MAX))
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE_TIME);
        Self(cache.build())
    }

    pub(crate) async fn get(
        &self,
        stored: Box<dyn Blob>,
        cores: &Cores,
        open: fn(Arc<dyn Source>) -> Result<T>,
    ) -> Result<Arc<T>> {
        let (cid, size) = (stored.reference().cid, stored.reference().size);
        if let Some((index, _)) = self.0.get(&cid) {
            return Ok(index);
        }
        let (source, bytes): (Arc<dyn Source>, u64) = if size <= WHOLE_BYTES {
            (Arc::new(Vec::from(whole(&*stored).await?)), 2 * size)
        } else {
            (Arc::new(InRanges { blob: stored, runtime: Handle::current() }), size / 3)
        };
        let index = Arc::new(cores.run(move || open(source)).await??);
        self.0.insert(cid, (index.clone(), bytes));
        Ok(index)
    }
}

struct InRanges {
    blob: Box<dyn Blob>,
    runtime: Handle,
}

impl Source for InRanges {
    fn size(&self) -> usize {
        self.blob.reference().size as usize
    }

    fn read(&self, range: Range<usize>) -> io::Result<Vec<u8>> {
        let read = async { collect(self.blob.read(range.start as u64..range.end as u64).await?).await };
        self.runtime.block_on(read).map(Vec::from).map_err(io::Error::other)
    }
}
