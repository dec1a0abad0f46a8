//! Where a model is, and how to sign in there.

use std::time::Duration;

use attachd_core::{Error, Result};
use attachd_outbound::{TraceParent, is_azure, own_mark};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    RequestBuilder, Response, Url,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, VIA},
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Fault,
    aws::{self, AwsSigner},
    framing,
};
use crate::{ModelSettings, ProviderKind};

/// For a question about a model, rather than to it.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_LOOKUP_BYTES: usize = 16 << 20;
/// A shorter value of a header or a query is a label.
const MIN_SECRET_BYTES: usize = 8;
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone)]
pub(crate) struct Endpoint {
    /// The provider's name for the model.
    pub(crate) model: String,
    /// It is the provider's own address.
    pub(crate) is_home: bool,
    /// A variable that is needed, and is not set.
    pub(crate) unset: Option<Unset>,
    /// The key, and whatever else of the configuration may be one.
    pub(super) secrets: Vec<String>,
    pub(super) base_url: Url,
    headers: HeaderMap,
    signer: Option<AwsSigner>,
    http: reqwest::Client,
}

#[derive(Clone)]
pub(crate) struct Unset {
    pub(crate) variable: String,
    /// What it should hold.
    pub(crate) purpose: String,
}

impl Endpoint {
    pub(crate) async fn new(settings: &ModelSettings, http: &reqwest::Client) -> Result<Self> {
        let kind = settings.provider;
        let base_url = base_url(settings, http).await?;
        let mut endpoint = Self {
            model: settings.model.clone().unwrap_or_else(|| settings.id.clone()),
            is_home: settings.base_url.is_none() || is_home(kind, &base_url),
            unset: None,
            secrets: Vec::new(),
            base_url,
            headers: HeaderMap::new(),
            signer: None,
            http: http.clone(),
        };
        let wrong = |name: &str| {
            Error::invalid(format!("models: the header {name} of {} has a wrong name or value.", settings.id))
        };
        let key = endpoint.key(settings);
        for (name, value) in key.map(|key| key_headers(kind, &endpoint.base_url, &key)).unwrap_or_default() {
            endpoint.set_header(name, &value).ok_or_else(|| wrong(name))?;
        }
        for (name, value) in &settings.headers {
            endpoint.set_header(name, value).ok_or_else(|| wrong(name))?;
        }
        for (name, variable) in &settings.headers_env {
            let value = endpoint.secret(variable, &format!("value for its header {name}"));
            endpoint.set_header(name, &value.unwrap_or_default()).ok_or_else(|| wrong(name))?;
        }
        let in_query = endpoint.base_url.query_pairs().filter(|(name, _)| name != "api-version");
        let in_query: Vec<String> = in_query.map(|(_, value)| value.into_owned()).collect();
        let written_out = settings.headers.values().cloned().chain(in_query).chain(variable("AWS_SESSION_TOKEN"));
        endpoint.secrets.extend(written_out.filter(|value| value.len() >= MIN_SECRET_BYTES));
        if kind == ProviderKind::Bedrock && !endpoint.headers.contains_key(AUTHORIZATION) {
            endpoint.signer = Some(AwsSigner::new(&endpoint.base_url, http).await);
        }
        if !endpoint.is_home && matches!(kind, ProviderKind::OpenAi | ProviderKind::Anthropic) {
            endpoint.headers.append(VIA, HeaderValue::from_static(own_mark()));
        }
        Ok(endpoint)
    }

    fn key(&mut self, settings: &ModelSettings) -> Option<String> {
        if let Some(variable) = &settings.api_key_env {
            return self.secret(variable, "API key");
        }
        // A provider's usual key goes to that provider alone, never to whoever is compatible with it.
        let usual = usual_key(settings.provider).filter(|_| self.is_home)?;
        let has_other_means = settings.provider == ProviderKind::Bedrock || has_key_header(settings);
        if has_other_means && variable(usual).is_none() {
            return None;
        }
        self.secret(usual, "API key")
    }

    fn secret(&mut self, name: &str, purpose: &str) -> Option<String> {
        let value = variable(name);
        match &value {
            Some(value) => self.secrets.push(value.clone()),
            None => self.unset = Some(Unset { variable: name.to_owned(), purpose: purpose.to_owned() }),
        }
        value
    }

    /// `None` if the name or the value cannot stand in a header.
    fn set_header(&mut self, name: &str, value: &str) -> Option<()> {
        let mut value = HeaderValue::from_str(value).ok()?;
        value.set_sensitive(true);
        self.headers.insert(HeaderName::try_from(name).ok()?, value);
        Some(())
    }

