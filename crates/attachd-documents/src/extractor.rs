//! Telling types and reading files, for any user and wherever the file is kept.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use attachd_core::{Blob, BlobRef, Did, Error, FileName, MediaType, Outline, Result};
use attachd_limits::{Allowance, Cores, MemoryBudget};
use attachd_read::{Drawn, Explained, Fit, Printed, View};
use attachd_store::{Door, Spool};
use attachd_worker::{Extraction, OnStage, Workers};

use crate::{Call, CallKind, Derivation, Price, Received, Spender, Spent, Taking, Visuals, transcription::transcribe};

/// How the kind of every reading begins, whatever its version.
pub(crate) const READING: &str = "text";
const MEMORY_PATIENCE: Duration = Duration::from_secs(120);

/// Counts what passes through a [`Extractor`].
pub trait Observer: Send + Sync {
    fn received(&self, _bytes: u64) {}

    /// `took` includes the wait for a worker.
    fn extracted(&self, _failure: Option<&Error>, _took: Duration) {}

    /// Of the embedding or the transcription service.
    fn called(&self, _call: Call) {}
}

/// Counts nothing.
impl Observer for () {}

#[derive(Clone)]
pub struct Extractor {
    workers: Arc<Workers>,
    observer: Arc<dyn Observer>,
    memory: MemoryBudget,
    cores: Cores,
    owner: Option<Did>,
    door: Door,
}

impl Extractor {
    pub fn new(workers: Workers, observer: Arc<dyn Observer>, memory: MemoryBudget) -> Self {
        Self {
            workers: Arc::new(workers),
            observer,
            memory,
            cores: Cores::default(),
            owner: None,
            door: Door::named("server"),
        }
    }

    /// The same, reading only those files within a file whose type is one of these patterns.
    pub(crate) fn admitting(&self, door: &Door, member_types: &[String]) -> Self {
        Self { workers: self.workers.admitting(member_types).into(), door: door.clone(), ..self.clone() }
    }

    pub(crate) fn for_owner(&self, owner: &Did) -> Self {
        Self {
            workers: self.workers.for_owner(owner.as_str()).into(),
            cores: self.cores.of(owner),
            owner: Some(owner.clone()),
            ..self.clone()
        }
    }

    pub fn cores(&self) -> &Cores {
        &self.cores
    }

    pub(crate) fn allowance(&self) -> Allowance {
        self.memory.allowance(self.owner.as_ref(), MEMORY_PATIENCE)
    }

    pub(crate) fn spend(&self, kind: CallKind, model: &str, price: Option<Price>, spent: Spent) {
        if let Some(user) = self.owner.clone() {
            let spender = Spender { user, door: self.door.clone() };
            self.observer.called(Call { spender, kind, model: model.to_owned(), price, spent });
        }
    }

    /// Whether a file of this type goes to a model as a picture, itself or as a copy.
    pub fn is_picture(&self, mime_type: &MediaType) -> bool {
        mime_type.is_image() || self.workers.reader().converts(mime_type)
    }

    /// Starts a worker, so that the first file does not wait for one. Gives what it cannot be kept from.
    pub async fn warm(&self) -> Result<Vec<String>> {
        self.workers.warm().await
    }

    /// Every type, or pattern of types, that is read as text.
    pub fn types(&self) -> Vec<String> {
        self.workers.types()
    }

    /// Refuses a type that is no image and that nothing reads.
    pub fn check_type(&self, mime_type: &MediaType) -> Result<()> {
        self.workers.check_type(mime_type)
    }

