//! A configured model, and the limits of its provider.

use std::sync::Arc;

use attachd_core::{Error, ModelRef, Result};
use serde::{Deserialize, Serialize};

use crate::providers::{self, Provider};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
    Bedrock,
    #[default]
    Preview,
}

impl ProviderKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Bedrock => "bedrock",
            Self::Preview => "preview",
        }
    }

    /// The provider's own address, and the variable that usually holds its key.
    fn home(self) -> (String, Option<&'static str>) {
        let (url, key) = match self {
            Self::OpenAi => ("https://api.openai.com/v1", "OPENAI_API_KEY"),
            Self::Anthropic => ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
            Self::Gemini => ("https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"),
            Self::Bedrock => {
                let region = std::env::var("AWS_REGION").unwrap_or_else(|_| "us-east-1".to_owned());
                return (format!("https://bedrock-runtime.{region}.amazonaws.com"), Some("AWS_BEARER_TOKEN_BEDROCK"));
            }
            Self::Ollama | Self::Preview => return ("http://127.0.0.1:11434".to_owned(), None),
        };
        (url.to_owned(), Some(key))
    }
}

/// One entry of `models` in the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub id: String,
    pub provider: ProviderKind,
    /// The provider's name for it. Default: `id`.
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub vision: Option<bool>,
    pub tools: Option<bool>,
    pub context_tokens: Option<usize>,
    pub max_output_tokens: Option<usize>,
    pub max_images: Option<usize>,
    pub max_image_side: Option<u32>,
    pub max_image_bytes: Option<u64>,
    pub max_request_bytes: Option<usize>,
}

pub struct Model {
    pub id: String,
    pub kind: ProviderKind,
    pub vision: bool,
    pub tools: bool,
    /// The configuration says that it takes none, rather than not saying.
    pub refuses_tools: bool,
    pub context_tokens: usize,
    pub(crate) max_output_tokens: Option<usize>,
    pub(crate) max_images: usize,
    pub(crate) max_image_side: u32,
    pub(crate) max_image_bytes: u64,
    pub(crate) max_request_bytes: usize,
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) endpoint: Endpoint,
}

/// Where a model is, and how to sign in there.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) kind: ProviderKind,
    pub(crate) model: String,
    /// Ends in a slash.
    pub(crate) base_url: String,
    pub(crate) key: Option<String>,
    /// The variable that should hold the key, and does not.
    pub(crate) missing_key: Option<String>,
    pub(crate) http: reqwest::Client,
}

impl Model {
    pub(crate) fn new(settings: &ModelSettings, http: &reqwest::Client) -> Result<Self> {
        let kind = settings.provider;
        let (home, usual_key) = kind.home();
        let given = settings.base_url.as_deref().unwrap_or(&home);
        let mut url = reqwest::Url::parse(given).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url
            .as_mut()
            .ok_or_else(|| Error::invalid(format!("models: the base_url of {} is no http(s) URL.", settings.id)))?;
        let is_home = given.trim_end_matches('/') == home;
        // Each provider's own SDK has its own idea of whether the version is part of the base.
        let path = match (kind, url.path().trim_end_matches('/')) {
            (ProviderKind::Anthropic, "") => "/v1",
            (ProviderKind::Gemini, "") => "/v1beta",
            (ProviderKind::Ollama, path) => path.trim_end_matches("/v1").trim_end_matches("/api"),
            (_, path) => path,
        };
        url.set_path(&format!("{path}/"));

        // A provider's usual key goes to that provider alone, never to whoever is compatible with it.
        let key_env = settings.api_key_env.as_deref().or(usual_key.filter(|_| is_home));
        let key = key_env
            .and_then(|name| std::env::var(name).ok())
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        let endpoint = Endpoint {
            kind,
            model: settings.model.clone().unwrap_or_else(|| settings.id.clone()),
            base_url: url.to_string(),
            missing_key: key_env.filter(|_| key.is_none()).map(str::to_owned),
            key,
            http: http.clone(),
        };
        // Anything may be behind Ollama or a compatible server, so little is assumed of those.
        let is_open = kind == ProviderKind::Ollama || (kind == ProviderKind::OpenAi && !is_home);
        let context_tokens = settings.context_tokens.unwrap_or(if is_open { 8192 } else { 128_000 });
        if context_tokens < 256 {
            return Err(Error::invalid(format!("models: the context_tokens of {} must be at least 256.", settings.id)));
        }
        Ok(Self {
            id: settings.id.clone(),
            kind,
            vision: settings.vision.unwrap_or(!is_open),
            tools: settings.tools.unwrap_or(!is_open && kind != ProviderKind::Preview),
            context_tokens,
            max_output_tokens: settings.max_output_tokens,
            refuses_tools: settings.tools == Some(false),
            // These four are within the published limits of all five providers.
            max_images: settings.max_images.unwrap_or(20),
            max_image_side: settings.max_image_side.unwrap_or(2000).max(1),
            max_image_bytes: settings.max_image_bytes.unwrap_or(3_750_000),
            max_request_bytes: settings.max_request_bytes.unwrap_or(20_000_000),
            provider: providers::open(endpoint.clone(), context_tokens)?,
            endpoint,
        })
    }

    /// Whether the provider can be sent this setting, under OpenAI's name for it.
    pub fn honours(&self, setting: &str, value: &serde_json::Value) -> bool {
        self.provider.honours(setting, value)
    }

    pub fn reference(&self) -> ModelRef {
        ModelRef::new(self.kind.as_str(), &self.id)
    }

    /// Checks what can be checked without spending tokens. The error says how to mend it.
    pub async fn check(&self) -> Result<()> {
        self.check_key()?;
        providers::reach(&self.endpoint).await
    }

    pub(crate) fn check_key(&self) -> Result<()> {
        let missing = |name| {
            Error::new(
                attachd_core::ErrorKind::BadGateway,
                format!("The model {} has no API key. Set {name}.", self.id),
            )
        };
        self.endpoint.missing_key.as_ref().map(missing).map_or(Ok(()), Err)
    }
}
