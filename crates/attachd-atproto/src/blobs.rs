//! [`BlobStore`] over a PDS.

use std::ops::Range;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, BlobStore, ByteStream, Cid, Error, MediaType, Result};
use attachd_store::{Spool, collect, once};
use bytes::Bytes;
use futures::{StreamExt, stream};
use reqwest::{Method, header};
use serde::Deserialize;

use super::{Repo, net::bad_answer};

#[derive(Deserialize)]
struct Uploaded {
    blob: BlobRef,
}

impl Repo {
    /// Receives a body into memory. An upload must be sent again when the PDS wants a new nonce.
    pub async fn spool(&self, body: ByteStream) -> Result<Spool> {
        let bytes = self.atproto.budget.hold(body).await?;
        tokio::task::spawn_blocking(|| Spool::in_memory(bytes)).await.map_err(Error::internal)
    }

    /// Uploads a received body. The reference has the type that the PDS sniffed, which a record must repeat.
    pub async fn commit(&self, spool: &Spool, mime_type: &MediaType) -> Result<BlobRef> {
        let bytes = collect(spool.stream()?).await?;
        let with_body = |request: reqwest::RequestBuilder| {
            request.header(header::CONTENT_TYPE, mime_type.as_str()).body(bytes.clone())
        };
        let answer = self.call(Method::POST, "repo.uploadBlob", &[], with_body).await;
        // A PDS may hang up on a body over its limit before its refusal can be read.
        if answer.is_err() {
            self.check_upload_limit(spool.size).await?;
        }
        let Uploaded { blob } = self.parsed(answer?).await??;
        if (blob.cid, blob.size) != (spool.cid, spool.size) {
            return Err(bad_answer("Your PDS stored other bytes than were sent."));
        }
        Ok(blob)
    }

    async fn check_upload_limit(&self, size: u64) -> Result<()> {
        let described = async {
            let pds = self.credentials().await?.grant.pds;
            let url = pds.join("/xrpc/com.atproto.server.describeServer").map_err(Error::internal)?;
            self.atproto.net.document::<serde_json::Value>(self.atproto.net.request(Method::GET, url)?).await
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
impl BlobStore for Repo {
    async fn put(&self, body: ByteStream, mime_type: &MediaType) -> Result<BlobRef> {
        self.commit(&self.spool(body).await?, mime_type).await
    }

    /// The PDS ignores `Range`, so the blob is fetched whole, and checked against its CID.
    async fn get(&self, conversation_uri: &str, cid: &Cid) -> Result<Box<dyn Blob>> {
        let response = match self.get_blob(conversation_uri, cid).await? {
            Err(refusal) if refusal.is_absence() || (refusal.status, &*refusal.error) == (400, "InvalidRequest") => {
                return Err(Error::not_found("blob"));
            }
            answer => answer?,
        };
        let stored_type = response.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()?.parse().ok());
        let body = stream::try_unfold((self.atproto.clone(), response), async |(atproto, mut response)| {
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
