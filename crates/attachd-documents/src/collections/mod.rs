//! Collections: sets of files that outlast a chat, and are read and indexed in the background.

mod checks;
mod filling;
mod filter;
mod merging;
mod scope;
mod searching;
mod snapshot;

use attachd_core::{BlobRef, Did, Error, ErrorKind, FileName, Part, Result};
use attachd_store::{About, Attributes, Batch, CollectionRecord, FileId, Item, Items, NewItem};

pub(crate) use self::{filling::Filling, snapshot::Snapshots};
pub use self::{
    filter::Filter,
    scope::{Listed, Scope, Selection},
    searching::{MAX_RESULTS, Passage, search_collections},
};
use crate::{AttachedFile, Documents, Received};

/// Those that one user owns or may read.
#[derive(Clone)]
pub struct Collections {
    documents: Documents,
    stored: attachd_store::Collections,
}

/// One of them, as it was when it was opened.
#[derive(Clone)]
pub struct Collection {
    pub record: CollectionRecord,
    pub items: Items,
    all: Collections,
    /// Its owner's.
    documents: Documents,
}

impl Collections {
    pub(crate) fn new(documents: Documents) -> Result<Self> {
        let refusal = "Your files are on your PDS, and a collection would keep them and their index on this server. \
                       So you have no collections.";
        let local = documents.home.local().map_err(|_| Error::new(ErrorKind::Forbidden, refusal))?;
        Ok(Self { stored: local.owned().collections(), documents })
    }

    pub async fn create(&self, about: &About) -> Result<Collection> {
        checks::about(about)?;
        Ok(self.opened(self.stored.create(about).await?))
    }

    pub async fn open(&self, id: &str) -> Result<Collection> {
        Ok(self.opened(self.stored.get(id).await?))
    }

    /// Newest first.
    pub async fn list(&self) -> Result<Vec<Collection>> {
        Ok(self.stored.list().await?.into_iter().map(|record| self.opened(record)).collect())
    }

    /// By its id, or else by its name. Of several of that name, the user's own newest.
    pub async fn find(&self, id_or_name: &str) -> Result<Collection> {
        let all = self.list().await?.into_iter();
        let named = all.filter(|it| it.record.id == id_or_name || it.name() == id_or_name);
        named.min_by_key(|it| !it.is_own()).ok_or_else(|| Error::not_found("collection"))
    }

    pub(crate) async fn shared_file(&self, id: FileId) -> Result<(Documents, BlobRef, FileName)> {
        let collection = self.opened(self.stored.with_file(id).await?);
        let Item { blob, path, .. } = collection.items.get(id).await?;
        Ok((collection.documents, blob, path.parse()?))
    }

    fn opened(&self, record: CollectionRecord) -> Collection {
        let documents = self.documents.library.documents_of(&record.owner, &self.documents.owner);
        Collection { items: self.stored.items(&record), all: self.clone(), documents, record }
    }
}

impl Collection {
    pub fn name(&self) -> &str {
        &self.record.about.name
    }

    pub fn is_own(&self) -> bool {
        self.items.check_own().is_ok()
    }

    /// The part that attaches it to a message.
    pub fn part(&self) -> Part {
        Part::collection(self.record.id.clone(), self.name().to_owned())
    }

    /// As it is now, if the user may still read it.
    pub async fn again(&self) -> Result<Self> {
        self.all.open(&self.record.id).await
    }

    pub async fn describe(&self, about: &About) -> Result<Self> {
        checks::about(about)?;
        self.all.stored.describe(&self.record.id, about).await?;
        self.again().await
    }

    /// Adds stored files, all or none. They are read in the background.
    pub async fn add(&self, items: &[NewItem]) -> Result<()> {
        self.admit(items).await?;
        self.items.add(items).await.inspect(|()| self.begin_filling())
    }

    /// As [`Self::add`].
    pub async fn add_batch(&self, items: &[NewItem]) -> Result<Batch> {
        self.admit(items).await?;
        self.items.add_batch(items).await.inspect(|_| self.begin_filling())
    }

    /// Stores a file and adds it, unless the same bytes are there at this path.
    pub async fn upload(&self, received: Received, path: &str) -> Result<Item> {
        self.items.check_own()?;
        let path = checks::path(path)?;
        let same = self.items.same(&received.blob.cid, &path).await?;
        let id = same.map_or_else(FileId::random, |item| item.id);
        let file = self.documents.files()?.add(id, received, None).await?;
        self.add(&[NewItem { file, path, attributes: None, folder: None }]).await?;
        self.items.get(id).await
    }

    pub async fn set_attributes(&self, id: FileId, attributes: &Attributes) -> Result<Item> {
        checks::attributes(attributes, "attributes")?;
        self.items.set_attributes(id, attributes).await?;
        self.items.get(id).await
    }

    async fn admit(&self, items: &[NewItem]) -> Result<()> {
        items.iter().flat_map(|item| &item.attributes).try_for_each(|it| checks::attributes(it, "attributes"))?;
        self.all.stored.touch(&self.record).await
    }

    pub async fn readers(&self) -> Result<Vec<Did>> {
        self.all.stored.readers(&self.record.id).await
    }

    /// Whoever is no longer among the `readers` loses what their chats have of its files.
    pub async fn share(&self, readers: &[Did]) -> Result<()> {
        self.all.stored.share(&self.record.id, readers).await
    }

    pub async fn delete(&self) -> Result<()> {
        self.all.stored.delete(&self.record.id).await
    }

    /// An item as a file. An image has its text too.
    pub fn document(&self, item: &Item) -> Result<AttachedFile> {
        Listed { item: item.clone(), name: item.path.parse()?, documents: self.documents.clone() }.document()
    }

    /// Unless this node is at it already.
    pub fn begin_filling(&self) {
        self.documents.library.filling().begin(self.clone());
    }
}
