//! The models and sandboxes that turns share.

use std::{sync::Arc, time::Duration};

use attachd_core::{Error, Result};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::{
    Finish, Model, ModelSettings, ProviderKind, Reply, SandboxProvider, SandboxSettings, Turn, sandbox::Sandboxes,
};

/// The `turns` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub timeout_seconds: u64,
    /// The longest that a provider may send nothing at all.
    pub silence_seconds: Option<u64>,
    /// Further tries of a request whose failure may pass.
    pub retries: u32,
    /// Requests to the model in one turn.
    pub max_steps: usize,
    /// Further requests, for reading every part of the files.
    pub review_calls: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timeout_seconds: 600, silence_seconds: None, retries: 3, max_steps: 16, review_calls: 100 }
    }
}

impl Settings {
    /// An operator who allows long turns has a slow model, which may be slow to begin.
    pub(crate) fn silence(&self) -> Duration {
        Duration::from_secs(self.silence_seconds.unwrap_or((self.timeout_seconds / 2).max(300)))
    }
}

pub struct Agent {
    offered: RwLock<Vec<Arc<Model>>>,
    /// Set once local servers have been asked for the first time.
    settled: OnceCell<()>,
    http: reqwest::Client,
    preview: Arc<Model>,
    sandboxes: Sandboxes,
    settings: Settings,
}

impl Agent {
    pub async fn new(
        models: &[ModelSettings],
        settings: Settings,
        limits: SandboxSettings,
        provider: Box<dyn SandboxProvider>,
    ) -> Result<Self> {
        let http = attachd_outbound::client().read_timeout(settings.silence()).build().map_err(Error::internal)?;
        let preview =
            ModelSettings { id: "preview".to_owned(), provider: ProviderKind::Preview, ..ModelSettings::default() };
        let preview = Arc::new(Model::new(&preview, None, &http).await?);
        let mut offered = Vec::new();
        for model in models {
            offered.push(Arc::new(Model::new(model, None, &http).await?));
        }
        if offered.is_empty() {
            offered.push(preview.clone());
        }
        let (offered, settled) = (offered.into(), OnceCell::new());
        Ok(Self { offered, settled, http, preview, sandboxes: Sandboxes::new(limits, provider), settings })
    }

    /// The models on offer. The first is the default.
    pub fn models(&self) -> Vec<Arc<Model>> {
        self.offered.read().clone()
    }

    /// Waits until local servers have had their first chance to tell what their models can do.
    pub async fn settle(&self) {
        self.settled.get_or_init(|| self.ask_servers()).await;
    }

    /// Asks those that have not answered yet, such as one that was still loading its model.
    pub async fn ask_servers(&self) {
        let models = self.models();
        let told = futures::future::join_all(models.iter().map(|model| model.as_told(&self.http))).await;
        for (place, told) in self.offered.write().iter_mut().zip(told) {
            if let Some(told) = told {
                *place = Arc::new(told);
            }
        }
    }

    /// The model with this id, or the default. `preview` is always there to be asked for.
    pub fn model(&self, id: Option<&str>) -> Result<Arc<Model>> {
        let offered = self.offered.read();
        let found = offered.iter().chain([&self.preview]).find(|model| id.is_none_or(|id| model.id == id));
        found.cloned().ok_or_else(|| {
            let known: Vec<&str> = offered.iter().map(|model| model.id.as_str()).collect();
            Error::invalid(format!("There is no such model. This server has: {}.", known.join(", ")))
        })
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout_seconds)
    }

    /// The data libraries that the sandbox has, or why there is no sandbox.
    pub async fn sandbox_libraries(&self) -> Result<&[String]> {
        self.sandboxes.libraries().await
    }

    /// Ends the sandboxes whose conversation is gone, or has lost a file.
    pub async fn end_outdated_sandboxes(&self) -> Result<()> {
        self.sandboxes.end_outdated().await
    }

    /// Ends the idle sandboxes, and waits until hosted ones have stopped.
    pub async fn end_all_sandboxes(&self) {
        self.sandboxes.end_all().await;
    }

    pub fn end_idle_sandboxes(&self) {
        self.sandboxes.end_idle();
    }

    /// The model's tokens in a turn's first request, by our own count.
    pub async fn count(&self, turn: Turn<'_>) -> Result<usize> {
        turn.count(&self.sandboxes).await
    }

    /// Writes the reply. To cancel, drop the future.
    pub async fn run(&self, turn: Turn<'_>, reply: &mut Reply<'_>) -> Result<Finish> {
        turn.run(&self.settings, &self.sandboxes, reply).await
    }
}
