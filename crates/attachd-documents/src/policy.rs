//! What a door admits.

use attachd_core::{AttachmentPolicy, BlobRef, Error, ErrorKind, MediaType, Result};

/// The largest file that any door or command takes.
pub const MAX_FILE_BYTES: u64 = 512 << 20;

/// Judges a file by its size and its real type.
pub trait Policy: Sync {
    /// The most that a file of any type may have. No more than this is received.
    fn most_bytes(&self) -> u64;

    fn check(&self, file: &BlobRef) -> Result<()>;
}

/// A policy that takes every type.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    pub image: u64,
    pub file: u64,
}

impl Sizes {
    /// For a door without limits of its own.
    pub const LARGEST: Self = Self::up_to(MAX_FILE_BYTES);

    pub const fn up_to(most: u64) -> Self {
        Self { image: most, file: most }
    }

    /// Also for a type and a size that a client has only announced.
    pub fn check_size(&self, mime_type: &MediaType, size: u64) -> Result<()> {
        let (what, most) = if mime_type.is_image() { ("image", self.image) } else { ("file", self.file) };
        if size > most { Err(too_large(what, most)) } else { Ok(()) }
    }
}

impl Policy for Sizes {
    fn most_bytes(&self) -> u64 {
        self.image.max(self.file)
    }

    fn check(&self, file: &BlobRef) -> Result<()> {
        self.check_size(&file.mime_type, file.size)
    }
}

impl Policy for AttachmentPolicy {
    fn most_bytes(&self) -> u64 {
        self.max_attachment_bytes
    }

    fn check(&self, file: &BlobRef) -> Result<()> {
        self.check_size(file.size)?;
        self.check_type(&file.mime_type)
    }
}

pub fn too_large(what: &str, most: u64) -> Error {
    let round = if most.is_multiple_of(1_000_000) {
        format!(" ({} MB)", most / 1_000_000)
    } else if most.is_multiple_of(1 << 20) {
        format!(" ({} MiB)", most >> 20)
    } else {
        String::new()
    };
    Error::new(ErrorKind::PayloadTooLarge, format!("The {what} is too large: the limit is {most} bytes{round}."))
}
