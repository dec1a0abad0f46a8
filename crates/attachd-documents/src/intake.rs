//! A file on its way in.

use std::ops::Range;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, ByteStream, FileName, Result};
use attachd_store::Spool;
use futures::StreamExt;

use crate::too_large;

/// A file as a client sends it.
pub struct Incoming {
    pub name: FileName,
    /// The type that the client says it has.
    pub label: Option<String>,
    pub body: ByteStream,
}

/// A file that has come whole and has its real type. It is not stored yet.
#[derive(Clone)]
pub struct Received {
    pub name: FileName,
    /// What it will be in the store.
    pub blob: BlobRef,
    pub(crate) spool: Spool,
    pub(crate) is_for_its_text: bool,
}

impl Received {
    /// Whether it goes to a model as a picture, and so is not read.
    pub(crate) fn is_picture(&self) -> bool {
        self.blob.mime_type.is_image() && !self.is_for_its_text
    }
}

#[async_trait]
impl Blob for Received {
    fn reference(&self) -> &BlobRef {
        &self.blob
    }

    fn name(&self) -> Option<&FileName> {
        Some(&self.name)
    }

    async fn read(&self, range: Range<u64>) -> Result<ByteStream> {
        self.spool.read(range)
    }
}

/// `body`, failing with 413 as soon as it passes `most` bytes. `what` is what the refusal calls it.
pub fn bounded(body: ByteStream, what: &'static str, most: u64) -> ByteStream {
    let mut seen = 0;
    body.map(move |chunk| {
        let chunk = chunk?;
        seen += chunk.len() as u64;
        if seen > most { Err(too_large(what, most)) } else { Ok(chunk) }
    })
    .boxed()
}
