//! The home of a spaces user. Their files pass through memory, and the server keeps nothing.

use async_trait::async_trait;
use attachd_atproto::{Blobs, Repo};
use attachd_core::{
    Blob, BlobRef, BlobStore, ByteStream, Did, Error, ErrorKind, Extracted, FilePart, MediaType, Outline, Part, Result,
};
use attachd_limits::once;
use attachd_store::{Door, Feed, RecordStore, Spool};
use futures::StreamExt;

use super::{Attached, Derivation, Home, Local, Making, Memory};
use crate::{
    Extractor, Received, Taking,
    document::map_of,
    reading::{StoredText, cap, no_text},
};

pub(crate) struct Pds {
    owner: Did,
    repo: Repo,
    blobs: Blobs,
    extractor: Extractor,
    memory: Memory,
}

impl Pds {
    pub(crate) fn new(owner: Did, repo: Repo, extractor: Extractor, memory: Memory) -> Self {
        Self { owner, blobs: repo.blobs(), repo, extractor, memory }
    }

    /// The file is read first, so that one that cannot be is never sent to the PDS.
    async fn attach_document(&self, received: Received) -> Result<Part> {
        let extraction = self.extractor.extract(&received, &|_| {}).await?;
        let text = self.blobs.spool(extraction.text).await?;
        self.derive(map_of(&received.blob, &text.cid), Box::pin(async { Ok(extraction.map) })).await?;
        let outline = once(serde_json::to_vec(&extraction.outline).map_err(Error::internal)?);
        self.derive(self.extractor.outline_of(&received.blob), Box::pin(async { Ok(outline) })).await?;
        let file = self.blobs.commit(&received.spool, &received.blob.mime_type).await?;
        // A file that is its own text has one type on the PDS, which is that of its first upload.
        let mut stored = if text.cid == file.cid { file.clone() } else { self.upload_text(&text).await? };
        if stored.mime_type != MediaType::TEXT {
            // The PDS sniffs types, and takes text starting "BM" for a bitmap. A leading newline prevents that.
            let shifted = self.blobs.spool(once("\n").chain(text.stream()?).boxed()).await?;
            stored = self.upload_text(&shifted).await?;
        }
        Ok(Part::file(file, Some(received.name), Some(Extracted::new(stored, extraction.method))))
    }

    async fn upload_text(&self, text: &Spool) -> Result<BlobRef> {
        let uploaded = match cap(text).await? {
            Some(capped) => BlobStore::put(&self.blobs, capped, &MediaType::TEXT).await,
            None => self.blobs.commit(text, &MediaType::TEXT).await,
        };
        uploaded.map_err(|error| match error.kind() {
            ErrorKind::PayloadTooLarge => {
                Error::new(error.kind(), format!("The file's text has {} bytes. {error}", text.size))
            }
            _ => error,
        })
    }
}

#[async_trait]
impl Home for Pds {
    /// Only the chat door lets a spaces user in.
    fn records(&self, _: &Door) -> Box<dyn RecordStore> {
        Box::new(self.repo.clone())
    }

    fn blobs(&self) -> &dyn BlobStore {
        &self.blobs
    }

    fn local(&self) -> Result<&Local> {
        Err(Error::new(ErrorKind::Forbidden, "Users whose files are on a PDS can use only the chat API."))
    }

    /// Some PDS builds serve a blob to anyone who knows its CID.
    fn may_leave_traces(&self) -> bool {
        false
    }

    fn feed(&self, _: &str, _: &str) -> Option<Feed> {
        None
    }

    async fn spool(&self, body: ByteStream) -> Result<Spool> {
        self.blobs.spool(body).await
    }

    async fn attach(&self, received: Received) -> Result<Attached> {
        let name = Some(received.name.clone());
        let mime_type = &received.blob.mime_type;
        let part = match received.taking {
            Taking::ForCode => {
                return Err(Error::invalid("No code is run on the files of a user whose files are on a PDS."));
            }
            _ if received.is_to_be_read(&self.extractor) => self.attach_document(received).await?,
            _ if mime_type.is_image() => Part::image(self.blobs.commit(&received.spool, mime_type).await?, name),
            _ => {
                let (copy, flaw) = self.extractor.workers().convert(&received).await?;
                let copy = self.blobs.commit(&Spool::in_memory(copy.bytes), &copy.mime_type).await?;
                Part::converted_image(copy, self.blobs.commit(&received.spool, mime_type).await?, flaw, name)
            }
        };
        Ok(Attached { part, file_id: None })
    }

    async fn open(&self, skey: Option<&str>, blob: &BlobRef) -> Result<Box<dyn Blob>> {
        let skey = skey.ok_or_else(|| Error::not_found("blob"))?;
        self.blobs.get(&self.repo.uri(skey).await?, &blob.cid).await
    }

    async fn text(&self, part: &FilePart) -> Result<StoredText> {
        part.extracted.as_ref().map(|extracted| StoredText::without_map(&extracted.text)).ok_or_else(no_text)
    }

    async fn outline(&self, _: &BlobRef) -> Result<Option<Outline>> {
        Ok(None)
    }

    async fn derive(&self, derivation: Derivation, make: Making) -> Result<Box<dyn Blob>> {
        self.memory.derive(&self.owner, derivation, make).await
    }

    async fn has_derived(&self, derivation: &Derivation) -> Result<bool> {
        Ok(self.memory.has(&self.owner, derivation))
    }
}
