//! The home of a user whose data is in the server's own store.

mod derivations;
mod pictures;
mod readings;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, BlobStore, ByteStream, FilePart, Result};
use attachd_ingest::Fit;
use attachd_store::{Blobs, Door, Feed, FileId, Owned, RecordStore, Spool};
use futures::FutureExt;

pub(crate) use self::derivations::Derivations;
use self::pictures::Pictures;
pub use self::readings::Readings;
use super::{Attached, Fitted, Home};
use crate::{Files, Reader, Received};

pub struct Local {
    owned: Owned,
    blobs: Blobs,
    readings: Readings,
    pictures: Pictures,
}

impl Local {
    pub(crate) fn new(owned: Owned, reader: Reader, derivations: Derivations) -> Self {
        Self {
            blobs: owned.blobs(),
            readings: Readings { owned: owned.clone(), reader: reader.clone(), derivations: derivations.clone() },
            pictures: Pictures { owned: owned.clone(), reader, derivations },
            owned,
        }
    }

    pub fn owned(&self) -> &Owned {
        &self.owned
    }

    pub(crate) fn readings(&self) -> &Readings {
        &self.readings
    }
}

#[async_trait]
impl Home for Local {
    fn records(&self, door: &Door) -> Box<dyn RecordStore> {
        Box::new(self.owned.records(door.clone()))
    }

    fn blobs(&self) -> &dyn BlobStore {
        &self.blobs
    }

    fn local(&self) -> Result<&Local> {
        Ok(self)
    }

    fn may_leave_traces(&self) -> bool {
        true
    }

    fn feed(&self, skey: &str, name: &str) -> Option<Feed> {
        Some(self.owned.feed(skey, name))
    }

    async fn spool(&self, body: ByteStream) -> Result<Spool> {
        self.blobs.spool(body).await
    }

    /// The file is read while it is being stored.
    async fn attach(&self, received: Received) -> Result<Attached> {
        let id = FileId::random();
        let files = Files::new(self.owned.clone());
        let to_store = received.clone();
        let storing = async move { files.add(id, to_store, None).await.map(drop) }.boxed().shared();
        let (stored, read) = tokio::join!(storing.clone(), self.readings.read_ahead(&received, storing));
        stored?;
        let part = match read {
            Ok(()) => self.readings.part(&received.blob, &received.name).await,
            Err(refusal) => Err(refusal),
        };
        if part.is_err() {
            // The user gets no id to delete it by, so it must not stay in their quota.
            self.owned.files().delete(id).await?;
        }
        Ok(Attached { part: part?, file_id: Some(id) })
    }

    async fn open(&self, _: Option<&str>, blob: &BlobRef) -> Result<Box<dyn Blob>> {
        Ok(self.blobs.open(blob.clone(), None))
    }

    async fn text(&self, part: &FilePart) -> Result<BlobRef> {
        self.readings.whole_text(part).await
    }

    async fn picture(&self, _: Option<&str>, image: &BlobRef, fit: Fit) -> Result<Fitted> {
        self.pictures.fitted(image, fit).await
    }
}
