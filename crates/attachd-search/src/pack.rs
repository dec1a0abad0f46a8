//! An index's files as one blob: their bytes, a JSON trailer, and the trailer's length.

use std::{
    collections::BTreeMap,
    fmt, io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use attachd_core::{Error, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tantivy::{
    Directory, HasLen,
    directory::{
        DirectoryLock, FileHandle, Lock, OwnedBytes, WatchCallback, WatchHandle, WritePtr,
        error::{DeleteError, LockError, OpenReadError, OpenWriteError},
    },
};

const LENGTH_BYTES: usize = size_of::<u64>();

/// The bytes of an index, of which a search reads only the few ranges that it needs. Reading blocks.
pub trait Source: Send + Sync + 'static {
    fn size(&self) -> usize;

    fn read(&self, range: Range<usize>) -> io::Result<Vec<u8>>;
}

impl Source for Vec<u8> {
    fn size(&self) -> usize {
        self.len()
    }

    fn read(&self, range: Range<usize>) -> io::Result<Vec<u8>> {
        self.get(range).map(<[u8]>::to_vec).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

#[derive(Serialize, Deserialize)]
struct Trailer<T> {
    files: BTreeMap<PathBuf, Range<usize>>,
    facts: T,
}

pub(crate) fn pack(
    from: &dyn Directory,
    paths: impl Iterator<Item = PathBuf>,
    facts: impl Serialize,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut files = BTreeMap::new();
    for path in paths {
        let start = bytes.len();
        bytes.extend_from_slice(&from.open_read(&path).map_err(Error::internal)?.read_bytes()?);
        files.insert(path, start..bytes.len());
    }
    let start = bytes.len();
    serde_json::to_writer(&mut bytes, &Trailer { files, facts }).map_err(Error::internal)?;
    bytes.extend(((bytes.len() - start) as u64).to_le_bytes());
    Ok(bytes)
}

pub(crate) fn unpack<T: DeserializeOwned>(source: Arc<dyn Source>) -> Result<(Pack, T)> {
    let damaged = || Error::internal("A search index is damaged.");
    let end = source.size().checked_sub(LENGTH_BYTES).ok_or_else(damaged)?;
    let length = u64::from_le_bytes(source.read(end..source.size())?.try_into().map_err(|_| damaged())?);
    let start = end.checked_sub(length as usize).ok_or_else(damaged)?;
    let Trailer { files, facts } = serde_json::from_slice(&source.read(start..end)?).map_err(|_| damaged())?;
    let files = files.into_iter().map(|(path, range)| (path, Packed { source: source.clone(), range }));
    Ok((Pack(Arc::new(files.collect())), facts))
}

/// A directory that can only be read.
#[derive(Debug, Clone)]
pub(crate) struct Pack(Arc<BTreeMap<PathBuf, Packed>>);

#[derive(Clone)]
struct Packed {
    source: Arc<dyn Source>,
    range: Range<usize>,
}

impl fmt::Debug for Packed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.range.fmt(f)
    }
}

impl HasLen for Packed {
    fn len(&self) -> usize {
        self.range.len()
    }
}

impl FileHandle for Packed {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        if range.is_empty() {
            return Ok(OwnedBytes::empty());
        }
        self.source.read(self.range.start + range.start..self.range.start + range.end).map(OwnedBytes::new)
    }
}

fn read_only() -> io::Error {
    io::ErrorKind::ReadOnlyFilesystem.into()
}

impl Directory for Pack {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let file = self.0.get(path).ok_or_else(|| OpenReadError::FileDoesNotExist(path.to_owned()))?;
        Ok(Arc::new(file.clone()))
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.0.contains_key(path))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let bytes = self.open_read(path)?.read_bytes();
        Ok(bytes.map_err(|error| OpenReadError::wrap_io_error(error, path.to_owned()))?.to_vec())
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        Err(DeleteError::IoError { io_error: read_only().into(), filepath: path.to_owned() })
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        Err(OpenWriteError::wrap_io_error(read_only(), path.to_owned()))
    }

    fn atomic_write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(read_only())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}
