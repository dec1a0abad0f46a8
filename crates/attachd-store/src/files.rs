//! Files: a blob with a name and an id that every door knows.

use std::{fmt, str::FromStr, time::Duration};

use attachd_core::{BlobRef, Did, Error, FileName, MediaType, Result};

use crate::{
    Owned, Spool,
    catalog::{Tx, sql},
    clock, detached,
    refs::Holder,
};

/// A random 63-bit id. It displays in decimal, and parses from any door's spelling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(pub(crate) i64);

impl FileId {
    pub fn random() -> Self {
        Self(rand::random_range(1..=i64::MAX))
    }

    /// The id in hex behind a prefix, such as `att_` or `file-`.
    pub fn spelled(self, prefix: &str) -> String {
        format!("{prefix}{:016x}", self.0)
    }
}

impl fmt::Display for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for FileId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let hex = ["att_", "file-", "upload_", "part_"].iter().find_map(|prefix| text.strip_prefix(prefix));
        let number = hex.map_or_else(|| text.parse(), |hex| i64::from_str_radix(hex, 16));
        number.map(Self).map_err(|_| Error::not_found("file"))
    }
}

#[derive(Debug, Clone)]
pub struct File {
    pub id: FileId,
    pub owner: Did,
    pub name: FileName,
    pub blob: BlobRef,
    /// In hex, where the upload gave one.
    pub md5: Option<String>,
    pub purpose: Option<String>,
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

/// Makes a file last until it is deleted or expires. Any other lasts as long as its blob.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Keep {
    pub purpose: Option<String>,
    pub lifetime: Option<Duration>,
    pub md5: Option<String>,
}

/// A page of the files that have a purpose.
pub struct Listing {
    pub purpose: Option<String>,
    /// The last file of the page before. It may have been deleted since.
    pub after: Option<FileId>,
    pub oldest_first: bool,
    pub limit: usize,
}

pub(crate) type FileRow = (i64, String, String, String, String, i64, Option<String>, Option<String>, i64, Option<i64>);

/// A query of the files that have not expired by `$1`.
macro_rules! select_files {
    ($rest:literal) => {
        concat!(
            "SELECT id, owner, cid, name, mime, size, md5, purpose, created_at, expires_at FROM files
             WHERE (expires_at IS NULL OR expires_at > $1) AND ",
            $rest
        )
    };
}

impl File {
    pub(crate) fn from_row(row: FileRow) -> Result<Self> {
        let (id, owner, cid, name, mime, size, md5, purpose, created_at, expires_at) = row;
        let blob = BlobRef::new(cid.parse()?, mime.parse()?, size as u64);
        Ok(Self {
            id: FileId(id),
            owner: owner.parse()?,
            name: name.parse()?,
            blob,
            md5,
            purpose,
            created_at,
            expires_at,
        })
    }
}

impl Owned {
    /// As [`Self::commit`] and then [`Self::add_file`], with one sync fewer.
    pub async fn commit_file(
        &self,
        id: FileId,
        name: FileName,
        spool: Spool,
        mime_type: MediaType,
        keep: Option<Keep>,
    ) -> Result<File> {
        let owned = self.clone();
        detached(async move {
            let (tx, blob) = owned.write_ready(spool, &mime_type).await?;
            owned.insert_file(tx, id, name, blob, keep).await
        })
        .await
    }

    /// Names a stored blob.
    pub async fn add_file(&self, id: FileId, name: FileName, blob: BlobRef, keep: Option<Keep>) -> Result<File> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        let touch = "UPDATE blobs SET version = version + 1 WHERE owner = $1 AND cid = $2 AND state = 'ready'";
        if tx.run(sql!(touch, self.did, blob.cid)).await? == 0 {
            return Err(Error::not_found("blob"));
        }
        self.insert_file(tx, id, name, blob, keep).await
    }

    async fn insert_file(
        &self,
        mut tx: Tx,
        id: FileId,
        name: FileName,
        blob: BlobRef,
        keep: Option<Keep>,
    ) -> Result<File> {
        if keep.is_some() {
            Holder::File(id).hold(&mut tx, &self.did, &blob, None).await?;
        }
        let Keep { purpose, lifetime, md5 } = keep.unwrap_or_default();
        let created_at = clock::now();
        let expires_at = lifetime.map(|lifetime| created_at + lifetime.as_micros() as i64);
        let insert = "INSERT INTO files VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING";
        let BlobRef { cid, mime_type, size, .. } = &blob;
        tx.run(sql!(insert, id.0, self.did, cid, name, mime_type, size, md5, purpose, created_at, expires_at)).await?;
        tx.commit().await?;
        Ok(File { id, owner: self.did.clone(), name, blob, md5, purpose, created_at, expires_at })
    }

    /// One of this user's files. Another user's is as an unknown one.
    pub async fn file(&self, id: FileId) -> Result<File> {
        let row =
            self.store.db.lookup(sql!(select_files!("owner = $2 AND id = $3"), clock::now(), self.did, id.0)).await?;
        File::from_row(row.ok_or_else(|| Error::not_found("file"))?)
    }

    pub async fn files(&self, Listing { purpose, after, oldest_first, limit }: Listing) -> Result<Vec<File>> {
        let mut from = (if oldest_first { 0 } else { i64::MAX }, 0);
        if let Some(id) = after {
            let find = "SELECT created_at, id FROM files WHERE owner = $1 AND id = $2 UNION ALL SELECT created_at, id FROM deleted_files WHERE owner = $1 AND id = $2";
            from = self
                .store
                .db
                .first::<(i64, i64)>(sql!(find, self.did, id.0))
                .await?
                .ok_or_else(|| Error::not_found("file"))?;
        }
        let page = match oldest_first {
            true => select_files!(
                "owner = $2 AND purpose = COALESCE($3, purpose) AND (created_at, id) > ($4, $5) ORDER BY created_at, id LIMIT $6"
            ),
            false => select_files!(
                "owner = $2 AND purpose = COALESCE($3, purpose) AND (created_at, id) < ($4, $5) ORDER BY created_at DESC, id DESC LIMIT $6"
            ),
        };
        self.store
            .db
            .all(sql!(page, clock::now(), self.did, purpose, from.0, from.1, limit))
            .await?
            .into_iter()
            .map(File::from_row)
            .collect()
    }

    /// Deletes a file, and its bytes unless something else has them.
    pub async fn delete_file(&self, id: FileId) -> Result<()> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        let delete = "DELETE FROM files WHERE owner = $1 AND id = $2 RETURNING cid, created_at";
        let (cid, created_at): (String, i64) =
            tx.first(sql!(delete, self.did, id.0)).await?.ok_or_else(|| Error::not_found("file"))?;
        tx.run(sql!("DELETE FROM refs WHERE owner = $1 AND holder = $2", self.did, Holder::File(id).key())).await?;
        tx.run(sql!(
            "INSERT INTO deleted_files VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            id.0,
            self.did,
            created_at,
            clock::now()
        ))
        .await?;
        // The blob is now as old as its newest other file, unless it has been uploaded again since.
        let age = "UPDATE blobs SET touched_at = (SELECT COALESCE(MAX(created_at), 0) FROM files WHERE owner = $1 AND cid = $2)
                   WHERE owner = $1 AND cid = $2 AND touched_at <= $3";
        tx.run(sql!(age, self.did, cid, created_at)).await?;
        tx.commit().await?;
        self.collect_released().await.map(drop)
    }
}
