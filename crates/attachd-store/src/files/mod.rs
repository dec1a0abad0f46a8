//! Files: a blob with a name and an id that every door knows.

mod holdings;
pub(crate) mod uploads;

use std::{fmt, str::FromStr, time::Duration};

use attachd_core::{BlobRef, Cid, Did, Error, FileName, MediaType, Result};

pub use self::{
    holdings::{Holding, Holdings},
    uploads::{Checksum, Plan, Slot, Upload, UploadState, Uploads},
};
use crate::{
    Owned, Spool,
    blobs::{Charge, Holder},
    catalog::{Sql, Tx},
    clock, detached, sql,
};

/// A random 63-bit id. It displays in decimal, and parses from any door's spelling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(pub(crate) i64);

impl FileId {
    /// The same for the same seed, and otherwise as a random one.
    pub fn of_seed(seed: &str) -> Self {
        let hash = <sha2::Sha256 as sha2::Digest>::digest(seed);
        Self(hash.iter().take(7).fold(0, |number, &byte| number << 8 | i64::from(byte)) >> 3)
    }

    pub fn numbered(number: i64) -> Self {
        Self(number)
    }

    pub fn number(self) -> i64 {
        self.0
    }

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
        let hex = ["att_", "file-", "file_", "upload_", "part_"].iter().find_map(|prefix| text.strip_prefix(prefix));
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
    /// The type that its sender declared, where that is kept.
    pub label: Option<String>,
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
    /// An upload has this in its plan.
    #[serde(skip)]
    pub label: Option<String>,
}

/// A blob that a conversation got by a file's id. The file may be another user's.
#[derive(Debug, Clone, Copy)]
pub struct FileUse {
    pub file: FileId,
    pub cid: Cid,
}

impl FileUse {
    pub(crate) fn insert(&self, did: &Did, skey: &str) -> Sql {
        sql!("INSERT INTO file_uses VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", self.file, did, skey, self.cid)
    }
}

/// A page of the files that have a purpose.
pub struct Listing {
    pub purpose: Option<String>,
    /// The last file of the page before. It may have been deleted since.
    pub after: Option<FileId>,
    pub oldest_first: bool,
    pub limit: usize,
}

type FileRow =
    (i64, String, String, String, String, i64, Option<String>, Option<String>, i64, Option<i64>, Option<String>);

/// A query of the files that have not expired by `$1`.
macro_rules! select_files {
    ($rest:literal) => {
        concat!(
            "SELECT id, owner, cid, name, mime, size, md5, purpose, created_at, expires_at, label FROM files
             WHERE (expires_at IS NULL OR expires_at > $1) AND ",
            $rest
        )
    };
}

impl File {
    fn from_row(row: FileRow) -> Result<Self> {
        let (id, owner, cid, name, mime, size, md5, purpose, created_at, expires_at, label) = row;
        let blob = BlobRef::new(cid.parse()?, mime.parse()?, size as u64);
        Ok(Self {
            id: FileId(id),
            owner: owner.parse()?,
            name: name.parse()?,
            blob,
            md5,
            label,
            purpose,
            created_at,
            expires_at,
        })
    }
}

#[derive(Clone)]
pub struct Files {
    pub(crate) owner: Owned,
}

impl Files {
    /// Stores a received body and names it, in one commit. The work goes on even if the caller hangs up.
    pub async fn commit(
        &self,
        id: FileId,
        name: FileName,
        spool: Spool,
        mime_type: MediaType,
        keep: Option<Keep>,
    ) -> Result<File> {
        let files = self.clone();
        detached(async move {
            let (blob, tx) = files.owner.blobs().write_and_begin(spool, &mime_type, Charge::File(Some(id))).await?;
            files.insert(tx, id, name, blob, keep).await
        })
        .await
    }

