//! A signed-in user at one door. Doors reach the layers below only through this.

use attachd_core::{BlobStore, Result};
use attachd_store::{Door, Owned, RecordStore, User};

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
}

impl App {
    pub(crate) fn account(&self, user: User, door: Door) -> Result<Account> {
        let home = Home::Local(self.store.owned_by(&user.did));
        Ok(Account { app: self.clone(), user, door, home })
    }
}

impl Account {
    /// The user's part of the server's own store.
    pub(crate) fn local(&self) -> Result<&Owned> {
        match &self.home {
            Home::Local(owned) => Ok(owned),
        }
    }

    pub(crate) fn blobs(&self) -> &dyn BlobStore {
        match &self.home {
            Home::Local(owned) => owned,
        }
    }

    pub(crate) fn records(&self) -> Box<dyn RecordStore> {
        match &self.home {
            Home::Local(owned) => Box::new(owned.records(self.door)),
        }
    }
}
