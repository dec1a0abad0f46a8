//! Everything that a running attachd is made of.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
    time::Duration,
};

use attachd_agent::Agent;
use attachd_atproto::Atproto;
use attachd_core::{Error, Ingester, Result};
use attachd_documents::{Extractor, Library};
use attachd_limits::MemoryBudget;
use attachd_outbound::TraceParent;
use attachd_store::Store;
use attachd_worker::Workers;
use tokio::task::JoinHandle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{Config, jwt, metrics::Metrics, rate::Rate, synapse::SignedIn, turns::Node, usage::Recorder};

#[derive(Clone)]
pub(crate) struct App(Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) atproto: Option<Arc<Atproto>>,
    pub(crate) library: Library,
    pub(crate) agent: Agent,
    pub(crate) node: Node,
    pub(crate) memory: MemoryBudget,
    pub(crate) jwt_keys: jwt::Keys,
    pub(crate) oidc_keys: jwt::Keys,
    pub(crate) upstream_users: SignedIn,
    pub(crate) rate: Option<Rate>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) recorder: Recorder,
    /// Cancelled when the server starts to drain.
    pub(crate) draining: CancellationToken,
    /// What a draining server waits for.
    pub(crate) work: TaskTracker,
    http: OnceLock<reqwest::Client>,
}

impl Deref for App {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl App {
    pub(crate) async fn open(config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<Self> {
        let store = Store::open(&config.store_options()).await?;
        let atproto = config.atproto.enabled.then(|| Atproto::new(&store, &config.atproto)).transpose()?;
        let metrics = Arc::new(Metrics::default());
        let work = TaskTracker::new();
        let recorder = Recorder { store: store.clone(), metrics: metrics.clone(), work: work.clone() };
        let memory = MemoryBudget::new(config.limits.memory_mb);
        let ingest = Workers::new(config.ingest.clone(), ingesters)?;
        let extractor = Extractor::new(ingest, Arc::new(recorder.clone()), memory.clone());
        Ok(Self(Arc::new(Parts {
            agent: config.agent(store.scratch()).await?,
            library: Library::new(
                store.clone(),
                atproto.clone(),
                extractor,
                config.search.rankers()?,
                work.clone(),
                config.limits.open_uploads,
            ),
            store,
            atproto,
            node: Node::default(),
            memory,
            jwt_keys: jwt::Keys::default(),
            oidc_keys: jwt::Keys::default(),
            upstream_users: SignedIn::default(),
            rate: config.limits.requests_per_minute.map(Rate::new),
            metrics,
            recorder,
            draining: CancellationToken::new(),
            work,
            http: OnceLock::new(),
            config,
        })))
    }

    /// A client for the services that the operator has named. It follows no redirect to any other.
    pub(crate) fn http(&self) -> Result<&reqwest::Client> {
        if let Some(client) = self.http.get() {
            return Ok(client);
        }
        let client =
            attachd_outbound::client().read_timeout(Duration::from_secs(30)).build().map_err(Error::internal)?;
        Ok(self.http.get_or_init(|| client))
    }

    /// Runs `work` to its end even if the caller hangs up.
    pub(crate) async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.spawn(work).await.map_err(Error::internal)?
    }

    /// Starts work that belongs to the current request, in the log and in its trace.
    pub(crate) fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.work.spawn(TraceParent::scope(TraceParent::current(), Box::pin(work).in_current_span()))
    }

    /// Ends a command's background work, so that the next command need not wait for its leases to run out.
    pub(crate) async fn wind_down(&self) {
        const PATIENCE: Duration = Duration::from_secs(1);
        self.work.close();
        let _ = tokio::time::timeout(PATIENCE, self.work.wait()).await;
    }

    /// Checks that the catalog and the objects can be reached.
    pub(crate) async fn ping(&self) -> Result<()> {
        self.store.ping().await
    }
}

/// What a user is told of an error. The server's own faults go to the log instead.
pub(crate) fn public_message(error: &Error) -> String {
    if error.kind() != attachd_core::ErrorKind::Internal {
        return error.to_string();
    }
    tracing::error!(%error, "internal error");
    "The server hit an internal error. Its log has the details.".to_owned()
}
