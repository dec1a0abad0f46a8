//! Entities with access lists: the one way in which a user reaches another's file.

use attachd_core::{Did, Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{File, FileId, Store, User, catalog::sql, from_json, to_json};

/// The principals that stand for every signed-in user, and for the public.
const EVERYONE: [i64; 2] = [273_948, 273_949];
const MAX_DEPTH: usize = 50;

#[derive(Debug, Clone)]
pub struct Entity {
    pub id: i64,
    pub parent: Option<i64>,
    pub name: String,
    /// All else about it, as the door spells it.
    pub document: Value,
    /// Its own list, if it does not inherit.
    pub acl: Option<Vec<Grant>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grant {
    pub principal: i64,
    pub access: Vec<String>,
}

/// An entity as one user stands to it.
pub struct Reached {
    pub entity: Entity,
    /// The entity whose list rules it, and that list.
    pub benefactor: (i64, Vec<Grant>),
    /// What that list lets the user do.
    pub access: Vec<String>,
    depth: usize,
}

/// What a file handle's id stands for.
pub enum Handle {
    Stored(File),
    External { owner: Did, handle: Value },
    Deleted { owner: Did },
}

impl Handle {
    pub fn owner(&self) -> &Did {
        match self {
            Self::Stored(File { owner, .. }) | Self::External { owner, .. } | Self::Deleted { owner } => owner,
        }
    }
}

impl Store {
    async fn entity(&self, id: i64) -> Result<Entity> {
        let row = self.db.first(sql!("SELECT parent, name, document, acl FROM entities WHERE id = $1", id)).await?;
        let (parent, name, document, acl): (Option<i64>, String, String, Option<String>) =
            row.ok_or_else(|| Error::not_found("entity"))?;
        Ok(Entity {
            id,
            parent,
            name,
            document: from_json(&document)?,
            acl: acl.as_deref().map(from_json).transpose()?,
        })
    }

    /// An entity on which `user` has `access`. One that they have no access to at all is as an unknown one.
    pub async fn reach(&self, user: &User, id: i64, access: &str) -> Result<Reached> {
        let entity = self.entity(id).await?;
        let (mut benefactor, mut next, mut depth) = (entity.acl.clone().map(|acl| (id, acl)), entity.parent, 0);
        while let Some(id) = next {
            let ancestor = self.entity(id).await?;
            (benefactor, next, depth) = (benefactor.or(ancestor.acl.map(|acl| (id, acl))), ancestor.parent, depth + 1);
        }
        let benefactor = benefactor.unwrap_or_default();
        let theirs =
            benefactor.1.iter().filter(|grant| grant.principal == user.number || EVERYONE.contains(&grant.principal));
        match theirs.flat_map(|grant| grant.access.clone()).collect::<Vec<_>>() {
            granted if granted.is_empty() => Err(Error::not_found("entity")),
            granted if granted.iter().any(|kind| kind == access) => {
                Ok(Reached { entity, benefactor, access: granted, depth })
            }
            _ => Err(Error::new(ErrorKind::Forbidden, format!("You lack {access} access to this entity."))),
        }
    }

    /// Adds an entity, under a parent in which `user` may create.
    pub async fn add_entity(&self, user: &User, entity: &Entity) -> Result<()> {
        if let Some(parent) = entity.parent
            && self.reach(user, parent, "CREATE").await?.depth + 1 >= MAX_DEPTH
        {
            return Err(Error::invalid(format!("Entities may be nested at most {MAX_DEPTH} deep.")));
        }
        let Entity { id, parent, name, document, acl } = entity;
        let insert = "INSERT INTO entities VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.db
            .run(sql!(
                insert,
                id,
                user.did,
                parent,
                scope(user, *parent),
                name,
                to_json(document),
                acl.as_ref().map(to_json)
            ))
            .await
            .map(drop)
    }

    /// The id of the child of this name or, without a parent, of the user's project of this name.
    pub async fn child(&self, user: &User, parent: Option<i64>, name: &str) -> Result<i64> {
        let row = self
            .db
            .first(sql!("SELECT id FROM entities WHERE scope = $1 AND name = $2", scope(user, parent), name))
            .await?;
        let (id,) = row.ok_or_else(|| Error::not_found("entity"))?;
        self.reach(user, id, "READ").await.map(|_| id)
    }

    /// False if the entity is no longer as it `was`, and then nothing changes.
    pub async fn update_entity(&self, was: &Entity, name: &str, document: &Value) -> Result<bool> {
        let update = "UPDATE entities SET name = $2, document = $3 WHERE id = $1 AND document = $4";
        Ok(self.db.run(sql!(update, was.id, name, to_json(document), to_json(&was.document))).await? > 0)
    }

    pub async fn set_acl(&self, id: i64, acl: Option<&[Grant]>) -> Result<()> {
        self.db.run(sql!("UPDATE entities SET acl = $2 WHERE id = $1", id, acl.as_ref().map(to_json))).await.map(drop)
    }

    /// Deletes an entity and all under it. Their files stay their creators'.
    pub async fn delete_entity(&self, id: i64) -> Result<()> {
        self.db.run(sql!("DELETE FROM entities WHERE id = $1", id)).await.map(drop)
    }

    pub async fn add_external_handle(&self, owner: &Did, id: FileId, handle: &Value) -> Result<()> {
        self.db
            .run(sql!("INSERT INTO external_handles VALUES ($1, $2, $3)", id.0, owner, to_json(handle)))
            .await
            .map(drop)
    }

    /// Anybody's handle. The caller decides who may have it.
    pub async fn handle(&self, id: FileId) -> Result<Option<Handle>> {
        let whose =
            "SELECT owner, '' FROM files WHERE id = $1 UNION ALL SELECT owner, '' FROM deleted_files WHERE id = $1
                     UNION ALL SELECT owner, handle FROM external_handles WHERE id = $1";
        let Some((owner, external)) = self.db.first::<(String, String)>(sql!(whose, id.0)).await? else {
            return Ok(None);
        };
        let owner: Did = owner.parse()?;
        if !external.is_empty() {
            return Ok(Some(Handle::External { owner, handle: from_json(&external)? }));
        }
        match self.owned_by(&owner).file(id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Some(Handle::Deleted { owner })),
            found => found.map(|file| Some(Handle::Stored(file))),
        }
    }
}

fn scope(user: &User, parent: Option<i64>) -> String {
    parent.map_or_else(|| user.did.to_string(), |parent| parent.to_string())
}
