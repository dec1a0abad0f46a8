//! The models that an Ollama has.

use attachd_core::{Error, ErrorKind, Result};
use serde_json::Value;

use super::show;
use crate::{ModelSettings, ProviderKind, providers::Endpoint};

/// Ollama sets memory aside for the whole context, so a model that is found is not given all of its own.
const MAX_CONTEXT: u64 = 16_384;

/// The chat models of the Ollama at `host`, which is spelled as `OLLAMA_HOST` may be.
pub async fn discover(host: &str) -> Result<Vec<ModelSettings>> {
    let server =
        ModelSettings { provider: ProviderKind::Ollama, base_url: Some(base_url(host)), ..ModelSettings::default() };
    let http = attachd_outbound::client().build().map_err(Error::internal)?;
    let endpoint = Endpoint::new(&server, &http).await?;
    let tags: Value = endpoint
        .look_up(endpoint.url("api/tags"), None)
        .await
        .map_err(|_| Error::new(ErrorKind::BadGateway, "Ollama does not answer. Start it with `ollama serve`."))?;
    let mut models = Vec::new();
    for name in tags["models"].as_array().into_iter().flatten().filter_map(|model| model["name"].as_str()) {
        let about = show(&endpoint, name).await.unwrap_or_default();
        let can = |what: &str| about["capabilities"].as_array().map(|all| all.contains(&what.into()));
        let facts = about["model_info"].as_object().into_iter().flatten();
        let context = facts.filter(|(key, _)| key.ends_with(".context_length")).find_map(|(_, length)| length.as_u64());
        if can("completion") != Some(false) {
            models.push(ModelSettings {
                id: name.trim_end_matches(":latest").to_owned(),
                model: Some(name.to_owned()),
                vision: can("vision"),
                tools: can("tools"),
                context_tokens: context.map(|length| length.clamp(256, MAX_CONTEXT) as usize),
                ..server.clone()
            });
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
