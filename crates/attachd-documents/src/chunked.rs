//! Attachments that come inline or in chunks, under an [`AttachmentPolicy`].

use std::ops::Range;

use async_trait::async_trait;
use attachd_core::{
    AttachmentPolicy, AttachmentRef, AttachmentStore, Blob, BlobRef, Carrier, Error, ErrorKind, FileName, MediaType,
    Part, Result,
};
use attachd_store::{Checksum, Door, File, FileId, FileUse, Plan, Slot, Spool, UploadState};
use bytes::Bytes;

use crate::{Documents, Policy, Received, Uploads};

const ID_PREFIX: &str = "att_";

/// One user's [`AttachmentStore`].
pub struct Chunked {
    documents: Documents,
    uploads: Uploads,
    policy: AttachmentPolicy,
}

/// An attachment that the policy has taken.
struct Admitted {
    name: FileName,
    blob: BlobRef,
    /// Its bytes, if they are not stored yet.
    inline: Option<Received>,
    /// The id that it came by, if any.
    id: Option<FileId>,
}

/// A message's attachments.
pub struct Taken {
    pub parts: Vec<Part>,
    pub uses: Vec<FileUse>,
}

/// For an upload whose size was judged when it was reserved.
struct TypesOf<'a>(&'a AttachmentPolicy);

impl Policy for TypesOf<'_> {
    fn most_bytes(&self) -> u64 {
        u64::MAX
    }

    fn check(&self, file: &BlobRef) -> Result<()> {
        self.0.check_type(&file.mime_type)
    }
}

/// How a message names a stored file.
pub fn attachment_ref(file: &File) -> AttachmentRef {
    let ref_id = file.id.spelled(ID_PREFIX);
    AttachmentRef::stored(file.name.clone(), file.blob.mime_type.to_string(), file.blob.size, ref_id)
}

impl Chunked {
    pub fn new(documents: &Documents, door: Door, policy: AttachmentPolicy) -> Result<Self> {
        Ok(Self { uploads: documents.uploads(door)?, documents: documents.clone(), policy })
    }

    /// The parts for a message's attachments. All are judged before any is stored.
    pub async fn parts(&self, attachments: Vec<AttachmentRef>) -> Result<Taken> {
        self.policy.check_count(attachments.len())?;
        let mut admitted = Vec::new();
        for attachment in attachments {
            admitted.push(self.admit(attachment).await?);
        }
        for received in admitted.iter().filter_map(|attachment| attachment.inline.as_ref()) {
            self.uploads.files.store(received).await?;
        }
        let uses = admitted.iter().filter_map(|it| Some(FileUse { file: it.id?, cid: it.blob.cid })).collect();
        let files = admitted.into_iter().map(|attachment| (attachment.blob, attachment.name)).collect();
        Ok(Taken { parts: self.documents.readings()?.parts_or_bare(files).await?, uses })
    }

    async fn admit(&self, AttachmentRef { filename: name, mime, carrier, .. }: AttachmentRef) -> Result<Admitted> {
        let admitted = match carrier {
            Carrier::Inline(data) => {
                let received = self.documents.identify(Spool::in_memory(data), name.clone(), Some(mime)).await?;
                Admitted { name, blob: received.blob.clone(), inline: Some(received), id: None }
            }
            Carrier::Stored(ref_id) => {
                let File { id, blob, .. } = self.file(&ref_id).await?;
                Admitted { name, blob, inline: None, id: Some(id) }
            }
            _ => return Err(Error::invalid("An attachment needs data or a ref_id.")),
        };
        self.policy.check(&admitted.blob)?;
        Ok(admitted)
    }

    async fn file(&self, ref_id: &str) -> Result<File> {
        let error = match self.uploads.files.find(ref_id).await {
            Ok(file) => return Ok(file),
            Err(error) => error,
        };
        if self.uploads.find(ref_id).await.is_ok_and(|upload| upload.state == UploadState::Open) {
            return Err(Error::invalid("That upload is not closed yet. Send attachment_close first."));
        }
        Err(if error.kind() == ErrorKind::NotFound { Error::not_found("ref_id") } else { error })
    }
}

#[async_trait]
impl AttachmentStore for Chunked {
    async fn reserve(&self, name: FileName, mime: &str, size: u64) -> Result<String> {
        self.policy.check_count(1)?;
        self.policy.check_size(size)?;
        let label = mime.parse::<MediaType>().ok().map(|label| label.to_string());
        let upload = self.uploads.begin(Plan { name, label, size, ..Plan::default() }).await?;
        Ok(upload.id.spelled(ID_PREFIX))
    }

    async fn put_chunk(&self, ref_id: &str, offset: u64, data: Bytes) -> Result<()> {
        self.uploads.find(ref_id).await?.add(Slot::At(offset), Vec::from(data)).await.map(drop)
    }

    async fn status(&self, ref_id: &str) -> Result<(u64, Vec<Range<u64>>)> {
        if let Ok(file) = self.file(ref_id).await {
            return Ok((file.blob.size, Vec::new()));
        }
        let upload = self.uploads.find(ref_id).await?;
        upload.check_open()?;
        Ok((upload.plan.size, upload.missing().await?))
    }

    async fn close(&self, ref_id: &str, sha256: Option<[u8; 32]>) -> Result<AttachmentRef> {
        let mut upload = self.uploads.find(ref_id).await?;
        let checksum = sha256.map_or(Checksum::None, Checksum::Sha256);
        let file = self.uploads.complete(&mut upload, None, &checksum, &TypesOf(&self.policy)).await?;
        if sha256.is_some_and(|given| given != *file.blob.cid.sha256()) {
            return Err(Error::invalid("The sha256 checksum does not match the file, which is already closed."));
        }
        Ok(attachment_ref(&file))
    }

    async fn open(&self, ref_id: &str) -> Result<Box<dyn Blob>> {
        self.uploads.files.open(self.file(ref_id).await?)
    }
}
