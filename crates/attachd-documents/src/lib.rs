//! Internal to attachd, with no stable API: one user's files as documents.
//!
//! A server has one [`Library`], which gives each user their [`Documents`]. Those admit a file by a
//! [`Policy`], have it read, and give a conversation each as a [`AttachedFile`] to page through, search and look at.

mod chunked;
mod collections;
mod comparison;
mod conversation;
mod document;
mod embeddings;
mod extractor;
mod files;
mod home;
mod intake;
mod library;
mod opened;
mod policy;
mod reading;
mod reranker;
mod search;
mod service;
mod spending;
mod transcription;
mod unanswered;
mod uploads;

use std::sync::Arc;

use attachd_core::{ByteStream, Error, FileName, Result};
use attachd_limits::Cores;
use attachd_store::{Door, File, Spool, unless_gone};

pub use self::{
    chunked::{Chunked, Taken, attachment_ref},
    collections::{
        Collection, Collections, Filter, Listed, MAX_RESULTS, Passage, Scope, Selection, search_collections,
    },
    comparison::{Difference, Finding, Spot},
    conversation::ConversationDocuments,
    document::{
        AttachedFile, Ending, Findings, Found, Location, MappedText, PagePart, Phrase, Position, Stretch, Visual,
        Visuals,
    },
    embeddings::{Embedder, EmbeddingSettings},
    extractor::{Extractor, Observer},
    files::Files,
    home::{Attached, Derivation, Home, Local, Making, Readings},
    intake::{Incoming, Received, Taking, bounded},
    library::Library,
    policy::{MAX_FILE_BYTES, Policy, Sizes, too_large},
    reading::{Reading, ReadingState, StoredMap, StoredText},
    reranker::{Reranker, RerankerSettings},
    search::{Indexed, Rankers, Search, SearchSettings},
    spending::{Call, CallKind, Price, Spender, Spent},
    transcription::check_transcription,
    unanswered::Unanswered,
    uploads::Uploads,
};

/// One user's files. Another user's are as those that do not exist.
#[derive(Clone)]
pub struct Documents {
    home: Arc<dyn Home>,
    library: Library,
    owner: attachd_core::Did,
}

impl Documents {
    /// Where the user's data lives.
    pub fn home(&self) -> &dyn Home {
        &*self.home
    }

    pub fn cores(&self) -> &Cores {
        self.library.extractor().cores()
    }

    /// Receives a file, finds its real type, and has `policy` judge it. Nothing is stored yet.
    pub async fn admit(&self, incoming: Incoming, policy: &dyn Policy) -> Result<Received> {
        let spool = self.spool(incoming.body, "file", policy.most_bytes()).await?;
        let received = self.identify(spool, incoming.name, incoming.label).await?;
        policy.check(&received.blob)?;
        Ok(received)
    }

    /// Receives at most `most` bytes. `what` is what the refusal calls them.
    pub async fn spool(&self, body: ByteStream, what: &'static str, most: u64) -> Result<Spool> {
        self.home.spool(bounded(body, what, most)).await
    }

    /// Finds the real type of bytes that have been received. `label` is the type that the client says they have.
    pub async fn identify(&self, spool: Spool, name: FileName, label: Option<String>) -> Result<Received> {
        self.library.extractor().identify(spool, name, label).await
    }

    /// Stores and reads a file, and refuses one that no model could be given.
    pub async fn attach(&self, received: Received) -> Result<Attached> {
        self.library.extractor().check_readable(&received).await?;
        self.home.attach(received).await
    }

    /// As [`Self::attach`], for another use than the usual.
    pub async fn attach_as(&self, taking: Taking, received: Received) -> Result<Attached> {
        self.attach(Received { taking, ..received }).await
    }

    /// Whether a file has a reading whose progress could be asked after.
    pub fn can_attach_later(&self, received: &Received) -> bool {
        self.home.local().is_ok() && received.is_to_be_read(self.library.extractor())
    }

    /// Stores such a file, and begins to read it.
    pub async fn attach_later(&self, received: Received) -> Result<(File, Unanswered)> {
        self.library.extractor().check_readable(&received).await?;
        let upload = Unanswered::new(self.home.local()?.owned(), received);
        let file = upload.storing.clone().await?;
        // Most files are read by then.
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), self.readings()?.begin(&file)).await;
        Ok((file, upload))
    }

    /// Reads a file, and keeps nothing.
    pub async fn read_once(&self, received: &Received) -> Result<attachd_worker::Extraction> {
        self.library.extractor().extract(received, &|_| {}).await
    }

    /// Refuses what is no image, or one that no model could be given.
    pub async fn check_image(&self, received: &Received) -> Result<()> {
        self.library.extractor().check_readable(received).await?;
        if received.blob.mime_type.matches("image/") { Ok(()) } else { Err(Error::invalid("this is no image.")) }
    }

    /// The documents of the conversation `skey`, or without one, those of a history that is not stored.
    pub fn of_conversation(&self, skey: Option<&str>) -> ConversationDocuments {
        ConversationDocuments::new(self.clone(), skey)
    }

    /// A stored file, or one of a collection that the user may read, as it would be attached.
    pub async fn open_stored(&self, id: &str) -> Result<AttachedFile> {
        let (documents, blob, name) = match unless_gone(self.files()?.find(id).await)? {
            Some(File { blob, name, .. }) => (self.clone(), blob, name),
            None => self.collections()?.shared_file(id.parse()?).await?,
        };
        let part = documents.readings()?.part_or_bare(&blob, &name).await?;
        documents.of_conversation(None).document(&part).ok_or_else(|| Error::not_found("file"))
    }

    /// The stored file with this id, once it has been read. An image is read by OCR.
    pub async fn read_stored(&self, id: &str) -> Result<AttachedFile> {
        let File { blob, name, .. } = self.files()?.find(id).await?;
        self.readings()?.whole(&blob, &name).await?;
        let part = self.readings()?.text_part(&blob, &name).await?;
        self.of_conversation(None).document(&part).ok_or_else(|| Error::not_found("file"))
    }

    /// What the server keeps for the user. Refused if it keeps nothing.
    pub fn files(&self) -> Result<Files> {
        Ok(Files::new(self.home.local()?.owned().clone()))
    }

    /// Those that the user owns or may read. Refused if the server keeps nothing for them.
    pub fn collections(&self) -> Result<Collections> {
        Collections::new(self.clone())
    }

    /// The readings of those files.
    pub fn readings(&self) -> Result<&Readings> {
        Ok(self.home.local()?.readings())
    }

    /// The uploads in pieces that came by `door`.
    pub fn uploads(&self, door: Door) -> Result<Uploads> {
        Uploads::new(self.clone(), door)
    }
}
