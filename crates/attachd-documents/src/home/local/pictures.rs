//! Copies of stored images, each fitted once to a provider's limits.

use attachd_core::{BlobRef, Result};
use attachd_ingest::Fit;
use attachd_store::{Derived, Owned, collect};
use serde::{Deserialize, Serialize};

use super::Derivations;
use crate::{Fitted, Reader};

#[derive(Clone)]
pub(super) struct Pictures {
    pub(super) owned: Owned,
    pub(super) reader: Reader,
    pub(super) derivations: Derivations,
}

#[derive(Serialize, Deserialize)]
struct StoredCopy {
    blob: BlobRef,
    width: u32,
    height: u32,
}

impl Derived for StoredCopy {
    fn blobs(&self) -> Vec<&BlobRef> {
        vec![&self.blob]
    }
}

impl Pictures {
    pub(super) async fn fitted(&self, image: &BlobRef, fit: Fit) -> Result<Fitted> {
        let make = self.clone().make(image.clone(), fit);
        let copy = self.derivations.get(&self.owned, image.cid, self.reader.kind_of_copy(fit), make).await?;
        let bytes = collect(self.owned.blobs().read(&copy.blob).await?).await?;
        Ok(Fitted { bytes, mime_type: copy.blob.mime_type, width: copy.width, height: copy.height })
    }

    async fn make(self, image: BlobRef, fit: Fit) -> Result<StoredCopy> {
        let blobs = self.owned.blobs();
        let (picture, body) = self.reader.fit(&*blobs.open(image, None), fit).await?;
        let blob = self.owned.derived().write(blobs.spool(body).await?, &picture.mime_type).await?;
        Ok(StoredCopy { blob, width: picture.width, height: picture.height })
    }
}
