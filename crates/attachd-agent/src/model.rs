//! A configured model, and the limits of its provider.

use std::collections::BTreeMap;

use attachd_core::{Error, ModelRef, Result};
use attachd_documents::Price;
use attachd_read::Fit;
use serde::{Deserialize, Serialize};

use crate::{
    Options,
    prompt::Rounds,
    providers::{Abilities, Endpoint, Family, Providers, Standing, abilities, is_well_known},
    request::Request,
    tariff::Meter,
};

const OPEN_CONTEXT_TOKENS: usize = 8192;
const KNOWN_CONTEXT_TOKENS: usize = 128_000;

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
}

/// Which of OpenAI's APIs a model is called by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Responses,
    Chat,
}

/// Whether pictures of a document's pages, and those within it, are sent without being asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PageImages {
    #[default]
    Auto,
    Off,
}

/// One entry of `models` in the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub id: String,
    pub provider: ProviderKind,
    /// The provider's name for it. Default: `id`.
    pub model: Option<String>,
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// For each header, the variable that holds its value.
    #[serde(default)]
    pub headers_env: BTreeMap<String, String>,
    /// Further fields that callers may send on to a compatible server.
    #[serde(default)]
    pub extra_settings: Vec<String>,
    pub vision: Option<bool>,
    pub tools: Option<bool>,
    pub context_tokens: Option<usize>,
    pub max_output_tokens: Option<u64>,
    /// The most that files' text and pictures take of a prompt.
    pub max_file_tokens: Option<usize>,
    #[serde(default)]
    pub page_images: PageImages,
    pub max_images: Option<usize>,
    pub max_image_side: Option<u32>,
    pub max_image_bytes: Option<u64>,
    pub max_request_bytes: Option<usize>,
    pub price: Option<Price>,
    /// The variable that chooses the model, if it does not come from `models`.
    #[serde(skip)]
    pub chosen_by: Option<String>,
}

pub struct Model {
    pub id: String,
    pub kind: ProviderKind,
    pub vision: bool,
    pub tools: bool,
    /// The configuration says that it takes none, rather than not saying.
    pub refuses_tools: bool,
    pub context_tokens: usize,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) max_file_tokens: Option<usize>,
    pub(crate) page_images: PageImages,
    pub(crate) max_images: usize,
    /// What is tried with a PDF that has no text, and so cannot be searched or read in any other way.
    pub(crate) max_images_for_scans: usize,
    /// The most that one image may be.
    pub(crate) fit: Fit,
    pub(crate) meter: Meter,
    pub(crate) rounds: Rounds,
    pub max_request_bytes: usize,
    pub price: Option<Price>,
    /// The setting to change, to use another of the provider's models.
    pub chosen_by: String,
    pub(crate) endpoint: Endpoint,
    extra_settings: Vec<String>,
    pub(crate) providers: Providers,
    /// Its settings, while its server has yet to tell what it can do.
    to_ask: Option<ModelSettings>,
}

impl Model {
    pub(crate) async fn new(settings: &ModelSettings, told: Option<Abilities>, http: &reqwest::Client) -> Result<Self> {
        let kind = settings.provider;
        let wrong = |fault: &str| Error::invalid(format!("models: {}: {fault}", settings.id));
        if kind != ProviderKind::OpenAi && (settings.api.is_some() || !settings.extra_settings.is_empty()) {
            return Err(wrong("api and extra_settings are only for the provider openai."));
        }
        let endpoint = Endpoint::new(settings, http).await?;
        let is_compatible = kind == ProviderKind::OpenAi && !endpoint.is_home;
        // Of a local model little is assumed, beyond what its server tells.
        let is_open = kind == ProviderKind::Ollama || (is_compatible && !is_well_known(&endpoint.model));
        let is_all_set = settings.context_tokens.is_some() && settings.vision.is_some() && settings.tools.is_some();
        let is_to_ask = told.is_none() && is_open && !is_all_set && !endpoint.is_azure();
        let told = told.unwrap_or_default();
        let usual_context = if is_open { OPEN_CONTEXT_TOKENS } else { KNOWN_CONTEXT_TOKENS };
        let context_tokens = settings.context_tokens.or(told.context_tokens).unwrap_or(usual_context);
        if context_tokens < 256 {
            return Err(Error::invalid(format!("models: the context_tokens of {} must be at least 256.", settings.id)));
        }
        let takes_many_images =
            endpoint.is_home && matches!(kind, ProviderKind::OpenAi | ProviderKind::Anthropic | ProviderKind::Gemini);
        Ok(Self {
            id: settings.id.clone(),
            kind,
            vision: settings.vision.or(told.vision).unwrap_or(!is_open),
            tools: settings.tools.or(told.tools).unwrap_or(!is_open && kind != ProviderKind::Preview),
            refuses_tools: settings.tools == Some(false),
            context_tokens,
            max_output_tokens: settings.max_output_tokens,
            max_file_tokens: settings.max_file_tokens,
            page_images: settings.page_images,
            max_images: settings.max_images.unwrap_or(if takes_many_images { 100 } else { 20 }),
            max_images_for_scans: settings.max_images.unwrap_or(if kind == ProviderKind::Bedrock { 20 } else { 100 }),
            fit: Fit {
                side: settings.max_image_side.unwrap_or(Fit::USUAL.side).max(1),
                bytes: settings.max_image_bytes.unwrap_or(Fit::USUAL.bytes),
            },
            // Within the published limits of all five providers.
            max_request_bytes: settings.max_request_bytes.unwrap_or(20_000_000),
            price: settings.price,
            rounds: Rounds::default(),
            meter: Meter::new(kind, Family::of(&endpoint.model)),
            chosen_by: settings.chosen_by.clone().unwrap_or_else(|| "models[].model".to_owned()),
            extra_settings: settings.extra_settings.clone(),
            providers: Providers::new(settings, &endpoint, context_tokens),
            endpoint,
            to_ask: is_to_ask.then(|| settings.clone()),
        })
    }

    /// The same model as its server describes it, if that is news.
    pub(crate) async fn as_told(&self, http: &reqwest::Client) -> Option<Self> {
        let settings = self.to_ask.as_ref()?;
        Self::new(settings, Some(abilities(self.kind, &self.endpoint).await?), http).await.ok()
    }

    pub fn reference(&self) -> ModelRef {
        ModelRef::new(self.kind.as_str(), &self.id)
    }

    /// Whether a setting of this name may go in [`Options::extras`].
    pub fn takes_extra(&self, name: &str) -> bool {
        self.providers.widest().takes_extra(name) || self.extra_settings.iter().any(|allowed| allowed == name)
    }

    /// A setting that the provider has no way to honour, under OpenAI's name for it.
    pub fn unsupported(&self, options: &Options) -> Option<&'static str> {
        self.providers.widest().unsupported(options)
    }

    /// Asks the provider about the model, which costs no tokens. The error says what to mend.
    pub async fn standing(&self) -> Result<Standing> {
        self.check_variables()?;
        let explain = |fault: crate::providers::Fault| fault.explain(self, &Request::default());
        self.providers.widest().standing().await.map_err(explain)?.unless_ended(self)
    }

    pub(crate) fn is_preview(&self) -> bool {
        self.kind == ProviderKind::Preview
    }

    pub(crate) fn check_variables(&self) -> Result<()> {
        match &self.endpoint.unset {
            Some(unset) => {
                let message = format!("The model {} has no {}. Set {}.", self.id, unset.purpose, unset.variable);
                Err(crate::Cause::BadKey.error(message))
            }
            None => Ok(()),
        }
    }
}
