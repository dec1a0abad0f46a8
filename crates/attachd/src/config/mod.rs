//! The configuration: a YAML file, with `ATTACHD_*` variables over it.

mod layers;
mod models;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::Duration,
};

use attachd_agent::ModelSettings;
use attachd_core::{Error, Result};
use attachd_store::Door;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    #[serde(skip)]
    pub(crate) data_dir: PathBuf,
    pub(crate) listen: String,
    /// The address at which users reach the server, when a proxy stands before it.
    pub(crate) public_url: Option<Url>,
    pub(crate) models: Vec<ModelSettings>,
    pub(crate) turns: attachd_agent::Settings,
    pub(crate) ingest: attachd_worker::Settings,
    pub(crate) search: attachd_documents::SearchSettings,
    pub(crate) sandbox: attachd_agent::SandboxSettings,
    pub(crate) storage: Storage,
    pub(crate) limits: Limits,
    pub(crate) budgets: crate::usage::Budgets,
    pub(crate) clients: crate::clients::Settings,
    pub(crate) jwt: crate::jwt::Settings,
    pub(crate) oidc: crate::oidc::Settings,
    pub(crate) metrics: crate::metrics::Settings,
    pub(crate) atproto: attachd_atproto::Settings,
    pub(crate) synapse: crate::synapse::Settings,
    pub(crate) gateway: crate::api::gateway::Settings,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data_dir: PathBuf::new(),
            listen: "127.0.0.1:7340".to_owned(),
            public_url: None,
            models: Vec::new(),
            turns: Default::default(),
            ingest: Default::default(),
            search: Default::default(),
            sandbox: Default::default(),
            storage: Default::default(),
            limits: Default::default(),
            budgets: Default::default(),
            clients: Default::default(),
            jwt: Default::default(),
            oidc: Default::default(),
            metrics: Default::default(),
            atproto: Default::default(),
            synapse: Default::default(),
            gateway: Default::default(),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Storage {
    pub(crate) database: Option<String>,
    pub(crate) blobs: Option<String>,
    /// Default: [`STRANGERS_QUOTA`] where strangers can become users, and elsewhere none.
    pub(crate) quota_bytes: Option<Quota>,
}

/// Room for a few of the largest files, with their text.
const STRANGERS_QUOTA: u64 = 2_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "a number of bytes, or unlimited")]
pub(crate) enum Quota {
    Unlimited,
    #[serde(untagged)]
    Bytes(u64),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// For each user, on each node.
    pub(crate) requests_per_minute: Option<std::num::NonZeroU32>,
    /// For each user.
    pub(crate) concurrent_turns: u64,
    /// For each user.
    pub(crate) open_uploads: u64,
    /// What requests and turns may hold together, on each node.
    pub(crate) memory_mb: u64,
    pub(crate) header_timeout_seconds: u64,
    /// The longest silence in the middle of a body, in either direction.
    pub(crate) stall_timeout_seconds: u64,
    /// How long a stopping server waits for requests and replies under way.
    pub(crate) drain_seconds: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests_per_minute: None,
            concurrent_turns: 64,
            open_uploads: 64,
            memory_mb: 256,
            header_timeout_seconds: 20,
            stall_timeout_seconds: 30,
            drain_seconds: 25,
        }
    }
}

impl Limits {
    pub(crate) fn stall_timeout(&self) -> Duration {
        Duration::from_secs(self.stall_timeout_seconds)
    }
}

impl Config {
    /// The patterns of the types that a door admits. None means all.
    pub(crate) fn allowed_types(&self, door: &Door) -> &[String] {
        match door {
            _ if *door == crate::synapse::DOOR => &self.synapse.allowed_types,
            _ if *door == crate::api::gateway::DOOR => &self.gateway.attachments.allowed_types,
            _ => &[],
        }
    }

