//! A JSON body, which draws on the memory budget as it arrives. The inline files in it go to the spool instead.

use std::sync::Arc;

use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_documents::bounded;
use attachd_limits::{Allowance, Cores};
use attachd_store::Spool;
use axum::extract::{FromRequest, Request};
use bytes::{Buf, Bytes};
use futures::{SinkExt, StreamExt, TryStreamExt, channel::mpsc};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    admission, body,
    error::ApiError,
    fields::{MAX_FILES, MAX_REQUEST_BYTES},
    scanning::{Decoder, Scanner},
    values::{self, COST_OF_BYTE, COST_OF_TOKEN, QUICK_BYTES},
};
use crate::{App, account::Account};

const MAX_VALUES: usize = 1_000_000;
/// Up to this, a body is drawn for by the length that it announces. Many that each drew as they grew could fill the
/// budget, with none able to end.
const FORESEEN_BYTES: u64 = 8 << 20;
/// A shorter file stays in the JSON.
const SPOOLED_BYTES: usize = 256 << 10;
/// Stands for a file, with its number after it.
const STAND_IN: &str = "attachd-spooled:";

/// A JSON body of at most `MOST` bytes, whatever type it is labelled with. An empty body is `{}`.
pub(super) struct JsonBody<T, const MOST: u64 = { 8 << 20 }>(pub(super) T);

/// A whole conversation with its inline files, from a caller whose [`Account`] has been extracted.
pub(super) struct Conversation {
    pub(super) fields: Map<String, Value>,
    pub(super) files: InlineFiles,
}

#[derive(Clone, Default)]
pub(super) struct InlineFiles(Arc<[InlineFile]>);

#[derive(Clone)]
pub(super) struct InlineFile {
    /// The type in its data URL.
    pub(super) label: Option<String>,
    /// Nothing, if it is not base64.
    pub(super) spool: Option<Spool>,
}

impl InlineFiles {
    /// The file that a string of the request stands for, if it does.
    pub(super) fn get(&self, text: &str) -> Option<InlineFile> {
        self.0.get(text.strip_prefix(STAND_IN)?.parse::<usize>().ok()?).cloned()
    }
}

impl<T: DeserializeOwned + Send + 'static, const MOST: u64> FromRequest<App> for JsonBody<T, MOST> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let reader = Reader::whole(request, MOST, app).await?;
        Ok(Self(reader.finish(|json| parse(&json)).await?))
    }
}

impl FromRequest<App> for Conversation {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let account = request.extensions().get::<Account>().cloned();
        let mut reader = Reader::of(request, MAX_REQUEST_BYTES, app)?;
        let files = InlineFiles(reader.read(account.as_ref()).await?.into());
        reader.draw(reader.scanner.tokens).await?;
        Ok(reader.finish(move |json| Ok(Self { fields: parse(&json)?, files })).await?)
    }
}

/// For a library that parses a body itself: the bytes, once their tree has been drawn for.
pub(super) async fn checked(request: Request, most: u64, app: &App) -> Result<Vec<u8>> {
    let reader = Reader::whole(request, most, app).await?;
    reader.finish(|json| values::check(&json, MAX_VALUES).map(|()| json)).await
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    values::check(bytes, MAX_VALUES)?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut json = serde_json::Deserializer::from_slice(if json.is_empty() { b"{}" } else { json });
    let value = serde_path_to_error::deserialize(&mut json).map_err(wrong_json)?;
    json.end().map_err(|error| Error::invalid(format!("The request's JSON is wrong: {error}")))?;
    Ok(value)
}

fn with_limit(error: Error) -> Error {
    if error.kind() != ErrorKind::PayloadTooLarge {
        return error;
    }
    Error::new(error.kind(), format!("{error} JSON may have at most {MAX_VALUES} values, and fewer by memory_mb."))
}

fn wrong_json(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    // serde quotes the value, which may be a whole file.
    let cause: String = error.inner().to_string().chars().take(200).collect();
    match error.path().to_string().as_str() {
        "." | "?" => Error::invalid(format!("The request's JSON is wrong: {cause}")),
        field => Error::invalid(format!("The request's JSON is wrong at {field}: {cause}")).with_field(field),
    }
}

