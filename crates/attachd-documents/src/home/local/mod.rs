//! The home of a user whose data is in the server's own store.

mod derivations;
mod readings;
mod states;
mod stretches;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, BlobStore, ByteStream, FilePart, Outline, Part, Result};
use attachd_store::{Blobs, Door, Feed, Owned, RecordStore, Spool};
use futures::{FutureExt, TryFutureExt};

pub(crate) use self::derivations::Derivations;
pub use self::readings::Readings;
use super::{Attached, Derivation, Home, Making};
use crate::{Extractor, ReadingState, Received, Taking, Unanswered, reading::StoredText};

pub struct Local {
    owned: Owned,
    blobs: Blobs,
    readings: Readings,
    derivations: Derivations,
}

impl Local {
    pub(crate) fn new(owned: Owned, extractor: Extractor, derivations: Derivations) -> Self {
        Self {
            blobs: owned.blobs(),
            readings: Readings { owned: owned.clone(), extractor, derivations: derivations.clone() },
            derivations,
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
        let upload = Unanswered::new(&self.owned, received.clone());
        let storing = upload.storing.clone().map_ok(drop).shared();
        let (stored, read) = tokio::join!(storing.clone(), self.readings.read_ahead(&received, storing));
        stored?;
        let Received { blob, name, .. } = &received;
        let part = match (read, received.taking) {
            (Err(refusal), Taking::AsItIs | Taking::AsText) => Err(refusal),
            (_, Taking::AsItIs) => self.readings.part(blob, name).await,
            (_, Taking::AsText) => self.readings.text_part(blob, name).await,
            (Ok(()), Taking::ForCode) if received.is_to_be_read(&self.readings.extractor) => {
                self.readings.part_or_bare(blob, name).await
            }
            (_, Taking::ForCode) => Ok(Part::file(blob.clone(), Some(name.clone()), None)),
        };
        let file_id = Some(upload.id);
        Ok(Attached { part: upload.end(part).await?, file_id })
    }

    async fn open(&self, _: Option<&str>, blob: &BlobRef) -> Result<Box<dyn Blob>> {
        Ok(self.blobs.open(blob.clone(), None))
    }

    async fn text(&self, part: &FilePart) -> Result<StoredText> {
        self.readings.whole_text(part).await
    }

    async fn outline(&self, file: &BlobRef) -> Result<Option<Outline>> {
        Ok(match self.readings.state(file).await? {
            ReadingState::Done(reading) => reading.outline,
            _ => self.readings.so_far(file).await?.reading().and_then(|reading| reading.outline.clone()),
        })
    }

    async fn derive(&self, derivation: Derivation, make: Making) -> Result<Box<dyn Blob>> {
        let overflowed = || self.derivations.overflow.get(self.owned.did(), derivation.clone());
        if let Some(blob) = overflowed() {
            return Ok(blob);
        }
        match self.derivations.blob(&self.owned, derivation.clone(), make).await {
            Ok(blob) => Ok(self.blobs.open(blob, None)),
            Err(error) => overflowed().ok_or(error),
        }
    }

    async fn has_derived(&self, derivation: &Derivation) -> Result<bool> {
        Ok(self.derivations.overflow.has(self.owned.did(), derivation)
            || derivations::has_blob(&self.owned, derivation).await?)
    }
}