    /// Without a `file`, `attachd.yaml` in the data directory is read if it is there.
    pub(crate) fn load(data_dir: Option<PathBuf>, file: Option<PathBuf>) -> Result<Self> {
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || {
            Some(
                variable("XDG_DATA_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/share")))?.join("attachd"),
            )
        };
        let data_dir = data_dir.or_else(|| variable("ATTACHD_DATA_DIR")).or_else(usual);
        let data_dir = data_dir.ok_or_else(|| Error::invalid("There is no home directory. Give --data-dir."))?;
        let file = file
            .or_else(|| variable("ATTACHD_CONFIG"))
            .or_else(|| Some(data_dir.join("attachd.yaml")).filter(|file| file.exists()));
        let mut config = Self { data_dir, ..Self::read(file.as_deref())? };
        config.ingest.hidden = file.into_iter().chain([config.data_dir.clone()]).collect();
        config.check()?;
        Ok(config)
    }

    fn read(file: Option<&Path>) -> Result<Self> {
        let in_file = |error: &dyn std::fmt::Display| match file {
            Some(file) => Error::invalid(format!("In the configuration {}: {error}", file.display())),
            None => Error::invalid(format!("In the configuration: {error}")),
        };
        let yaml = file.map(std::fs::read).transpose().map_err(|error| in_file(&error))?.unwrap_or_default();
        layers::merge(&attachd_read::decode(&yaml), &|name| std::env::var(name).ok()).map_err(|error| in_file(&error))
    }

    fn check(&self) -> Result<()> {
        let mut ids = HashSet::new();
        let of_embeddings = self.search.embeddings.as_ref().and_then(|service| service.price);
        let mut prices = self.models.iter().filter_map(|model| model.price).chain(of_embeddings);
        let rules = [
            (self.limits.memory_mb >= 32, "limits.memory_mb: must be at least 32"),
            (
                self.models.iter().all(|model| !model.id.is_empty() && ids.insert(&model.id)),
                "models: each needs an id of its own",
            ),
            (
                self.models.iter().all(|model| model.max_file_tokens != Some(0)),
                "models[].max_file_tokens must be above 0",
            ),
            (prices.all(|price| price.is_sound()), "a price must not be below 0"),
            (
                !self.budgets.count_cost() || self.models.iter().any(|model| model.price.is_some()),
                "budgets: a cost needs models[].price",
            ),
            (self.turns.timeout_seconds > 0, "turns.timeout_seconds must be above 0"),
            (self.turns.max_steps > 0, "turns.max_steps must be above 0"),
            (self.sandbox.timeout_seconds > 0, "sandbox.timeout_seconds must be above 0"),
            (self.sandbox.disk_mb > 0, "sandbox.disk_mb must be above 0"),
            (
                (1..=64 << 20).contains(&self.gateway.attachments.chunk_bytes),
                "gateway.attachments.chunk_bytes must be above 0, and at most 64 MiB",
            ),
            (
                self.gateway.attachments.allowed_types.iter().all(|pattern| pattern.contains('/')),
                "gateway.attachments.allowed_types: each is a type such as application/pdf, or a prefix such as image/",
            ),
            (self.gateway.heartbeat_ms > 0, "gateway.heartbeat_ms must be above 0"),
            (
                self.atproto.secret.is_empty() || self.atproto.secret.len() >= 32,
                "atproto.secret must have at least 32 characters",
            ),
            (
                !self.atproto.enabled || !self.atproto.allow.is_empty(),
                "atproto.allow must list the handles or DIDs that may sign in, or be [\"*\"] for anyone",
            ),
            (
                !self.synapse.lacks_list(),
                "synapse.allow must list the users of synapse.upstream who may sign in, or be [\"*\"] for anyone",
            ),
            (self.atproto.memory_mb > 0, "atproto.memory_mb must be above 0"),
            (self.atproto.timeout_seconds > 0, "atproto.timeout_seconds must be above 0"),
            (
                self.jwt.issuer.is_empty() == self.jwt.audience.is_empty(),
                "jwt.issuer and jwt.audience are set together",
            ),
            (self.oidc.is_on() != self.oidc.client_id.is_empty(), "oidc.issuer and oidc.client_id are set together"),
            (self.ingest.workers > 0, "ingest.workers must be above 0"),
            (self.ingest.timeout_seconds > 0, "ingest.timeout_seconds must be above 0"),
            (self.ingest.memory_mb >= 32, "ingest.memory_mb must be at least 32"),
            (
                self.ingest.programs.iter().all(|program| !program.command.is_empty()),
                "ingest.programs: command must not be empty",
            ),
            (self.limits.header_timeout_seconds > 0, "limits.header_timeout_seconds must be above 0"),
            (self.limits.stall_timeout_seconds > 0, "limits.stall_timeout_seconds must be above 0"),
        ];
        let broken = rules.into_iter().find(|(holds, _)| !holds);
        broken.map_or(Ok(()), |(_, rule)| Err(Error::invalid(format!("In the configuration: {rule}."))))
    }

    /// Whether people whom the operator has not named can become users.
    fn admits_strangers(&self) -> bool {
        let by_oidc = self.oidc.is_on() && (self.oidc.allow.is_empty() || self.oidc.allow.iter().any(|it| it == "*"));
        let by_atproto = self.atproto.enabled && self.atproto.allow.iter().any(|entry| entry.starts_with('*'));
        by_atproto || self.synapse.admits_strangers() || !self.jwt.issuer.is_empty() || by_oidc
    }

    pub(crate) fn store_options(&self) -> attachd_store::Options {
        let Storage { database, blobs, quota_bytes } = self.storage.clone();
        let quota_bytes = match quota_bytes {
            Some(Quota::Bytes(bytes)) => Some(bytes),
            Some(Quota::Unlimited) => None,
            None => self.admits_strangers().then_some(STRANGERS_QUOTA),
        };
        attachd_store::Options { data_dir: self.data_dir.clone(), database, blobs, quota_bytes }
    }
}
