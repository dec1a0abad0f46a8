//! Where a user's data lives: in the server's own store, or on their PDS.

mod local;
mod memory;
mod pds;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, BlobStore, ByteStream, Cid, FilePart, Outline, Part, Result};
use attachd_store::{Door, Feed, FileId, RecordStore, Spool};
use futures::future::BoxFuture;

pub use self::local::{Local, Readings};
#[cfg(test)]
pub(crate) use self::memory::InMemory;
pub(crate) use self::{local::Derivations, memory::Memory, pds::Pds};
use crate::{Received, reading::StoredText};

/// A file that is stored and read.
pub struct Attached {
    /// Goes into a message as it is.
    pub part: Part,
    /// Only a file that the server keeps has one.
    pub file_id: Option<FileId>,
}

/// Some work on a file, such as drawing a page.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Derivation {
    pub source: Cid,
    /// Changes whenever the work's outcome might.
    pub kind: String,
}

/// Does the work of a [`Derivation`].
pub type Making = BoxFuture<'static, Result<ByteStream>>;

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

    /// A file's text. If it has none, `Unreadable` with the reason.
    async fn text(&self, part: &FilePart) -> Result<StoredText>;

    /// The outline of a file's reading, if that is kept.
    async fn outline(&self, file: &BlobRef) -> Result<Option<Outline>>;

    /// What some work made. `make` runs only if nobody has done or begun it, and goes on if the caller hangs up.
    async fn derive(&self, derivation: Derivation, make: Making) -> Result<Box<dyn Blob>>;

    /// Whether [`Self::derive`] would answer at once.
    async fn has_derived(&self, derivation: &Derivation) -> Result<bool>;
}
