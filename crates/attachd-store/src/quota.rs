//! What a user's quota counts: their blobs, with all that is derived from them, their messages, their
//! stored responses and their open uploads.

use attachd_core::{Error, ErrorKind, Result};

use crate::{FileId, Owned, catalog::Tx, sql};

/// An open upload counts as the size that it announced, or as what it holds if that is more.
const BESIDE_BLOBS: &str = "SELECT
    (SELECT CAST(COALESCE(SUM(OCTET_LENGTH(record)), 0) AS BIGINT) FROM messages WHERE owner = $1) +
    (SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM responses WHERE owner = $1) +
    (SELECT CAST(COALESCE(SUM(CASE WHEN held > size THEN held ELSE size END), 0) AS BIGINT) FROM
        (SELECT size, (SELECT COALESCE(SUM(size), 0) FROM pieces WHERE upload = uploads.id) AS held
         FROM uploads WHERE owner = $1 AND state = 'open' AND id <> $2) AS open_uploads)";

impl Owned {
    /// The bytes in use, and the most that may be.
    pub async fn quota(&self) -> Result<(u64, Option<u64>)> {
        Ok((self.used(&mut self.begin().await?, None).await?, self.store.quota_bytes))
    }

    async fn used(&self, tx: &mut Tx, except: Option<FileId>) -> Result<u64> {
        Ok(tx.used_bytes + tx.number(sql!(BESIDE_BLOBS, self.did, except.unwrap_or(FileId(0)))).await?)
    }

    /// Refuses `size` more bytes of `what`. They take the place of the open upload `except`.
    pub(crate) async fn check_quota(&self, tx: &mut Tx, what: &str, size: u64, except: Option<FileId>) -> Result<()> {
        let Some(quota) = self.store.quota_bytes else { return Ok(()) };
        check(what, size, self.used(tx, except).await?, quota)
    }

    /// As [`Self::check_quota`], for a row of `size` bytes that the transaction has written.
    pub(crate) async fn check_quota_after(&self, tx: &mut Tx, what: &str, size: u64) -> Result<()> {
        let Some(quota) = self.store.quota_bytes else { return Ok(()) };
        check(what, size, self.used(tx, None).await?.saturating_sub(size), quota)
    }
}

fn check(what: &str, size: u64, used: u64, quota: u64) -> Result<()> {
    if used.saturating_add(size) <= quota {
        return Ok(());
    }
    let message =
        format!("{what} of {size} bytes would exceed your storage quota: {used} of {quota} bytes are in use.");
    Err(Error::new(ErrorKind::QuotaExceeded, message))
}
