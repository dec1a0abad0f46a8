//! The turn: ask the model, run the tools that it calls, and ask again.

use std::{sync::Arc, time::Duration};

use attachd_core::{Error, Message, Notice, Result};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{
    Files, Model, ModelSettings, ProviderKind, Reply, Sampling, Tool, prompt,
    providers::{Chunk, End, Fault, Stop},
    request::Request,
};

/// The most text that one step of a model may write.
const MAX_REPLY_BYTES: usize = 8 << 20;

/// The `turns` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub timeout_seconds: u64,
    /// Further tries of a request that a provider answers with 429 or 5xx, or not at all.
    pub retries: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timeout_seconds: 600, retries: 3 }
    }
}

/// What a turn works from.
pub struct Turn<'a> {
    pub model: &'a Model,
    pub files: &'a dyn Files,
    /// Oldest first, ending with what is to be answered.
    pub history: Vec<Message>,
    /// The caller's system prompt.
    pub instructions: Option<String>,
    pub sampling: Sampling,
    /// Tools that the caller runs. A call of one ends the turn.
    pub caller_tools: Vec<Tool>,
}

/// Why a turn that did not fail ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    Stop,
    Length,
    Filtered,
    CallerTools,
}

pub struct Agent {
    models: Vec<Arc<Model>>,
    preview: Arc<Model>,
    settings: Settings,
}

impl Agent {
    pub fn new(models: &[ModelSettings], settings: Settings) -> Result<Self> {
        // A redirect would take the key and the files to a host that the operator did not name.
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .redirect(reqwest::redirect::Policy::none());
        let http = http.build().map_err(Error::internal)?;
        let preview =
            ModelSettings { id: "preview".to_owned(), provider: ProviderKind::Preview, ..ModelSettings::default() };
        let preview = Arc::new(Model::new(&preview, &http)?);
        let mut models =
            models.iter().map(|model| Model::new(model, &http).map(Arc::new)).collect::<Result<Vec<_>>>()?;
        if models.is_empty() {
            models.push(preview.clone());
        }
        Ok(Self { models, preview, settings })
    }

    /// The models on offer. The first is the default.
    pub fn models(&self) -> &[Arc<Model>] {
        &self.models
    }

    /// The model with this id, or the default. `preview` is always there to be asked for.
    pub fn model(&self, id: Option<&str>) -> Result<Arc<Model>> {
        let found = self.models.iter().chain([&self.preview]).find(|model| id.is_none_or(|id| model.id == id));
        found.cloned().ok_or_else(|| {
            let known: Vec<&str> = self.models.iter().map(|model| model.id.as_str()).collect();
            Error::invalid(format!("There is no such model. This server has: {}.", known.join(", ")))
        })
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout_seconds)
    }

    /// Writes the reply. To cancel, drop the future.
    pub async fn run(&self, mut turn: Turn<'_>, reply: &mut Reply<'_>) -> Result<Finish> {
        turn.model.check_key()?;
        if let (Some(most), None) = (turn.model.max_output_tokens, Request::max_tokens(&turn.sampling)) {
            turn.sampling.insert("max_tokens".to_owned(), most.into());
        }
        let request = prompt::build(&turn).await?;
        let end = self.ask(turn.model, &request, reply).await.map_err(|fault| fault.explain(turn.model, &request))?;
        Ok(finish(end.stop, reply))
    }

    /// Streams one step into the reply. A failed request is tried again only while nothing has been written.
    async fn ask(&self, model: &Model, request: &Request, reply: &mut Reply<'_>) -> Result<End, Fault> {
        let mut attempt = 0;
        loop {
            let mut written = 0;
            let step = async {
                let mut chunks = model.provider.stream(request).await?;
                while let Some(chunk) = chunks.try_next().await? {
                    match chunk {
                        Chunk::End(end) => return Ok(end),
                        Chunk::Text(_) if written > MAX_REPLY_BYTES => {
                            return Ok(End { stop: Stop::Length, ..End::default() });
                        }
                        Chunk::Text(text) if text.is_empty() => {}
                        Chunk::Text(text) => {
                            written += text.len();
                            reply.write(&text);
                        }
                    }
                }
                Err(Fault::Broken)
            };
            let fault = match step.await {
                Ok(end) => {
                    reply.end_text();
                    end.usage.into_iter().for_each(|usage| reply.count(usage));
                    return Ok(end);
                }
                Err(fault) => fault,
            };
            match fault.backoff(attempt).filter(|_| written == 0 && attempt < self.settings.retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(fault),
            }
            attempt += 1;
        }
    }
}

fn finish(stop: Stop, reply: &mut Reply<'_>) -> Finish {
    match stop {
        Stop::Natural => Finish::Stop,
        Stop::Length => {
            reply.notice(Notice::new("reply_cut", "The reply stops here because it reached the model's output limit."));
            Finish::Length
        }
        Stop::Filtered => {
            reply.notice(Notice::new("reply_filtered", "The provider's content filter stopped the reply."));
            Finish::Filtered
        }
    }
}
