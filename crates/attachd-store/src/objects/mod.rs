//! Bytes under a key, on disk or in S3. The catalog says what they are.

mod disk;
mod s3;

use std::{ops::Range, sync::Arc, time::SystemTime};

use async_trait::async_trait;
use attachd_core::{ByteStream, Result};

pub(crate) use self::disk::read_range;
use crate::{data_dir::DataDir, spool::Content};

/// It changes when an object does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    pub(crate) modified: SystemTime,
}

/// Keys are made by this crate from checked types, with `/` between their segments.
#[async_trait]
pub(crate) trait Objects: Send + Sync {
    /// Stores these objects of one directory, each whole or not at all, on stable storage. They replace any that exist.
    async fn put(&self, dir: &str, objects: Vec<(String, Content)>) -> Result<()>;

    /// Does what it can of [`Self::put`] without making an object.
    async fn prepare(&self, content: Content) -> Result<Content> {
        Ok(content)
    }

    /// A missing object is `NotFound`.
    async fn read(&self, key: &str, range: Range<u64>) -> Result<ByteStream>;

    /// As [`Self::read`], whatever the object's length has become.
    async fn read_all(&self, key: &str) -> Result<ByteStream> {
        self.read(key, 0..self.stamp(key).await?.size).await
    }

    async fn stamp(&self, key: &str) -> Result<Stamp>;

    /// Whether the storage checks what it gives against a checksum of its own.
    fn checks_itself(&self) -> bool;

    /// Deletes those of the keys that exist.
    async fn delete(&self, keys: Vec<String>) -> Result<()>;

    /// Deletes everything under `dir`.
    async fn delete_dir(&self, dir: &str) -> Result<()>;

    /// The names of the directories directly under `dir`.
    async fn dirs(&self, dir: &str) -> Result<Vec<String>>;

    async fn ping(&self) -> Result<()>;
}

pub(crate) fn open(dir: &Arc<DataDir>, url: Option<&str>) -> Result<Arc<dyn Objects>> {
    Ok(match url {
        Some(url) => Arc::new(s3::S3::open(url)?),
        None => Arc::new(disk::Disk(dir.clone())),
    })
}
