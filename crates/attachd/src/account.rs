//! A signed-in user at one door, and the services that are bound to them.

use attachd_core::Result;
use attachd_documents::{Documents, Uploads};
use attachd_store::{Door, User};

use crate::{
    App, audit::Audit, conversations::Conversations, deletion::Deletion, sharing::SharedAccess, turns::Turns,
    usage::Usage,
};

#[derive(Clone)]
pub(crate) struct Account {
    pub(crate) app: App,
    pub(crate) user: User,
    pub(crate) door: Door,
    pub(crate) documents: Documents,
}

impl Account {
    pub(crate) fn new(app: &App, user: User, door: Door) -> Result<Self> {
        let library = app.library.admitting(&door, app.config.allowed_types(&door));
        Ok(Self { documents: library.documents(&user)?, app: app.clone(), user, door })
    }

    pub(crate) fn turns(&self) -> Turns {
        Turns::new(self.clone())
    }

    pub(crate) fn conversations(&self) -> Conversations<'_> {
        Conversations::new(self)
    }

    /// The conversations that are held through this door.
    pub(crate) fn records(&self) -> Box<dyn attachd_store::RecordStore> {
        self.documents.home().records(&self.door)
    }

    pub(crate) fn deletion(&self) -> Deletion<'_> {
        Deletion { account: self }
    }

    pub(crate) fn shares(&self) -> SharedAccess<'_> {
        SharedAccess { account: self }
    }

    pub(crate) fn usage(&self) -> Usage<'_> {
        Usage { account: self }
    }

    pub(crate) fn uploads(&self) -> Result<Uploads> {
        self.documents.uploads(self.door.clone())
    }

    pub(crate) fn audit(&self) -> Audit<'_> {
        Audit::new(self)
    }

    /// Counts one request against the user's rate, or refuses it.
    pub(crate) fn count_request(&self) -> Result<()> {
        self.app.rate.as_ref().map_or(Ok(()), |rate| rate.count(&self.user.did))
    }
}
