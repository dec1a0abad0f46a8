//! Deleting, for every door: from the store, and from what this process keeps beside it.

use attachd_core::{Cid, Result};
use attachd_documents::Collection;
use attachd_store::{FileId, Owned, Removal};

use crate::{App, account::Account};

/// One user's. Each deletion runs to its end even if its caller hangs up.
pub(crate) struct Deletion<'a> {
    pub(crate) account: &'a Account,
}

impl Deletion<'_> {
    /// A file by its id. Another upload of the same bytes stays.
    pub(crate) async fn file(&self, id: FileId) -> Result<()> {
        let deletion = self.owned()?.deletion();
        self.run(async move { deletion.file(id).await }).await
    }

    /// A file by its bytes, with every id that it has.
    pub(crate) async fn everywhere(&self, cid: Cid) -> Result<()> {
        let deletion = self.owned()?.deletion();
        self.run(async move { deletion.everywhere(&cid).await }).await
    }

    /// An upload that is not wanted after all. A message that has its bytes keeps them.
    pub(crate) async fn upload(&self, id: FileId) -> Result<()> {
        let deletion = self.owned()?.deletion();
        self.run(async move { deletion.take_back(id).await }).await
    }

    /// Its replies are stopped first.
    pub(crate) async fn conversation(&self, skey: &str) -> Result<()> {
        let (records, skey) = (self.account.records(), skey.to_owned());
        records.conversation(&skey).await?;
        self.account.turns().cancel_all(&skey).await?;
        self.run(async move { records.delete(&skey).await }).await
    }

    pub(crate) async fn messages(&self, skey: &str, removal: Removal) -> Result<()> {
        let (records, skey) = (self.account.records(), skey.to_owned());
        self.run(async move { records.delete_messages(&skey, &removal).await }).await
    }

    pub(crate) async fn collection(&self, collection: &Collection) -> Result<()> {
        let collection = collection.clone();
        self.run(async move { collection.delete().await }).await
    }

    /// Takes files out of a collection. Those that nothing else holds are deleted.
    pub(crate) async fn items(&self, collection: &Collection, ids: Vec<FileId>) -> Result<()> {
        let items = collection.items.clone();
        self.run(async move { items.remove(&ids).await }).await
    }

    pub(crate) async fn response(&self, id: &str) -> Result<()> {
        let (responses, id) = (self.owned()?.responses(), id.to_owned());
        self.run(async move { responses.delete(&id).await }).await
    }

    pub(crate) async fn run(&self, in_store: impl Future<Output = Result<()>> + Send + 'static) -> Result<()> {
        let app = self.account.app.clone();
        let work = async move {
            in_store.await?;
            forget_deleted(&app).await
        };
        self.account.app.detached(work).await
    }

    fn owned(&self) -> Result<&Owned> {
        Ok(self.account.documents.home().local()?.owned())
    }
}

/// Drops this process's copies of what has been deleted, here or by another node or a command.
pub(crate) async fn forget_deleted(app: &App) -> Result<()> {
    app.agent.end_outdated_sandboxes().await?;
    app.library.forget_deleted().await
}
