//! The services that run models, behind one trait.

mod fault;
mod hosted;
mod ollama;
mod preview;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use attachd_core::{Error, ErrorKind, Result, Usage};
use futures::stream::BoxStream;

pub(crate) use self::fault::Fault;
pub use self::ollama::discover as discover_ollama;
use crate::{
    ProviderKind,
    model::Endpoint,
    request::{Call, Request},
};

pub(crate) enum Chunk {
    Text(String),
    End(End),
}

#[derive(Default)]
pub(crate) struct End {
    pub(crate) calls: Vec<Call>,
    pub(crate) usage: Option<Usage>,
    pub(crate) stop: Stop,
}

#[derive(Default, PartialEq)]
pub(crate) enum Stop {
    #[default]
    Natural,
    Length,
    Filtered,
}

pub(crate) type Chunks = BoxStream<'static, Result<Chunk, Fault>>;

#[async_trait]
pub(crate) trait Provider: Send + Sync {
    /// Whether it can honour this sampling setting with this value.
    fn honours(&self, setting: &str, value: &serde_json::Value) -> bool;

    /// A whole reply ends with [`Chunk::End`].
    async fn stream(&self, request: &Request) -> Result<Chunks, Fault>;
}

pub(crate) fn open(endpoint: Endpoint, context_tokens: usize) -> Result<Arc<dyn Provider>> {
    Ok(match endpoint.kind {
        ProviderKind::Preview => Arc::new(preview::Preview),
        ProviderKind::Ollama => Arc::new(ollama::Ollama { endpoint, context_tokens }),
        _ => Arc::new(hosted::Hosted::new(endpoint)?),
    })
}

/// Checks that something answers at the endpoint.
pub(crate) async fn reach(endpoint: &Endpoint) -> Result<()> {
    let unreachable =
        || Error::new(ErrorKind::BadGateway, "Nothing answers at its base_url. Start the service, or correct the URL.");
    match endpoint.kind {
        ProviderKind::Preview => Ok(()),
        ProviderKind::Ollama => ollama::show(&endpoint.http, &endpoint.base_url, &endpoint.model).await.map(drop),
        _ => endpoint
            .http
            .get(&endpoint.base_url)
            .timeout(Duration::from_secs(5))
            .send()
            .await
            .map(drop)
            .map_err(|_| unreachable()),
    }
}
