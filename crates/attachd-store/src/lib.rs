//! Internal to attachd, with no stable API: blobs, records, users and the sweep.
//!
//! [`Store`] is the whole installation. [`Store::owned_by`] gives an [`Owned`], through which only
//! one user's data can be reached.

mod audit;
mod blobs;
mod catalog;
pub mod clock;
mod copy;
mod data_dir;
mod derived;
mod feeds;
mod files;
mod locks;
mod objects;
pub mod pds;
mod records;
mod refs;
mod sessions;
mod sharing;
mod signing;
mod spool;
mod sweep;
mod turns;
mod uploads;
mod users;
mod verify;

use std::{path::PathBuf, sync::Arc};

use attachd_core::{Did, Result};

pub use self::{
    audit::AuditEntry,
    derived::Derived,
    files::{File, FileId, Keep, Listing},
    locks::Locks,
    records::{Conversation, Door, Record, RecordStore},
    sessions::{Job, Session},
    sharing::{Entity, Grant, Handle, Reached},
    spool::{Spool, collect, once},
    sweep::Swept,
    turns::TurnKey,
    uploads::{Checksum, HeadStart, Place, Plan, Upload, UploadState},
    users::{Storage, User},
    verify::Verified,
};
use self::{catalog::Catalog, data_dir::DataDir, objects::Objects};

/// Where an installation keeps things.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub data_dir: PathBuf,
    /// A PostgreSQL URL. Without one, SQLite in the data directory.
    pub database: Option<String>,
    /// An `s3://bucket/prefix` URL. Without one, the data directory.
    pub blobs: Option<String>,
    pub quota_bytes: Option<u64>,
}

/// An installation's catalog and blobs.
#[derive(Clone)]
pub struct Store(Arc<StoreParts>);

impl std::ops::Deref for Store {
    type Target = StoreParts;

    fn deref(&self) -> &StoreParts {
        &self.0
    }
}

/// What the clones of a [`Store`] share.
pub struct StoreParts {
    db: Catalog,
    objects: Arc<dyn Objects>,
    dir: Arc<DataDir>,
    audit: audit::Writer,
    signing_key: tokio::sync::OnceCell<aws_lc_rs::hmac::Key>,
    quota_bytes: Option<u64>,
}

impl Store {
    /// Opens the installation, making or migrating it as needed.
    pub async fn open(options: &Options) -> Result<Self> {
        let dir = Arc::new(DataDir::open(&options.data_dir)?);
        let objects = objects::open(&dir, options.blobs.as_deref())?;
        let db = Catalog::open(&dir, options.database.as_deref()).await?;
        Ok(Self(Arc::new(StoreParts {
            audit: audit::Writer::start(db.clone()),
            signing_key: tokio::sync::OnceCell::new(),
            db,
            objects,
            dir,
            quota_bytes: options.quota_bytes,
        })))
    }

    /// The part of the store that is this user's.
    pub fn owned_by(&self, did: &Did) -> Owned {
        Owned { store: self.clone(), did: did.clone() }
    }

    /// Whether other nodes may be using the same catalog.
    pub fn is_shared(&self) -> bool {
        self.db.is_shared()
    }

    /// A directory for this process's temporary files. It is removed even if the process is killed.
    pub fn scratch(&self) -> &std::path::Path {
        self.dir.scratch()
    }

    /// Claims a SQLite installation for this server, until the returned file is dropped.
    pub fn claim(&self) -> Result<Option<std::fs::File>> {
        (!self.is_shared()).then(|| self.dir.lock()).transpose()
    }

    /// Checks that the catalog and the blobs can be reached.
    pub async fn ping(&self) -> Result<()> {
        self.db.first::<(i64,)>(catalog::sql!("SELECT COUNT(*) FROM leases")).await?;
        self.objects.ping().await
    }

    /// Closes the catalog's connections, which folds SQLite's log into its file.
    pub async fn close(&self) {
        self.db.close().await;
    }
}

/// One user's blobs, files and records.
#[derive(Clone)]
pub struct Owned {
    store: Store,
    did: Did,
}

/// Runs file work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> std::io::Result<T> + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(attachd_core::Error::internal)??)
}

/// Runs `work` to its end even if the caller hangs up.
async fn detached<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    tokio::spawn(work).await.map_err(attachd_core::Error::internal)?
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys")
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    // serde's message may quote the record.
    serde_json::from_str(text).map_err(|_| attachd_core::Error::internal("A stored record is damaged."))
}
