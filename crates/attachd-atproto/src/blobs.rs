//! [`BlobStore`] over a PDS.

use std::ops::Range;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, BlobStore, ByteStream, Cid, Error, MediaType, Message, Part, Result};
use attachd_limits::{collect, once};
use attachd_store::Spool;
use bytes::Bytes;
use futures::{StreamExt, stream};
use reqwest::{Method, header};
use serde::Deserialize;

use super::{Session, Spaces, net::bad_answer, xrpc::Answer};

/// The code of the error for a file that a PDS fails on, while it takes others.
pub(super) const REFUSED_FILE: &str = "pds_refuses_file";
/// The most files of drafts that the deletion of a conversation saves.
const MAX_UNSENT: usize = 20;

#[derive(Deserialize)]
struct Uploaded {
    blob: BlobRef,
}

/// One user's blobs on their PDS.
#[derive(Clone)]
pub struct Blobs(pub(super) Session);

impl Blobs {
    /// Receives a body into memory. An upload must be sent again when the PDS wants a new nonce.
    pub async fn spool(&self, body: ByteStream) -> Result<Spool> {
        let bytes = self.0.atproto.budget.hold(body).await?;
        tokio::task::spawn_blocking(|| Spool::in_memory(bytes)).await.map_err(Error::internal)
    }

    /// Uploads a received body. The reference has the type that the PDS sniffed, which a record must repeat.
    pub async fn commit(&self, spool: &Spool, mime_type: &MediaType) -> Result<BlobRef> {
        let bytes = collect(spool.stream()?).await?;
        let mut answer = self.upload(&bytes, mime_type).await;
        let has_failed = |answer: &Answer<_>| matches!(answer, Ok(Err(refusal)) if refusal.status == 500);
        if has_failed(&answer) && matches!(self.upload(&Bytes::new(), &MediaType::TEXT).await, Ok(Ok(_))) {
            answer = self.upload(&bytes, mime_type).await;
            if has_failed(&answer) {
                let message = "Your PDS fails on this file, though it takes others. \
                               Some builds fail on any PDF of under 1,400 bytes.";
                return Err(bad_answer(message).with_code(REFUSED_FILE));
            }
        }
        // A PDS may hang up on a body over its limit before its refusal can be read.
        if answer.is_err() {
            self.check_upload_limit(spool.size).await?;
        }
        let Uploaded { blob } = self.0.parsed(answer?).await??;
        if (blob.cid, blob.size) != (spool.cid, spool.size) {
            return Err(bad_answer("Your PDS stored other bytes than were sent."));
        }
        self.0.atproto.unsent.insert((self.0.did.clone(), blob.cid), ());
        Ok(blob)
    }

    async fn upload(&self, bytes: &Bytes, mime_type: &MediaType) -> Answer<reqwest::Response> {
        let with_body = |request: reqwest::RequestBuilder| {
            request.header(header::CONTENT_TYPE, mime_type.as_str()).body(bytes.clone())
        };
        self.0.call(Method::POST, "repo.uploadBlob", &[], with_body).await
    }

    pub(super) fn mark_sent(&self, message: &Message) {
        for blob in message.parts.iter().flat_map(Part::blobs) {
            self.0.atproto.unsent.invalidate(&(self.0.did.clone(), blob.cid));
        }
    }

    /// The blobs of a space that are also in a draft. A PDS deletes a blob with its last record, draft or no draft.
    pub(super) async fn unsent_in(&self, space: &str) -> Vec<Box<dyn Blob>> {
        let theirs = self.0.atproto.unsent.iter().filter(|(key, ())| key.0 == self.0.did);
        let cids: Vec<Cid> = theirs.map(|(key, ())| key.1).take(MAX_UNSENT).collect();
        let mut held = Vec::new();
        for cid in cids {
            held.extend(self.get(space, &cid).await);
        }
        held
    }

    /// If that fails, the draft's sender is told to attach the file again.
    pub(super) async fn upload_again(&self, blobs: Vec<Box<dyn Blob>>) {
        for blob in blobs {
            let BlobRef { mime_type, size, .. } = blob.reference();
            if let Ok(body) = blob.read(0..*size).await {
                let _ = self.put(body, mime_type).await;
            }
        }
    }

    async fn check_upload_limit(&self, size: u64) -> Result<()> {
        let described = async {
            let pds = self.0.credentials().await?.grant.pds;
            let url = pds.join("/xrpc/com.atproto.server.describeServer").map_err(Error::internal)?;
            self.0.atproto.net.document::<serde_json::Value>(self.0.atproto.net.request(Method::GET, url)?).await
        };
        let Ok(Ok(described)) = tokio::time::timeout(std::time::Duration::from_secs(2), described).await else {
            return Ok(());
        };
        match described.and_then(|server| server["blobUploadLimit"].as_u64()) {
            Some(most) if size > most => Err(Error::new(
                attachd_core::ErrorKind::PayloadTooLarge,
                format!("The file is too large: your PDS takes at most {most} bytes."),
            )),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl BlobStore for Blobs {
    async fn put(&self, body: ByteStream, mime_type: &MediaType) -> Result<BlobRef> {
        self.commit(&self.spool(body).await?, mime_type).await
    }

    /// The PDS ignores `Range`, so the blob is fetched whole, and checked against its CID.
    async fn get(&self, conversation_uri: &str, cid: &Cid) -> Result<Box<dyn Blob>> {
        let response = match Spaces(&self.0).get_blob(conversation_uri, cid).await? {
            Err(refusal) if refusal.is_absence() || (refusal.status, &*refusal.error) == (400, "InvalidRequest") => {
                return Err(Error::not_found("blob"));
            }
            answer => answer?,
        };
        let stored_type = response.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()?.parse().ok());
        let body = stream::try_unfold((self.0.atproto.clone(), response), async |(atproto, mut response)| {
            Ok(atproto.net.chunk(&mut response).await?.map(|chunk| (chunk, (atproto, response))))
        });
        let spool = self.spool(body.boxed()).await?;
        if spool.cid != *cid {
            return Err(bad_answer("Your PDS sent other bytes than the blob's."));
        }
        let reference = BlobRef::new(*cid, stored_type.unwrap_or(MediaType::BINARY), spool.size);
        Ok(Box::new(Fetched { reference, bytes: collect(spool.stream()?).await? }))
    }
}

struct Fetched {
    reference: BlobRef,
    bytes: Bytes,
}

#[async_trait]
impl Blob for Fetched {
    fn reference(&self) -> &BlobRef {
        &self.reference
    }

    async fn read(&self, range: Range<u64>) -> Result<ByteStream> {
        Ok(once(self.bytes.slice(range.start as usize..range.end as usize)))
    }
}
