//! Internal to attachd, with no stable API: spaces users, whose conversations and blobs are on their own PDS.
//!
//! It keeps two tables in the catalog: each user's sealed OAuth tokens, and each space's URI.

mod blobs;
mod credentials;
mod dpop;
mod identity;
mod memory;
mod migrate;
mod net;
mod oauth;
mod records;
mod seal;
mod spaces;
mod xrpc;

use std::sync::Arc;

use attachd_core::{Did, Result};
use attachd_store::Store;
use serde::{Deserialize, Serialize};
use url::Url;

use self::{memory::Budget, net::Net, seal::Seal};
pub use self::{
    migrate::{Migration, Moved},
    oauth::Client,
};

/// The `atproto` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub enabled: bool,
    pub plc_url: Url,
    /// A service that answers `com.atproto.identity.resolveHandle`, in place of DNS and HTTPS.
    pub handle_resolver_url: Option<Url>,
    /// Lets a handle or DID lead to this machine, over plain HTTP too.
    pub allow_loopback: bool,
    /// The DIDs, handles and `*.domain`s that may sign in. Empty allows all.
    pub allow: Vec<String>,
    /// Seals OAuth sessions. Default: a key made in the data directory.
    pub secret: String,
    /// What spaces users' files may take of the server's memory, in all.
    pub memory_mb: u32,
    /// The longest wait for a PDS to connect, answer or go on.
    pub timeout_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: false,
            plc_url: "https://plc.directory".parse().expect("the URL is valid"),
            handle_resolver_url: None,
            allow_loopback: false,
            allow: Vec::new(),
            secret: String::new(),
            memory_mb: 256,
            timeout_seconds: 20,
        }
    }
}

/// What a server needs to reach any user's PDS.
pub struct Atproto {
    store: Store,
    settings: Settings,
    net: Net,
    seal: Seal,
    budget: Budget,
    /// Each origin's newest DPoP nonce.
    nonces: moka::sync::Cache<String, String>,
}

impl Atproto {
    pub fn new(store: &Store, settings: &Settings) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            store: store.clone(),
            settings: settings.clone(),
            net: Net::new(settings)?,
            seal: Seal::new(store, &settings.secret)?,
            budget: Budget::new(settings.memory_mb),
            nonces: moka::sync::Cache::new(4096),
        }))
    }

    pub fn repo(self: &Arc<Self>, did: &Did) -> Repo {
        Repo { atproto: self.clone(), did: did.clone() }
    }
}

/// One user's blobs and records on their PDS.
#[derive(Clone)]
pub struct Repo {
    atproto: Arc<Atproto>,
    did: Did,
}
