//! Projects, folders and files.

use std::{fmt, str::FromStr};

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{
    catalog::{Catalog, from_json, to_json},
    sql,
};
use serde::{Deserialize, Serialize};

use super::{Access, Caller, Grant, concrete};
use crate::clock;

const MAX_DEPTH: usize = 50;

/// Displays as `syn123`. It also parses from `123` and `syn123.4`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct EntityId(pub(super) i64);

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "syn{}", self.0)
    }
}

impl FromStr for EntityId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_ascii_lowercase();
        let number = text.trim_start_matches("syn").split('.').next().unwrap_or_default();
        number.parse().map(Self).map_err(|_| Error::not_found("entity"))
    }
}

pub(crate) struct Entity {
    pub(crate) id: EntityId,
    pub(crate) parent: Option<EntityId>,
    pub(crate) document: Document,
    /// Its own list, if it does not inherit.
    pub(crate) acl: Option<Vec<Grant>>,
    /// The document as it is in the catalog, by which an update knows that no other came between.
    stored: String,
}

/// An entity as it is stored, and as clients get it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Document {
    pub(crate) concrete_type: String,
    pub(crate) id: String,
    parent_id: Option<String>,
    created_on: String,
    pub(crate) created_by: String,
    /// Only a file has one.
    #[serde(flatten)]
    pub(crate) version: Option<Version>,
    pub(crate) name: String,
    description: Option<String>,
    modified_on: String,
    modified_by: String,
    pub(crate) etag: String,
}

/// Only the newest is kept.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Version {
    pub(crate) data_file_handle_id: String,
    pub(crate) version_number: u64,
    version_label: String,
    is_latest_version: bool,
}

/// What a client may say of an entity.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Draft {
    concrete_type: String,
    name: String,
    description: Option<String>,
    parent_id: Option<String>,
    data_file_handle_id: Option<String>,
    etag: Option<String>,
}

pub(crate) struct Entities<'a> {
    pub(super) caller: &'a Caller,
}

impl Entities<'_> {
    pub(crate) async fn create(&self, draft: Draft) -> Result<Document> {
        let user = &self.caller.account.user;
        let parent: Option<EntityId> = match (draft.concrete_type.strip_prefix(&concrete("")), &draft.parent_id) {
            (Some("Project"), _) => None,
            (Some("Folder" | "FileEntity"), Some(parent)) => Some(parent.parse()?),
            (Some("Folder" | "FileEntity"), None) => return Err(Error::invalid("parentId is required.")),
            _ => return Err(Error::invalid("concreteType must be that of a Project, a Folder or a FileEntity.")),
        };
        let id = EntityId(rand::random_range(1_000_000..1 << 53));
        let blank = Document {
            concrete_type: draft.concrete_type.clone(),
            id: id.to_string(),
            parent_id: parent.map(|parent| parent.to_string()),
            created_on: clock::rfc3339(clock::now()),
            created_by: self.caller.number().to_string(),
            ..Document::default()
        };
        let document = self.apply(draft, blank).await?;
        if let Some(parent) = parent
            && self.reach(parent, Access::CREATE).await?.depth + 1 >= MAX_DEPTH
        {
            return Err(Error::invalid(format!("Entities may be nested at most {MAX_DEPTH} deep.")));
        }
        let acl = parent.is_none().then(|| to_json(&[Grant::of_everything(user.number)]));
        let scope = self.scope(parent);
        let parent = parent.map(|parent| parent.0);
        let insert = "INSERT INTO entities VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.catalog().run(sql!(insert, id.0, user.did, parent, scope, document.name, to_json(&document), acl)).await?;
        Ok(document)
    }

    pub(crate) async fn update(&self, id: EntityId, draft: Draft) -> Result<Document> {
        let was = self.reach(id, Access::UPDATE).await?.entity;
        let changed = || Error::new(ErrorKind::Conflict, "The entity has changed since it was fetched.");
        if draft.etag.as_ref().is_some_and(|etag| *etag != was.document.etag) {
            return Err(changed());
        }
        if was.parent.is_some() && draft.parent_id.as_deref().is_some_and(|given| given.parse().ok() != was.parent) {
            return Err(Error::invalid("An entity cannot be moved on this server."));
        }
        let document = self.apply(draft, was.document).await?;
        let update = "UPDATE entities SET name = $2, document = $3 WHERE id = $1 AND document = $4";
        let count = self.catalog().run(sql!(update, id.0, document.name, to_json(&document), was.stored)).await?;
        if count > 0 { Ok(document) } else { Err(changed()) }
    }

    /// Deletes an entity and all under it. Their files stay their creators'.
    pub(crate) async fn delete(&self, id: EntityId) -> Result<()> {
        self.reach(id, Access::DELETE).await?;
        self.catalog().run(sql!("DELETE FROM entities WHERE id = $1", id.0)).await.map(drop)
    }

    /// The child of this name or, without a parent, the caller's project of this name.
    pub(crate) async fn child(&self, parent: Option<EntityId>, name: &str) -> Result<EntityId> {
        let find = sql!("SELECT id FROM entities WHERE scope = $1 AND name = $2", self.scope(parent), name);
        let (id,) = self.catalog().first(find).await?.ok_or_else(|| Error::not_found("entity"))?;
        Ok(self.reach(EntityId(id), Access::READ).await?.entity.id)
    }

    /// Anybody's entity.
    pub(super) async fn get(&self, id: EntityId) -> Result<Entity> {
        let row = self.catalog().first(sql!("SELECT parent, document, acl FROM entities WHERE id = $1", id.0)).await?;
        let (parent, stored, acl): (Option<i64>, String, Option<String>) =
            row.ok_or_else(|| Error::not_found("entity"))?;
        let acl = acl.as_deref().map(from_json).transpose()?;
        Ok(Entity { id, parent: parent.map(EntityId), document: from_json(&stored)?, acl, stored })
    }

    pub(super) fn catalog(&self) -> &Catalog {
        self.caller.store().catalog()
    }

    /// `document` with the draft written over it.
    async fn apply(&self, draft: Draft, mut document: Document) -> Result<Document> {
        if !(1..=256).contains(&draft.name.chars().count()) {
            return Err(Error::invalid("An entity's name has 1 to 256 characters."));
        }
        if document.concrete_type == concrete("FileEntity") {
            let handle = draft.data_file_handle_id;
            let handle = handle.ok_or_else(|| Error::invalid("A FileEntity needs a dataFileHandleId."))?;
            document.version = Some(self.version_with(&handle, document.version).await?);
        }
        Ok(Document {
            name: draft.name,
            description: draft.description,
            modified_on: clock::rfc3339(clock::now()),
            modified_by: self.caller.number().to_string(),
            etag: hex::encode(rand::random::<[u8; 16]>()),
            ..document
        })
    }

    /// A handle can be put in an entity only by its creator, or anyone could share anyone's.
    async fn version_with(&self, handle: &str, current: Option<Version>) -> Result<Version> {
        let number = match current {
            Some(current) if current.data_file_handle_id == handle => return Ok(current),
            Some(current) => current.version_number + 1,
            None => 1,
        };
        let id = handle.parse()?;
        self.caller.own_handles().get(id).await?;
        Ok(Version {
            data_file_handle_id: id.to_string(),
            version_number: number,
            version_label: number.to_string(),
            is_latest_version: true,
        })
    }

    /// Where a name must be unique.
    fn scope(&self, parent: Option<EntityId>) -> String {
        parent.map_or_else(|| self.caller.account.user.did.to_string(), |parent| parent.0.to_string())
    }
}
