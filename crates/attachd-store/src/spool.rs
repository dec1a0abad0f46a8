//! A body that has been received whole and hashed, and is not stored yet.

use std::{
    fs::File,
    io::{self, Cursor, Read, Seek, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use attachd_core::{ByteStream, Cid, Error, Result};
use attachd_limits::once;
use bytes::Bytes;
use futures::TryStreamExt;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::task::JoinHandle;

use crate::{blocking, objects::read_range};

/// One batch is hashed while the one before it is written, so an upload holds two at most.
const BATCH_BYTES: usize = 256 << 10;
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
    File {
        file: Arc<NamedTempFile>,
        size: u64,
        is_synced: bool,
    },
    /// A file of this machine, to which a disk keeps only a link.
    InPlace {
        file: Arc<File>,
        path: PathBuf,
        size: u64,
    },
}

impl Content {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { size, .. } | Self::InPlace { size, .. } => *size,
        }
    }

    pub(crate) fn stream(&self) -> Result<ByteStream> {
        self.read(0..self.size())
    }

    fn read(&self, range: Range<u64>) -> Result<ByteStream> {
        Ok(match self {
            Self::Memory(bytes) => once(bytes.slice(range.start as usize..range.end as usize)),
            Self::File { file, .. } => read_range(file.as_file().try_clone()?, range),
            Self::InPlace { file, .. } => read_range(file.try_clone()?, range),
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

    /// An open file, which is at `path`, without a copy of it. Its blob is damaged once the file changes.
    pub async fn in_place(file: File, path: PathBuf) -> Result<Self> {
        let content = Content::InPlace { size: file.metadata()?.len(), file: Arc::new(file), path };
        Ok(Self { cid: cid_of(content.stream()?).await?, size: content.size(), content })
    }

    /// Receives `body` into a temporary file in `dir`, or into memory if it is small.
    pub(crate) async fn receive(dir: &Path, mut body: ByteStream) -> Result<Self> {
        let mut hasher = Sha256::new();
        let mut writer =
            Writer { dir, size: 0, batch: Vec::new(), batched: 0, writing: None, flushed: 0, flushing: None };
        while let Some(chunk) = body.try_next().await? {
            hasher.update(&chunk);
            writer.add(chunk).await?;
        }
        let content = writer.finish().await?;
        Ok(Self { cid: Cid::from_sha256(hasher.finalize().into()), size: content.size(), content })
    }

    /// The bytes, from the start.
    pub fn stream(&self) -> Result<ByteStream> {
        self.content.stream()
    }

    /// The bytes in `range`, which must lie within them.
    pub fn read(&self, range: Range<u64>) -> Result<ByteStream> {
        self.content.read(range)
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
            Content::InPlace { mut file, .. } => file.rewind().and_then(|()| inspect(&mut file)),
        })
        .await
    }
}

pub(crate) async fn cid_of(body: ByteStream) -> Result<Cid> {
    let hasher = body.try_fold(Sha256::new(), async |hasher, chunk| Ok(hasher.chain_update(chunk))).await?;
    Ok(Cid::from_sha256(hasher.finalize().into()))
}

/// Writes chunks to a temporary file in batches, off the async threads. The file is made with the first batch.
struct Writer<'a> {
    dir: &'a Path,
    size: u64,
    batch: Vec<Bytes>,
    batched: usize,
    /// The write of the last batch, which has the file.
    writing: Option<JoinHandle<io::Result<NamedTempFile>>>,
    /// The size at which the disk was last set to work.
    flushed: u64,
    flushing: Option<JoinHandle<io::Result<()>>>,
}

impl Writer<'_> {
    async fn add(&mut self, chunk: Bytes) -> Result<()> {
        self.size += chunk.len() as u64;
        self.batched += chunk.len();
        self.batch.push(chunk);
        if self.batched < BATCH_BYTES {
            return Ok(());
        }
        let file = match self.writing.take() {
            Some(write) => write.await.map_err(Error::internal)??,
            None => NamedTempFile::new_in(self.dir)?,
        };
        self.flush_in_background(&file)?;
        let batch = std::mem::take(&mut self.batch);
        self.batched = 0;
        self.writing = Some(tokio::task::spawn_blocking(move || append(file, &batch)));
        Ok(())
    }

    fn flush_in_background(&mut self, file: &NamedTempFile) -> io::Result<()> {
        let is_idle = self.flushing.as_ref().is_none_or(JoinHandle::is_finished);
        if is_idle && self.size - self.flushed >= FLUSH_BYTES {
            // A failure to write back is told once to each open file, so the last sync still hears of it.
            let reopened = file.reopen()?;
            self.flushed = self.size;
            self.flushing = Some(tokio::task::spawn_blocking(move || reopened.sync_data()));
        }
        Ok(())
    }

    async fn finish(self) -> Result<Content> {
        let Some(write) = self.writing else { return Ok(Content::Memory(self.batch.concat().into())) };
        let file = write.await.map_err(Error::internal)??;
        let batch = self.batch;
        let file = blocking(move || append(file, &batch)).await?;
        Ok(Content::File { file: Arc::new(file), size: self.size, is_synced: false })
    }
}

fn append(file: NamedTempFile, chunks: &[Bytes]) -> io::Result<NamedTempFile> {
    chunks.iter().try_for_each(|chunk| file.as_file().write_all(chunk))?;
    Ok(file)
}
