use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};

use crate::{Cid, FileName, MediaType, Result};

/// Bytes on their way to or from a store.
pub type ByteStream = BoxStream<'static, Result<Bytes>>;

/// A reference to a blob. In JSON it is an atproto blob object.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "$type", rename = "blob", rename_all = "camelCase")]
#[non_exhaustive]
pub struct BlobRef {
    /// The blob's name.
    #[serde(rename = "ref", with = "link")]
    #[cfg_attr(feature = "openapi", schema(value_type = link::Link, inline))]
    pub cid: Cid,
    /// The blob's type.
    pub mime_type: MediaType,
    /// The blob's length in bytes.
    pub size: u64,
}

impl BlobRef {
    /// A reference to this blob.
    pub fn new(cid: Cid, mime_type: MediaType, size: u64) -> Self {
        Self { cid, mime_type, size }
    }
}

mod link {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Cid;

    #[derive(Serialize, Deserialize)]
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub(super) struct Link {
        #[serde(rename = "$link")]
        link: Cid,
    }

    pub(super) fn serialize<S: Serializer>(cid: &Cid, serializer: S) -> Result<S::Ok, S::Error> {
        Link { link: *cid }.serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Cid, D::Error> {
        Ok(Link::deserialize(deserializer)?.link)
    }
}

/// A blob that a store has found, ready to be read.
#[async_trait]
pub trait Blob: Send + Sync {
    /// Its CID, type and size.
    fn reference(&self) -> &BlobRef;

    /// The name that it was attached under, where the store knows it.
    fn name(&self) -> Option<&FileName> {
        None
    }

    /// The bytes in `range`, which must lie within the blob.
    async fn read(&self, range: Range<u64>) -> Result<ByteStream>;
}

/// Where one user's blobs are kept. A store is bound to its owner, and reaches nobody else's.
#[async_trait]
pub trait BlobStore: Send + Sync {
    /// Stores `body` durably. If `body` fails, nothing is stored.
    async fn put(&self, body: ByteStream, mime_type: &MediaType) -> Result<BlobRef>;

    /// Finds a blob that a message of the conversation at this URI refers to.
    ///
    /// Any other blob is [`ErrorKind::NotFound`](crate::ErrorKind::NotFound).
    async fn get(&self, conversation_uri: &str, cid: &Cid) -> Result<Box<dyn Blob>>;
}
