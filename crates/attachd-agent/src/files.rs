//! What a turn needs from the store.

use async_trait::async_trait;
use attachd_core::{BlobRef, ByteStream, FileName, FilePart, MediaType, Part, Result};
use bytes::Bytes;

/// An image as a provider is sent it.
#[derive(Debug, Clone)]
pub struct Fitted {
    pub mime_type: MediaType,
    pub bytes: Bytes,
    pub width: u32,
    pub height: u32,
}

impl Fitted {
    pub(crate) fn base64(&self) -> String {
        base64_simd::STANDARD.encode_to_string(&self.bytes)
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.mime_type, self.base64())
    }
}

/// One user's files, as one turn reaches them.
#[async_trait]
pub trait Files: Send + Sync {
    async fn read(&self, blob: &BlobRef) -> Result<ByteStream>;

    /// The blob with all of a file's text. If it has none, `Unreadable` with the reason.
    async fn text(&self, part: &FilePart) -> Result<BlobRef>;

    /// A copy of an image of at most `side` pixels a side and `bytes` bytes.
    async fn image(&self, blob: &BlobRef, side: u32, bytes: u64) -> Result<Fitted>;

    /// Whether the files may be put on this server's disk, as a sandbox needs.
    fn may_stage(&self) -> bool;

    /// Stores a file that the agent made.
    async fn save(&self, name: FileName, body: ByteStream) -> Result<Part>;
}

/// A name as one segment of a path. After `clashes` others of that name it is `NAME_1.ext`, and so on.
pub fn path_segment(name: &FileName, clashes: usize) -> String {
    let name = name.as_str().replace(['/', '\\'], "_");
    let (stem, extension) =
        name.split_at(name.rfind('.').filter(|&dot| dot > 0 && name.len() - dot <= 16).unwrap_or(name.len()));
    // File systems take 255 bytes.
    let stem = &stem[..stem.floor_char_boundary(220)];
    if clashes == 0 { format!("{stem}{extension}") } else { format!("{stem}_{clashes}{extension}") }
}
