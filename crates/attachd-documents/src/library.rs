//! What all users' documents share.

use std::{sync::Arc, time::Duration};

use attachd_atproto::Atproto;
use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_store::{OpenReading, Storage, Store, User};
use tokio_util::task::TaskTracker;

use crate::{
    Documents, Embedder, Home, Local, Reader,
    document::OpenIndexes,
    home::{Derivations, Memory, Pds},
};

#[derive(Clone)]
pub struct Library(Arc<Shared>);

struct Shared {
    store: Store,
    atproto: Option<Arc<Atproto>>,
    reader: Reader,
    embedder: Option<Embedder>,
    derivations: Derivations,
    memory: Memory,
    indexes: OpenIndexes,
    open_uploads: u64,
}

impl Library {
    /// Readings run on `tasks`. Each user may have `open_uploads` uploads in pieces at once.
    pub fn new(
        store: Store,
        atproto: Option<Arc<Atproto>>,
        reader: Reader,
        embedder: Option<Embedder>,
        tasks: TaskTracker,
        open_uploads: u64,
    ) -> Self {
        Self(Arc::new(Shared {
            store,
            atproto,
            reader,
            embedder,
            derivations: Derivations::new(tasks),
            memory: Memory::default(),
            indexes: OpenIndexes::default(),
            open_uploads,
        }))
    }

    pub fn reader(&self) -> &Reader {
        &self.0.reader
    }

    /// The one place that decides where a user's data lives.
    pub fn documents(&self, user: &User) -> Result<Documents> {
        let home: Arc<dyn Home> = match (user.storage, &self.0.atproto) {
            (Storage::Local, _) => Arc::new(self.local(&user.did)),
            (Storage::Pds, Some(atproto)) => {
                let repo = atproto.repo(&user.did);
                Arc::new(Pds::new(user.did.clone(), repo, self.reader().clone(), self.0.memory.clone()))
            }
            (Storage::Pds, None) => {
                let message = "Your files are on a PDS, and this server has atproto turned off.";
                return Err(Error::new(ErrorKind::Unauthorized, message));
            }
        };
        Ok(Documents { home, library: self.clone() })
    }

    /// Begins again, in the background, the readings whose node has been silent for `silence`.
    pub async fn resume_readings(&self, silence: Duration) -> Result<()> {
        for OpenReading { owner, blob, name } in OpenReading::adopt_silent(&self.0.store, silence).await? {
            let local = self.local(&owner);
            tokio::spawn(async move { local.readings().resume(&blob, &name).await });
        }
        Ok(())
    }

    pub(crate) fn embedder(&self) -> Option<&Embedder> {
        self.0.embedder.as_ref()
    }

    pub(crate) fn indexes(&self) -> &OpenIndexes {
        &self.0.indexes
    }

    pub(crate) fn open_uploads(&self) -> u64 {
        self.0.open_uploads
    }

    fn local(&self, did: &Did) -> Local {
        Local::new(self.0.store.owned_by(did), self.reader().clone(), self.0.derivations.clone())
    }
}
