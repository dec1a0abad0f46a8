//! What the server asks of its workers.

use std::{path::PathBuf, sync::Arc, time::Duration};

use attachd_core::{
    Blob, BlobRef, ByteStream, Error, FileName, Ingester, MediaType, Method, Outline, Result, document::map::Contents,
};
use attachd_limits::collect;
use attachd_read::{
    Drawn, Explained, Fit, Fitted, Piece, PieceLimit, ReadSeek, Reader, View, is_recording, recording_extension,
    recording_types,
};

use crate::{
    OnStage, Settings, Transcription,
    pool::{Order, Pool},
    splitting::split_at,
    wire::{Done, Facts, Job},
};

/// What an ingester found in a file. Its worker is busy until the text has been taken, and then the map taken or
/// dropped.
pub struct Extraction {
    pub method: Method,
    pub outline: Outline,
    pub text: ByteStream,
    pub map: ByteStream,
    /// If OCR has more to read, its notes of what it has read this time.
    pub more: Option<String>,
}

/// Tells types, and has workers extract text, draw pictures and build indexes.
#[derive(Clone)]
pub struct Workers {
    settings: Arc<Settings>,
    /// It is asked only about types and headers.
    reader: Reader,
    pool: Arc<Pool>,
    member_types: Vec<String>,
    /// The user whose share of the workers it draws on.
    owner: String,
}

impl Workers {
    /// `custom` must be what this program gives to [`child::run`](crate::child::run).
    pub fn new(settings: Settings, custom: Vec<Arc<dyn Ingester>>) -> Result<Self> {
        Ok(Self::with_program(settings, custom, std::env::current_exe()?))
    }

    /// As [`Self::new`], with workers that are another program.
    pub fn with_program(settings: Settings, custom: Vec<Arc<dyn Ingester>>, program: PathBuf) -> Self {
        Self {
            pool: Pool::new(&settings, program),
            reader: Reader::new(settings.options(), custom),
            settings: settings.into(),
            member_types: Vec::new(),
            owner: String::new(),
        }
    }

    /// The same workers, reading only those files within a file whose type is one of these patterns.
    pub fn admitting(&self, member_types: &[String]) -> Self {
        Self { member_types: member_types.to_vec(), ..self.clone() }
    }

    pub fn for_owner(&self, owner: &str) -> Self {
        Self { owner: owner.to_owned(), ..self.clone() }
    }

    /// For what it knows of types. No file is to be read with it.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Starts a worker, so that the first file does not wait for one. Gives what it cannot be kept from.
    pub async fn warm(&self) -> Result<Vec<String>> {
        self.pool.warm().await
    }

    /// A file's real type: the bytes decide, then the name, then the declared label. Nothing, if it is a container,
    /// which is for [`Self::detect_within`].
    pub fn detect(
        &self,
        file: &mut dyn ReadSeek,
        name: &FileName,
        label: Option<&str>,
    ) -> std::io::Result<Option<MediaType>> {
        if attachd_read::is_container(file)? {
            return Ok(None);
        }
        self.reader.detect(file, name, label).map(Some)
    }

    pub async fn detect_within(&self, file: &dyn Blob, label: Option<String>) -> Result<MediaType> {
        match self.run(Job::Detect { name: file.name().cloned().unwrap_or_default(), label }, file).await? {
            (Done::Type(mime_type), _) => Ok(mime_type),
            _ => Err(other_answer()),
        }
    }

    /// Every type, or pattern of types, that is read as text.
    pub fn types(&self) -> Vec<String> {
        let recordings = recording_types().filter(|_| self.settings.transcription.is_some());
        self.reader.types().into_iter().chain(recordings.map(str::to_owned)).collect()
    }

    /// The service for a file of this type, if it is a recording that no operator's ingester is for.
    pub fn transcription(&self, mime_type: &MediaType) -> Option<&Transcription> {
        let is_left = is_recording(mime_type) && self.reader.attempts(mime_type).is_empty();
        self.settings.transcription.as_ref().filter(|_| is_left)
    }

