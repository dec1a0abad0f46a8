//! A service that speaks OpenAI's `POST /audio/transcriptions`.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_outbound::retrying;
use attachd_read::Piece;
use attachd_worker::Transcription;
use reqwest::{
    StatusCode,
    multipart::{Form, Part},
};
use serde::Deserialize;

use crate::service::{Address, SERVICE_FAILED, USUAL_WAIT, again, wait_after};

const TIMEOUT: Duration = Duration::from_secs(600);
const RETRIES: u32 = 4;

#[derive(Deserialize)]
pub(super) struct Transcript {
    pub(super) text: String,
    /// Some models count seconds instead of tokens.
    #[serde(default)]
    pub(super) usage: serde_json::Value,
    /// Not every model gives them.
    pub(super) segments: Option<Vec<Segment>>,
}

#[derive(Deserialize)]
pub(super) struct Segment {
    /// In seconds, from the start of its piece.
    pub(super) start: f64,
    pub(super) text: String,
}

pub(super) struct Service<'a> {
    settings: &'a Transcription,
    http: reqwest::Client,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Times {
    Asked,
    NotAsked,
}

/// No error has the service's own words, which may quote the recording.
fn unavailable(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("The transcription service {why}.")).with_code(SERVICE_FAILED)
}

impl<'a> Service<'a> {
    pub(super) fn new(settings: &'a Transcription) -> Result<Self> {
        Ok(Self { settings, http: crate::service::client(TIMEOUT)? })
    }

    /// Tries again while the service's failure may pass.
    pub(super) async fn transcribe(&self, piece: &Piece, times: Times) -> Result<Option<Transcript>> {
        retrying(RETRIES, || self.attempt(piece, times), again).await
    }

    /// `None` if the service finds fault with the request.
    pub(super) async fn attempt(&self, piece: &Piece, times: Times) -> Result<Option<Transcript>> {
        let response = self.send(piece, times).await?;
        let status = response.status();
        match wait_after(&response) {
            _ if status.is_success() => response.json().await.map(Some).map_err(|_| unavailable("gave no transcript")),
            _ if matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY) => Ok(None),
            Some(wait) => Err(unavailable(&format!("answered {status}")).with_retry_after(wait)),
            None => Err(unavailable(&format!("answered {status}. Check ingest.transcription"))),
        }
    }

    async fn send(&self, piece: &Piece, times: Times) -> Result<reqwest::Response> {
        let Transcription { model, base_url, api_key_env, .. } = self.settings;
        let file = Part::stream_with_length(piece.bytes.clone(), piece.size as u64)
            .file_name(format!("audio.{}", piece.extension));
        let format = if times == Times::Asked { "verbose_json" } else { "json" };
        let form = Form::new().text("model", model.clone()).text("response_format", format).part("file", file);
        let address = Address { base_url: base_url.as_ref(), api_key_env: api_key_env.as_deref() };
        let request = address.post(&self.http, "audio/transcriptions");
        let request = request.map_err(|variable| unavailable(&format!("has no key. Set {variable}")))?;
        let unreachable = |_| unavailable("could not be reached").with_retry_after(USUAL_WAIT);
        request.multipart(form).send().await.map_err(unreachable)
    }
}
