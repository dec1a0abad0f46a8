//! The documents that one conversation's messages carry.

use attachd_core::{BlobRef, ByteStream, FileName, FilePart, MediaType, Part, Result};
use attachd_ingest::Fit;

use crate::{
    Documents, Fitted, Found, Incoming, Position, Sizes, Stretch,
    text::{Scan, page_through},
};

pub struct ConversationDocuments {
    documents: Documents,
    skey: Option<String>,
}

impl ConversationDocuments {
    pub(crate) fn new(documents: Documents, skey: Option<&str>) -> Self {
        Self { documents, skey: skey.map(str::to_owned) }
    }

    /// The bytes of a file, or of its text.
    pub async fn read(&self, blob: &BlobRef) -> Result<ByteStream> {
        let blob = self.documents.home.open(self.skey.as_deref(), blob).await?;
        blob.read(0..blob.reference().size).await
    }

    /// The blob with all of a file's text. If it has none, `Unreadable` with the reason.
    pub async fn text(&self, part: &FilePart) -> Result<BlobRef> {
        self.documents.home.text(part).await
    }

    /// As much of a file's text, from a position on, as `tokens` hold.
    pub async fn page_through(&self, part: &FilePart, from: Position, tokens: usize) -> Result<Stretch> {
        let text = self.read(&self.text(part).await?).await?;
        page_through(text, part.file.mime_type == MediaType::PDF, from, tokens).await
    }

    /// Reads these texts once, for their shape and for the passages that match `query`.
    pub async fn search(&self, texts: &[&BlobRef], query: &str) -> Result<Found> {
        let mut scan = Scan::new(query);
        for text in texts {
            scan.add(self.read(text).await?).await?;
        }
        Ok(scan.finish())
    }

    /// A copy of an image that is upright, has no metadata, and is within `fit`.
    pub async fn picture(&self, image: &BlobRef, fit: Fit) -> Result<Fitted> {
        self.documents.home.picture(self.skey.as_deref(), image, fit).await
    }

    /// Whether the files may be put on this server's disk, as a sandbox needs.
    pub fn may_stage(&self) -> bool {
        self.documents.home.may_leave_traces()
    }

    /// Stores and reads a file that the agent made, whose size the sandbox has bounded.
    pub async fn save(&self, name: FileName, body: ByteStream) -> Result<Part> {
        let documents = &self.documents;
        let received = documents.admit(Incoming { name, label: None, body }, &Sizes::up_to(u64::MAX)).await?;
        let blob = documents.files()?.store(&received).await?;
        let part = documents.readings()?.part_or_bare(&blob, &received.name).await?;
        // A client asks for it as soon as it hears of it, which is before the reply is stored.
        if let Some(skey) = &self.skey {
            documents.home.local()?.owned().blobs().hold_part(skey, &part).await?;
        }
        Ok(part)
    }
}
