//! Where a user's data lives: in the server's own store, or on their PDS.

mod local;
mod pds;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, BlobStore, ByteStream, FilePart, MediaType, Part, Result};
use attachd_ingest::Fit;
use attachd_store::{Door, Feed, FileId, RecordStore, Spool};
use bytes::Bytes;

pub use self::local::{Local, Readings};
pub(crate) use self::{local::Derivations, pds::Pds};
use crate::Received;

/// A file that is stored and read.
pub struct Attached {
    /// Goes into a message as it is.
    pub part: Part,
    /// Only a file that the server keeps has one.
    pub file_id: Option<FileId>,
}

/// An image as a provider is sent it.
#[derive(Debug, Clone)]
pub struct Fitted {
    pub mime_type: MediaType,
    pub bytes: Bytes,
    pub width: u32,
    pub height: u32,
}

/// One user's home. `skey` is the conversation that refers to a blob, unless the history is not stored.
#[async_trait]
pub trait Home: Send + Sync {
    /// The conversations that the user holds through `door`.
    fn records(&self, door: &Door) -> Box<dyn RecordStore>;

    fn blobs(&self) -> &dyn BlobStore;

    /// What only the server's own store has: file ids, uploads in pieces, channels. Other homes refuse.
    fn local(&self) -> Result<&Local>;

    /// Whether the user's content, or a CID of it, may be on the server's disk or in its catalog.
    fn may_leave_traces(&self) -> bool;

    /// Where a reply's events can be left for other nodes, if anywhere.
    fn feed(&self, skey: &str, name: &str) -> Option<Feed>;

    /// Receives a body, and stores nothing.
    async fn spool(&self, body: ByteStream) -> Result<Spool>;

    /// Stores and reads a file. Nothing stays of one that cannot be read.
    async fn attach(&self, received: Received) -> Result<Attached>;

    async fn open(&self, skey: Option<&str>, blob: &BlobRef) -> Result<Box<dyn Blob>>;

    /// The blob with a file's text. If it has none, `Unreadable` with the reason.
    async fn text(&self, part: &FilePart) -> Result<BlobRef>;

    async fn picture(&self, skey: Option<&str>, image: &BlobRef, fit: Fit) -> Result<Fitted>;
}
