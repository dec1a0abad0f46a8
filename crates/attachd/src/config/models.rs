//! The agent, and the models that it gets when the configuration names none.

use std::path::Path;

use attachd_agent::{Agent, Bubblewrap, ModelSettings, ProviderKind, discover_ollama};
use attachd_core::Result;

use super::Config;

/// A provider, the start of its variables' names, and its everyday model.
const USUAL: &[(ProviderKind, &str, &str)] = &[
    (ProviderKind::OpenAi, "OPENAI", "gpt-5-mini"),
    (ProviderKind::Anthropic, "ANTHROPIC", "claude-sonnet-4-6"),
    (ProviderKind::Gemini, "GEMINI", "gemini-flash-latest"),
];

impl Config {
    /// The agent, whose sandboxes stage their inputs in `scratch`.
    pub(crate) async fn agent(&self, scratch: &Path) -> Result<Agent> {
        let sandbox = Box::new(Bubblewrap::new(self.sandbox.clone(), scratch, &self.data_dir));
        Agent::new(&self.models_or_usual().await, self.turns.clone(), self.sandbox.clone(), sandbox)
    }

    /// The configured models, or else those of the providers whose usual variables are set.
    async fn models_or_usual(&self) -> Vec<ModelSettings> {
        if !self.models.is_empty() {
            return self.models.clone();
        }
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let keyed = USUAL.iter().filter(|(_, prefix, _)| variable(&format!("{prefix}_API_KEY")).is_some());
        let mut models: Vec<ModelSettings> = keyed
            .map(|&(provider, prefix, model)| ModelSettings {
                id: variable(&format!("{prefix}_MODEL")).unwrap_or_else(|| model.to_owned()),
                provider,
                base_url: variable(&format!("{prefix}_BASE_URL")),
                api_key_env: Some(format!("{prefix}_API_KEY")),
                ..ModelSettings::default()
            })
            .collect();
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
