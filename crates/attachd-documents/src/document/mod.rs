//! One file of a conversation: its text, its outline, its index and its pictures.

mod drawing;
mod excerpts;
mod finding;
mod indexing;
mod json;
mod locating;
mod mapped;
mod paging;
mod phrase;
mod tables;
mod visuals;

use std::{ops::Range, sync::Arc};

use attachd_core::{Blob, BlobRef, ByteStream, Error, FileName, FilePart, MediaType, Method, Outline, Part, Result};
use attachd_limits::{collect, once};
use attachd_read::{Drawn, Fit, Printed, View};
use attachd_worker::Workers;
use bytes::Bytes;
use futures::FutureExt;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::OnceCell;

pub(crate) use self::mapped::map_of;
pub use self::{
    finding::{Findings, Found},
    locating::Location,
    mapped::MappedText,
    paging::{Ending, PagePart, Position, Stretch},
    phrase::Phrase,
    visuals::{Visual, Visuals},
};
use crate::{ConversationDocuments, Derivation, Extractor, Home, reading::StoredText};

/// All that is derived from it is made when it is first asked for, and kept by its user's [`Home`].
#[derive(Clone)]
pub struct AttachedFile {
    conversation: ConversationDocuments,
    blob: BlobRef,
    name: FileName,
    /// `None` for an image that is attached as one.
    part: Option<FilePart>,
    /// So that it has one text, though a long scan's grows.
    stored_text: Arc<OnceCell<StoredText>>,
}

/// A document's own bytes, under its name.
struct Original {
    blob: Box<dyn Blob>,
    name: FileName,
}

impl AttachedFile {
    pub(crate) fn new(conversation: ConversationDocuments, part: &Part) -> Option<Self> {
        let (blob, name) = part.attachment()?;
        let file_part = if let Part::File(part) = part { Some(part.clone()) } else { None };
        Some(Self {
            conversation,
            blob: blob.clone(),
            name: name.cloned().unwrap_or_default(),
            part: file_part,
            stored_text: Arc::default(),
        })
    }

    pub fn name(&self) -> &FileName {
        &self.name
    }

    pub fn mime_type(&self) -> &attachd_core::MediaType {
        &self.blob.mime_type
    }

    pub fn is_pdf(&self) -> bool {
        self.blob.mime_type == MediaType::PDF
    }

    /// How LibreOffice draws it, if it does.
    pub fn printed(&self) -> Option<Printed> {
        self.workers().reader().printed(&self.blob.mime_type)
    }

    /// Whether each page of its text can be drawn.
    pub fn has_drawn_pages(&self) -> bool {
        self.is_pdf() || self.printed() == Some(Printed::Pages)
    }

    /// An image as a file, whose text is what OCR reads in it.
    pub async fn as_text(&self) -> Result<Self> {
        let part = self.conversation.documents.readings()?.text_part(&self.blob, &self.name).await?;
        Self::new(self.conversation.clone(), &part).ok_or_else(|| Error::not_found("file"))
    }

    /// Whether it is a file of a type that has no text, and so is for code alone.
    pub fn is_only_for_code(&self) -> bool {
        let mime_type = &self.blob.mime_type;
        self.part.is_some()
            && (self.extractor().is_picture(mime_type) || self.extractor().check_type(mime_type).is_err())
    }

    /// Fails if it is damaged, or is not what its name says. A file that only has no text passes.
    pub async fn check(&self) -> Result<()> {
        const BINARY: [&str; 8] = ["pdf", "docx", "xlsx", "pptx", "zip", "png", "jpg", "jpeg"];
        let is_text = self.blob.mime_type.matches("text/") || self.blob.mime_type == MediaType::BINARY;
        if let Some(extension) = self.name.extension().filter(|it| is_text && BINARY.contains(&it.as_str())) {
            return Err(Error::unreadable(format!("It is not in the format that .{extension} says.")));
        }
        match self.part {
            None => self.draw_one(View::Whole, Fit::USUAL).await.map(drop),
            Some(_) => self.text().await.err().filter(|it| it.to_string().contains("damaged")).map_or(Ok(()), Err),
        }
    }

    /// The blob with all of its text. If it has none, `Unreadable` with the reason.
    pub async fn text(&self) -> Result<BlobRef> {
        Ok(self.stored_text().await?.text)
    }

    /// All of its text, with a form feed between pages.
    pub async fn markdown(&self) -> Result<ByteStream> {
        self.conversation.read(&self.text().await?).await
    }

