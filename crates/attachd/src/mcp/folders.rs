//! Some folders, as a collection that is read in the background.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use attachd_agent::NamedFile;
use attachd_core::{Part, Result};
use attachd_documents::{ConversationDocuments, Scope, Selection};
use attachd_store::{FileId, Item};
use parking_lot::Mutex;

use super::{Entry, Searched, Shelf, Sought, collection::searched_in};
use crate::folders::{Changes, FolderFile, MAX_LISTED, Mirror};

/// A search waits for this many files that have just changed, so that a small folder is searched whole.
const FEW_FILES: usize = 32;
/// From when the change was noticed.
const PATIENCE: Duration = Duration::from_secs(10);
const LOOK_PERIOD: Duration = Duration::from_millis(20);

pub(crate) struct FolderShelf {
    mirror: Mirror,
    state: Arc<Mutex<State>>,
}

struct State {
    is_applying: bool,
    noticed_at: Instant,
    /// The files that could not be opened.
    refused: HashSet<FileId>,
}

impl FolderShelf {
    /// It begins to read at once.
    pub(crate) fn new(mirror: Mirror) -> Self {
        let state =
            Arc::new(Mutex::new(State { is_applying: false, noticed_at: Instant::now(), refused: HashSet::new() }));
        let first = Self { mirror: mirror.clone(), state: state.clone() };
        tokio::spawn(async move { first.catch_up(&first.mirror.folders.list().await?).await.map(drop) });
        Self { mirror, state }
    }

    /// Begins to bring the collection in step with these files, unless that is under way. Gives it as it is.
    async fn catch_up(&self, files: &[FolderFile]) -> Result<Selection> {
        let was_applying = self.state.lock().is_applying;
        let selection = Scope::all_of(self.mirror.collection.clone()).now().await?;
        let mut state = self.state.lock();
        if was_applying || state.is_applying {
            return Ok(selection);
        }
        let mut changes = self.mirror.changes(files, selection.every_item());
        changes.new.retain(|file| !state.refused.contains(&self.mirror.id_of(file)));
        if !(changes.new.is_empty() && changes.gone.is_empty()) {
            (state.is_applying, state.noticed_at) = (true, Instant::now());
            tokio::spawn(apply(self.mirror.clone(), changes, self.state.clone()));
        }
        Ok(selection)
    }

    /// Waits a while for a few files. Gives how many are still to be read.
    async fn wait_for(&self, files: &[FolderFile], ids: &HashSet<FileId>) -> Result<usize> {
        loop {
            let selection = self.catch_up(files).await?;
            let is_done = |item: &&Item| ids.contains(&item.id) && item.state.status() != "waiting";
            let done = selection.every_item().iter().filter(is_done).count();
            let (left, is_worth_waiting) = {
                let state = self.state.lock();
                let left = ids.len().saturating_sub(done + state.refused.intersection(ids).count());
                (left, (left > 0 || state.is_applying) && left <= FEW_FILES && state.noticed_at.elapsed() < PATIENCE)
            };
            if !is_worth_waiting {
                return Ok(left);
            }
            tokio::time::sleep(LOOK_PERIOD).await;
        }
    }
}

async fn apply(mirror: Mirror, changes: Changes, state: Arc<Mutex<State>>) {
    match mirror.apply(changes).await {
        Ok(refused) => state.lock().refused.extend(refused.iter().map(|(file, _)| mirror.id_of(file))),
        Err(error) => {
            tracing::warn!(%error, "the folders could not be read, and will be tried again");
            tokio::time::sleep(PATIENCE).await;
        }
    }
    state.lock().is_applying = false;
}

#[async_trait]
impl Shelf for FolderShelf {
    async fn list(&self) -> Result<Vec<Entry>> {
        let files = self.mirror.folders.list().await?;
        let selection = self.catch_up(&files).await?;
        let items: HashMap<FileId, &Item> = selection.every_item().iter().map(|item| (item.id, item)).collect();
        let entry = |file: FolderFile| match items.get(&self.mirror.id_of(&file)) {
            Some(item) => Entry::of_item(file.name, item),
            None => Entry { name: file.name, size: file.size, remark: None },
        };
        Ok(files.into_iter().map(entry).collect())
    }

    async fn open(&self, _: &ConversationDocuments, name: &str) -> Result<Part> {
        let file = self.mirror.file(name).await?;
        self.mirror.account.documents.readings()?.part_or_bare(&file.blob, &file.name).await
    }

    async fn searched(&self, documents: &ConversationDocuments, sought: &Sought<'_>) -> Result<Searched> {
        let files = self.mirror.folders.list().await?;
        let within = files.iter().filter(|file| sought.admits(&file.name));
        let ids: HashSet<FileId> = within.map(|file| self.mirror.id_of(file)).collect();
        let (all, left) = (ids.len(), self.wait_for(&files, &ids).await?);
        let refused = self.state.lock().refused.intersection(&ids).count();
        let scope = Scope::within(self.mirror.collection.clone(), move |item| ids.contains(&item.id));
        let (chosen, mut note) = searched_in(&scope, sought, all, left, refused).await?;
        if files.len() == MAX_LISTED {
            note += &format!("[Only the {MAX_LISTED} files that are nearest the top of the folders are searched.]\n");
        }
        let named = chosen.iter().map(|file| NamedFile { name: file.item.path.clone(), part: documents.take(file) });
        Ok(Searched { files: named.collect(), note })
    }
}
