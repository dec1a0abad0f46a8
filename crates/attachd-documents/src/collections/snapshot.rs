//! All of a collection's items at one version, which a node keeps so that a search need not list them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use attachd_core::{FileName, Result};
use attachd_search::{Index, Segment};
use attachd_store::{Item, StoredSegment};
use futures::{StreamExt, TryStreamExt, stream};
use moka::sync::Cache;

use super::Collection;

/// Of all collections together, at about a kilobyte each.
const MAX_KEPT_ITEMS: u64 = 100_000;
const IDLE_TIME: Duration = Duration::from_secs(600);
const OPENED_AT_ONCE: usize = 8;

/// By their collections' ids.
pub(crate) struct Snapshots(Cache<String, Arc<Snapshot>>);

pub(super) struct Snapshot {
    version: i64,
    /// Oldest first.
    pub(super) items: Vec<Item>,
    /// For each item, a name that no other has.
    pub(super) names: Vec<FileName>,
    segments: Vec<StoredSegment>,
}

impl Default for Snapshots {
    fn default() -> Self {
        let weight = |_: &String, snapshot: &Arc<Snapshot>| snapshot.items.len() as u32 + 1;
        Self(Cache::builder().max_capacity(MAX_KEPT_ITEMS).weigher(weight).time_to_idle(IDLE_TIME).build())
    }
}

/// An item has its own name. If an earlier one has that, it gets those of its folders too, and then a number.
fn names_of(items: &[Item]) -> Result<Vec<FileName>> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    let name = |item: &Item| {
        let own = item.path.rsplit('/').next().unwrap_or_default();
        let plain = if uses.contains_key(own) { item.path.replace('/', "_") } else { own.to_owned() };
        let (stem, extension) = plain.split_at(plain.rfind('.').unwrap_or(plain.len()));
        let mut name = plain.clone();
        while uses.contains_key(&name) {
            let clashes = uses.entry(plain.clone()).and_modify(|it| *it += 1).or_default();
            name = format!("{stem}_{clashes}{extension}");
        }
        uses.insert(name.clone(), 0);
        name.parse().or_else(|_| own.parse())
    };
    items.iter().map(name).collect()
}

impl Collection {
    pub(super) async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let (Snapshots(kept), version) = (self.documents.library.snapshots(), self.record.version);
        if let Some(snapshot) = kept.get(&self.record.id).filter(|snapshot| snapshot.version >= version) {
            return Ok(snapshot);
        }
        let (items, segments) = (self.items.all().await?, self.items.segments().await?);
        let snapshot = Arc::new(Snapshot { version, names: names_of(&items)?, items, segments });
        kept.insert(self.record.id.clone(), snapshot.clone());
        Ok(snapshot)
    }

    /// Segments that have these items of the snapshot, each once.
    pub(super) async fn segments_of(&self, snapshot: &Snapshot, items: &[usize]) -> Result<Vec<Arc<Segment>>> {
        let items = || items.iter().map(|&place| &snapshot.items[place]);
        let needed: HashSet<&String> = items().filter_map(|item| item.segment.as_ref()).collect();
        let stored = snapshot.segments.iter().filter(|segment| needed.contains(&segment.id));
        let opening: Vec<_> = stored.map(|segment| self.open_segment(segment)).collect();
        let merged: Vec<_> = stream::iter(opening).buffered(OPENED_AT_ONCE).try_collect().await?;
        let covered: HashSet<i64> = merged.iter().flatten().flat_map(|segment| segment.ids()).collect();

        let loose = items().filter(|item| !covered.contains(&item.id.number()));
        let opening: Vec<_> = loose.map(|item| self.open_loose(item)).collect();
        let loose: Vec<_> = stream::iter(opening).buffered(OPENED_AT_ONCE).try_collect().await?;
        Ok(merged.into_iter().chain(loose).flatten().collect())
    }

    /// Nothing, if it has gone or is damaged. Its items have indexes of their own.
    async fn open_segment(&self, segment: &StoredSegment) -> Result<Option<Arc<Segment>>> {
        let blob = self.documents.home.open(None, &segment.blob).await?;
        match self.documents.library.segments().get(blob, self.documents.cores(), Segment::open).await {
            Err(_) if !self.is_sound(&segment.blob).await? => self.items.drop_segment(segment).await.map(|()| None),
            opened => opened.map(Some),
        }
    }

    async fn open_loose(&self, item: &Item) -> Result<Option<Arc<Segment>>> {
        let Some(text) = item.text() else { return Ok(None) };
        let blob = self.documents.home.open(None, &text.index).await?;
        match self.documents.library.indexes().get(blob, self.documents.cores(), Index::open).await {
            Err(error) if !self.is_sound(&text.index).await? => self.items.redo(item.id).await.and(Err(error)),
            opened => Ok(Some(Arc::new(Segment::of(item.id.number(), &*opened?)))),
        }
    }
}
