//! Bytes under a key, on disk or in S3. The catalog says what they are.

mod disk;
mod s3;

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use attachd_core::{ByteStream, Result};

pub(crate) use self::disk::read_range;
use crate::{data_dir::DataDir, spool::Content};

/// Keys are made by this crate from checked types, with `/` between their segments.
#[async_trait]
pub(crate) trait Objects: Send + Sync {
    /// Stores these objects of one directory, each whole or not at all, on stable storage.
    async fn put(&self, dir: &str, objects: Vec<(String, Content)>) -> Result<()>;

    /// Does what it can of [`Self::put`] without making an object.
    async fn prepare(&self, content: Content) -> Result<Content> {
        Ok(content)
    }

    /// A missing object is `NotFound`.
    async fn read(&self, key: &str, range: Range<u64>) -> Result<ByteStream>;

    /// As [`Self::read`], whatever the object's length has become.
    async fn read_all(&self, key: &str) -> Result<ByteStream> {
        self.read(key, 0..self.size(key).await?).await
    }

    async fn size(&self, key: &str) -> Result<u64>;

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
