//! Derived data is made once, however many ask for it, and whether or not they wait.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use attachd_core::{Cid, Did, Error, Result};
use attachd_store::{Derived, clock};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use serde::{Deserialize, Serialize};

use crate::account::Account;

/// An owner, a blob, and a kind of work.
type Key = (Did, Cid, String);
type Flight = Shared<BoxFuture<'static, Result<()>>>;

#[derive(Default)]
pub(crate) struct Flights(Arc<Mutex<HashMap<Key, Flight>>>);

/// What is recorded of some work on a blob. A failure is kept too, so that no turn waits for it again.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome<T> {
    Made(T),
    Failed { message: String, until: Option<i64> },
}

impl<T: Derived> Derived for Outcome<T> {
    fn blobs(&self) -> Vec<&attachd_core::BlobRef> {
        if let Self::Made(made) = self { made.blobs() } else { Vec::new() }
    }
}

impl Account {
    /// The recorded outcome of the work called `kind`, and whether it still stands.
    pub(super) async fn recorded<T: Derived>(&self, source: &Cid, kind: &str) -> Result<Option<(Result<T>, bool)>> {
        Ok(self.local()?.derived(source, kind).await?.map(|outcome| match outcome {
            Outcome::Made(made) => (Ok(made), true),
            Outcome::Failed { message, until } => {
                (Err(Error::unreadable(message)), until.is_none_or(|until| until > clock::now()))
            }
        }))
    }

    /// The outcome of the work called `kind`, for which `make` is run if nobody has done or begun it.
    pub(super) async fn derive<T>(
        &self,
        source: Cid,
        kind: String,
        make: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T>
    where
        T: Derived + Send + Sync + 'static,
    {
        if let Some((outcome, true)) = self.recorded(&source, &kind).await? {
            return outcome;
        }
        let key = (self.user.did.clone(), source, kind.clone());
        let flights = &self.app.flights.0;
        let flight = flights
            .lock()
            .map_err(Error::internal)?
            .entry(key.clone())
            .or_insert_with(|| {
                let (account, flights) = (self.clone(), flights.clone());
                let task = self.app.work.spawn(async move {
                    let done = account.make_and_record(&key.1, &key.2, make).await;
                    flights.lock().map_err(Error::internal)?.remove(&key);
                    done
                });
                task.map(|joined| joined.map_err(Error::internal)?).boxed().shared()
            })
            .clone();
        flight.await?;
        self.recorded(&source, &kind).await?.ok_or_else(|| Error::not_found("blob"))?.0
    }

    async fn make_and_record<T: Derived>(
        &self,
        source: &Cid,
        kind: &str,
        make: impl Future<Output = Result<T>>,
    ) -> Result<()> {
        // Another flight may have landed since the caller looked.
        if let Some((_, true)) = self.recorded::<T>(source, kind).await? {
            return Ok(());
        }
        let outcome = match make.await {
            Ok(made) => Outcome::Made(made),
            Err(error) if error.kind() == attachd_core::ErrorKind::Unreadable => {
                Outcome::Failed { message: error.to_string(), until: error.retry_after().map(clock::after) }
            }
            Err(error) => return Err(error),
        };
        self.local()?.set_derived(source, kind, &outcome).await
    }
}
