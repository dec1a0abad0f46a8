//! The turn: ask the model, run the tools that it calls, and ask again.

use std::{sync::Arc, time::Duration};

use attachd_core::{Cid, Error, Message, Notice, Part, Result};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{
    Files, Model, ModelSettings, ProviderKind, Reply, Sampling, Sandbox, SandboxSettings, Tool,
    prompt::Prompter,
    providers::{Chunk, End, Fault, Stop},
    request::{Call, Request},
    sandbox::Sessions,
    tools::Toolbox,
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
    /// Requests to the model in one turn.
    pub max_steps: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timeout_seconds: 600, retries: 3, max_steps: 16 }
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
    /// Whether a model that takes tools is given attachd's own.
    pub own_tools: bool,
    /// Names the conversation, whose sandbox lasts from turn to turn.
    pub session: Option<String>,
    /// Attachments in the history that the user may no longer read.
    pub withheld: Vec<Cid>,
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
    sessions: Sessions,
    settings: Settings,
}

impl Agent {
    pub fn new(
        models: &[ModelSettings],
        settings: Settings,
        limits: SandboxSettings,
        sandbox: Box<dyn Sandbox>,
    ) -> Result<Self> {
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
        Ok(Self { models, preview, sessions: Sessions::new(limits, sandbox), settings })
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

    /// The data libraries that the sandbox has, or why there is no sandbox.
    pub async fn sandbox_libraries(&self) -> Result<&[String]> {
        self.sessions.libraries().await
    }

    /// Ends the sandbox of a conversation that is gone.
    pub fn end_session(&self, session: &str) {
        self.sessions.end(session);
    }

    pub fn end_idle_sessions(&self) {
        self.sessions.end_idle();
    }

    /// Writes the reply. To cancel, drop the future.
    pub async fn run(&self, mut turn: Turn<'_>, reply: &mut Reply<'_>) -> Result<Finish> {
        turn.model.check_key()?;
        if let (Some(most), None) = (turn.model.max_output_tokens, Request::max_tokens(&turn.sampling)) {
            turn.sampling.insert("max_tokens".to_owned(), most.into());
        }
        let mut toolbox = Toolbox::new(&turn, &self.sessions).await;
        let mut prompter = Prompter::new(&turn, toolbox.offered.clone())?;
        for steps_left in (0..self.settings.max_steps).rev() {
            let End { mut calls, stop, .. } = self.step(turn.model, &mut prompter, reply).await?;
            if calls.is_empty() || stop != Stop::Natural {
                return Ok(finish(stop, reply));
            }
            // The caller cannot send back the answers of our tools, so the model must ask for those again.
            let is_callers = |call: &Call| turn.caller_tools.iter().any(|tool| tool.name == call.name);
            let for_caller = calls.iter().any(is_callers);
            calls.retain(|call| is_callers(call) == for_caller);
            if steps_left == 0 && !for_caller {
                break;
            }
            for call in &mut calls {
                give_id(call, turn.history.iter().flat_map(|message| &message.parts).chain(reply.parts()));
                prompter.signatures.extend(call.signatures.take().map(|signatures| (call.id.clone(), signatures)));
                let input = call.arguments.as_str().map_or_else(|| call.arguments.to_string(), str::to_owned);
                reply.push(Part::tool_call(call.id.clone(), call.name.clone(), input));
            }
            if for_caller {
                return Ok(Finish::CallerTools);
            }
            for call in calls {
                let mut outcome = toolbox.run(&call, reply).await;
                if steps_left == 1 {
                    outcome.output += "\n[No more tool calls are allowed. Answer with what you have.]";
                }
                reply.push(Part::tool_result(call.id, outcome.output, outcome.failed));
                outcome.files.into_iter().for_each(|file| reply.push(file));
            }
        }
        let message = format!(
            "The reply stops here: the model was still calling tools at the limit of {} steps.",
            self.settings.max_steps
        );
        reply.notice(Notice::new("step_limit", message));
        Ok(Finish::Length)
    }

    /// One request. If the provider counts more tokens than were estimated, it is made again, smaller.
    async fn step(&self, model: &Model, prompter: &mut Prompter<'_>, reply: &mut Reply<'_>) -> Result<End> {
        loop {
            let request = prompter.build(reply).await?;
            match self.ask(model, &request, reply).await {
                Err(fault) if fault.is_overflow() && prompter.shrink() => {}
                other => return other.map_err(|fault| fault.explain(model, &request)),
            }
        }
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

/// Gives a call an id that every provider takes back, and that no earlier call has.
fn give_id<'a>(call: &mut Call, mut earlier: impl Iterator<Item = &'a Part>) {
    let is_plain =
        (1..=40).contains(&call.id.len()) && call.id.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
    if !is_plain || earlier.any(|part| matches!(part, Part::ToolCall(other) if other.call_id == call.id)) {
        call.id = format!("call_{:016x}", rand::random::<u64>());
    }
}
