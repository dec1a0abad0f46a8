//! Spaces users' files are held whole in memory, never on disk, and all under one limit.

use std::{sync::Arc, time::Duration};

use attachd_core::{ByteStream, Error, ErrorKind, Result};
use bytes::Bytes;
use futures::TryStreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(super) struct Budget {
    bytes: usize,
    free: Arc<Semaphore>,
}

/// Gives its share back when the last slice of it is dropped.
#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Budget {
    pub(super) fn new(megabytes: u32) -> Self {
        let bytes = (megabytes as usize) << 20;
        Self { bytes, free: Arc::new(Semaphore::new(bytes)) }
    }

    /// It never waits for room, since bodies that are each half here could wait on one another for ever.
    pub(super) async fn hold(&self, mut body: ByteStream) -> Result<Bytes> {
        let mut held = Held::default();
        while let Some(chunk) = body.try_next().await? {
            if held.bytes.len() + chunk.len() > self.bytes {
                let message = format!(
                    "The file is larger than the {} bytes that this server holds for spaces users.",
                    self.bytes
                );
                return Err(Error::new(ErrorKind::PayloadTooLarge, message));
            }
            let more = self.free.clone().try_acquire_many_owned(chunk.len() as u32).map_err(|_| {
                Error::new(ErrorKind::Unavailable, "The server is busy with other files.")
                    .with_retry_after(Duration::from_secs(2))
            })?;
            match &mut held.share {
                Some(share) => share.merge(more),
                none => *none = Some(more),
            }
            held.bytes.extend_from_slice(&chunk);
        }
        Ok(Bytes::from_owner(held))
    }
}
