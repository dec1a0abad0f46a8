//! What all users' documents share.

use std::{sync::Arc, time::Duration};

use attachd_atproto::{Atproto, Repo};
use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_search::{Index, Segment};
use attachd_store::{Door, OpenReading, Storage, Store, User};
use tokio_util::task::TaskTracker;

use crate::{
    Documents, Extractor, Home, Local, Rankers,
    collections::{Filling, Snapshots},
    home::{Derivations, Memory, Pds},
    opened::Opened,
};

const OPEN_INDEX_BYTES: u64 = 64 << 20;
const OPEN_SEGMENT_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub struct Library {
    shared: Arc<Shared>,
    extractor: Extractor,
}

struct Shared {
    store: Store,
    atproto: Option<Arc<Atproto>>,
    rankers: Rankers,
    derivations: Derivations,
    memory: Memory,
    indexes: Opened<Index>,
    segments: Opened<Segment>,
    snapshots: Snapshots,
    filling: Filling,
    open_uploads: u64,
}

impl Library {
    /// Readings run on `tasks`. Each user may have `open_uploads` uploads in pieces at once.
    pub fn new(
        store: Store,
        atproto: Option<Arc<Atproto>>,
        extractor: Extractor,
        rankers: Rankers,
        tasks: TaskTracker,
        open_uploads: u64,
    ) -> Self {
        let shared = Arc::new(Shared {
            store: store.clone(),
            atproto,
            rankers,
            filling: Filling::new(store.clone(), tasks.clone()),
            derivations: Derivations::new(tasks),
            memory: Memory::default(),
            indexes: Opened::within(OPEN_INDEX_BYTES),
            segments: Opened::within(OPEN_SEGMENT_BYTES),
            snapshots: Snapshots::default(),
            open_uploads,
        });
        Self { shared, extractor }
    }

    /// For a door that admits only these types, which holds for the files within a file too.
    pub fn admitting(&self, door: &Door, types: &[String]) -> Self {
        Self { shared: self.shared.clone(), extractor: self.extractor.admitting(door, types) }
    }

    pub fn extractor(&self) -> &Extractor {
        &self.extractor
    }

    /// The one place that decides where a user's data lives.
    pub fn documents(&self, user: &User) -> Result<Documents> {
        let home: Arc<dyn Home> = match (user.storage, &self.shared.atproto) {
            (Storage::Local, _) => Arc::new(self.local(&user.did)),
            (Storage::Pds, Some(atproto)) => Arc::new(self.pds(&user.did, atproto.repo(&user.did))),
            (Storage::Pds, None) => {
                let message = "Your files are on a PDS, and this server has atproto turned off.";
                return Err(Error::new(ErrorKind::Unauthorized, message));
            }
        };
        Ok(self.at(home, &user.did))
    }

    /// The documents of someone whose PDS lets `viewer` read the conversation `skey`. Good for one request.
    pub async fn visit(&self, viewer: &User, owner: &Did, skey: &str) -> Result<Documents> {
        let atproto = self.shared.atproto.as_ref().filter(|_| viewer.storage == Storage::Pds);
        let repo = atproto.ok_or_else(|| Error::not_found("conversation"))?.repo(&viewer.did);
        // The work is the viewer's, and so is what is held in memory of it.
        Ok(self.at(Arc::new(self.pds(&viewer.did, repo.visit(owner, skey).await?)), &viewer.did))
    }

    fn at(&self, home: Arc<dyn Home>, owner: &Did) -> Documents {
        let library = Self { shared: self.shared.clone(), extractor: self.extractor.for_owner(owner) };
        Documents { home, library, owner: owner.clone() }
    }

    fn pds(&self, did: &Did, repo: Repo) -> Pds {
        Pds::new(did.clone(), repo, self.extractor.for_owner(did), self.shared.memory.clone())
    }

    /// Begins again, in the background, the readings whose node has been silent for `silence`.
    pub async fn resume_readings(&self, silence: Duration) -> Result<()> {
        for OpenReading { owner, blob, name } in OpenReading::adopt_silent(&self.shared.store, silence).await? {
            let local = self.local(&owner);
            tokio::spawn(async move { local.readings().resume(&blob, &name).await });
        }
        Ok(())
    }

    /// Drops what this process keeps outside the store of files that have been deleted, by any node or command.
    pub async fn forget_deleted(&self) -> Result<()> {
        let overflow = &self.shared.derivations.overflow;
        for (owner, source) in overflow.sources() {
            if !self.shared.store.owned_by(&owner).blobs().has(&source).await? {
                overflow.forget(&owner, &source);
            }
        }
        Ok(())
    }

    pub(crate) fn rankers(&self) -> &Rankers {
        &self.shared.rankers
    }

    pub(crate) fn indexes(&self) -> &Opened<Index> {
        &self.shared.indexes
    }

    pub(crate) fn segments(&self) -> &Opened<Segment> {
        &self.shared.segments
    }

    pub(crate) fn snapshots(&self) -> &Snapshots {
        &self.shared.snapshots
    }

    pub(crate) fn filling(&self) -> &Filling {
        &self.shared.filling
    }

    /// The documents of a user whose data is in the server's store. The work on them is done for `user`.
    pub(crate) fn documents_of(&self, owner: &Did, user: &Did) -> Documents {
        self.at(Arc::new(self.local(owner)), user)
    }

    pub(crate) fn open_uploads(&self) -> u64 {
        self.shared.open_uploads
    }

    fn local(&self, did: &Did) -> Local {
        Local::new(self.shared.store.owned_by(did), self.extractor.for_owner(did), self.shared.derivations.clone())
    }
}
