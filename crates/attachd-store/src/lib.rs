//! Internal to attachd, with no stable API: the catalog and the objects. It knows no protocol.
//!
//! [`Store`] is the whole installation, and [`Owned`] is one user's part of it. Neither does any work:
//! each hands out small types with one job, and those of an `Owned` reach only that user's data.

mod blobs;
pub mod catalog;
pub mod clock;
mod collections;
mod conversations;
mod data_dir;
mod deletion;
mod files;
mod locks;
mod objects;
mod quota;
mod receiving;
mod reserve;
mod responses;
mod spool;
mod upkeep;
mod users;
mod wanted;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use attachd_core::{Did, Error, ErrorKind, Result};

pub use self::{
    blobs::{Blobs, Collector, Derivative, Derived, DerivedData, OpenReading, OpenReadings},
    collections::{
        About, Attributes, Batch, CollectionRecord, Collections, Counts, Item, ItemListing, ItemState, ItemText, Items,
        MAX_ITEMS, NewItem, StoredSegment,
    },
    conversations::{
        Channel, Channels, Conversation, Door, EarlierSend, Feed, FeedEntry, FeedSpan, Order, Recency, Record,
        RecordStore, Records, Register, Removal, SPACE_TYPE, SendKey, Sends, Sharing, Submission, Submissions,
        TitleSource, TurnKey, by_age, conversation_uri,
    },
    deletion::{Deletion, Gone},
    files::{
        Checksum, File, FileId, FileUse, Files, Holding, Holdings, Keep, Listing, Plan, Slot, Upload, UploadState,
        Uploads,
    },
    locks::Locks,
    responses::{Added, Link, NewResponse, Quote, Responses, Shown},
    spool::Spool,
    upkeep::{Copier, Lease, Sweep, Sweeper, Swept, Verified, verify},
    users::{AuditEntry, AuditRecord, Calls, NewCall, Signer, Storage, Token, Tokens, Total, User, Users},
    wanted::folded,
};
use self::{catalog::Catalog, data_dir::DataDir, objects::Objects, reserve::Reserve};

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

/// An installation's catalog and objects.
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
    /// Only beside SQLite.
    reserve: Option<Reserve>,
    sound: blobs::SoundBlobs,
    quota_bytes: Option<u64>,
    receiving: receiving::Receiving,
    syncing: Locks,
    pub audit: AuditRecord,
    pub signer: Signer,
}

impl Store {
    /// Opens the installation, making or migrating it as needed.
    pub async fn open(options: &Options) -> Result<Self> {
        match Self::open_once(options).await {
            Err(error) if error.kind() == ErrorKind::InsufficientStorage => {
                Reserve::open(&options.data_dir)?.release()?;
                Self::open_once(options).await
            }
            opened => opened,
        }
    }

    async fn open_once(options: &Options) -> Result<Self> {
        let dir = Arc::new(DataDir::open(&options.data_dir)?);
        let objects = objects::open(&dir, options.blobs.as_deref())?;
        let db = Catalog::open(&dir, options.database.as_deref()).await?;
        let store = Self(Arc::new(StoreParts {
            reserve: (!db.is_shared()).then(|| Reserve::open(dir.root())).transpose()?,
            sound: blobs::SoundBlobs::default(),
            receiving: receiving::Receiving::default(),
            syncing: Locks::default(),
            audit: AuditRecord::start(db.clone()),
            signer: Signer::new(db.clone()),
            db,
            objects,
            dir,
            quota_bytes: options.quota_bytes,
        }));
        responses::move_out_of_blobs(&store).await?;
        store.fill_reserve();
        Ok(store)
    }

    fn fill_reserve(&self) {
        self.reserve.iter().for_each(Reserve::fill);
    }

    /// Runs `work`, which must be safe to repeat, even on a full disk.
    pub(crate) async fn with_reserve<T, F: Future<Output = Result<T>>>(&self, work: impl Fn() -> F) -> Result<T> {
        let reserve = match (work().await, &self.reserve) {
            (Err(error), Some(reserve)) if error.kind() == ErrorKind::InsufficientStorage => reserve,
            (outcome, _) => return outcome,
        };
        reserve.release()?;
        // SQLite's log is space too, if it can be folded in.
        let _ = self.db.scrub().await;
        let outcome = work().await;
        reserve.fill();
        outcome
    }

    /// Runs a deletion, which must be safe to repeat, and leaves nothing of what it deleted in SQLite's log.
    pub(crate) async fn deleting<T, F: Future<Output = Result<T>>>(&self, work: impl Fn() -> F) -> Result<T> {
        let outcome = self.with_reserve(work).await?;
        self.with_reserve(|| collections::update_outdated_uses(self)).await?;
        self.with_reserve(|| self.db.scrub()).await?;
        self.fill_reserve();
        Ok(outcome)
    }

