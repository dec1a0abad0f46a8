//! The handles of this server: one for each file, and those that only point elsewhere.

use async_trait::async_trait;
use attachd_core::{ByteStream, Did, Error, ErrorKind, FileName, MediaType, Result};
use attachd_store::{
    File, FileId, Users,
    catalog::{from_json, to_json},
    sql, unless_gone,
};
use serde::Serialize;

use super::{Association, Failure, FileHandle, Granted, Handles, Resolved, Urls, counted_type};
use crate::{
    clock,
    synapse::{Access, Caller, Document, concrete, signing::DownloadClaims},
};

const EXTERNAL_TYPES: [&str; 3] =
    ["file.ExternalFileHandle", "file.ExternalObjectStoreFileHandle", "file.ProxyFileHandle"];

pub(crate) struct OwnHandles<'a> {
    pub(in crate::synapse) caller: &'a Caller,
}

/// What a handle's id stands for.
struct Found {
    owner: Did,
    target: Target,
}

enum Target {
    Stored(File),
    External(FileHandle),
    Deleted,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct S3Handle<'a> {
    concrete_type: String,
    id: &'a str,
    etag: &'a str,
    created_by: Option<String>,
    created_on: &'a str,
    modified_on: &'a str,
    file_name: &'a FileName,
    content_type: &'a MediaType,
    content_md5: Option<&'a str>,
    content_size: u64,
    storage_location_id: u32,
    status: &'static str,
    bucket_name: &'static str,
    key: &'a str,
    is_preview: bool,
}