    /// Names a stored blob.
    pub async fn add(&self, id: FileId, name: FileName, blob: BlobRef, keep: Option<Keep>) -> Result<File> {
        let mut tx = self.owner.begin().await?;
        let touch = "UPDATE blobs SET version = version + 1 WHERE owner = $1 AND cid = $2 AND state = 'ready'";
        if tx.run(sql!(touch, self.owner.did, blob.cid)).await? == 0 {
            return Err(Error::not_found("blob"));
        }
        self.insert(tx, id, name, blob, keep).await
    }

    async fn insert(&self, mut tx: Tx, id: FileId, name: FileName, blob: BlobRef, keep: Option<Keep>) -> Result<File> {
        if keep.is_some() {
            Holder::File(id).hold(&mut tx, &self.owner.did, &blob, None).await?;
        }
        let Keep { purpose, lifetime, md5, label } = keep.unwrap_or_default();
        let created_at = clock::now();
        let expires_at = lifetime.map(|lifetime| created_at + lifetime.as_micros() as i64);
        let insert = "INSERT INTO files VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING";
        let BlobRef { cid, mime_type, size, .. } = &blob;
        let did = &self.owner.did;
        tx.run(sql!(insert, id, did, cid, name, mime_type, size, md5, purpose, created_at, expires_at, label)).await?;
        tx.commit().await?;
        Ok(File { id, owner: self.owner.did.clone(), name, blob, md5, label, purpose, created_at, expires_at })
    }

    /// One of this user's files. Another user's is as an unknown one.
    pub async fn get(&self, id: FileId) -> Result<File> {
        let row = self
            .owner
            .db()
            .first(sql!(select_files!("owner = $2 AND id = $3"), clock::now(), self.owner.did, id))
            .await?;
        File::from_row(row.ok_or_else(|| Error::not_found("file"))?)
    }

    pub async fn list(&self, listing: Listing) -> Result<Vec<File>> {
        let (page, beginning) = if listing.oldest_first {
            let page = select_files!(
                "owner = $2 AND purpose = COALESCE($3, purpose) AND (created_at, id) > ($4, $5)
                 ORDER BY created_at, id LIMIT $6"
            );
            (page, 0)
        } else {
            let page = select_files!(
                "owner = $2 AND purpose = COALESCE($3, purpose) AND (created_at, id) < ($4, $5)
                 ORDER BY created_at DESC, id DESC LIMIT $6"
            );
            (page, i64::MAX)
        };
        let from_time = match listing.after {
            Some(id) => self.created_at(id).await?,
            None => beginning,
        };
        let from_id = listing.after.unwrap_or(FileId(0));
        let page = sql!(page, clock::now(), self.owner.did, listing.purpose, from_time, from_id, listing.limit);
        self.owner.db().all(page).await?.into_iter().map(File::from_row).collect()
    }

    /// When a file was made, even if it has been deleted since.
    async fn created_at(&self, id: FileId) -> Result<i64> {
        let find = "SELECT created_at FROM files WHERE owner = $1 AND id = $2
                    UNION ALL SELECT created_at FROM deleted_files WHERE owner = $1 AND id = $2";
        let row = self.owner.db().first(sql!(find, self.owner.did, id)).await?;
        row.map(|(time,)| time).ok_or_else(|| Error::not_found("file"))
    }

    /// With or without a purpose.
    pub async fn newest(&self, limit: usize) -> Result<Vec<File>> {
        let select = select_files!("owner = $2 ORDER BY created_at DESC, id DESC LIMIT $3");
        let rows = self.owner.db().all(sql!(select, clock::now(), self.owner.did, limit)).await?;
        rows.into_iter().map(File::from_row).collect()
    }

    /// Records that the conversation `skey` has these files, so that deleting one takes it out of there.
    pub async fn note_uses(&self, skey: &str, uses: &[FileUse]) -> Result<()> {
        let mut tx = self.owner.begin().await?;
        for file in uses {
            tx.run(file.insert(&self.owner.did, skey)).await?;
        }
        tx.commit().await
    }
}
