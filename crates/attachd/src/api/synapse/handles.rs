//! Resolving file handles for a caller: the trait, and this server's own handles.

use async_trait::async_trait;
use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_store::{File, FileId, Handle, clock};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Caller, concrete, entities, files::DownloadClaims};

/// The most that one call resolves.
pub(super) const MAX_BATCH: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Association {
    #[serde(deserialize_with = "id")]
    pub(super) file_handle_id: Option<String>,
    #[serde(deserialize_with = "id")]
    pub(super) associate_object_id: Option<String>,
    pub(super) associate_object_type: Option<String>,
}

/// Ids are strings, and clients send numbers too.
fn id<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let id =
        Option::<Value>::deserialize(deserializer)?.map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
    if id.as_ref().is_some_and(|id| id.len() > 64) {
        Err(serde::de::Error::custom("an id has at most 64 bytes"))
    } else {
        Ok(id)
    }
}

impl Association {
    /// The handle and the object, for the audit record.
    pub(super) fn ids(&self) -> (Option<String>, Option<String>) {
        let object = self.associate_object_id.as_deref().and_then(|id| entities::parse_id(id).ok());
        (self.file_handle_id.as_deref().and_then(crate::audit::file_id), object.map(entities::spell_id))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Failure {
    NotFound,
    Unauthorized,
    ExceedsSizeLimit,
    UnsupportedType,
    #[serde(other)]
    UnknownError,
}

impl Failure {
    pub(super) fn code(self) -> String {
        json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// A handle that the caller may download.
pub(super) struct Resolved {
    /// As Synapse spells it.
    pub(super) handle: Value,
    pub(super) url: Option<String>,
    /// The file, if it is on this server.
    pub(super) file: Option<File>,
}

/// A source of file handles, acting for one caller.
#[async_trait]
pub(super) trait Handles: Send + Sync {
    /// Authorizes and resolves up to [`MAX_BATCH`] handles, in order. Authorization comes first, so an
    /// unknown id is `Unauthorized`.
    async fn resolve(&self, wanted: &[Association]) -> Result<Vec<Result<Resolved, Failure>>>;

    /// The bytes of an S3 handle.
    async fn read(&self, resolved: &Resolved) -> Result<ByteStream>;
}

pub(super) struct OwnHandles<'a>(pub(super) &'a Caller);

impl OwnHandles<'_> {
    /// Whether the handle belongs to the named object, and the caller may download from that.
    async fn is_shared(&self, wanted: &Association, id: FileId) -> Result<bool> {
        let object = wanted
            .associate_object_id
            .as_deref()
            .filter(|_| wanted.associate_object_type.as_deref() == Some("FileEntity"));
        match async { entities::reach(self.0, object.unwrap_or_default(), "DOWNLOAD").await }.await {
            Ok(reached) => Ok(reached.entity.document["dataFileHandleId"] == id.to_string()),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn resolve_one(&self, wanted: &Association) -> Result<Result<Resolved, Failure>> {
        let account = &self.0.account;
        let Some(Ok(id)) = wanted.file_handle_id.as_deref().map(str::parse::<FileId>) else {
            return Ok(Err(Failure::Unauthorized));
        };
        let handle = account.app.store.handle(id).await?;
        if handle.as_ref().is_none_or(|handle| *handle.owner() != account.user.did)
            && !self.is_shared(wanted, id).await?
        {
            return Ok(Err(Failure::Unauthorized));
        }
        Ok(match handle {
            Some(Handle::Stored(file)) => {
                let claims = DownloadClaims {
                    user: account.user.did.clone(),
                    owner: file.owner.clone(),
                    file: id.to_string(),
                    object: wanted.ids().1,
                };
                Ok(Resolved {
                    handle: self.describe(&file).await?,
                    url: Some(self.0.signed_url("download", &claims).await?),
                    file: Some(file),
                })
            }
            Some(Handle::External { handle, .. }) => {
                Ok(Resolved { url: handle["externalURL"].as_str().map(str::to_owned), handle, file: None })
            }
            _ => Err(Failure::NotFound),
        })
    }

    pub(super) async fn describe(&self, file: &File) -> Result<Value> {
        let creator = self.0.account.app.store.user(file.owner.as_str()).await?.map(|user| user.number.to_string());
        let (id, made) = (file.id.to_string(), clock::rfc3339(file.created_at));
        Ok(json!({
            "concreteType": concrete("file.S3FileHandle"), "id": id, "etag": id, "createdBy": creator, "createdOn": made, "modifiedOn": made,
            "fileName": file.name, "contentType": file.blob.mime_type, "contentMd5": file.md5, "contentSize": file.blob.size,
            "storageLocationId": 1, "status": "AVAILABLE", "bucketName": "attachd", "key": id, "isPreview": false,
        }))
    }
}

#[async_trait]
impl Handles for OwnHandles<'_> {
    async fn resolve(&self, wanted: &[Association]) -> Result<Vec<Result<Resolved, Failure>>> {
        let mut all = Vec::new();
        for association in wanted {
            all.push(self.resolve_one(association).await?);
        }
        Ok(all)
    }

    async fn read(&self, resolved: &Resolved) -> Result<ByteStream> {
        let file = resolved.file.as_ref().ok_or_else(|| Error::not_found("file"))?;
        self.0.account.app.store.owned_by(&file.owner).read(&file.blob).await
    }
}
