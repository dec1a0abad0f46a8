//! The attachment store under the gateway's policy, and its frames.

use std::ops::Range;

use async_trait::async_trait;
use attachd_core::{AttachmentPolicy, AttachmentRef, AttachmentStore, Blob, Carrier, Error, FileName, Part, Result};
use attachd_store::{Checksum, File, HeadStart, Place, Plan, Spool, Upload, UploadState, collect};
use base64_simd::STANDARD as BASE64;
use bytes::Bytes;
use serde_json::{Value, json};

use super::{
    connection::Connection,
    frames::{Frame, refusal},
};
use crate::{
    account::Account,
    audit::{self, Action},
};

/// In base64 this stays under the 1 MiB at which the client hangs up.
const MAX_FETCH_BYTES: u64 = 512 << 10;

pub(super) struct Shelf<'a> {
    pub(super) account: &'a Account,
    pub(super) head_start: &'a HeadStart,
}

pub(super) fn reference(file: &File) -> AttachmentRef {
    AttachmentRef::stored(file.name.clone(), file.blob.mime_type.to_string(), file.blob.size, file.id.spelled("att_"))
}

impl Shelf<'_> {
    fn policy(&self) -> &AttachmentPolicy {
        &self.account.app.config.gateway.attachments
    }

    async fn file(&self, ref_id: &str) -> Result<File> {
        match async { self.account.file(ref_id.parse()?).await }.await {
            Err(_) if self.upload(ref_id).await.is_ok_and(|upload| upload.state == UploadState::Open) => {
                Err(Error::invalid("That upload is not closed yet. Send attachment_close first."))
            }
            Err(error) if error.kind() == attachd_core::ErrorKind::NotFound => Err(Error::not_found("ref_id")),
            found => found,
        }
    }

    /// The parts for a message's attachments. All are judged before any is stored.
    pub(super) async fn parts(&self, attachments: Vec<AttachmentRef>) -> Result<Vec<Part>> {
        self.policy().check_count(attachments.len())?;
        let mut admitted = Vec::new();
        for AttachmentRef { filename, mime, carrier, .. } in attachments {
            let (blob, inline) = match carrier {
                Carrier::Inline(data) => {
                    let received = self.account.identify(Spool::in_memory(data), filename.clone(), Some(mime)).await?;
                    (received.blob(), Some(received))
                }
                Carrier::Stored(ref_id) => (self.file(&ref_id).await?.blob, None),
                _ => return Err(Error::invalid("An attachment needs data or a ref_id.")),
            };
            self.policy().check_size(blob.size)?;
            self.policy().check_type(&blob.mime_type)?;
            admitted.push((filename, blob, inline));
        }
        for received in admitted.iter().filter_map(|(.., inline)| inline.as_ref()) {
            self.account.store(received).await?;
        }
        self.account.parts_or_bare(admitted.into_iter().map(|(name, blob, _)| (blob, name)).collect()).await
    }

    async fn upload(&self, ref_id: &str) -> Result<Upload> {
        Ok(self.account.upload(ref_id).await?.with(self.head_start))
    }

    /// Stores chunks that follow each other as one piece, which takes one sync for them all.
    async fn put_run(&self, ref_id: &str, offset: u64, chunks: Vec<Bytes>) -> Result<()> {
        self.upload(ref_id).await?.add(Place::At(offset), chunks.concat()).await.map(drop)
    }
}

#[async_trait]
impl AttachmentStore for Shelf<'_> {
    async fn reserve(&self, name: FileName, mime: &str, size: u64) -> Result<String> {
        self.policy().check_count(1)?;
        self.policy().check_size(size)?;
        let label = mime.parse::<attachd_core::MediaType>().ok().map(|label| label.to_string());
        Ok(self.account.begin_upload(Plan { name, label, size, ..Plan::default() }).await?.id.spelled("att_"))
    }

    async fn put_chunk(&self, ref_id: &str, offset: u64, data: Bytes) -> Result<()> {
        self.put_run(ref_id, offset, vec![data]).await
    }

    async fn status(&self, ref_id: &str) -> Result<(u64, Vec<Range<u64>>)> {
        if let Ok(file) = self.file(ref_id).await {
            return Ok((file.blob.size, Vec::new()));
        }
        let upload = self.upload(ref_id).await?;
        upload.check_open()?;
        Ok((upload.plan.size, upload.missing().await?))
    }

    async fn close(&self, ref_id: &str, sha256: Option<[u8; 32]>) -> Result<AttachmentRef> {
        let (mut upload, checksum) = (self.upload(ref_id).await?, sha256.map_or(Checksum::None, Checksum::Sha256));
        let file = self
            .account
            .complete_upload(&mut upload, None, &checksum, |mime_type| self.policy().check_type(mime_type))
            .await?;
        if sha256.is_some_and(|given| given != *file.blob.cid.sha256()) {
            return Err(Error::invalid("The sha256 checksum does not match the file, which is already closed."));
        }
        Ok(reference(&file))
    }

    async fn open(&self, ref_id: &str) -> Result<Box<dyn Blob>> {
        let file = self.file(ref_id).await?;
        Ok(self.account.local()?.blob(file.blob, Some(file.name)))
    }
}