    /// Refuses a type that is no picture and that nothing reads.
    pub fn check_type(&self, mime_type: &MediaType) -> Result<()> {
        if self.transcription(mime_type).is_some() { Ok(()) } else { self.reader.check_type(mime_type) }
    }

    /// Changes whenever the text for a file of this type might.
    pub fn version(&self, mime_type: &MediaType) -> String {
        let each = self.reader.attempts(mime_type).into_iter().map(|attempt| format!(" {attempt}"));
        let service = self.transcription(mime_type).map(|service| format!(" transcript@1 {}", service.model));
        let only = self.member_types.iter().map(|pattern| format!(" only:{pattern}"));
        format!("{mime_type}{}", each.chain(service).chain(only).collect::<String>())
    }

    fn facts(&self, file: &dyn Blob) -> Facts {
        let (mime_type, name) = (file.reference().mime_type.clone(), file.name().cloned().unwrap_or_default());
        Facts { mime_type, name, member_types: self.member_types.clone() }
    }

    /// A file's text and outline, from the first ingester that finds any text.
    ///
    /// OCR reads for some seconds, and goes on from the `notes` of all the times before.
    pub async fn extract(&self, file: &dyn Blob, notes: &str, on_stage: OnStage<'_>) -> Result<Extraction> {
        let mime_type = &file.reference().mime_type;
        self.reader.check_readable(mime_type, file.reference().size)?;
        for attempt in self.reader.attempts(mime_type) {
            let method = attempt.method;
            let read = Job::Read { attempt, file: self.facts(file), notes: notes.to_owned() };
            let size = file.reference().size;
            let (job, seconds) = match method {
                _ if self.reader.only_describes(mime_type, size) => (Job::Describe, self.seconds_for_text(size)),
                Method::Ocr => (read, self.settings.ocr_timeout_seconds),
                _ => (read, self.settings.timeout_seconds),
            };
            let (done, body) = self.run_within(Duration::from_secs(seconds), job, file, on_stage).await?;
            if let Done::Document { outline, text_bytes, more } = done {
                let (text, map) = split_at(body, text_bytes);
                return Ok(Extraction { method, outline, text, map, more });
            }
        }
        Err(self.reader.no_text(mime_type))
    }

    /// Draws views of one kind in one job. Each that cannot be drawn fails by itself, unless it kills the worker.
    pub async fn draw(&self, file: &dyn Blob, views: Vec<View>, fit: Fit) -> Result<Vec<Result<Drawn>>> {
        self.drawings(Job::Draw { file: self.facts(file), views, fit }, file).await
    }

    /// A picture's copy in JPEG or PNG, upright and without metadata, and what that lacks.
    pub async fn convert(&self, file: &dyn Blob) -> Result<(Fitted, Option<String>)> {
        let Drawn { mut tiles, flaw } = self.drawings(Job::Convert, file).await?.pop().ok_or_else(other_answer)??;
        Ok((tiles.pop().ok_or_else(other_answer)?, flaw))
    }

    /// A recording in pieces of at most `most_bytes`.
    pub async fn split(&self, file: &dyn Blob, limit: PieceLimit) -> Result<Vec<Piece>> {
        let BlobRef { mime_type, size, .. } = file.reference();
        let pieces = self.cut(file, limit).await;
        // One that needs no cut, or that cannot be cut here, goes as it is if the service may take it so.
        let goes_whole = *size <= limit.bytes as u64 && !pieces.as_ref().is_ok_and(|pieces| pieces.len() > 1);
        match recording_extension(mime_type).filter(|_| goes_whole) {
            Some(extension) => Ok(vec![Piece::new(0.0, extension, collect(file.read(0..*size).await?).await?)]),
            None => pieces,
        }
    }

