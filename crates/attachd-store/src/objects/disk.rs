//! Objects as files in the data directory.

use std::{
    collections::VecDeque,
    fs::{self, DirBuilder, File},
    io::{self, Write},
    ops::Range,
    os::unix::fs::{DirBuilderExt, FileExt},
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use attachd_core::{ByteStream, Error, Result};
use bytes::{Bytes, BytesMut};
use futures::{StreamExt, future::try_join_all, stream};
use tempfile::NamedTempFile;

use super::Objects;
use crate::{blocking, data_dir::DataDir, spool::Content};

const READ_BYTES: u64 = 256 << 10;
const LENT_BUFFERS: usize = 3;

pub(super) struct Disk(pub(super) Arc<DataDir>);

#[async_trait]
impl Objects for Disk {
    async fn put(&self, dir: &str, objects: Vec<(String, Content)>) -> Result<()> {
        let dir = self.0.root().join(dir);
        let files =
            objects.into_iter().map(async |(name, content)| self.synced(content).await.map(|file| (name, file)));
        let files = try_join_all(files).await?;
        blocking(move || {
            make_dir(&dir)?;
            for (name, file) in files {
                // A link leaves the spool readable. A name that exists has these very bytes.
                match fs::hard_link(file.path(), dir.join(name)) {
                    Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                    _ => {}
                }
            }
            File::open(&dir)?.sync_all()
        })
        .await
    }

    async fn prepare(&self, content: Content) -> Result<Content> {
        Ok(Content::File { size: content.size(), file: self.synced(content).await?, is_synced: true })
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<ByteStream> {
        let path = self.0.root().join(key);
        let file = match cached::open(&path) {
            Some(file) => Some(file),
            None => blocking(move || if_present(File::open(path))).await?,
        };
        Ok(read_range(file.ok_or_else(|| Error::not_found("blob"))?, range))
    }

    async fn size(&self, key: &str) -> Result<u64> {
        let path = self.0.root().join(key);
        blocking(move || if_present(fs::metadata(path)))
            .await?
            .map(|file| file.len())
            .ok_or_else(|| Error::not_found("blob"))
    }

    async fn delete(&self, keys: Vec<String>) -> Result<()> {
        let data = self.0.clone();
        blocking(move || keys.iter().try_for_each(|key| if_present(fs::remove_file(data.root().join(key))).map(drop)))
            .await
    }

    async fn delete_dir(&self, dir: &str) -> Result<()> {
        let dir = self.0.root().join(dir);
        blocking(move || if_present(fs::remove_dir_all(dir)).map(drop)).await
    }

    async fn dirs(&self, dir: &str) -> Result<Vec<String>> {
        let dir = self.0.root().join(dir);
        blocking(move || {
            let entries = if_present(fs::read_dir(dir))?.into_iter().flatten();
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        })
        .await
    }

    async fn ping(&self) -> Result<()> {
        let data = self.0.clone();
        blocking(move || tempfile::tempfile_in(data.scratch())?.write_all(b"ping")).await
    }
}

impl Disk {
    /// A temporary file whose bytes are on stable storage.
    async fn synced(&self, content: Content) -> Result<Arc<NamedTempFile>> {
        let data = self.0.clone();
        match content {
            Content::File { file, is_synced: true, .. } => Ok(file),
            Content::File { file, .. } => blocking(move || file.as_file().sync_all().map(|()| file)).await,
            Content::Memory(bytes) => {
                blocking(move || {
                    let file = NamedTempFile::new_in(data.scratch())?;
                    file.as_file().write_all(&bytes)?;
                    file.as_file().sync_all().map(|()| Arc::new(file))
                })
                .await
            }
        }
    }
}

/// Makes a directory and its parents, so that they outlast a power cut.
fn make_dir(dir: &Path) -> io::Result<()> {
    let Some(parent) = dir.parent().filter(|_| !dir.is_dir()) else { return Ok(()) };
    make_dir(parent)?;
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    File::open(parent)?.sync_all()
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// A range of a file, read as it is asked for. A file that ends early is an error.
pub(crate) fn read_range(file: File, range: Range<u64>) -> ByteStream {
    let next = async |(file, range, mut lent): (Arc<File>, Range<u64>, VecDeque<Bytes>)| {
        if range.is_empty() {
            return Ok(None);
        }
        tokio::task::coop::consume_budget().await;
        let length = READ_BYTES.min(range.end - range.start) as usize;
        // A buffer that the reader has dropped is still in the processor's cache, and needs no clearing.
        let spent = lent.pop_front_if(|oldest| oldest.is_unique()).and_then(|oldest| oldest.try_into_mut().ok());
        let mut buffer = spent.unwrap_or_else(|| BytesMut::zeroed(length));
        buffer.truncate(length);
        if !cached::fill(&file, &mut buffer, range.start) {
            let file = file.clone();
            buffer = blocking(move || file.read_exact_at(&mut buffer, range.start).map(|()| buffer)).await?;
        }
        let chunk = buffer.freeze();
        lent.truncate(LENT_BUFFERS - 1);
        lent.push_back(chunk.clone());
        Ok(Some((chunk, (file, range.start + length as u64..range.end, lent))))
    };
    stream::try_unfold((Arc::new(file), range, VecDeque::new()), next).boxed()
}

/// What the kernel has in memory needs no thread to wait for it.
#[cfg(target_os = "linux")]
mod cached {
    use std::{fs::File, io::IoSliceMut, path::Path};

    use rustix::{
        fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
        io::{ReadWriteFlags, preadv2},
    };

    pub(super) fn open(path: &Path) -> Option<File> {
        openat2(CWD, path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::CACHED).ok().map(File::from)
    }

    pub(super) fn fill(file: &File, buffer: &mut [u8], start: u64) -> bool {
        Ok(buffer.len()) == preadv2(file, &mut [IoSliceMut::new(buffer)], start, ReadWriteFlags::NOWAIT)
    }
}

#[cfg(not(target_os = "linux"))]
mod cached {
    pub(super) fn open(_: &std::path::Path) -> Option<std::fs::File> {
        None
    }

    pub(super) fn fill(_: &std::fs::File, _: &mut [u8], _: u64) -> bool {
        false
    }
}
