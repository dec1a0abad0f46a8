//! Merging the indexes of a collection's files into segments, so that a search opens a few dozen and not thousands.
//!
//! New files are merged with each segment that has no more items than they have together. So an index is rewritten
//! only a few times, and a full segment never is, unless one of its files leaves.

use std::sync::Arc;

use attachd_core::{BlobRef, Error, ErrorKind, Result};
use attachd_search::{Index, Segment};
use attachd_store::{FileId, Item, Spool, StoredSegment};

use super::Collection;
use crate::document::whole;

/// Fewer files than this are searched one by one.
const LEAST_ITEMS: usize = 16;
pub(super) const FULL_ITEMS: usize = 256;
/// A merge holds three times this.
const FULL_BYTES: u64 = 24 << 20;

/// What one segment is made from.
#[derive(Default)]
struct Merge {
    loose: Vec<(FileId, BlobRef)>,
    segments: Vec<StoredSegment>,
}

impl Collection {
    pub async fn has_to_merge(&self) -> Result<bool> {
        Ok(self.next_merge().await?.is_some())
    }

    pub(super) async fn merge(&self) -> Result<()> {
        while let Some(merge) = self.next_merge().await? {
            match self.run(merge).await {
                // The next is planned from what there is now.
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                merged => merged?,
            }
        }
        Ok(())
    }

    async fn next_merge(&self) -> Result<Option<Merge>> {
        let loose = self.items.loose(FULL_ITEMS).await?;
        let (mut merge, mut bytes) = (Merge::default(), 0);
        for (id, index) in loose.iter().filter_map(|item: &Item| Some((item.id, &item.text()?.index))) {
            if bytes + index.size <= FULL_BYTES {
                bytes += index.size;
                merge.loose.push((id, index.clone()));
            }
        }
        let mut items = merge.loose.len();
        if loose.len() < LEAST_ITEMS || items < 2 {
            return Ok(None);
        }
        for segment in self.items.segments().await? {
            if segment.items <= items && items + segment.items <= FULL_ITEMS && bytes + segment.blob.size <= FULL_BYTES
            {
                (items, bytes) = (items + segment.items, bytes + segment.blob.size);
                merge.segments.push(segment);
            }
        }
        // Without room for it, the files are only searched more slowly.
        let (used, quota) = self.documents.files()?.quota().await?;
        Ok(quota.is_none_or(|quota| used + bytes <= quota).then_some(merge))
    }

    async fn run(&self, Merge { loose, segments }: Merge) -> Result<()> {
        let changed = || Error::new(ErrorKind::Conflict, "An index has gone.");
        let (mut merged, mut single) = (Vec::new(), Vec::new());
        for segment in &segments {
            if !self.is_sound(&segment.blob).await? {
                return self.items.drop_segment(segment).await.and(Err(changed()));
            }
            merged.push(self.bytes_of(&segment.blob).await?);
        }
        for (id, index) in &loose {
            if !self.is_sound(index).await? {
                return self.items.redo(*id).await.and(Err(changed()));
            }
            single.push((id.number(), self.bytes_of(index).await?));
        }
        let merge = move || {
            let merged = merged.into_iter().map(|bytes| Segment::open(bytes));
            let single = single.into_iter().map(|(id, bytes)| Ok(Segment::of(id, &Index::open(bytes)?)));
            let all: Vec<Segment> = merged.chain(single).collect::<Result<_>>()?;
            let ids: Vec<FileId> = all.iter().flat_map(Segment::ids).map(FileId::numbered).collect();
            Ok::<_, Error>((Spool::in_memory(Segment::merge(&all)?.into()), ids))
        };
        let (spool, ids) = self.documents.cores().run(merge).await??;
        self.items.add_segment(spool, &ids, &segments).await
    }

    async fn bytes_of(&self, blob: &BlobRef) -> Result<Arc<Vec<u8>>> {
        Ok(Arc::new(whole(&*self.documents.home.open(None, blob).await?).await?.into()))
    }

    /// False if the storage has lost or damaged one of its blobs.
    pub async fn is_sound(&self, blob: &BlobRef) -> Result<bool> {
        self.documents.home.local()?.owned().blobs().is_sound(&blob.cid).await
    }
}