struct Chunk<'a> {
    ref_id: &'a str,
    offset: u64,
    data: Bytes,
}

impl<'a> Chunk<'a> {
    fn of(frame: &'a Frame) -> Result<Self> {
        let data = frame.data.clone().ok_or_else(|| Error::invalid("data must be base64."))?;
        Ok(Self { ref_id: frame.text("ref_id")?, offset: frame.field("offset", "an integer >= 0")?, data })
    }

    fn is_followed_by(&self, next: &Self) -> bool {
        self.ref_id == next.ref_id && self.offset.checked_add(self.data.len() as u64) == Some(next.offset)
    }
}

impl Connection {
    fn shelf(&self) -> Shelf<'_> {
        Shelf { account: &self.account, head_start: &self.head_start }
    }

    pub(super) async fn put_chunks(&self, frames: Vec<&Frame>) {
        let shelf = self.shelf();
        let chunks: Vec<(&Frame, Result<Chunk<'_>>)> =
            frames.into_iter().map(|frame| (frame, Chunk::of(frame))).collect();
        for run in chunks.chunk_by(|(_, a), (_, b)| matches!((a, b), (Ok(a), Ok(b)) if a.is_followed_by(b))) {
            let data = run.iter().flat_map(|(_, chunk)| chunk).map(|chunk| chunk.data.clone()).collect();
            let is_stored = match run {
                [(_, Ok(first)), _, ..] => shelf.put_run(first.ref_id, first.offset, data).await.is_ok(),
                _ => false,
            };
            // A run that was refused is tried a chunk at a time, so that only the bad ones are lost.
            for (frame, chunk) in run {
                let ack = async {
                    let Chunk { ref_id, offset, data } = chunk.as_ref().map_err(Error::clone)?;
                    if !is_stored {
                        shelf.put_chunk(ref_id, *offset, data.clone()).await?;
                    }
                    Ok(json!({"type": "attachment_ack", "ref_id": ref_id, "offset": offset}))
                };
                self.out.send(frame.answered(ack.await.unwrap_or_else(|error| refusal(&error)))).await;
            }
        }
    }

    pub(super) async fn use_store(&self, frame: &Frame) -> Result<Value> {
        let shelf = self.shelf();
        let chunk_bytes = shelf.policy().chunk_bytes;
        if frame.kind() == "attachment_reserve" {
            let reserve = shelf.reserve(
                frame.text("filename")?.parse()?,
                frame.text("mime")?,
                frame.field("size", "an integer >= 0")?,
            );
            let ref_id = self.account.audit_refusal(Action::Upload, None, reserve).await?;
            return Ok(json!({"type": "attachment_reserved", "ref_id": ref_id, "chunk_bytes": chunk_bytes}));
        }
        let ref_id = frame.text("ref_id")?;
        match frame.kind() {
            "attachment_status" => {
                let (size, missing) = shelf.status(ref_id).await?;
                let missing: Vec<[u64; 2]> = missing.into_iter().map(|gap| [gap.start, gap.end]).collect();
                Ok(json!({"type": "attachment_status", "ref_id": ref_id, "size": size, "missing": missing}))
            }
            "attachment_close" => {
                let digest = |text: String| {
                    hex::FromHex::from_hex(text).map_err(|_| Error::invalid("sha256 must be 64 hex digits."))
                };
                let sha256 = frame.field::<Option<String>>("sha256", "64 hex digits")?.map(digest).transpose()?;
                Ok(
                    json!({"type": "attachment_closed", "attachment": self.account.audit_refusal(Action::Upload, audit::file_id(ref_id), shelf.close(ref_id, sha256)).await?}),
                )
            }
            _ => {
                let offset = frame.field::<Option<u64>>("offset", "an integer >= 0")?.unwrap_or(0);
                let blob = self
                    .account
                    .audited(Action::Download, audit::file_id(ref_id), None, shelf.open(ref_id).await)
                    .await?;
                let size = blob.reference().size;
                if offset > size {
                    return Err(Error::invalid(format!("The offset is past the file's size of {size} bytes.")));
                }
                let end = size.min(offset + chunk_bytes.min(MAX_FETCH_BYTES));
                let data = BASE64.encode_to_string(collect(blob.read(offset..end).await?).await?);
                Ok(
                    json!({"type": "attachment_data", "ref_id": ref_id, "offset": offset, "data": data, "eof": end == size}),
                )
            }
        }
    }
}