    /// The part of the store that is this user's.
    pub fn owned_by(&self, did: &Did) -> Owned {
        Owned { store: self.clone(), did: did.clone() }
    }

    /// For a protocol that has tables of its own.
    pub fn catalog(&self) -> &Catalog {
        &self.db
    }

    /// Whether other nodes may be using the same catalog.
    pub fn is_shared(&self) -> bool {
        self.db.is_shared()
    }

    /// A directory for this process's temporary files. It is removed even if the process is killed.
    pub fn scratch(&self) -> &Path {
        self.dir.scratch()
    }

    /// The content of a private file of the data directory, which is made with `content` if it is not there.
    pub fn key_file(&self, name: &str, content: &[u8]) -> Result<Vec<u8>> {
        Ok(fs::read(self.dir.create_once(name, content)?)?)
    }

    /// Claims a SQLite installation for this server, until the returned file is dropped.
    pub fn claim(&self) -> Result<Option<fs::File>> {
        (!self.is_shared()).then(|| self.dir.lock()).transpose()
    }

    /// Checks that an object can be written, and deleted again.
    pub async fn try_writing(&self) -> Result<()> {
        self.ping().await?;
        self.objects.put("ping", vec![("written".to_owned(), b"ping".to_vec().into())]).await?;
        self.objects.delete(vec!["ping/written".to_owned()]).await
    }

    /// Checks that the catalog and the objects can be reached.
    pub async fn ping(&self) -> Result<()> {
        self.db.first::<(i64,)>(sql!("SELECT COUNT(*) FROM leases")).await?;
        self.objects.ping().await
    }

    /// Closes the catalog's connections, which folds SQLite's log into its file.
    pub async fn close(&self) {
        self.db.close().await;
    }
}

/// One user's part of the store.
#[derive(Clone)]
pub struct Owned {
    store: Store,
    did: Did,
}

impl Owned {
    pub fn did(&self) -> &Did {
        &self.did
    }

    pub fn blobs(&self) -> Blobs {
        Blobs { owner: self.clone() }
    }

    pub fn derived(&self) -> DerivedData {
        DerivedData { owner: self.clone() }
    }

    pub fn open_readings(&self) -> OpenReadings {
        OpenReadings { owner: self.clone() }
    }

    pub fn collector(&self) -> Collector {
        Collector { owner: self.clone() }
    }

    pub fn files(&self) -> Files {
        Files { owner: self.clone() }
    }

    /// The uploads in pieces that came by `door`.
    pub fn uploads(&self, door: Door) -> Uploads {
        Uploads { owner: self.clone(), door }
    }

    /// The conversations that are held through `door`.
    pub fn records(&self, door: Door) -> Records {
        Records { owner: self.clone(), door }
    }

    pub fn channels(&self, door: Door) -> Channels {
        Channels { owner: self.clone(), door }
    }

    pub fn submissions(&self, door: Door) -> Submissions {
        Submissions { owner: self.clone(), door }
    }

    pub fn sends(&self) -> Sends {
        Sends { owner: self.clone() }
    }

    pub fn deletion(&self) -> Deletion {
        Deletion { owner: self.clone() }
    }

    pub fn responses(&self) -> Responses {
        Responses { owner: self.clone() }
    }

    pub fn collections(&self) -> Collections {
        Collections { user: self.clone() }
    }

    pub fn holdings(&self) -> Holdings {
        Holdings { owner: self.clone() }
    }

    /// The feed called `name` of the conversation `skey`.
    pub fn feed(&self, skey: &str, name: &str) -> Feed {
        Feed { owner: self.clone(), skey: skey.to_owned(), name: name.to_owned() }
    }

    /// Readies content to be stored. A user's large ones go to the disk one at a time, so that others' get through.
    async fn prepare(&self, content: spool::Content) -> Result<spool::Content> {
        let _place = match content {
            spool::Content::File { .. } => Some(self.store.syncing.lock(self.did.as_str()).await),
            spool::Content::Memory(_) | spool::Content::InPlace { .. } => None,
        };
        self.store.objects.prepare(content).await
    }

    fn db(&self) -> &Catalog {
        &self.store.db
    }

    /// Begins a transaction that no other of this user's overlaps.
    async fn begin(&self) -> Result<catalog::Tx> {
        self.store.receiving.note_write(&self.did);
        self.store.db.begin_for(&self.did).await
    }
}

/// `None` in place of `NotFound`, for what someone else may have deleted first.
pub fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Runs file work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> std::io::Result<T> + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(Error::internal)??)
}

/// Runs `work` to its end even if the caller hangs up.
async fn detached<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    tokio::spawn(work).await.map_err(Error::internal)?
}