    async fn cut(&self, file: &dyn Blob, limit: PieceLimit) -> Result<Vec<Piece>> {
        let job = Job::Split { mime_type: file.reference().mime_type.clone(), limit };
        let limit = Duration::from_secs(self.settings.ocr_timeout_seconds);
        let (Done::Pieces(mut pieces), body) = self.run_within(limit, job, file, &|_| {}).await? else {
            return Err(other_answer());
        };
        let mut bytes = collect(body).await?;
        pieces.iter_mut().for_each(|piece| piece.bytes = bytes.split_to(piece.size.min(bytes.len())));
        Ok(pieces)
    }

    async fn drawings(&self, job: Job, file: &dyn Blob) -> Result<Vec<Result<Drawn>>> {
        let (Done::Drawn(mut drawings), body) = self.run(job, file).await? else { return Err(other_answer()) };
        let mut bytes = collect(body).await?;
        drawings.iter_mut().flatten().for_each(|drawn| drawn.take_bytes(&mut bytes));
        Ok(drawings.into_iter().map(|drawn| drawn.map_err(Error::unreadable)).collect())
    }

    /// The text that OCR finds in a document's picture.
    pub async fn recognise(&self, file: &dyn Blob, number: usize) -> Result<ByteStream> {
        let job = Job::Recognise { file: self.facts(file), number };
        Ok(self.run(job, file).await?.1)
    }

    /// An Office file as a PDF.
    pub async fn print(&self, file: &dyn Blob) -> Result<ByteStream> {
        Ok(self.run(Job::Print(file.reference().mime_type.clone()), file).await?.1)
    }

    /// An xlsx with its formulas' results. Nothing, if it has none.
    pub async fn recalculate(&self, workbook: &dyn Blob) -> Result<Option<bytes::Bytes>> {
        Ok(Some(collect(self.run(Job::Recalculate, workbook).await?.1).await?).filter(|it| !it.is_empty()))
    }

    /// What the pages of a PDF look like.
    pub async fn survey(&self, pdf: &dyn Blob) -> Result<Outline> {
        match self.run(Job::Survey, pdf).await? {
            (Done::Survey(survey), _) => Ok(survey),
            _ => Err(other_answer()),
        }
    }

    /// How each page of a PDF is read.
    pub async fn explain(&self, pdf: &dyn Blob, fit: Fit) -> Result<Vec<Explained>> {
        serde_json::from_slice(&collect(self.run(Job::Explain(fit), pdf).await?.1).await?).map_err(Error::internal)
    }

    /// A map for a text that has none.
    pub async fn map(&self, text: &dyn Blob) -> Result<ByteStream> {
        self.run_on_text(Job::Map, text).await
    }

    /// The search index of a text.
    pub async fn index(&self, text: &dyn Blob, contents: Contents) -> Result<ByteStream> {
        self.run_on_text(Job::Index(contents), text).await
    }

    /// The longest text takes longer than a file may, and is no parser's fault.
    fn seconds_for_text(&self, size: u64) -> u64 {
        self.settings.timeout_seconds.max(60) + (size >> 20)
    }

    async fn run_on_text(&self, job: Job, text: &dyn Blob) -> Result<ByteStream> {
        let limit = Duration::from_secs(self.seconds_for_text(text.reference().size));
        Ok(self.run_within(limit, job, text, &|_| {}).await?.1)
    }

    async fn run_within(
        &self,
        limit: Duration,
        job: Job,
        file: &dyn Blob,
        on_stage: OnStage<'_>,
    ) -> Result<(Done, ByteStream)> {
        self.pool.run(Order { job, file, owner: &self.owner, limit, on_stage }).await
    }

    async fn run(&self, job: Job, file: &dyn Blob) -> Result<(Done, ByteStream)> {
        self.run_within(Duration::from_secs(self.settings.timeout_seconds), job, file, &|_| {}).await
    }
}

fn other_answer() -> Error {
    Error::internal("A worker answered another question.")
}
