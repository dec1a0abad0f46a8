//! The models that a local server has, and what it tells of each: Ollama, vLLM, llama.cpp and LM Studio.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use attachd_outbound::Again;
use serde_json::Value;

use super::{Endpoint, Fault, wires::show};
use crate::{ModelSettings, ProviderKind};

/// Ollama sets memory aside for the whole context, so a model is not given all of its own unasked.
const MAX_OLLAMA_CONTEXT: u64 = 16_384;
const MIN_CONTEXT: u64 = 256;
/// The first requests wait for the answers.
const PATIENCE: Duration = Duration::from_secs(2);

/// Each is `None` if the server does not tell.
#[derive(Default)]
pub(crate) struct Abilities {
    pub(crate) context_tokens: Option<usize>,
    pub(crate) vision: Option<bool>,
    pub(crate) tools: Option<bool>,
}

impl Abilities {
    fn of_ollama(about: &Value) -> Self {
        let facts = about["model_info"].as_object().into_iter().flatten();
        let context = facts.filter(|(key, _)| key.ends_with(".context_length")).find_map(|(_, length)| length.as_u64());
        Self {
            context_tokens: context.map(|length| length.clamp(MIN_CONTEXT, MAX_OLLAMA_CONTEXT) as usize),
            vision: can(about, "vision"),
            tools: can(about, "tools"),
        }
    }

    /// The settings of the model `name` of `server`.
    fn settings(self, name: &str, server: &ModelSettings) -> ModelSettings {
        let Self { context_tokens, vision, tools } = self;
        let (id, model) = (name.trim_end_matches(":latest").to_owned(), Some(name.to_owned()));
        ModelSettings { id, model, context_tokens, vision, tools, ..server.clone() }
    }
}

fn can(about: &Value, what: &str) -> Option<bool> {
    about["capabilities"].as_array().map(|all| all.contains(&what.into()))
}

/// The answers of a server that is compatible with OpenAI's. One is null if the server lacks its route.
struct Told {
    listed: Value,
    of_llama_cpp: Value,
    of_lm_studio: Value,
}

impl Told {
    async fn by(endpoint: &Endpoint) -> Option<Self> {
        let listed = answer(endpoint.look_up(endpoint.url("models"), None)).await?;
        // Only a server that may have the other routes is asked for them.
        let (mut of_llama_cpp, mut of_lm_studio) = Default::default();
        match listed["data"][0]["owned_by"].as_str() {
            Some("llamacpp") => of_llama_cpp = answer(endpoint.look_up(endpoint.url("../props"), None)).await?,
            Some("organization_owner") => {
                of_lm_studio = answer(endpoint.look_up(endpoint.url("../api/v0/models"), None)).await?;
            }
            _ => {}
        }
        Some(Self { listed, of_llama_cpp, of_lm_studio })
    }

    fn of(&self, model: &str) -> Abilities {
        let [listed, studio] = [&self.listed, &self.of_lm_studio].map(|list| {
            list["data"].as_array().into_iter().flatten().find(|about| about["id"] == model).unwrap_or(&Value::Null)
        });
        let props = &self.of_llama_cpp;
        // LM Studio's `max_context_length` is more than it loads a model with.
        let contexts = [
            &listed["max_model_len"],
            &props["default_generation_settings"]["n_ctx"],
            &studio["loaded_context_length"],
        ];
        let context = contexts.into_iter().filter_map(Value::as_u64).find(|tokens| *tokens >= MIN_CONTEXT);
        Abilities {
            context_tokens: context.map(|tokens| tokens as usize),
            vision: props["modalities"]["vision"].as_bool().or(studio["type"].as_str().map(|kind| kind == "vlm")),
            tools: props["chat_template_caps"]["supports_tools"].as_bool().or(can(studio, "tool_use")),
        }
    }

    /// The chat models of a server that has told anything of them. LM Studio's loaded ones come first.
    fn models(&self, server: &ModelSettings) -> Vec<ModelSettings> {
        let list = if self.of_lm_studio.is_null() { &self.listed } else { &self.of_lm_studio };
        let chatting = list["data"].as_array().into_iter().flatten().filter(|about| about["type"] != "embeddings");
        let all = chatting.filter_map(|about| about["id"].as_str()).map(|name| self.of(name).settings(name, server));
        let mut told: Vec<_> = all.filter(|model| model.context_tokens.is_some() || model.vision.is_some()).collect();
        told.sort_by_key(|model| model.context_tokens.is_none());
        told
    }
}

/// What the server tells of the endpoint's model. `None` if it does not answer yet.
pub(crate) async fn abilities(kind: ProviderKind, endpoint: &Endpoint) -> Option<Abilities> {
    match kind {
        ProviderKind::Ollama => answer(show(endpoint, &endpoint.model)).await.as_ref().map(Abilities::of_ollama),
        _ => Told::by(endpoint).await.map(|told| told.of(&endpoint.model)),
    }
}

/// Null from a server that refuses the question. `None` from one that is down, or is still loading its model.
async fn answer(question: impl Future<Output = std::result::Result<Value, Fault>>) -> Option<Value> {
    match tokio::time::timeout(PATIENCE, question).await.ok()? {
        Err(fault) if fault.again() != Again::No => None,
        answer => Some(answer.unwrap_or_default()),
    }
}

async fn endpoint_of(server: &ModelSettings) -> Result<Endpoint> {
    Endpoint::new(server, &attachd_outbound::client().build().map_err(Error::internal)?).await
}

/// The models of a local server that is compatible with OpenAI's. Any other service has none.
pub async fn discover_compatible(server: &ModelSettings) -> Result<Vec<ModelSettings>> {
    let endpoint = endpoint_of(server).await?;
    let told = if endpoint.is_home || endpoint.is_azure() { None } else { Told::by(&endpoint).await };
    Ok(told.map(|told| told.models(server)).unwrap_or_default())
}

/// The chat models of the Ollama at `host`, which is spelled as `OLLAMA_HOST` may be.
pub async fn discover_ollama(host: &str) -> Result<Vec<ModelSettings>> {
    let server =
        ModelSettings { provider: ProviderKind::Ollama, base_url: Some(base_url(host)), ..ModelSettings::default() };
    let endpoint = endpoint_of(&server).await?;
    let tags: Value = endpoint
        .look_up(endpoint.url("api/tags"), None)
        .await
        .map_err(|_| Error::new(ErrorKind::BadGateway, "Ollama does not answer. Start it with `ollama serve`."))?;
    let mut models = Vec::new();
    for name in tags["models"].as_array().into_iter().flatten().filter_map(|model| model["name"].as_str()) {
        let about = show(&endpoint, name).await.unwrap_or_default();
        if can(&about, "completion") != Some(false) {
            models.push(Abilities::of_ollama(&about).settings(name, &server));
        }
    }
    Ok(models)
}

fn base_url(host: &str) -> String {
    let url = match host.trim().trim_end_matches('/') {
        url if url.contains("://") => format!("{url}/"),
        port if port.starts_with(':') => format!("http://127.0.0.1{port}/"),
        address if address.contains(':') => format!("http://{address}/"),
        name => format!("http://{name}:11434/"),
    };
    url.replace("//0.0.0.0", "//127.0.0.1")
}
