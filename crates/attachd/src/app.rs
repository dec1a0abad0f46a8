//! Everything that a running attachd is made of.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
    time::Duration,
};

use attachd_agent::Agent;
use attachd_core::{Ingester, Result};
use attachd_ingest::Ingest;
use attachd_store::{Store, pds::Atproto};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Config, api::gateway::Bells, jwt, metrics::Metrics, pipeline::Flights, rate::Rate, turns::Turns};

#[derive(Clone)]
pub(crate) struct App(Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) atproto: Option<Arc<Atproto>>,
    pub(crate) ingest: Ingest,
    pub(crate) agent: Agent,
    pub(crate) turns: Turns,
    pub(crate) jwt_keys: jwt::Keys,
    pub(crate) rate: Option<Rate>,
    pub(crate) metrics: Metrics,
    pub(crate) flights: Flights,
    pub(crate) gateway_bells: Bells,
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
        Ok(Self(Arc::new(Parts {
            agent: config.agent(store.scratch()).await?,
            atproto: config.atproto.enabled.then(|| Atproto::new(&store, &config.atproto)).transpose()?,
            store,
            ingest: Ingest::new(config.ingest.clone(), ingesters)?,
            turns: Turns::default(),
            jwt_keys: jwt::Keys::default(),
            rate: config.limits.requests_per_minute.map(Rate::new),
            metrics: Metrics::default(),
            flights: Flights::default(),
            gateway_bells: Bells::default(),
            draining: CancellationToken::new(),
            work: TaskTracker::new(),
            http: OnceLock::new(),
            config,
        })))
    }

    /// A client for the services that the operator has named. It follows no redirect to any other.
    pub(crate) fn http(&self) -> Result<&reqwest::Client> {
        if let Some(client) = self.http.get() {
            return Ok(client);
        }
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10));
        let client = client.read_timeout(Duration::from_secs(30)).build().map_err(attachd_core::Error::internal)?;
        Ok(self.http.get_or_init(|| client))
    }

    /// Runs `work` to its end even if the caller hangs up.
    pub(crate) async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.work.spawn(work).await.map_err(attachd_core::Error::internal)?
    }
}