    /// The bytes decide the type, then the name, then the client's `label`.
    pub async fn identify(&self, spool: Spool, name: FileName, label: Option<String>) -> Result<Received> {
        self.observer.received(spool.size);
        let workers = self.workers.clone();
        let hints = (name.clone(), label.clone());
        let found = spool.inspect(move |mut file| workers.detect(&mut file, &hints.0, hints.1.as_deref())).await?;
        let blob = BlobRef::new(spool.cid, MediaType::BINARY, spool.size);
        let mut received = Received { name, blob, spool, taking: Taking::AsItIs };
        received.blob.mime_type = match found {
            Some(mime_type) => mime_type,
            None => match self.workers.detect_within(&received, label).await {
                // One that kills its worker can still be kept.
                Err(error) if error.kind() == attachd_core::ErrorKind::Unreadable => MediaType::BINARY,
                mime_type => mime_type?,
            },
        };
        Ok(received)
    }

    /// Has a worker read all of a file. Nothing is kept.
    pub async fn extract(&self, file: &dyn Blob, on_stage: OnStage<'_>) -> Result<Extraction> {
        let mut notes = String::new();
        loop {
            let extraction = self.extract_more(file, &notes, on_stage).await?;
            match &extraction.more {
                Some(more) => notes += more,
                None => return Ok(extraction),
            }
        }
    }

    /// Reads a file, but of a long scan only one stretch more than OCR's `notes` have.
    pub(crate) async fn extract_more(&self, file: &dyn Blob, notes: &str, on_stage: OnStage<'_>) -> Result<Extraction> {
        let began = Instant::now();
        let extraction = match self.workers.transcription(&file.reference().mime_type) {
            Some(service) => transcribe(file, service, self, on_stage).await,
            None => self.workers.extract(file, notes, on_stage).await,
        };
        if !extraction.as_ref().is_ok_and(|extraction| extraction.more.is_some()) {
            self.observer.extracted(extraction.as_ref().err(), began.elapsed());
        }
        extraction
    }

    /// The checks that need no worker.
    pub(crate) async fn check_readable(&self, received: &Received) -> Result<()> {
        if received.blob.size == 0 {
            return Err(Error::unreadable("The file is empty."));
        }
        if received.taking == Taking::ForCode {
            return Ok(());
        }
        self.check_type(&received.blob.mime_type)?;
        if !received.blob.mime_type.is_image() {
            return Ok(());
        }
        let workers = self.workers.clone();
        received.spool.inspect(move |mut file| Ok(workers.reader().check_image(&mut file))).await?
    }

    /// The pages or pictures of a file that show more than its text says. Nothing is kept.
    pub async fn visuals(&self, file: &dyn Blob, outline: &Outline) -> Result<Visuals> {
        let mime_type = &file.reference().mime_type;
        if *mime_type == MediaType::PDF && !outline.is_surveyed {
            return Ok(Visuals::of(outline, Some(&self.workers.survey(file).await?)));
        }
        let has_pages =
            *mime_type == MediaType::PDF || self.workers.reader().printed(mime_type) == Some(Printed::Pages);
        Ok(Visuals::of(outline, has_pages.then_some(outline)))
    }

    /// Has a worker draw views of one kind. Nothing is kept.
    pub async fn draw(&self, file: &dyn Blob, views: Vec<View>, fit: Fit) -> Result<Vec<Result<Drawn>>> {
        self.workers.draw(file, views, fit).await
    }

    /// How each page of a PDF is read.
    pub async fn explain(&self, file: &dyn Blob, fit: Fit) -> Result<Vec<Explained>> {
        if file.reference().mime_type != MediaType::PDF {
            return Err(Error::invalid("Only a PDF's reading can be explained."));
        }
        self.workers.explain(file, fit).await
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.workers
    }

    /// Names a file's outline where its reading is not kept.
    pub(crate) fn outline_of(&self, file: &BlobRef) -> Derivation {
        Derivation { source: file.cid, kind: format!("outline {}", self.workers.version(&file.mime_type)) }
    }

    /// The name under which a reading is kept. It changes whenever the reading might.
    pub(crate) fn kind_of_reading(&self, mime_type: &MediaType) -> String {
        format!("{READING} {}", self.workers.version(mime_type))
    }
}