    /// Adds a header that the API needs, unless the operator has set it.
    pub(super) fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.entry(name).or_insert(HeaderValue::from_static(value));
        self
    }

    pub(crate) fn is_azure(&self) -> bool {
        is_azure(&self.base_url)
    }

    /// `path` under the base, whose query is kept.
    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}{path}", self.base_url.path()));
        url
    }

    /// The response, once its status says that it succeeded.
    pub(super) async fn post(&self, url: Url, body: &impl Serialize) -> Result<Response, Fault> {
        self.send(self.http.post(url).json(body)).await
    }

    /// The answer to a question about a model. With a body, it is a POST.
    pub(super) async fn look_up<T: DeserializeOwned>(
        &self,
        url: Url,
        body: Option<serde_json::Value>,
    ) -> Result<T, Fault> {
        let request = match body {
            Some(body) => self.http.post(url).json(&body),
            None => self.http.get(url),
        };
        let response = self.send(request.timeout(LOOKUP_TIMEOUT)).await.map_err(|fault| match fault {
            Fault::Silent(_) => Fault::Unreachable,
            other => other,
        })?;
        framing::parse(&framing::start_of_body(response, MAX_LOOKUP_BYTES).await)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let mut request = request.headers(self.headers.clone()).build()?;
        if let Some(signer) = &self.signer {
            signer.sign(&mut request).await?;
        }
        // After the signature, since a proxy on the way may change it.
        TraceParent::pass_on(request.headers_mut());
        let response = self.http.execute(request).await?;
        if response.status().is_success() { Ok(response) } else { Err(Fault::of_response(response).await) }
    }
}

/// A name as one segment of a URL's path.
pub(super) fn segment(name: &str) -> String {
    utf8_percent_encode(name, UNRESERVED).to_string()
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn usual_key(kind: ProviderKind) -> Option<&'static str> {
    match kind {
        ProviderKind::OpenAi => Some("OPENAI_API_KEY"),
        ProviderKind::Anthropic => Some("ANTHROPIC_API_KEY"),
        ProviderKind::Gemini => Some("GEMINI_API_KEY"),
        ProviderKind::Bedrock => Some(aws::KEY_VARIABLE),
        ProviderKind::Ollama | ProviderKind::Preview => None,
    }
}

/// The provider's own address. Bedrock has one in each region.
fn home(kind: ProviderKind) -> Option<&'static str> {
    match kind {
        ProviderKind::OpenAi => Some("https://api.openai.com/v1/"),
        ProviderKind::Anthropic => Some("https://api.anthropic.com/v1/"),
        ProviderKind::Gemini => Some("https://generativelanguage.googleapis.com/v1beta/"),
        ProviderKind::Ollama | ProviderKind::Preview => Some("http://127.0.0.1:11434/"),
        ProviderKind::Bedrock => None,
    }
}

fn is_home(kind: ProviderKind, base_url: &Url) -> bool {
    home(kind).map_or_else(|| aws::is_bedrock(base_url), |home| base_url.as_str() == home)
}

/// Its path ends in a slash.
async fn base_url(settings: &ModelSettings, http: &reqwest::Client) -> Result<Url> {
    let kind = settings.provider;
    let given = match settings.base_url.as_deref().or(home(kind)) {
        Some(url) => url.to_owned(),
        None => aws::bedrock_url(settings, http).await,
    };
    let mut url = Url::parse(&given)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Error::invalid(format!("models: the base_url of {} is no http(s) URL.", settings.id)))?;
    // Each provider's own SDK has its own idea of whether the version is part of the base.
    let path = match (kind, url.path().trim_end_matches('/')) {
        (ProviderKind::OpenAi, "") if is_azure(&url) => "/openai/v1",
        // Azure's portal shows the whole address of a deployment.
        (ProviderKind::OpenAi, path) => path.trim_end_matches("/chat/completions").trim_end_matches("/responses"),
        (ProviderKind::Anthropic, "") => "/v1",
        (ProviderKind::Gemini, "") => "/v1beta",
        (ProviderKind::Ollama, path) => path.trim_end_matches("/v1").trim_end_matches("/api"),
        (_, path) => path,
    };
    url.set_path(&format!("{path}/"));
    Ok(url)
}

fn has_key_header(settings: &ModelSettings) -> bool {
    const NAMES: &[&str] = &["authorization", "api-key", "x-api-key", "x-goog-api-key"];
    settings.headers.keys().chain(settings.headers_env.keys()).any(|name| NAMES.contains(&&*name.to_lowercase()))
}

fn key_headers(kind: ProviderKind, base_url: &Url, key: &str) -> Vec<(&'static str, String)> {
    match kind {
        ProviderKind::Anthropic => vec![("x-api-key", key.to_owned())],
        ProviderKind::Gemini => vec![("x-goog-api-key", key.to_owned())],
        _ => attachd_outbound::key_headers(base_url, key),
    }
}
