//! Access lists: the one way in which a user reaches another's file.

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{catalog::to_json, sql};
use serde::{Deserialize, Serialize};

use super::entities::{Entities, Entity, EntityId};

/// The principals that stand for every signed-in user, and for the public.
const EVERYONE: [i64; 2] = [273_948, 273_949];

/// A kind of access. A list may also name kinds that grant nothing here.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Access(&'static str);

impl Access {
    pub(crate) const READ: Self = Self("READ");
    pub(crate) const DOWNLOAD: Self = Self("DOWNLOAD");
    pub(crate) const CREATE: Self = Self("CREATE");
    pub(crate) const UPDATE: Self = Self("UPDATE");
    pub(crate) const DELETE: Self = Self("DELETE");
    pub(crate) const CHANGE_PERMISSIONS: Self = Self("CHANGE_PERMISSIONS");
    pub(crate) const CHANGE_SETTINGS: Self = Self("CHANGE_SETTINGS");
    pub(crate) const MODERATE: Self = Self("MODERATE");

    const ALL: [Self; 8] = [
        Self::READ,
        Self::DOWNLOAD,
        Self::CREATE,
        Self::UPDATE,
        Self::DELETE,
        Self::CHANGE_PERMISSIONS,
        Self::CHANGE_SETTINGS,
        Self::MODERATE,
    ];

    fn is_among(self, kinds: &[String]) -> bool {
        kinds.iter().any(|kind| kind == self.0)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) principal: i64,
    pub(crate) access: Vec<String>,
}

impl Grant {
    pub(super) fn of_everything(principal: i64) -> Self {
        Self { principal, access: Access::ALL.map(|access| access.0.to_owned()).into() }
    }
}

/// An entity as one user stands to it.
pub(crate) struct Reached {
    pub(crate) entity: Entity,
    /// The entity whose list rules it, which may be itself.
    pub(crate) benefactor: EntityId,
    /// What that list lets the user do.
    granted: Vec<String>,
    /// How many ancestors it has.
    pub(super) depth: usize,
}

impl Reached {
    pub(crate) fn allows(&self, access: Access) -> bool {
        access.is_among(&self.granted)
    }
}

impl Entities<'_> {
    /// An entity on which the caller has `access`. One that they have no access to at all is as an unknown one.
    pub(crate) async fn reach(&self, id: EntityId, access: Access) -> Result<Reached> {
        let mut line = vec![self.get(id).await?];
        while let Some(parent) = line.last().and_then(|entity| entity.parent) {
            line.push(self.get(parent).await?);
        }
        let benefactor = line.iter().find(|entity| entity.acl.is_some()).ok_or_else(|| Error::not_found("entity"))?;
        let is_callers =
            |grant: &&Grant| grant.principal == self.caller.account.user.number || EVERYONE.contains(&grant.principal);
        let granted: Vec<String> =
            benefactor.acl.iter().flatten().filter(is_callers).flat_map(|grant| grant.access.clone()).collect();
        if granted.is_empty() {
            return Err(Error::not_found("entity"));
        }
        if !access.is_among(&granted) {
            return Err(Error::new(ErrorKind::Forbidden, format!("You lack {} access to this entity.", access.0)));
        }
        Ok(Reached { benefactor: benefactor.id, granted, depth: line.len() - 1, entity: line.swap_remove(0) })
    }

    /// Gives an entity a list of its own, and returns that list as it is kept.
    pub(crate) async fn set_acl(&self, id: EntityId, mut grants: Vec<Grant>) -> Result<Vec<Grant>> {
        self.reach(id, Access::CHANGE_PERMISSIONS).await?;
        // A list that left its author out would lock everyone out.
        if !grants.iter().any(|grant| Access::CHANGE_PERMISSIONS.is_among(&grant.access)) {
            let author = self.caller.account.user.number;
            grants.retain(|grant| grant.principal != author);
            grants.push(Grant::of_everything(author));
        }
        self.catalog().run(sql!("UPDATE entities SET acl = $2 WHERE id = $1", id.0, to_json(&grants))).await?;
        Ok(grants)
    }

    /// Makes an entity inherit again.
    pub(crate) async fn remove_acl(&self, id: EntityId) -> Result<()> {
        if self.reach(id, Access::CHANGE_PERMISSIONS).await?.entity.parent.is_none() {
            return Err(Error::invalid("A project must have an access list."));
        }
        self.catalog().run(sql!("UPDATE entities SET acl = NULL WHERE id = $1", id.0)).await.map(drop)
    }
}
