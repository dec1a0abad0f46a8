//! A service that speaks OpenAI's `POST /audio/transcriptions`.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_read::Piece;
use attachd_worker::Transcription;
use reqwest::{
    StatusCode,
    header::RETRY_AFTER,
    multipart::{Form, Part},
};
use serde::Deserialize;

use crate::service::{Address, SERVICE_FAILED};

const TIMEOUT: Duration = Duration::from_secs(600);
const RETRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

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
    format: &'static str,
}

/// No error has the service's own words, which may quote the recording.
fn unavailable(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("The transcription service {why}.")).with_code(SERVICE_FAILED)
}

impl<'a> Service<'a> {
    pub(super) fn new(settings: &'a Transcription) -> Result<Self> {
        Ok(Self { settings, http: crate::service::client(TIMEOUT)?, format: "verbose_json" })
    }

    /// Tries again while the service's failure may pass.
    pub(super) async fn transcribe(&mut self, piece: &Piece) -> Result<Transcript> {
        for retry in 0..RETRIES {
            match self.attempt(piece).await {
                Err(error) if error.kind() == ErrorKind::Unavailable && error.retry_after().is_some() => {
                    let wait = error.retry_after().unwrap_or_default().max(Duration::from_millis(500 << retry));
                    tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
                }
                answer => return answer,
            }
        }
        self.attempt(piece).await
    }

    async fn attempt(&mut self, piece: &Piece) -> Result<Transcript> {
        let mut response = self.send(piece).await?;
        let is_refused = |status| matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY);
        // Models that give no times refuse the format that has them.
        if is_refused(response.status()) && std::mem::replace(&mut self.format, "json") != "json" {
            response = self.send(piece).await?;
        }
        let status = response.status();
        let wait = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        match status {
            _ if status.is_success() => response.json().await.map_err(|_| unavailable("gave no transcript")),
            _ if is_refused(status) => {
                Err(Error::unreadable("The transcription service could not read the recording."))
            }
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                Err(unavailable(&format!("answered {status}")).with_retry_after(Duration::from_secs(wait.unwrap_or(1))))
            }
            _ => Err(unavailable(&format!("answered {status}. Check ingest.transcription"))),
        }
    }

    async fn send(&self, piece: &Piece) -> Result<reqwest::Response> {
        let Transcription { model, base_url, api_key_env, .. } = self.settings;
        let file = Part::stream_with_length(piece.bytes.clone(), piece.size as u64)
            .file_name(format!("audio.{}", piece.extension));
        let form = Form::new().text("model", model.clone()).text("response_format", self.format).part("file", file);
        let address = Address { base_url: base_url.as_ref(), api_key_env: api_key_env.as_deref() };
        let request = address.post(&self.http, "audio/transcriptions");
        let request = request.map_err(|variable| unavailable(&format!("has no key. Set {variable}")))?;
        let unreachable = |_| unavailable("could not be reached").with_retry_after(Duration::from_secs(1));
        request.multipart(form).send().await.map_err(unreachable)
    }
}
