//! The documents that one conversation's messages carry.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use attachd_core::{BlobRef, ByteStream, Cid, FileName, Part, Result};
use attachd_limits::{Cores, once};
use parking_lot::Mutex;

use crate::{AttachedFile, Collections, Documents, Incoming, Listed, Received, Sizes};

const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

#[derive(Clone)]
pub struct ConversationDocuments {
    pub(crate) documents: Documents,
    pub(crate) skey: Option<String>,
    /// Where the files are that have been taken from collections, which may be other users'.
    taken: Arc<Mutex<HashMap<Cid, Documents>>>,
}

impl ConversationDocuments {
    pub(crate) fn new(documents: Documents, skey: Option<&str>) -> Self {
        Self { documents, skey: skey.map(str::to_owned), taken: Arc::default() }
    }

    /// The bytes of a file, or of its text.
    pub async fn read(&self, blob: &BlobRef) -> Result<ByteStream> {
        let Self { documents, skey, .. } = self.having(blob);
        let blob = documents.home.open(skey.as_deref(), blob).await?;
        blob.read(0..blob.reference().size).await
    }

    /// The file or image of a part, if it has one.
    pub fn document(&self, part: &Part) -> Option<AttachedFile> {
        AttachedFile::new(self.having(part.attachment()?.0), part)
    }

    fn having(&self, file: &BlobRef) -> Self {
        self.taken.lock().get(&file.cid).map_or_else(|| self.clone(), |documents| documents.of_conversation(None))
    }

    pub fn collections(&self) -> Result<Collections> {
        self.documents.collections()
    }

    /// The part for a file of a collection, which can be read through this from now on.
    pub fn take(&self, file: &Listed) -> Part {
        self.taken.lock().insert(file.item.blob.cid, file.documents.clone());
        file.part()
    }

    /// Whether this file was taken from a collection.
    pub fn is_taken(&self, cid: &Cid) -> bool {
        self.taken.lock().contains_key(cid)
    }

    /// The user whose they are.
    pub fn owner(&self) -> &str {
        self.documents.owner.as_str()
    }

    pub fn cores(&self) -> &Cores {
        self.documents.cores()
    }

    /// Whether the files may be put on this server's disk, as a sandbox needs.
    pub fn may_stage(&self) -> bool {
        self.documents.home.may_leave_traces()
    }

    /// Whether the conversation still has each of these files. A history that is not stored has none.
    pub async fn still_has(&self, cids: &HashSet<Cid>) -> Result<bool> {
        let Some(skey) = &self.skey else { return Ok(false) };
        self.documents.home.local()?.owned().blobs().are_held(skey, cids).await
    }

    /// Stores and reads a file that the agent made, whose size the sandbox has bounded.
    pub async fn save(&self, name: FileName, body: ByteStream) -> Result<Part> {
        let documents = &self.documents;
        let received = documents.admit(Incoming { name, label: None, body }, &Sizes::up_to(u64::MAX)).await?;
        let received = self.recalculated(received).await?;
        let blob = documents.files()?.store(&received).await?;
        let part = documents.readings()?.part_or_bare(&blob, &received.name).await?;
        // A client asks for it as soon as it hears of it, which is before the reply is stored.
        if let Some(skey) = &self.skey {
            documents.home.local()?.owned().blobs().hold_part(skey, &part).await?;
        }
        Ok(part)
    }

    /// Code writes a workbook's formulas without their results. A workbook that cannot be calculated stays as it is.
    async fn recalculated(&self, made: Received) -> Result<Received> {
        let workers = self.documents.library.extractor().workers();
        if made.blob.mime_type.as_str() != XLSX || workers.reader().printed(&made.blob.mime_type).is_none() {
            return Ok(made);
        }
        let Ok(Some(bytes)) = workers.recalculate(&made).await else { return Ok(made) };
        self.documents
            .admit(Incoming { name: made.name, label: None, body: once(bytes) }, &Sizes::up_to(u64::MAX))
            .await
    }
}
