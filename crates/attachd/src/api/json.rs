//! A JSON body, which draws on the memory budget as it arrives. The inline files in it go to the spool instead.

use std::sync::Arc;

use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_documents::{Spool, bounded};
use axum::extract::{FromRequest, Request};
use bytes::{Buf, Bytes};
use futures::{SinkExt, StreamExt, TryStreamExt, channel::mpsc};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{body, error::ApiError, fields::MAX_REQUEST_BYTES};
use crate::{account::Account, memory::Allowance};

const MAX_VALUES: usize = 1_000_000;
/// What a byte of text, and a key or a value, come to when they are parsed and passed on.
const COST_OF_BYTE: u64 = 5;
const COST_OF_TOKEN: u64 = 250;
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

impl<S: Sync, T: DeserializeOwned + Send + 'static, const MOST: u64> FromRequest<S> for JsonBody<T, MOST> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let mut reader = Reader::of(request, MOST)?;
        reader.read(None).await?;
        Ok(Self(parse(reader.json).await?))
    }
}

impl<S: Sync> FromRequest<S> for Conversation {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let account = request.extensions().get::<Account>().cloned();
        let mut reader = Reader::of(request, MAX_REQUEST_BYTES)?;
        let files = reader.read(account.as_ref()).await?;
        Ok(Self { fields: parse(reader.json).await?, files: InlineFiles(files.into()) })
    }
}

async fn parse<T: DeserializeOwned + Send + 'static>(bytes: Vec<u8>) -> Result<T> {
    let is_small = bytes.len() < 64 << 10;
    let work = move || {
        body::check_values(&bytes, MAX_VALUES)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut json = serde_json::Deserializer::from_slice(if json.is_empty() { b"{}" } else { json });
        let value = serde_path_to_error::deserialize(&mut json).map_err(wrong_json)?;
        json.end().map_err(|error| Error::invalid(format!("The request's JSON is wrong: {error}")))?;
        Ok(value)
    };
    if is_small { work() } else { tokio::task::spawn_blocking(work).await.map_err(Error::internal)? }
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
    scanner: super::scanning::Scanner,
    memory: Allowance,
}

impl Reader {
    fn of(request: Request, most: u64) -> Result<Self> {
        body::check_length(request.headers(), "request", most)?;
        let memory = request
            .extensions()
            .get::<Allowance>()
            .cloned()
            .ok_or_else(|| Error::internal("A request has no allowance."))?;
        let body = bounded(body::stream(request.into_body()), "request", most);
        Ok(Self { body, chunk: Bytes::new(), json: Vec::new(), scanner: Default::default(), memory })
    }

    /// False at the end.
    async fn fill(&mut self) -> Result<bool> {
        while self.chunk.is_empty() {
            let Some(chunk) = self.body.try_next().await? else { return Ok(false) };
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
                if files.len() == super::fields::MAX_FILES {
                    return Err(Error::new(ErrorKind::PayloadTooLarge, "The request has too many files."));
                }
                let begun = self.json.split_off(inline.data_at);
                self.json.truncate(inline.string_at);
                self.json.extend(format!("{STAND_IN}{}\"", files.len()).bytes());
                self.scanner.end_string();
                files.push(InlineFile { label: inline.label, spool: self.spool(account, &begun).await? });
            }
            self.memory
                .raise_to(COST_OF_BYTE * self.json.len() as u64 + COST_OF_TOKEN * self.scanner.tokens)
                .await
                .map_err(with_limit)?;
        }
        Ok(files)
    }

    /// Reads on to the end of the string.
    async fn spool(&mut self, account: &Account, begun: &[u8]) -> Result<Option<Spool>> {
        let (mut sender, decoded) = mpsc::channel(1);
        let feed = async move {
            let mut decoder = super::scanning::Decoder::default();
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
