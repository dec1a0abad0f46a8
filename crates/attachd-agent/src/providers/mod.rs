//! The services that run models, behind one trait. Each API has a module in [`wires`].

mod aws;
mod concessions;
mod discovery;
mod draft;
mod endpoint;
mod explain;
mod family;
mod fault;
mod framing;
mod generation;
mod standing;
mod wires;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;

use self::wires::{Anthropic, Bedrock, Chat, Gemini, Ollama, Preview, Responses};
pub(crate) use self::{
    aws::{AwsSigner, configured_region},
    concessions::{Concessions, ignored},
    discovery::{Abilities, abilities},
    draft::{Generated, Stop},
    endpoint::Endpoint,
    explain::safe_detail,
    family::{Family, is_well_known},
    fault::{Fault, Refusal},
    framing::Framing,
    generation::Generation,
};
pub use self::{
    discovery::{discover_compatible, discover_ollama},
    standing::Standing,
};
use crate::{ModelSettings, Options, ProviderKind, model::Api, request::Request};

/// One model, called by one API.
#[async_trait]
pub(crate) trait Provider: Send + Sync {
    /// The API's name.
    fn name(&self) -> &'static str;

    /// Whether it is sent this one of [`Options::extras`].
    fn takes_extra(&self, _name: &str) -> bool {
        false
    }

    /// A setting that the API has no way to honour, under OpenAI's name for it.
    fn unsupported(&self, options: &Options) -> Option<&'static str>;

    /// Takes out of a turn's tools and options what this model would refuse, and names the settings that are lost.
    fn adapt(&self, _request: &mut Request) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether the model refuses its own thinking once anything before it has changed.
    fn binds_thinking(&self) -> bool {
        false
    }

    async fn generate(&self, request: &Request) -> Result<Generation, Fault>;

    /// Asks whether the model exists, and when it ends.
    async fn standing(&self) -> Result<Standing, Fault>;
}

/// The APIs by which one model can be called.
pub(crate) enum Providers {
    One(Box<dyn Provider>),
    /// Responses, unless a caller needs what only Chat Completions has.
    OpenAi {
        responses: Box<Responses>,
        chat: Box<Chat>,
    },
    /// Chat Completions, which every gateway has, unless the model would refuse its tools there.
    Gateway {
        responses: Box<Responses>,
        chat: Box<Chat>,
        lacks_responses: AtomicBool,
    },
}

impl Providers {
    pub(crate) fn new(settings: &ModelSettings, endpoint: &Endpoint, context_tokens: usize) -> Self {
        let endpoint = endpoint.clone();
        let api = settings.api.unwrap_or(if endpoint.is_home { Api::Responses } else { Api::Chat });
        Self::One(match settings.provider {
            ProviderKind::OpenAi if api == Api::Responses => {
                let responses = Box::new(Responses::new(endpoint.clone()));
                return Self::OpenAi { responses, chat: Box::new(Chat::new(endpoint)) };
            }
            ProviderKind::OpenAi => {
                let chat = Box::new(Chat::new(endpoint.clone()));
                if settings.api.is_none() && !chat.takes_tools(&Options::default()) {
                    let responses = Box::new(Responses::new(endpoint));
                    return Self::Gateway { responses, chat, lacks_responses: false.into() };
                }
                chat
            }
            ProviderKind::Anthropic => Box::new(Anthropic::new(endpoint)),
            ProviderKind::Gemini => Box::new(Gemini::new(endpoint)),
            ProviderKind::Bedrock => Box::new(Bedrock::new(endpoint)),
            ProviderKind::Ollama => Box::new(Ollama::new(endpoint, context_tokens)),
            ProviderKind::Preview => Box::new(Preview),
        })
    }

    /// The API that takes the most settings.
    pub(crate) fn widest(&self) -> &dyn Provider {
        match self {
            Self::One(provider) => &**provider,
            Self::OpenAi { chat, .. } | Self::Gateway { chat, .. } => &**chat,
        }
    }

    /// Whether these options can be honoured only by an API that takes no tools.
    pub(crate) fn rules_out_tools(&self, options: &Options) -> bool {
        match self {
            Self::One(_) => false,
            Self::OpenAi { responses, chat } => responses.unsupported(options).is_some() && !chat.takes_tools(options),
            Self::Gateway { responses, chat, lacks_responses } => {
                (lacks_responses.load(Relaxed) || responses.unsupported(options).is_some())
                    && !chat.takes_tools(options)
            }
        }
    }

    /// Takes note if `fault` shows that a gateway lacks the Responses API. Not every one has it.
    pub(crate) fn hear(&self, chosen: &dyn Provider, fault: &Fault, model: &str) {
        if let (Self::Gateway { responses, lacks_responses, .. }, Fault::Refused(refusal)) = (self, fault)
            && responses.name() == chosen.name()
            && matches!(refusal.status, Some(404 | 405 | 501))
            && !refusal.names_a_missing_model(model)
        {
            lacks_responses.store(true, Relaxed);
        }
    }

    /// Whether `chosen` has turned out not to be there.
    pub(crate) fn lacks(&self, chosen: &dyn Provider) -> bool {
        let Self::Gateway { responses, lacks_responses, .. } = self else { return false };
        responses.name() == chosen.name() && lacks_responses.load(Relaxed)
    }

    pub(crate) fn choose(&self, options: &Options, has_tools: bool) -> &dyn Provider {
        match self {
            Self::One(provider) => &**provider,
            Self::OpenAi { responses, chat } => {
                let needs_chat = responses.unsupported(options).is_some();
                if needs_chat && (!has_tools || chat.takes_tools(options)) { &**chat } else { &**responses }
            }
            Self::Gateway { responses, chat, lacks_responses } => {
                let needs_responses = has_tools && !chat.takes_tools(options);
                if needs_responses && !lacks_responses.load(Relaxed) { &**responses } else { &**chat }
            }
        }
    }
}
