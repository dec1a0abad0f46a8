//! A document's search index: built by a worker, and stored.

use std::sync::Arc;

use attachd_core::{Blob, Result};
use attachd_search::{INDEX_VERSION, Index};

use super::AttachedFile;

impl AttachedFile {
    pub async fn index(&self) -> Result<Arc<Index>> {
        let library = &self.conversation.documents.library;
        library.indexes().get(self.stored_index().await?, self.extractor().cores(), Index::open).await
    }

    pub(crate) async fn stored_index(&self) -> Result<Box<dyn Blob>> {
        let kind = format!("index {INDEX_VERSION} {}", self.text().await?.cid);
        let this = self.clone();
        let build = async move {
            let text = this.mapped_text().await?;
            this.workers().index(text.blob(), (*text.contents).clone()).await
        };
        self.derive(kind, build).await
    }
}