struct Reader {
    body: ByteStream,
    /// What has come and is not scanned yet.
    chunk: Bytes,
    json: Vec<u8>,
    scanner: Scanner,
    memory: Allowance,
    cores: Cores,
    /// How many of the announced bytes have not arrived.
    to_come: u64,
}

impl Reader {
    fn of(request: Request, most: u64, app: &App) -> Result<Self> {
        body::check_length(request.headers(), "request", most)?;
        let memory = admission::allowance(request.extensions())?;
        let account = request.extensions().get::<Account>();
        let cores = account.map_or(app.library.extractor().cores(), |account| account.documents.cores()).clone();
        let to_come = body::announced_length(request.headers());
        let body = bounded(body::stream(request.into_body()), "request", most);
        Ok(Self { body, chunk: Bytes::new(), json: Vec::new(), scanner: Scanner::default(), memory, cores, to_come })
    }

    /// One that has read all of a body with no inline files, and drawn for its tree.
    async fn whole(request: Request, most: u64, app: &App) -> Result<Self> {
        let mut reader = Self::of(request, most, app)?;
        reader.read(None).await?;
        reader.draw(reader.scanner.tokens).await?;
        Ok(reader)
    }

    /// Draws for the bytes that have come, and for a tree of so many keys and values.
    fn draw(&self, tokens: u64) -> impl Future<Output = Result<()>> + use<> {
        let held = self.json.len() as u64;
        // Until then, what is coming may be a file.
        let is_text = self.json.len() > 2 * SPOOLED_BYTES;
        let foreseen = if is_text { (held + self.chunk.len() as u64 + self.to_come).min(FORESEEN_BYTES) } else { 0 };
        let memory = self.memory.clone();
        let bytes = (COST_OF_BYTE * held + COST_OF_TOKEN * tokens).max((COST_OF_BYTE * foreseen).min(memory.most()));
        async move { memory.raise_to(bytes).await.map_err(with_limit) }
    }

    async fn finish<T: Send + 'static>(self, work: impl FnOnce(Vec<u8>) -> Result<T> + Send + 'static) -> Result<T> {
        let Self { json, cores, .. } = self;
        if json.len() < QUICK_BYTES { work(json) } else { cores.run(move || work(json)).await? }
    }

    /// False at the end.
    async fn fill(&mut self) -> Result<bool> {
        while self.chunk.is_empty() {
            let Some(chunk) = self.body.try_next().await? else { return Ok(false) };
            self.to_come = self.to_come.saturating_sub(chunk.len() as u64);
            self.chunk = chunk;
        }
        Ok(true)
    }

    /// With an account, inline files go to its spool.
    async fn read(&mut self, account: Option<&Account>) -> Result<Vec<InlineFile>> {
        let mut files = Vec::new();
        while self.fill().await? {
            let scanned = self.json.len();
            self.json.extend(self.chunk.split_to(self.chunk.len().min(SPOOLED_BYTES)));
            self.scanner.scan(&self.json, scanned);
            if let Some((account, inline)) = account.zip(self.scanner.inline_file(&self.json, SPOOLED_BYTES)) {
                if files.len() == MAX_FILES {
                    return Err(Error::new(ErrorKind::PayloadTooLarge, "The request has too many files."));
                }
                let begun = self.json.split_off(inline.data_at);
                self.json.truncate(inline.string_at);
                self.json.extend(format!("{STAND_IN}{}\"", files.len()).bytes());
                self.scanner.end_string();
                files.push(InlineFile { label: inline.label, spool: self.spool(account, &begun).await? });
            }
            self.draw(0).await?;
        }
        Ok(files)
    }

    /// Reads on to the end of the string.
    async fn spool(&mut self, account: &Account, begun: &[u8]) -> Result<Option<Spool>> {
        let (mut sender, decoded) = mpsc::channel(1);
        let feed = async move {
            let mut decoder = Decoder::default();
            let mut end = decoder.take(begun);
            loop {
                let _ = sender.send(Ok(decoder.decoded(end.is_some()).into())).await;
                if end.is_some() || !self.fill().await? {
                    return Ok::<_, Error>(decoder.is_sound);
                }
                end = decoder.take(&self.chunk);
                self.chunk.advance(end.unwrap_or(self.chunk.len()));
            }
        };
        let (is_sound, spool) = tokio::join!(feed, account.documents.spool(decoded.boxed(), "file", MAX_REQUEST_BYTES));
        Ok(is_sound?.then_some(spool?))
    }
}
