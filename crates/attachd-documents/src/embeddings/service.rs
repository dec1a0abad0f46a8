//! A service that speaks OpenAI's `POST /embeddings`.

use std::time::Duration;

use attachd_core::{Result, Usage};
use attachd_search::{clip, count_tokens};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use url::Url;

use super::shortfall;
use crate::{
    CallKind, Extractor, Price, Spent,
    service::{Address, USUAL_WAIT, client, wait_after},
};

const TIMEOUT: Duration = Duration::from_secs(120);

/// `search.embeddings` in the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbeddingSettings {
    pub model: String,
    /// Default: OpenAI's own.
    pub base_url: Option<Url>,
    pub api_key_env: Option<String>,
    pub price: Option<Price>,
    /// What the model wants before a question, and before a passage. Default: those of well-known models.
    pub query_prefix: Option<String>,
    pub passage_prefix: Option<String>,
    /// Whether the text of users whose files are on a PDS may go to it.
    #[serde(default)]
    pub for_spaces_users: bool,
}

/// A word of a model's name, and the prefixes for questions and passages that its makers give.
const PREFIXES: [(&str, &str, &str); 4] = [
    ("e5", "query: ", "passage: "),
    ("nomic", "search_query: ", "search_document: "),
    ("mxbai", "Represent this sentence for searching relevant passages: ", ""),
    ("embeddinggemma", "task: search result | query: ", "title: none | text: "),
];
/// Within the 512 tokens that most embedding models take, though they count more than this does.
const INPUT_TOKENS: usize = 256;
const LEAST_INPUT_TOKENS: usize = 64;

impl EmbeddingSettings {
    /// For a question, and for a passage.
    pub(super) fn prefixes(&self) -> (&str, &str) {
        let name = self.model.to_lowercase();
        let known = PREFIXES.iter().find(|(word, ..)| name.split(['/', '-', ':', '_']).any(|it| it == *word));
        let (_, query, passage) = known.copied().unwrap_or_default();
        (self.query_prefix.as_deref().unwrap_or(query), self.passage_prefix.as_deref().unwrap_or(passage))
    }
}

pub(super) struct Service {
    pub(super) settings: EmbeddingSettings,
    /// Changes at each answer.
    pub(super) answers: watch::Sender<()>,
    http: reqwest::Client,
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    input: &'a [&'a str],
    encoding_format: &'static str,
}

#[derive(Deserialize)]
struct Response {
    data: Vec<Embedding>,
    #[serde(default)]
    usage: serde_json::Value,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Service {
    pub(super) fn new(settings: EmbeddingSettings) -> Result<Self> {
        Ok(Self { settings, answers: watch::Sender::new(()), http: client(TIMEOUT)? })
    }

    /// A vector for each input, all of one length. An error has `retry_after` if it may pass, and none of the
    /// service's words, which may quote the text.
    pub(super) async fn embed(&self, whole: &[String], payer: Option<&Extractor>) -> Result<Vec<Vec<f32>>> {
        let passing = |why: &str, wait| shortfall(why).with_retry_after(wait);
        let mut tokens = INPUT_TOKENS;
        // A model may take less, or count a foreign script as several times more. Some services then refuse the input.
        let (input, response) = loop {
            let input: Vec<&str> = whole.iter().map(|text| clip(text, tokens)).collect();
            let response = self.request(&input)?.send().await;
            let response = response.map_err(|_| passing("The embedding service could not be reached.", USUAL_WAIT))?;
            tokens /= 2;
            let may_be_too_long = tokens >= LEAST_INPUT_TOKENS && input.iter().any(|text| count_tokens(text) > tokens);
            if !(may_be_too_long && matches!(response.status().as_u16(), 400 | 413 | 422)) {
                break (input, response);
            }
        };
        let status = response.status();
        if !status.is_success() {
            let why = format!("The embedding service answered {status}.");
            return Err(wait_after(&response).map_or_else(|| shortfall(&why), |wait| passing(&why, wait)));
        }
        let unusable = || shortfall("The embedding service's answer is not a vector for each input.");
        let Response { mut data, usage } = response.json().await.map_err(|_| unusable())?;
        if let Some(payer) = payer {
            let spent = match usage["prompt_tokens"].as_u64() {
                Some(tokens) => Spent::reported(Usage::new(tokens, 0)),
                None => Spent::estimated(input.iter().map(|text| count_tokens(text)).sum(), 0),
            };
            payer.spend(CallKind::Embedding, &self.settings.model, self.settings.price, spent);
        }
        data.sort_by_key(|item| item.index);
        let length = data.first().map_or(0, |first| first.embedding.len());
        if data.len() != input.len() || length == 0 || data.iter().any(|item| item.embedding.len() != length) {
            return Err(unusable());
        }
        self.answers.send_replace(());
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    fn request(&self, input: &[&str]) -> Result<reqwest::RequestBuilder> {
        let EmbeddingSettings { model, base_url, api_key_env, .. } = &self.settings;
        let address = Address { base_url: base_url.as_ref(), api_key_env: api_key_env.as_deref() };
        let unset = |variable| shortfall(&format!("The embedding service has no key. Set {variable}."));
        let request = address.post(&self.http, "embeddings").map_err(unset)?;
        Ok(request.json(&Request { model, input, encoding_format: "float" }))
    }
}
