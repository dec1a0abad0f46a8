//! The agent, and the models that it gets when the configuration names none.

use std::path::Path;

use attachd_agent::{
    Agent, AgentCore, Bubblewrap, ModelSettings, ProviderKind, SandboxKind, SandboxProvider, discover_compatible,
    discover_ollama,
};
use attachd_core::Result;

use super::Config;

/// A provider that needs no configuration but its key.
struct Usual {
    provider: ProviderKind,
    /// The start of its variables' names.
    prefix: &'static str,
    /// Its everyday model.
    model: &'static str,
}

const USUAL: &[Usual] = &[
    Usual { provider: ProviderKind::OpenAi, prefix: "OPENAI", model: "gpt-6.1-terra" },
    Usual { provider: ProviderKind::Anthropic, prefix: "ANTHROPIC", model: "claude-sonnet-5-6" },
    Usual { provider: ProviderKind::Gemini, prefix: "GEMINI", model: "gemini-flash-latest" },
];

impl Usual {
    /// The models of the local server that its address names, or else its one model if its key is set.
    async fn models(&self) -> Vec<ModelSettings> {
        let [key, model, base_url] = ["API_KEY", "MODEL", "BASE_URL"].map(|name| format!("{}_{name}", self.prefix));
        let (named, base_url) = (variable(&model), variable(&base_url));
        let is_compatible = self.provider == ProviderKind::OpenAi && base_url.is_some();
        let settings = ModelSettings {
            id: named.clone().unwrap_or_else(|| self.model.to_owned()),
            provider: self.provider,
            base_url,
            api_key_env: variable(&key).map(|_| key),
            chosen_by: Some(model),
            ..ModelSettings::default()
        };
        if is_compatible && named.is_none() {
            let found = discover_compatible(&settings).await.unwrap_or_default();
            if !found.is_empty() {
                return found;
            }
        }
        let is_wanted = settings.api_key_env.is_some() || (is_compatible && named.is_some());
        if is_compatible && !is_wanted {
            tracing::warn!(
                "OPENAI_BASE_URL is set, but tells of no models. Start its server first, or set OPENAI_MODEL."
            );
        }
        Vec::from_iter(is_wanted.then_some(settings))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Config {
    /// The agent, whose sandboxes stage their inputs in `scratch`.
    pub(crate) async fn agent(&self, scratch: &Path) -> Result<Agent> {
        let sandbox: Box<dyn SandboxProvider> = match self.sandbox.provider {
            SandboxKind::Bubblewrap => Box::new(Bubblewrap::new(self.sandbox.clone(), scratch, &self.data_dir)),
            SandboxKind::AgentCore => Box::new(AgentCore::new(self.sandbox.clone(), scratch).await?),
        };
        Agent::new(&self.models_or_usual().await, self.turns.clone(), self.sandbox.clone(), sandbox).await
    }

    /// The configured models, or else those of the providers whose usual variables are set.
    async fn models_or_usual(&self) -> Vec<ModelSettings> {
        if !self.models.is_empty() {
            return self.models.clone();
        }
        let mut models: Vec<ModelSettings> = futures::future::join_all(USUAL.iter().map(Usual::models)).await.concat();
        if let Some(host) = variable("OLLAMA_HOST") {
            match discover_ollama(&host).await {
                Ok(found) if found.is_empty() => tracing::warn!("Ollama has no models. Get one with `ollama pull`."),
                Ok(found) => models.extend(found),
                Err(error) => tracing::warn!("OLLAMA_HOST is set, but: {error}"),
            }
        }
        models
    }
}
