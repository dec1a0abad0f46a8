//! Derived data is made once, however many ask for it, and whether or not they wait.

use std::{sync::Arc, time::Duration};

use asyncband::singleflight::Group;
use attachd_core::{BlobRef, Cid, Did, Error, ErrorKind, MediaType, Result};
use attachd_store::{Derived, Owned, clock};
use futures::FutureExt;
use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;

use crate::{Derivation, Making, home::Memory, service::SERVICE_FAILED};

/// A file is not sent again for this long to a service that has failed.
const OUTAGE_TIME: Duration = Duration::from_secs(10);

/// The work that is under way on this node.
#[derive(Clone)]
pub(crate) struct Derivations {
    under_way: Arc<Group<Key, Result<()>>>,
    tasks: TaskTracker,
    /// For what a user's quota has no room for, so that they can still use their files.
    pub(crate) overflow: Memory,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    owner: Did,
    source: Cid,
    kind: String,
}

/// What is recorded of some work on a blob. A failure is kept too, so that no turn waits for it again.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome<T> {
    Made(T),
    Failed {
        message: String,
        until: Option<i64>,
        /// A service is at fault, and not the file.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_outage: bool,
    },
}

impl<T: Derived> Derived for Outcome<T> {
    fn blobs(&self) -> Vec<&BlobRef> {
        match self {
            Self::Made(made) => made.blobs(),
            Self::Failed { .. } => Vec::new(),
        }
    }
}

/// The outcome of a [`Derivation`].
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub(super) blob: BlobRef,
    /// What a picture's copy lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) flaw: Option<String>,
}

impl Derived for Stored {
    fn blobs(&self) -> Vec<&BlobRef> {
        vec![&self.blob]
    }
}

impl<T: Derived> Outcome<T> {
    /// False once it is due another try.
    fn stands(&self) -> bool {
        let until = match self {
            Self::Made(made) => made.until(),
            Self::Failed { until, .. } => *until,
        };
        until.is_none_or(|until| until > clock::now())
    }

    pub(super) fn is_made(&self) -> bool {
        matches!(self, Self::Made(_))
    }

    pub(super) fn into_result(self) -> Result<T> {
        match self {
            Self::Made(made) => Ok(made),
            Self::Failed { message, is_outage: true, .. } => Err(Error::new(ErrorKind::Unavailable, message)),
            Self::Failed { message, .. } => Err(Error::unreadable(message)),
        }
    }
}

impl Derivations {
    pub(crate) fn new(tasks: TaskTracker) -> Self {
        Self { under_way: Arc::new(Group::new()), tasks, overflow: Memory::default() }
    }

    pub(super) async fn blob(&self, owned: &Owned, derivation: Derivation, make: Making) -> Result<BlobRef> {
        let (owner, overflow, name) = (owned.clone(), self.overflow.clone(), derivation.clone());
        let store = async move {
            let spool = owner.blobs().spool(make.await?).await?;
            let written = owner.derived().write(&name.source, spool.clone(), &MediaType::BINARY).await;
            if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::QuotaExceeded) {
                overflow.keep(owner.did(), name, spool);
            }
            Ok(Stored { blob: written?, flaw: None })
        };
        Ok(self.get(owned, derivation.source, derivation.kind, store).await?.blob)
    }

    /// The outcome of the work called `kind`, for which `make` is run if nobody has done or begun it.
    pub(super) async fn get<T>(
        &self,
        owned: &Owned,
        source: Cid,
        kind: String,
        make: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T>
    where
        T: Derived + Send + Sync + 'static,
    {
        let key = Key { owner: owned.did().clone(), source, kind };
        if let Some(outcome) = standing(owned, &key).await? {
            return outcome.into_result();
        }
        let work = make_and_record(owned.clone(), key.clone(), make);
        let under_way = self.under_way.clone();
        let name = key.clone();
        let task = self.tasks.spawn(async move { under_way.work(name, move || work).await });
        task.await.map_err(Error::internal)??;
        recorded(owned, &key).await?.ok_or_else(|| Error::not_found("blob"))?.into_result()
    }
}

pub(super) async fn has_blob(owned: &Owned, derivation: &Derivation) -> Result<bool> {
    let outcome: Option<Outcome<Stored>> = owned.derived().get(&derivation.source, &derivation.kind).await?;
    Ok(outcome.is_some_and(|outcome| outcome.stands()))
}

async fn recorded<T: Derived>(owned: &Owned, key: &Key) -> Result<Option<Outcome<T>>> {
    owned.derived().get(&key.source, &key.kind).await
}

/// The outcome on record, unless it is due another try or the storage has lost what it made.
async fn standing<T: Derived + Sync>(owned: &Owned, key: &Key) -> Result<Option<Outcome<T>>> {
    let Some(outcome) = recorded(owned, key).await?.filter(Outcome::stands) else { return Ok(None) };
    for blob in outcome.blobs() {
        if !owned.blobs().is_sound(&blob.cid).await? {
            tracing::warn!(cid = %blob.cid, "a derived blob is lost or damaged, and is made again");
            return Ok(None);
        }
    }
    Ok(Some(outcome))
}

async fn make_and_record<T: Derived + Sync>(
    owned: Owned,
    key: Key,
    make: impl Future<Output = Result<T>>,
) -> Result<()> {
    // Somebody may have finished it since the caller looked.
    if standing::<T>(&owned, &key).await?.is_some() {
        return Ok(());
    }
    let made = std::panic::AssertUnwindSafe(make).catch_unwind().await;
    let outcome = match made.unwrap_or_else(|_| Err(Error::internal("Work on a file panicked."))) {
        Ok(made) => Outcome::Made(made),
        Err(error) if error.kind() == ErrorKind::Unreadable => Outcome::Failed {
            message: error.to_string(),
            until: error.retry_after().map(clock::after),
            is_outage: false,
        },
        Err(error) if error.code() == Some(SERVICE_FAILED) => {
            Outcome::Failed { message: error.to_string(), until: Some(clock::after(OUTAGE_TIME)), is_outage: true }
        }
        Err(error) => return Err(error),
    };
    owned.derived().set(&key.source, &key.kind, &outcome).await
}
