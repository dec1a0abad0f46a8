//! A file on its way in.

use std::ops::Range;

use async_trait::async_trait;
use attachd_core::{Blob, BlobRef, ByteStream, FileName, Result};
use attachd_store::Spool;
use futures::StreamExt;

use crate::{Extractor, too_large};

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
    pub(crate) taking: Taking,
}

/// What a file is attached for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Taking {
    AsItIs,
    /// An image becomes a file whose text is what OCR reads in it.
    AsText,
    /// Any type is kept as a file, with its text if it has any.
    ForCode,
}

impl Received {
    /// Whether attaching it has it read.
    pub(crate) fn is_to_be_read(&self, extractor: &Extractor) -> bool {
        let mime_type = &self.blob.mime_type;
        self.taking == Taking::AsText || !extractor.is_picture(mime_type) && extractor.check_type(mime_type).is_ok()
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