    async fn stored_text(&self) -> Result<StoredText> {
        match &self.part {
            Some(part) => self.stored_text.get_or_try_init(|| self.home().text(part)).await.cloned(),
            None => Err(Error::unreadable("That is an image, which has no text.")),
        }
    }

    /// Its pages, pictures and omissions. A file whose reading is not kept is read again if it may have any.
    pub async fn outline(&self) -> Result<Outline> {
        if let Some(outline) = self.home().outline(&self.blob).await? {
            return Ok(outline);
        }
        let derivation = self.extractor().outline_of(&self.blob);
        if !self.is_worth_reading_again() && !self.home().has_derived(&derivation).await? {
            return Ok(Outline::default());
        }
        let this = self.clone();
        let read = async move { Ok(this.extractor().extract(&this.original().await?, &|_| {}).await?.outline) };
        self.derive_json(derivation.kind, read).await
    }

    /// Whether that is quick, and may tell more than its text does.
    fn is_worth_reading_again(&self) -> bool {
        let method = self.part.as_ref().and_then(|part| part.extracted.as_ref()).map(|extracted| extracted.method);
        let is_quick = method.is_some_and(|method| method != Method::Ocr);
        is_quick && (self.is_pdf() || self.workers().reader().holds_pictures(&self.blob.mime_type))
    }

    /// What OCR reads in the file, which is an image, or in one of its pictures.
    pub async fn recognise(&self, view: View) -> Result<String> {
        if !self.workers().reader().has_ocr() {
            return Err(Error::unreadable("This server has OCR turned off or not installed."));
        }
        let this = self.clone();
        let make = async move {
            let original = this.original().await?;
            match view {
                View::Picture(number) => this.workers().recognise(&original, number).await,
                _ => Ok(this.extractor().extract(&original, &|_| {}).await?.text),
            }
        };
        let engines = self.workers().reader().ocr_version().unwrap_or_default();
        let kind = format!("ocr {view:?} {engines} {}", self.workers().version(&self.blob.mime_type));
        let text = whole(&*self.derive(kind, make).await?).await?;
        Ok(String::from_utf8_lossy(&text).trim().to_owned())
    }

    pub(crate) fn home(&self) -> &dyn Home {
        self.conversation.documents.home()
    }

    pub(crate) fn extractor(&self) -> &Extractor {
        self.conversation.documents.library.extractor()
    }

    fn workers(&self) -> &Workers {
        self.extractor().workers()
    }

    /// A spaces user's blob is fetched whole by this, so that no worker waits on their PDS.
    pub(crate) async fn open(&self, blob: &BlobRef) -> Result<Box<dyn Blob>> {
        self.home().open(self.conversation.skey.as_deref(), blob).await
    }

    /// A view for a person. One that the file lacks is `NotFound`.
    pub async fn show(&self, view: View) -> Result<Drawn> {
        self.visuals().await?.check(view)?;
        self.draw_one(view, Fit::USUAL).await
    }

    /// Its own bytes, under its name.
    pub async fn download(&self) -> Result<Box<dyn Blob>> {
        Ok(Box::new(self.original().await?))
    }

    async fn original(&self) -> Result<Original> {
        Ok(Original { blob: self.open(&self.blob).await?, name: self.name.clone() })
    }

    fn derivation(&self, kind: String) -> Derivation {
        Derivation { source: self.blob.cid, kind }
    }

    pub(crate) async fn derive(
        &self,
        kind: String,
        make: impl Future<Output = Result<ByteStream>> + Send + 'static,
    ) -> Result<Box<dyn Blob>> {
        self.home().derive(self.derivation(kind), make.boxed()).await
    }

    async fn derive_json<T: Serialize + DeserializeOwned>(
        &self,
        kind: String,
        make: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let make = async move { Ok(once(serde_json::to_vec(&make.await?).map_err(Error::internal)?)) };
        serde_json::from_slice(&whole(&*self.derive(kind, make).await?).await?).map_err(Error::internal)
    }
}

pub(crate) async fn whole(blob: &dyn Blob) -> Result<Bytes> {
    collect(blob.read(0..blob.reference().size).await?).await
}

#[async_trait::async_trait]
impl Blob for Original {
    fn reference(&self) -> &BlobRef {
        self.blob.reference()
    }

    fn name(&self) -> Option<&FileName> {
        Some(&self.name)
    }

    async fn read(&self, range: Range<u64>) -> Result<ByteStream> {
        self.blob.read(range).await
    }
}
