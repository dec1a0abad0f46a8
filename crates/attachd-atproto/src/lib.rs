//! Internal to attachd, with no stable API: spaces users, whose conversations and blobs are on their own PDS.
//!
//! It keeps two tables in the catalog: each user's sealed OAuth tokens, and each space's URI.

mod blobs;
mod credentials;
mod dpop;
mod identity;
mod index;
mod lexicon;
mod listing;
mod memory;
mod migrate;
mod net;
mod oauth;
mod records;
mod scope;
mod seal;
mod sharing;
mod spaces;
mod xrpc;

use std::{sync::Arc, time::Duration};

use attachd_core::{Cid, Did, Result};
use attachd_store::{RecordStore, Store};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::{
    blobs::Blobs,
    migrate::{Migration, Moved},
    oauth::Client,
};
use self::{index::Index, memory::Budget, net::Net, seal::Seal, spaces::Spaces, xrpc::Session};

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
    /// The DIDs, handles and `*.domain`s that may sign in. `*` allows all.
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
    /// Blobs that are uploaded, and that no message has been sent with since.
    unsent: moka::sync::Cache<(Did, Cid), ()>,
    /// Users whose settings space is known to exist.
    indexed: moka::sync::Cache<Did, ()>,
    /// The URIs of spaces that have been found to hold no conversation.
    emptied: moka::sync::Cache<String, ()>,
}

fn remembering<K: std::hash::Hash + Eq + Send + Sync + 'static>(time: Duration) -> moka::sync::Cache<K, ()> {
    moka::sync::Cache::builder().max_capacity(20_000).time_to_live(time).build()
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
            unsent: remembering(Duration::from_secs(86_400)),
            indexed: remembering(Duration::from_secs(86_400)),
            emptied: remembering(Duration::from_secs(3600)),
        }))
    }

    pub fn repo(self: &Arc<Self>, did: &Did) -> Repo {
        Repo::over(Session { atproto: self.clone(), did: did.clone(), pass: None })
    }
}

/// One user's conversations on their PDS.
#[derive(Clone)]
pub struct Repo {
    session: Session,
    seen: Arc<Mutex<Option<records::Seen>>>,
}

impl Repo {
    fn over(session: Session) -> Self {
        Self { session, seen: Arc::default() }
    }

    pub fn blobs(&self) -> Blobs {
        Blobs(self.session.clone())
    }

    /// The owner's conversations and blobs, as far as their PDS lets this user read the conversation `skey`.
    pub async fn visit(&self, owner: &Did, skey: &str) -> Result<Self> {
        let space = self.session.atproto.repo(owner).uri(skey).await?;
        sharing::visit(&self.session, owner, &space).await.map(Self::over)
    }

    /// Forgets the session, and tells the PDS that it is over.
    pub async fn sign_out(&self) -> Result<()> {
        self.session.end().await
    }

    fn spaces(&self) -> Spaces<'_> {
        Spaces(&self.session)
    }

    fn index(&self) -> Index<'_> {
        Index(&self.session)
    }
}
