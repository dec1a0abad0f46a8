//! Reading and indexing a collection's files in the background.
//!
//! All that is to be done is in the catalog, so any node goes on after any crash. A lease only spares doing it twice.

use std::{collections::HashSet, sync::Arc, time::Duration};

use attachd_core::{Error, ErrorKind, FileName, Omission, Part, Result};
use attachd_store::{CollectionRecord, FileId, Item, ItemState, ItemText, Lease, Store, unless_gone};
use parking_lot::Mutex;
use tokio::{task::JoinSet, time::Instant};
use tokio_util::task::TaskTracker;

use super::{Collection, merging::FULL_ITEMS};
use crate::Library;

/// Enough to keep the workers busy while others wait for the disk.
const FILES_AT_ONCE: usize = 8;
/// If its node dies, another takes over after this.
const LEASE_TIME: Duration = Duration::from_secs(6);
/// How often it looks for new files while it has room for them.
const LOOK_PERIOD: Duration = Duration::from_millis(50);
/// Files come one by one, so it waits this long for the next before it merges the last.
const LINGER_TIME: Duration = Duration::from_millis(500);
/// After a failure that may pass, such as a full queue.
const REST_TIME: Duration = Duration::from_secs(2);
/// An item's record names no more.
const MAX_OMISSIONS: usize = 5;

/// The collections that this node is filling.
pub(crate) struct Filling {
    store: Store,
    ids: Arc<Mutex<HashSet<String>>>,
    /// Closed when the server drains.
    tasks: TaskTracker,
}

impl Library {
    /// Begins to fill each collection that has files to read, or indexes to merge.
    pub async fn fill_collections(&self) -> Result<()> {
        for (owner, id) in CollectionRecord::to_fill(&self.filling().store).await? {
            let collection = unless_gone(self.documents_of(&owner, &owner).collections()?.open(&id).await)?;
            collection.iter().for_each(Collection::begin_filling);
        }
        Ok(())
    }
}

impl Filling {
    pub(crate) fn new(store: Store, tasks: TaskTracker) -> Self {
        Self { store, ids: Arc::default(), tasks }
    }

    pub(super) fn begin(&self, collection: Collection) {
        let (ids, id) = (self.ids.clone(), collection.record.id.clone());
        if !collection.is_own() || self.tasks.is_closed() || !ids.lock().insert(id.clone()) {
            return;
        }
        let fill = self.tasks.spawn(collection.fill_under_lease());
        tokio::spawn(async move {
            if let Err(error) = unless_gone(fill.await.unwrap_or_else(|error| Err(Error::internal(error)))) {
                tracing::warn!(%error, collection = id, "a collection is not filled yet, and will be tried again");
                tokio::time::sleep(REST_TIME).await;
            }
            ids.lock().remove(&id);
        });
    }
}

impl Collection {
    async fn fill_under_lease(self) -> Result<()> {
        let store = &self.documents.library.filling().store;
        let Some(lease) = Lease::take(store, &self.record.id, LEASE_TIME).await? else { return Ok(()) };
        let renew = async {
            loop {
                tokio::time::sleep(LEASE_TIME / 3).await;
                let _ = lease.extend(LEASE_TIME).await;
            }
        };
        let filled = tokio::select! {
            filled = self.fill() => filled,
            () = renew => Ok(()),
        };
        lease.end().await.and(filled)
    }

    async fn fill(&self) -> Result<()> {
        let (mut running, mut begun) = (JoinSet::new(), HashSet::<FileId>::new());
        let (mut unmerged, mut busy_at) = (0, Instant::now());
        while !self.documents.library.filling().tasks.is_closed() {
            let is_idle = running.is_empty() && busy_at.elapsed() > LINGER_TIME;
            if is_idle || unmerged >= FULL_ITEMS {
                unmerged = 0;
                self.merge().await?;
            }
            let version = self.again().await?.record.version;
            for item in self.items.waiting(FILES_AT_ONCE).await? {
                if running.len() < FILES_AT_ONCE && begun.insert(item.id) {
                    running.spawn(self.clone().read(item));
                }
            }
            if is_idle && running.is_empty() && !self.has_to_merge().await? {
                return self.items.note_filled(version).await;
            }
            if running.is_empty() {
                tokio::time::sleep(LOOK_PERIOD).await;
            } else if let Ok(Some(ended)) = tokio::time::timeout(LOOK_PERIOD, running.join_next()).await {
                for ended in std::iter::successors(Some(ended), |_| running.try_join_next()) {
                    begun.remove(&ended.map_err(Error::internal)??);
                    unmerged += 1;
                }
                busy_at = Instant::now();
            }
        }
        Ok(())
    }

    /// A failure that may pass leaves the item waiting.
    async fn read(self, item: Item) -> Result<FileId> {
        let state = match self.text_of(&item).await {
            Ok(text) => ItemState::Ready(Box::new(text)),
            Err(error) if self.may_pass(&error, &item).await? => return Err(error),
            Err(error) if error.kind() == ErrorKind::Internal => {
                tracing::error!(%error, "a file of a collection could not be read");
                ItemState::Failed { kind: error.kind(), message: "The server hit an internal error.".to_owned() }
            }
            Err(error) => ItemState::Failed { kind: error.kind(), message: error.to_string() },
        };
        self.items.finish(item.id, &state).await.map(|()| item.id)
    }

    async fn may_pass(&self, error: &Error, item: &Item) -> Result<bool> {
        let is_busy = matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::InsufficientStorage);
        Ok(is_busy && error.code().is_none() && self.is_sound(&item.blob).await?)
    }

    /// An image is read by OCR.
    async fn text_of(&self, item: &Item) -> Result<ItemText> {
        let name: FileName = item.path.parse()?;
        let reading = self.documents.readings()?.whole(&item.blob, &name).await?;
        let all = reading.outline.iter().flat_map(|outline| &outline.omissions);
        let mut omissions: Vec<String> = all.clone().take(MAX_OMISSIONS).map(Omission::to_string).collect();
        omissions.extend(all.count().checked_sub(MAX_OMISSIONS + 1).map(|more| format!("and {} more", more + 1)));

        let extracted = reading.into_extracted();
        let part = Part::file(item.blob.clone(), Some(name), Some(extracted.clone()));
        let document = self.documents.of_conversation(None).document(&part).ok_or_else(|| Error::not_found("file"))?;
        let index = document.stored_index().await?.reference().clone();
        if !self.documents.home.local()?.owned().blobs().has(&index.cid).await? {
            return Err(Error::new(ErrorKind::QuotaExceeded, "Your quota has no room for this file's index."));
        }
        Ok(ItemText { extracted, index, pages: document.mapped_text().await?.page_count(), omissions })
    }
}
