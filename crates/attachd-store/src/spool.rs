//! A body that has been received whole and hashed, and is not stored yet.

use std::{
    io::{self, Cursor, Read, Seek, Write},
    path::Path,
    sync::Arc,
};

use attachd_core::{ByteStream, Cid, Error, Result};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::task::JoinHandle;

use crate::{blocking, objects::read_range};

/// One batch is hashed while the one before it is written, so an upload holds two at most.
pub(crate) const BATCH_BYTES: usize = 256 << 10;
/// The disk is set to work after each stretch of this much, so that the last sync has little left to do.
const FLUSH_BYTES: u64 = 2 << 20;

/// A received body. Its temporary file goes when the last clone is dropped.
#[derive(Clone)]
pub struct Spool {
    pub cid: Cid,
    pub size: u64,
    pub(crate) content: Content,
}

/// Bytes to be stored.
#[derive(Clone)]
pub enum Content {
    Memory(Bytes),
    File { file: Arc<NamedTempFile>, size: u64, is_synced: bool },
}

impl Content {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }

    pub(crate) fn stream(&self) -> Result<ByteStream> {
        Ok(match self {
            Self::Memory(bytes) => once(bytes.clone()),
            Self::File { file, size, .. } => read_range(file.as_file().try_clone()?, 0..*size),
        })
    }
}

impl From<Spool> for Content {
    fn from(spool: Spool) -> Self {
        spool.content
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Memory(bytes.into())
    }
}

/// A source for [`Spool::inspect`].
pub trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

impl Spool {
    /// A spool that never touches the disk.
    pub fn in_memory(bytes: Bytes) -> Self {
        Self { cid: Cid::of(&bytes), size: bytes.len() as u64, content: Content::Memory(bytes) }
    }

    /// Receives `body` into a temporary file in `dir`, or into memory if it is small.
    pub(crate) async fn receive(dir: &Path, mut body: ByteStream) -> Result<Self> {
        let (mut hasher, mut size) = (Sha256::new(), 0);
        let (mut batch, mut batched) = (Vec::new(), 0);
        let mut writing: Option<JoinHandle<io::Result<NamedTempFile>>> = None;
        let (mut flushed, mut flushing) = (0, None::<JoinHandle<io::Result<()>>>);
        loop {
            let chunk = body.try_next().await?;
            let ended = chunk.is_none();
            if let Some(chunk) = chunk {
                hasher.update(&chunk);
                size += chunk.len() as u64;
                batched += chunk.len();
                batch.push(chunk);
            }
            if batched >= BATCH_BYTES || (ended && writing.is_some()) {
                let file = match writing.take() {
                    Some(write) => write.await.map_err(Error::internal)??,
                    None => NamedTempFile::new_in(dir)?,
                };
                if !ended && size - flushed >= FLUSH_BYTES && flushing.as_ref().is_none_or(JoinHandle::is_finished) {
                    // A failure to write back is told once to each open file, so the last sync still hears of it.
                    let reopened = file.reopen()?;
                    (flushed, flushing) = (size, Some(tokio::task::spawn_blocking(move || reopened.sync_data())));
                }
                let chunks = std::mem::take(&mut batch);
                batched = 0;
                writing = Some(tokio::task::spawn_blocking(move || append(file, &chunks)));
            }
            if ended {
                break;
            }
        }
        let content = match writing {
            Some(write) => {
                Content::File { file: Arc::new(write.await.map_err(Error::internal)??), size, is_synced: false }
            }
            None => Content::Memory(batch.concat().into()),
        };
        Ok(Self { cid: Cid::from_sha256(hasher.finalize().into()), size, content })
    }

    /// The bytes, from the start.
    pub fn stream(&self) -> Result<ByteStream> {
        self.content.stream()
    }

    /// Runs `inspect` over the bytes, off the async threads.
    pub async fn inspect<T: Send + 'static>(
        &self,
        inspect: impl FnOnce(&mut dyn ReadSeek) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let content = self.content.clone();
        blocking(move || match content {
            Content::Memory(bytes) => inspect(&mut Cursor::new(bytes)),
            Content::File { file, .. } => inspect(&mut file.reopen()?),
        })
        .await
    }
}

fn append(file: NamedTempFile, chunks: &[Bytes]) -> io::Result<NamedTempFile> {
    chunks.iter().try_for_each(|chunk| file.as_file().write_all(chunk))?;
    Ok(file)
}

/// These bytes as a stream.
pub fn once(bytes: impl Into<Bytes>) -> ByteStream {
    stream::iter([Ok(bytes.into())]).boxed()
}

/// A whole stream in memory. The caller bounds its length.
pub async fn collect(body: ByteStream) -> Result<Bytes> {
    let mut chunks: Vec<Bytes> = body.try_collect().await?;
    Ok(if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() })
}
