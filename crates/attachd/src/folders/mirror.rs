//! A collection that is kept in step with some folders.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::PathBuf,
};

use attachd_core::{Cid, Error, ErrorKind, Result};
use attachd_documents::{Collection, MAX_FILE_BYTES, too_large};
use attachd_store::{File, FileId, Item, NewItem, Spool, unless_gone};
use futures::{StreamExt, TryStreamExt, stream};
use tokio_util::io::ReaderStream;

use super::{FolderFile, Folders};
use crate::account::Account;

const STORED_AT_ONCE: usize = 4;
/// Files join the collection this many at a time.
const BATCH: usize = 16;
const READ_BYTES: usize = 256 << 10;

/// What the store has of each file, beside what is read from it.
#[derive(Clone, Copy)]
pub(crate) enum Keeping {
    Copies,
    Links,
}

#[derive(Clone)]
pub(crate) struct Mirror {
    pub(crate) account: Account,
    pub(crate) collection: Collection,
    pub(crate) folders: Folders,
    pub(crate) keeping: Keeping,
}

/// How the folders differ from the collection. A file that has changed is both new and gone.
#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) new: Vec<FolderFile>,
    pub(crate) gone: Vec<FileId>,
}

impl Mirror {
    /// It changes when the file does, so nothing else need be remembered of it.
    pub(crate) fn id_of(&self, file: &FolderFile) -> FileId {
        FileId::of_seed(&format!("{} {} {:?}", self.collection.record.id, file.name, file.stamp))
    }

    /// Items that came from elsewhere are left alone.
    pub(crate) fn changes(&self, files: &[FolderFile], items: &[Item]) -> Changes {
        let key = Some(self.folders.key());
        let known: HashMap<FileId, &Item> = items.iter().filter(|it| it.folder == key).map(|it| (it.id, it)).collect();
        let present: HashSet<FileId> = files.iter().map(|file| self.id_of(file)).collect();
        let gone: Vec<&Item> = known.values().copied().filter(|item| !present.contains(&item.id)).collect();
        // Equal files have one link, which may lead to the one that has gone.
        let is_linked = matches!(self.keeping, Keeping::Links);
        let unlinked: HashSet<Cid> = gone.iter().filter(|_| is_linked).map(|item| item.blob.cid).collect();
        let is_new = |file: &&FolderFile| known.get(&self.id_of(file)).is_none_or(|it| unlinked.contains(&it.blob.cid));
        Changes { new: files.iter().filter(is_new).cloned().collect(), gone: gone.iter().map(|it| it.id).collect() }
    }

    /// New files come first, so that one which has only moved is not read again. Gives those that could not be opened.
    pub(crate) async fn apply(&self, changes: Changes) -> Result<Vec<(FolderFile, Error)>> {
        let store = |file: FolderFile| {
            let mirror = self.clone();
            tokio::spawn(async move { (mirror.store(&file.name).await, file) })
        };
        let mut batches = stream::iter(changes.new).map(store).buffered(STORED_AT_ONCE).chunks(BATCH);
        let mut refused = Vec::new();
        while let Some(batch) = batches.next().await {
            let mut items = Vec::new();
            for stored in batch {
                match stored.map_err(Error::internal)? {
                    (Err(error), file) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PayloadTooLarge) => {
                        refused.push((file, error));
                    }
                    (item, _) => items.push(item?),
                }
            }
            self.collection.add(&items).await?;
        }
        if !changes.gone.is_empty() {
            self.account.deletion().items(&self.collection, changes.gone).await?;
        }
        Ok(refused)
    }

    /// The file of this name as it is now, which is added if need be.
    pub(crate) async fn file(&self, name: &str) -> Result<File> {
        let id = self.id_of(&self.folders.open(name)?.0);
        match unless_gone(self.account.documents.files()?.get(id).await)? {
            Some(file) if self.collection.is_sound(&file.blob).await? => Ok(file),
            _ => {
                let item = self.store(name).await?;
                self.collection.add(std::slice::from_ref(&item)).await.map(|()| item.file)
            }
        }
    }

    async fn store(&self, name: &str) -> Result<NewItem> {
        let (found, file, path) = self.folders.open(name)?;
        if found.size > MAX_FILE_BYTES {
            return Err(too_large("file", MAX_FILE_BYTES));
        }
        let documents = &self.account.documents;
        let received = documents.identify(self.spool(file, path).await?, name.parse()?, None).await?;
        let file = documents.files()?.add(self.id_of(&found), received, None).await?;
        Ok(NewItem {
            file,
            path: name.replace(char::is_control, " "),
            attributes: None,
            folder: Some(self.folders.key()),
        })
    }

    async fn spool(&self, file: fs::File, path: PathBuf) -> Result<Spool> {
        match self.keeping {
            Keeping::Links => Spool::in_place(file, path).await,
            Keeping::Copies => {
                let body = ReaderStream::with_capacity(tokio::fs::File::from_std(file), READ_BYTES);
                self.account.documents.spool(body.map_err(Error::from).boxed(), "file", MAX_FILE_BYTES).await
            }
        }
    }
}
