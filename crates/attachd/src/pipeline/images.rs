//! Copies of stored images, fitted to a provider.

use attachd_agent::Fitted;
use attachd_core::{BlobRef, Result};
use attachd_ingest::Fit;
use attachd_store::{Derived, collect};
use futures::FutureExt;
use serde::{Deserialize, Serialize};

use crate::account::Account;

#[derive(Serialize, Deserialize)]
struct Copy {
    blob: BlobRef,
    width: u32,
    height: u32,
}

impl Derived for Copy {
    fn blobs(&self) -> Vec<&BlobRef> {
        vec![&self.blob]
    }
}

impl Account {
    pub(super) async fn fitted(&self, image: &BlobRef, fit: Fit) -> Result<Fitted> {
        let kind = format!("image 1 {} {} {}", fit.side, fit.bytes, self.app.config.ingest.max_pixels);
        let (account, source) = (self.clone(), image.clone());
        let Copy { blob, width, height } =
            self.derive(image.cid, kind, async move { account.fit(&source, fit).await }).await?;
        Ok(Fitted { bytes: collect(self.local()?.read(&blob).await?).await?, mime_type: blob.mime_type, width, height })
    }

    async fn fit(&self, image: &BlobRef, fit: Fit) -> Result<Copy> {
        let owned = self.local()?;
        let (picture, body) = self.app.ingest.fit(&|| owned.read(image).boxed(), image.size, fit).await?;
        let blob = owned.write_derived(owned.spool(body).await?, &picture.mime_type).await?;
        Ok(Copy { blob, width: picture.width, height: picture.height })
    }
}
