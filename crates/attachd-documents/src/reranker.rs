//! A service that judges how well each of a few passages answers a question.
//!
//! Cohere, vLLM and llama.cpp take `documents` and give `results`. Text Embeddings Inference takes `texts`, and gives a
//! list.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use attachd_core::{Error, ErrorKind, Result};
use attachd_search::{clip, count_tokens};
use reqwest::{Response, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::{
    CallKind, Extractor, Price, Spent,
    service::{Address, client},
};

const TIMEOUT: Duration = Duration::from_secs(20);
/// Together within the 512 tokens that most such models take, though they count more than this does.
const QUESTION_TOKENS: usize = 80;
const PASSAGE_TOKENS: usize = 300;
/// How vLLM, TEI and llama.cpp refuse a pair that is too long even so, as one in another script may be.
const TOO_LONG: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::INTERNAL_SERVER_ERROR];
const MAX_HALVINGS: usize = 2;

/// `search.reranker` in the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RerankerSettings {
    pub model: String,
    /// What stands before `/rerank`.
    pub base_url: Url,
    pub api_key_env: Option<String>,
    pub price: Option<Price>,
    /// Whether the text of users whose files are on a PDS may go to it.
    #[serde(default)]
    pub for_spaces_users: bool,
}

#[derive(Clone)]
pub struct Reranker(Arc<Service>);

struct Service {
    settings: RerankerSettings,
    http: reqwest::Client,
    takes_texts: AtomicBool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Results { results: Vec<Judged> },
    List(Vec<Judged>),
}

#[derive(Deserialize)]
struct Judged {
    index: usize,
    #[serde(alias = "score")]
    relevance_score: f32,
}

/// With none of the service's words, which may quote the text.
fn failure(what: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("The reranker {what}."))
}

impl Reranker {
    pub fn new(settings: RerankerSettings) -> Result<Self> {
        Ok(Self(Arc::new(Service { settings, http: client(TIMEOUT)?, takes_texts: AtomicBool::new(false) })))
    }

    pub async fn check(&self) -> Result<()> {
        self.scores("attachd", &["attachd".to_owned()], None).await.map(drop)
    }

    pub(crate) fn serves_spaces(&self) -> bool {
        self.0.settings.for_spaces_users
    }

    /// One for each passage. The error is for the user.
    pub(crate) async fn scores(
        &self,
        question: &str,
        passages: &[String],
        payer: Option<&Extractor>,
    ) -> Result<Vec<f32>> {
        let settings = &self.0.settings;
        let mut question = clip(question, QUESTION_TOKENS);
        let mut passages: Vec<&str> = passages.iter().map(|passage| clip(passage, PASSAGE_TOKENS)).collect();
        let mut response = self.ask_either_way(question, &passages).await?;
        for halvings in 1..=MAX_HALVINGS {
            if !TOO_LONG.contains(&response.status()) {
                break;
            }
            question = clip(question, QUESTION_TOKENS >> halvings);
            passages.iter_mut().for_each(|passage| *passage = clip(passage, PASSAGE_TOKENS >> halvings));
            response = self.ask_either_way(question, &passages).await?;
        }
        if !response.status().is_success() {
            return Err(failure(&format!("answered {}", response.status())));
        }
        let unusable = || failure("did not give a score for each passage");
        let (Answer::Results { results: mut judged } | Answer::List(mut judged)) =
            response.json().await.map_err(|_| unusable())?;
        if let Some(payer) = payer {
            let tokens = passages.iter().map(|passage| count_tokens(question) + count_tokens(passage)).sum();
            payer.spend(CallKind::Embedding, &settings.model, settings.price, Spent::estimated(tokens, 0));
        }
        judged.sort_by_key(|it| it.index);
        let is_whole = judged.iter().map(|it| it.index).eq(0..passages.len());
        is_whole.then(|| judged.iter().map(|it| it.relevance_score).collect()).ok_or_else(unusable)
    }

    async fn ask_either_way(&self, query: &str, passages: &[&str]) -> Result<Response> {
        let took_texts = self.0.takes_texts.load(Ordering::Relaxed);
        let response = self.ask(query, passages, took_texts).await?;
        if response.status() != StatusCode::UNPROCESSABLE_ENTITY {
            return Ok(response);
        }
        let response = self.ask(query, passages, !took_texts).await?;
        self.0.takes_texts.store(took_texts != response.status().is_success(), Ordering::Relaxed);
        Ok(response)
    }

    async fn ask(&self, query: &str, passages: &[&str], as_texts: bool) -> Result<Response> {
        let RerankerSettings { model, base_url, api_key_env, .. } = &self.0.settings;
        let body = match as_texts {
            true => json!({"query": query, "texts": passages, "truncate": true}),
            false => json!({"model": model, "query": query, "documents": passages, "top_n": passages.len()}),
        };
        let address = Address { base_url: Some(base_url), api_key_env: api_key_env.as_deref() };
        let request = address.post(&self.0.http, "rerank").map_err(|it| failure(&format!("has no key. Set {it}")))?;
        request.json(&body).send().await.map_err(|_| failure("could not be reached, or is too slow"))
    }
}
