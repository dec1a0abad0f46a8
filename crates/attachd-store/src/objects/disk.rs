//! Objects as files in the data directory.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    ops::Range,
    os::unix::fs::{DirBuilderExt, FileExt},
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use attachd_core::{ByteStream, Error, Result};
use bytes::Bytes;
use futures::{StreamExt, future::try_join_all, stream};
use tempfile::NamedTempFile;

use super::{Objects, Stamp};
use crate::{blocking, data_dir::DataDir, spool::Content};

const READ_BYTES: u64 = 256 << 10;

pub(super) struct Disk(pub(super) Arc<DataDir>);

#[async_trait]
impl Objects for Disk {
    async fn put(&self, dir: &str, objects: Vec<(String, Content)>) -> Result<()> {
        let (data, dir) = (self.0.clone(), self.0.root().join(dir));
        let files =
            objects.into_iter().map(async |(name, content)| self.prepare(content).await.map(|file| (name, file)));
        let files = try_join_all(files).await?;
        blocking(move || {
            make_dir(&dir)?;
            for (name, file) in files {
                match link(&file, &dir.join(&name)) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                        replace(&file, data.scratch(), &dir.join(name))?
                    }
                    linked => linked?,
                }
            }
            File::open(&dir)?.sync_all()
        })
        .await
    }

    async fn prepare(&self, content: Content) -> Result<Content> {
        let (data, size) = (self.0.clone(), content.size());
        let file = match content {
            Content::File { is_synced: true, .. } | Content::InPlace { .. } => return Ok(content),
            Content::File { file, .. } => blocking(move || file.as_file().sync_all().map(|()| file)).await?,
            Content::Memory(bytes) => {
                blocking(move || {
                    let file = NamedTempFile::new_in(data.scratch())?;
                    file.as_file().write_all(&bytes)?;
                    file.as_file().sync_all().map(|()| Arc::new(file))
                })
                .await?
            }
        };
        Ok(Content::File { file, size, is_synced: true })
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<ByteStream> {
        let path = self.0.root().join(key);
        let file = blocking(move || if_present(File::open(path))).await?;
        Ok(read_range(file.ok_or_else(|| Error::not_found("blob"))?, range))
    }

    async fn stamp(&self, key: &str) -> Result<Stamp> {
        let path = self.0.root().join(key);
        let file = blocking(move || if_present(fs::metadata(path))).await?.ok_or_else(|| Error::not_found("blob"))?;
        Ok(Stamp { size: file.len(), modified: file.modified()? })
    }

    fn checks_itself(&self) -> bool {
        false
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

/// Gives prepared content another name, which leaves its spool readable.
fn link(content: &Content, name: &Path) -> io::Result<()> {
    match content {
        Content::File { file, .. } => fs::hard_link(file.path(), name),
        Content::InPlace { path, .. } => std::os::unix::fs::symlink(path, name),
        Content::Memory(_) => Err(io::Error::other("Content was not prepared.")),
    }
}

/// Puts `content` in the place of a file in one step, so that a reader finds one of the two.
fn replace(content: &Content, scratch: &Path, target: &Path) -> io::Result<()> {
    let beside = tempfile::Builder::new().make_in(scratch, |path| link(content, path))?.into_temp_path();
    fs::rename(&beside, target)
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
    let file = Arc::new(file);
    let read = move |start: u64| {
        let file = file.clone();
        blocking(move || {
            let mut chunk = vec![0; READ_BYTES.min(range.end - start) as usize];
            file.read_exact_at(&mut chunk, start)?;
            Ok(Bytes::from(chunk))
        })
    };
    // One chunk is read while the one before it is sent.
    stream::iter((range.start..range.end).step_by(READ_BYTES as usize)).map(read).buffered(2).boxed()
}
