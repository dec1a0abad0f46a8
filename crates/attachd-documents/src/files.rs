//! The blobs that the server keeps for a user, and the ids that every door knows them by.

use attachd_core::{Blob, BlobRef, Cid, Error, FileName, Message, Part, Result};
use attachd_store::{File, FileId, FileUse, Holdings, Keep, Listing, Owned};

use crate::Received;

#[derive(Clone)]
pub struct Files {
    owned: Owned,
}

impl Files {
    pub(crate) fn new(owned: Owned) -> Self {
        Self { owned }
    }

    /// Stores a file with no id. Unless a message holds it by then, it goes an hour after it was last stored.
    pub async fn store(&self, received: &Received) -> Result<BlobRef> {
        self.owned.blobs().commit_inline(&received.spool, &received.blob.mime_type, &received.name).await
    }

    /// Stores a file under an id.
    pub async fn add(&self, id: FileId, received: Received, keep: Option<Keep>) -> Result<File> {
        self.owned.files().commit(id, received.name, received.spool, received.blob.mime_type, keep).await
    }

    /// Gives an id to bytes that are stored.
    pub async fn name(&self, blob: &BlobRef, name: FileName, keep: Option<Keep>) -> Result<File> {
        self.owned.files().add(FileId::random(), name, blob.clone(), keep).await
    }

    /// Gives ids to the files that the agent made in a reply. Calls with the same `occasion`, which must be the
    /// server's own and hard to guess, give the same ids.
    pub async fn add_outputs(&self, reply: &Message, occasion: &str, keep: Option<Keep>) -> Result<Vec<File>> {
        let mut files = Vec::new();
        for (blob, name) in reply.parts.iter().filter_map(Part::original) {
            let id = FileId::of_seed(&format!("{} {occasion} {}", self.owned.did(), files.len()));
            files
                .push(self.owned.files().add(id, name.cloned().unwrap_or_default(), blob.clone(), keep.clone()).await?);
        }
        Ok(files)
    }

    /// A file by its id in any door's spelling.
    pub async fn find(&self, id: &str) -> Result<File> {
        self.get(id.parse()?).await
    }

    pub fn holdings(&self) -> Holdings {
        self.owned.holdings()
    }

    /// The bytes in use, and the most that may be.
    pub async fn quota(&self) -> Result<(u64, Option<u64>)> {
        self.owned.quota().await
    }

    pub async fn get(&self, id: FileId) -> Result<File> {
        self.owned.files().get(id).await
    }

    pub async fn list(&self, listing: Listing) -> Result<Vec<File>> {
        self.owned.files().list(listing).await
    }

    /// Those that came by any door, newest first.
    pub async fn newest(&self, limit: usize) -> Result<Vec<File>> {
        self.owned.files().newest(limit).await
    }

    /// A file's bytes, under its own name and type.
    pub fn open(&self, file: File) -> Result<Box<dyn Blob>> {
        if file.owner != *self.owned.did() {
            return Err(Error::not_found("file"));
        }
        Ok(self.owned.blobs().open(file.blob, Some(file.name)))
    }

    /// Records that the conversation `skey` has these files, so that deleting one takes it out of there.
    pub async fn note_uses(&self, skey: &str, uses: &[FileUse]) -> Result<()> {
        self.owned.files().note_uses(skey, uses).await
    }

    /// The file of which this image is a converted copy, if it is one and that is still there.
    pub async fn original_of(&self, image: &Cid) -> Result<Option<BlobRef>> {
        self.owned.blobs().original_of(image).await
    }
}
