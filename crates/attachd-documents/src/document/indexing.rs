//! A document's search index: built by a worker, stored, and read in ranges.

use std::{io, ops::Range, sync::Arc, time::Duration};

use attachd_core::{Blob, Cid, Result};
use attachd_limits::collect;
use attachd_search::{INDEX_VERSION, Index, Source};
use moka::{policy::EvictionPolicy, sync::Cache};
use tokio::runtime::Handle;

use super::{AttachedFile, whole};

/// Up to this size, one read of it all is quicker than the few dozen that a search makes.
const WHOLE_BYTES: u64 = 4 << 20;
const MAX_OPEN_BYTES: u64 = 64 << 20;
const IDLE_TIME: Duration = Duration::from_secs(600);

/// The indexes that are open on this node, by their own CIDs. No two builds have the same, so no two users share one.
pub(crate) struct OpenIndexes(Cache<Cid, Open>);

#[derive(Clone)]
struct Open {
    index: Arc<Index>,
    /// About the memory that it takes.
    bytes: u64,
}

impl Default for OpenIndexes {
    fn default() -> Self {
        let cache = Cache::builder()
            .max_capacity(MAX_OPEN_BYTES)
            .weigher(|_, open: &Open| u32::try_from(open.bytes).unwrap_or(u32::MAX))
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE_TIME);
        Self(cache.build())
    }
}

impl AttachedFile {
    pub async fn index(&self) -> Result<Arc<Index>> {
        let text = self.text().await?;
        let kind = format!("index {INDEX_VERSION} {}", text.cid);
        let this = self.clone();
        let build = async move {
            let text = this.mapped_text().await?;
            this.workers().index(text.blob(), (*text.contents).clone()).await
        };
        let stored = self.derive(kind, build).await?;

        let (cid, size) = (stored.reference().cid, stored.reference().size);
        let OpenIndexes(open) = self.conversation.documents.library.indexes();
        if let Some(Open { index, .. }) = open.get(&cid) {
            return Ok(index);
        }
        let (source, bytes): (Arc<dyn Source>, u64) = if size <= WHOLE_BYTES {
            (Arc::new(Vec::from(whole(&*stored).await?)), 2 * size)
        } else {
            (Arc::new(InRanges { blob: stored, runtime: Handle::current() }), size / 3)
        };
        let index = Arc::new(self.extractor().cores().run(|| Index::open(source)).await??);
        open.insert(cid, Open { index: index.clone(), bytes });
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