impl OwnHandles<'_> {
    /// A handle that the caller created.
    pub(crate) async fn get(&self, id: FileId) -> Result<FileHandle> {
        match self.find(id).await?.filter(|found| self.is_callers(found)).map(|found| found.target) {
            Some(Target::Stored(file)) => self.describe(&file).await,
            Some(Target::External(handle)) => Ok(handle),
            Some(Target::Deleted) | None => Err(Error::not_found("file")),
        }
    }

    pub(crate) async fn delete(&self, id: FileId) -> Result<()> {
        self.caller.account.deletion().file(id).await
    }

    /// Adds a handle that points elsewhere. The server never follows it.
    pub(crate) async fn add_external(&self, FileHandle(mut fields): FileHandle) -> Result<FileHandle> {
        let kind = fields.entry("concreteType").or_insert_with(|| concrete(EXTERNAL_TYPES[0]).into());
        if !EXTERNAL_TYPES.iter().any(|known| *kind == concrete(known)) {
            return Err(Error::invalid("concreteType must be that of an external or a proxy file handle."));
        }
        let id = FileId::random();
        let ours = [
            ("id", id.to_string()),
            ("etag", id.to_string()),
            ("createdBy", self.caller.number().to_string()),
            ("createdOn", clock::rfc3339(clock::now())),
        ];
        fields.extend(ours.map(|(field, value)| (field.to_owned(), value.into())));
        let owner = &self.caller.account.user.did;
        let insert = sql!("INSERT INTO external_handles VALUES ($1, $2, $3)", id, owner, to_json(&fields));
        self.caller.store().catalog().run(insert).await?;
        Ok(FileHandle(fields))
    }

    /// The handle of an entity's file, if it has one that the caller may download.
    pub(crate) async fn of_entity(&self, document: &Document) -> Result<Option<FileHandle>> {
        let wanted = Association {
            file_handle_id: document.version.as_ref().map(|version| version.data_file_handle_id.clone()),
            associate_object_id: Some(document.id.clone()),
            associate_object_type: Some("FileEntity".to_owned()),
        };
        Ok(match self.resolve_one(&wanted).await? {
            Resolved::Granted(granted) => Some(granted.handle),
            Resolved::Refused(_) => None,
        })
    }

    async fn resolve_one(&self, wanted: &Association) -> Result<Resolved> {
        let Some(Ok(id)) = wanted.file_handle_id.as_deref().map(str::parse::<FileId>) else {
            return Ok(Resolved::Refused(Failure::Unauthorized));
        };
        let found = self.find(id).await?;
        if !found.as_ref().is_some_and(|found| self.is_callers(found)) && !self.is_shared(wanted, id).await? {
            return Ok(Resolved::Refused(Failure::Unauthorized));
        }
        let granted = match found.map(|found| found.target) {
            Some(Target::Stored(file)) => {
                let claims = DownloadClaims {
                    user: self.caller.account.user.did.clone(),
                    owner: file.owner.clone(),
                    file: id.to_string(),
                    object: wanted.object(),
                };
                let url = self.caller.signed_url("download", &claims).await?;
                Granted {
                    handle: self.describe(&file).await?,
                    url: Some(url),
                    file: Some(file),
                    association: wanted.clone(),
                }
            }
            Some(Target::External(handle)) => Granted {
                url: handle.text("externalURL").map(str::to_owned),
                handle,
                file: None,
                association: wanted.clone(),
            },
            Some(Target::Deleted) | None => return Ok(Resolved::Refused(Failure::NotFound)),
        };
        Ok(Resolved::Granted(Box::new(granted)))
    }

    /// Whether the handle belongs to the named object, and the caller may download from that.
    async fn is_shared(&self, wanted: &Association, id: FileId) -> Result<bool> {
        let (Some(entity), Some("FileEntity")) = (wanted.entity(), wanted.associate_object_type.as_deref()) else {
            return Ok(false);
        };
        match self.caller.entities().reach(entity, Access::DOWNLOAD).await {
            Ok(reached) => {
                Ok(reached.entity.document.version.is_some_and(|it| it.data_file_handle_id == id.to_string()))
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn is_callers(&self, found: &Found) -> bool {
        found.owner == self.caller.account.user.did
    }

    /// Anybody's handle.
    async fn find(&self, id: FileId) -> Result<Option<Found>> {
        let store = self.caller.store();
        let whose = "SELECT owner, '' FROM files WHERE id = $1
                     UNION ALL SELECT owner, '' FROM deleted_files WHERE id = $1
                     UNION ALL SELECT owner, handle FROM external_handles WHERE id = $1";
        let Some((owner, external)) = store.catalog().first::<(String, String)>(sql!(whose, id)).await? else {
            return Ok(None);
        };
        let owner: Did = owner.parse()?;
        let target = if external.is_empty() {
            unless_gone(store.owned_by(&owner).files().get(id).await)?.map_or(Target::Deleted, Target::Stored)
        } else {
            Target::External(from_json(&external)?)
        };
        Ok(Some(Found { owner, target }))
    }

    async fn describe(&self, file: &File) -> Result<FileHandle> {
        let creator = Users::of(self.caller.store()).find(file.owner.as_str()).await?;
        let id = &file.id.to_string();
        let made = &clock::rfc3339(file.created_at);
        from_json(&to_json(&S3Handle {
            concrete_type: concrete("file.S3FileHandle"),
            id,
            etag: id,
            created_by: creator.map(|user| user.number.to_string()),
            created_on: made,
            modified_on: made,
            file_name: &file.name,
            content_type: &counted_type(&file.blob.mime_type, file.label.as_deref()),
            content_md5: file.md5.as_deref(),
            content_size: file.blob.size,
            storage_location_id: 1,
            status: "AVAILABLE",
            bucket_name: "attachd",
            key: id,
            is_preview: false,
        }))
    }
}

#[async_trait]
impl Handles for OwnHandles<'_> {
    async fn resolve(&self, wanted: &[Association], _: Urls) -> Result<Vec<Resolved>> {
        let mut all = Vec::new();
        for association in wanted {
            all.push(self.resolve_one(association).await?);
        }
        Ok(all)
    }

    async fn read(&self, granted: &Granted) -> Result<ByteStream> {
        let file = granted.file.as_ref().ok_or_else(|| Error::not_found("file"))?;
        self.caller.store().owned_by(&file.owner).blobs().read(&file.blob).await
    }
}
