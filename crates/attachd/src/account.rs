//! A signed-in user at one door. Doors reach the layers below only through this.

use attachd_core::{BlobStore, Error, ErrorKind, Result};
use attachd_store::{Door, Owned, RecordStore, Storage, User, pds::Repo};

use crate::App;

#[derive(Clone)]
pub(crate) struct Account {
    pub(crate) app: App,
    pub(crate) user: User,
    pub(crate) door: Door,
    pub(crate) home: Home,
}

/// Where the user's files and conversations are.
#[derive(Clone)]
pub(crate) enum Home {
    Local(Owned),
    Pds(Repo),
}

impl App {
    pub(crate) fn account(&self, user: User, door: Door) -> Result<Account> {
        let home = match (user.storage, &self.atproto) {
            (Storage::Local, _) => Home::Local(self.store.owned_by(&user.did)),
            (Storage::Pds, Some(atproto)) => Home::Pds(atproto.repo(&user.did)),
            (Storage::Pds, None) => {
                return Err(Error::new(
                    ErrorKind::Unauthorized,
                    "Your files are on a PDS, and this server has atproto turned off.",
                ));
            }
        };
        Ok(Account { app: self.clone(), user, door, home })
    }
}

impl Account {
    /// The user's part of the server's own store. A spaces user has none, so nothing of theirs can land there.
    pub(crate) fn local(&self) -> Result<&Owned> {
        match &self.home {
            Home::Local(owned) => Ok(owned),
            Home::Pds(_) => {
                Err(Error::new(ErrorKind::Forbidden, "Users whose files are on a PDS can use only the chat API."))
            }
        }
    }

    pub(crate) fn blobs(&self) -> &dyn BlobStore {
        match &self.home {
            Home::Local(owned) => owned,
            Home::Pds(repo) => repo,
        }
    }

    pub(crate) fn records(&self) -> Box<dyn RecordStore> {
        match &self.home {
            Home::Local(owned) => Box::new(owned.records(self.door)),
            Home::Pds(repo) => Box::new(repo.clone()),
        }
    }
}
