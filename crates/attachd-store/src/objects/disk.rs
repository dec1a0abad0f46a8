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
use futures::{StreamExt, stream};
use tempfile::NamedTempFile;

use super::Objects;
use crate::{Spool, blocking, data_dir::DataDir, spool::Content};

const READ_BYTES: u64 = 256 << 10;

pub(super) struct Disk(pub(super) Arc<DataDir>);

#[async_trait]
impl Objects for Disk {
    async fn put(&self, dir: &str, objects: Vec<(String, Spool)>) -> Result<()> {
        let (data, dir) = (self.0.clone(), self.0.root().join(dir));
        blocking(move || {
            let files =
                objects.iter().map(|(_, spool)| on_disk(spool, data.scratch())).collect::<io::Result<Vec<_>>>()?;
            files.iter().try_for_each(|file| file.as_file().sync_all())?;
            make_dir(&dir)?;
            for ((name, _), file) in objects.iter().zip(&files) {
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

    async fn read(&self, key: &str, range: Range<u64>) -> Result<ByteStream> {
        let path = self.0.root().join(key);
        let file = blocking(move || if_present(File::open(path))).await?;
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

fn on_disk(spool: &Spool, scratch: &Path) -> io::Result<Arc<NamedTempFile>> {
    match &spool.content {
        Content::File(file) => Ok(file.clone()),
        Content::Memory(bytes) => {
            let file = NamedTempFile::new_in(scratch)?;
            file.as_file().write_all(bytes)?;
            Ok(Arc::new(file))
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
    let file = Arc::new(file);
    let end = range.end;
    stream::iter(range.step_by(READ_BYTES as usize))
        .then(move |start| {
            let file = file.clone();
            let mut buffer = vec![0; READ_BYTES.min(end - start) as usize];
            blocking(move || file.read_exact_at(&mut buffer, start).map(|()| Bytes::from(buffer)))
        })
        .boxed()
}
