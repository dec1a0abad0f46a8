//! Storing and reading one user's blobs.
//!
//! A blob's row is written before its bytes and marked ready after them, and a sweep marks it doomed
//! before it deletes them. So a ready row always has its bytes, wherever a process is killed.

mod collect;
mod derived;
mod readings;
mod refs;
mod soundness;

use std::{collections::HashSet, ops::Range, time::Duration};

use async_trait::async_trait;
use attachd_core::{
    Blob, BlobRef, BlobStore, ByteStream, Cid, Did, Error, ErrorKind, FileName, MediaType, Part, Result,
};
use serde_json::json;

pub use self::{
    collect::Collector,
    derived::{Derivative, Derived, DerivedData},
    readings::{OpenReading, OpenReadings},
};
pub(crate) use self::{
    collect::Unheld,
    refs::{Holder, INLINE_TIME, original_of},
    soundness::SoundBlobs,
};
use crate::{Owned, Spool, catalog::Tx, clock, collections, conversation_uri, detached, sql, unless_gone};

const WRITE_TRIES: usize = 3;

#[derive(Clone)]
pub struct Blobs {
    pub(crate) owner: Owned,
}

/// What a blob is, to its owner's quota.
#[derive(Debug, Clone)]
pub(crate) enum Charge {
    /// It takes the place of the open upload with this id, if there is one.
    File(Option<crate::FileId>),
    /// A file of this name that came within a request.
    Inline(FileName),
    Derived,
}

enum Claim {
    Stored,
    ToWrite { version: i64 },
    BeingDeleted,
}

pub(crate) fn dir(did: &Did) -> String {
    format!("blobs/{did}")
}

/// The names of a blob's bytes, and of the file beside them that has its type and size.
pub(crate) fn names(cid: &str) -> [String; 2] {
    [cid.to_owned(), format!("{cid}.json")]
}

impl Blobs {
    /// Receives a body, ready for [`Self::commit`].
    pub async fn spool(&self, body: ByteStream) -> Result<Spool> {
        Spool::receive(self.owner.store.scratch(), crate::receiving::in_turn(body, self.owner.clone())).await
    }

    /// Stores a file that has no id. Unless a message holds it by then, it goes an hour after it was last stored.
    pub async fn commit_inline(&self, spool: &Spool, mime_type: &MediaType, name: &FileName) -> Result<BlobRef> {
        self.commit(spool, mime_type, Charge::Inline(name.clone())).await
    }

    /// The work goes on to its end even if the caller hangs up.
    async fn commit(&self, spool: &Spool, mime_type: &MediaType, charge: Charge) -> Result<BlobRef> {
        let (blobs, spool, mime_type) = (self.clone(), spool.clone(), mime_type.clone());
        detached(async move {
            let (blob, tx) = blobs.write_and_begin(spool, &mime_type, charge).await?;
            tx.commit().await.map(|()| blob)
        })
        .await
    }

    /// Writes a blob, and begins the transaction that makes it ready.
    pub(crate) async fn write_and_begin(
        &self,
        spool: Spool,
        mime_type: &MediaType,
        charge: Charge,
    ) -> Result<(BlobRef, Tx)> {
        // An older copy of the same bytes may be deleted between the two.
        for _ in 0..WRITE_TRIES {
            let blob = self.write(spool.clone(), mime_type, charge.clone()).await?;
            let mut tx = self.begin_after_write().await?;
            if self.mark_ready(&mut tx, &blob).await? {
                return Ok((blob, tx));
            }
        }
        Err(being_deleted())
    }

    /// Puts a blob's bytes on stable storage. It stays pending until [`Self::mark_ready`], which can share
    /// its commit with whatever is to refer to the blob.
    pub(crate) async fn write(&self, spool: Spool, mime_type: &MediaType, charge: Charge) -> Result<BlobRef> {
        let blob = BlobRef::new(spool.cid, mime_type.clone(), spool.size);
        let about = json!({"mimeType": blob.mime_type, "size": blob.size}).to_string().into_bytes();
        let owner = self.owner.clone();
        let prepared =
            tokio::spawn(async move { tokio::try_join!(owner.prepare(spool.into()), owner.prepare(about.into())) });
        let version = self.claim_patiently(&blob, &charge).await?;
        // Bytes that the storage has lost or damaged come back when they are uploaded again.
        if version.is_none() && self.is_sound(&blob.cid).await? {
            return Ok(blob);
        }
        let put = async {
            let contents: [_; 2] = prepared.await.map_err(Error::internal)??.into();
            let named = names(&blob.cid.to_string()).into_iter().zip(contents).collect();
            self.owner.store.objects.put(&dir(&self.owner.did), named).await?;
            unless_gone(self.note_as_sound(&blob.cid).await)
        };
        let Err(error) = put.await else { return Ok(blob) };
        if let Some(version) = version {
            // If this fails too, the row stays pending, and a sweep takes it.
            let _ = self.owner.collector().collect(vec![Unheld { cid: blob.cid.to_string(), version }]).await;
        }
        Err(error)
    }

    /// A user who was removed during a write has no row by which a sweep could find its bytes.
    async fn begin_after_write(&self) -> Result<Tx> {
        let begun = self.owner.begin().await;
        if begun.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            self.owner.store.objects.delete_dir(&dir(&self.owner.did)).await?;
        }
        begun
    }

    /// Lets go of a blob that has been written, and will not be made ready.
    pub(crate) async fn abandon(&self, blob: &BlobRef) -> Result<()> {
        let let_go = "UPDATE blobs SET touched_at = 0 WHERE owner = $1 AND cid = $2 AND state = 'pending'";
        self.owner.db().run(sql!(let_go, self.owner.did, blob.cid)).await.map(drop)
    }

    /// False if it is being deleted, or has been.
    pub(crate) async fn mark_ready(&self, tx: &mut Tx, blob: &BlobRef) -> Result<bool> {
        let ready = "UPDATE blobs SET state = 'ready', version = version + 1, touched_at = $3
                     WHERE owner = $1 AND cid = $2 AND state <> 'doomed'";
        Ok(tx.run(sql!(ready, self.owner.did, blob.cid, clock::now())).await? > 0)
    }

    /// The version of the blob's row, if its bytes are still to be written.
    async fn claim_patiently(&self, blob: &BlobRef, charge: &Charge) -> Result<Option<i64>> {
        const WAIT: Duration = Duration::from_millis(100);
        let collector = self.owner.collector();
        for _ in 0..100 {
            let claim = match self.claim(blob, charge).await {
                // What the user has deleted must not count against them until the next sweep.
                Err(error) if error.kind() == ErrorKind::QuotaExceeded && collector.collect_released().await? > 0 => {
                    continue;
                }
                other => other?,
            };
            match claim {
                Claim::Stored => return Ok(None),
                Claim::ToWrite { version } => return Ok(Some(version)),
                Claim::BeingDeleted => {
                    collector.take_over_deletion(&blob.cid).await?;
                    tokio::time::sleep(WAIT).await;
                }
            }
        }
        Err(being_deleted())
    }

    async fn claim(&self, blob: &BlobRef, charge: &Charge) -> Result<Claim> {
        let (did, cid) = (&self.owner.did, &blob.cid);
        let mut tx = self.owner.begin().await?;
        let touch =
            "UPDATE blobs SET touched_at = CASE state WHEN 'doomed' THEN touched_at ELSE $3 END, version = version + 1
                     WHERE owner = $1 AND cid = $2 RETURNING state, version";
        let claim = match tx.first::<(String, i64)>(sql!(touch, did, cid, clock::now())).await? {
            Some((state, _)) if state == "doomed" => return Ok(Claim::BeingDeleted),
            Some((state, _)) if state == "ready" => Claim::Stored,
            Some((_, version)) => Claim::ToWrite { version },
            None => {
                let (what, upload) = match charge {
                    Charge::File(upload) => ("This file", *upload),
                    Charge::Inline(_) => ("This file", None),
                    Charge::Derived => ("What is read from this file, a text or a picture", None),
                };
                self.owner.check_quota(&mut tx, what, blob.size, upload).await?;
                let insert = "INSERT INTO blobs (owner, cid, mime, size, state, version, touched_at)
                              VALUES ($1, $2, $3, $4, 'pending', $5, $5)";
                // Versions start at the time, so that none of an earlier copy of these bytes comes again.
                let now = clock::now();
                tx.run(sql!(insert, did, cid, blob.mime_type, blob.size, now)).await?;
                tx.run(sql!("UPDATE users SET used_bytes = used_bytes + $2 WHERE did = $1", did, blob.size)).await?;
                Claim::ToWrite { version: now }
            }
        };
        tx.run(sql!("INSERT INTO blob_types VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", did, cid, blob.mime_type))
            .await?;
        // An upload of the same bytes has its own name, and its own day to be sent in.
        let name = "UPDATE blobs SET inline_name = $3 WHERE owner = $1 AND cid = $2
                    AND ($3 IS NULL OR NOT EXISTS (SELECT 1 FROM files WHERE owner = $1 AND cid = $2))";
        match charge {
            Charge::Inline(given) => tx.run(sql!(name, did, cid, given)).await?,
            Charge::File(_) => tx.run(sql!(name, did, cid, None::<String>)).await?,
            Charge::Derived => 0,
        };
        tx.commit().await?;
        Ok(claim)
    }

    /// Whether the user has it, or is being given it.
    pub async fn has(&self, cid: &Cid) -> Result<bool> {
        let find = "SELECT version FROM blobs WHERE owner = $1 AND cid = $2 AND state <> 'doomed'";
        Ok(self.owner.db().first::<(i64,)>(sql!(find, self.owner.did, cid)).await?.is_some())
    }

    /// Lets a conversation serve a part's blobs ahead of the message that will carry it.
    pub async fn hold_part(&self, skey: &str, part: &Part) -> Result<()> {
        let did = &self.owner.did;
        let mut tx = self.owner.begin().await?;
        let exists = sql!("SELECT COUNT(*) FROM conversations WHERE owner = $1 AND skey = $2", did, skey);
        if tx.number(exists).await? == 0 {
            return Err(Error::not_found("conversation"));
        }
        Holder::Conversation(skey).hold_part(&mut tx, did, part).await?;
        tx.commit().await
    }

    /// Whether the conversation `skey` is still there, and has each of these blobs, itself or in a collection.
    pub async fn are_held(&self, skey: &str, cids: &HashSet<Cid>) -> Result<bool> {
        if cids.is_empty() {
            let find = sql!("SELECT skey FROM conversations WHERE owner = $1 AND skey = $2", self.owner.did, skey);
            return Ok(self.owner.db().first::<(String,)>(find).await?.is_some());
        }
        let held = self.owner.db().all(Holder::Conversation(skey).held(&self.owner.did)).await?;
        for cid in cids - &refs::parsed(held)? {
            if self.owner.db().first::<(i64,)>(collections::reached(&self.owner.did, skey, &cid)).await?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The file of which this image is a converted copy, if it is one and that is still there.
    pub async fn original_of(&self, image: &Cid) -> Result<Option<BlobRef>> {
        self.owner.db().first(original_of(&self.owner.did, image)).await?.map(refs::blob_of).transpose()
    }

    /// A blob that the catalog has named to this user.
    pub fn open(&self, reference: BlobRef, name: Option<FileName>) -> Box<dyn Blob> {
        Box::new(StoredBlob { blobs: self.clone(), reference, name })
    }

    /// The whole of one of this user's blobs.
    pub async fn read(&self, blob: &BlobRef) -> Result<ByteStream> {
        self.read_range(&blob.cid, 0..blob.size).await
    }

    async fn read_range(&self, cid: &Cid, range: Range<u64>) -> Result<ByteStream> {
        self.check(cid).await?;
        self.owner.store.objects.read(&self.key(cid), range).await
    }

    pub(crate) fn key(&self, cid: &impl std::fmt::Display) -> String {
        format!("{}/{cid}", dir(&self.owner.did))
    }
}

fn being_deleted() -> Error {
    let message = "An older copy of this file is being deleted. Send it again.";
    Error::new(ErrorKind::Unavailable, message).with_retry_after(Duration::from_secs(1))
}

#[async_trait]
impl BlobStore for Blobs {
    async fn put(&self, body: ByteStream, mime_type: &MediaType) -> Result<BlobRef> {
        self.commit(&self.spool(body).await?, mime_type, Charge::File(None)).await
    }

    async fn get(&self, uri: &str, cid: &Cid) -> Result<Box<dyn Blob>> {
        let skey = uri.strip_prefix(&conversation_uri(&self.owner.did, "")).unwrap_or_default();
        let find = "SELECT mime, size, name FROM refs JOIN blobs USING (owner, cid)
                    WHERE owner = $1 AND cid = $2 AND holder = $3";
        let row = self.owner.db().first(sql!(find, self.owner.did, cid, Holder::Conversation(skey).key())).await?;
        let (mime, size, name): (String, i64, Option<String>) = row.ok_or_else(|| Error::not_found("blob"))?;
        Ok(self.open(BlobRef::new(*cid, mime.parse()?, size as u64), name.and_then(|name| name.parse().ok())))
    }
}

struct StoredBlob {
    blobs: Blobs,
    reference: BlobRef,
    name: Option<FileName>,
}

#[async_trait]
impl Blob for StoredBlob {
    fn reference(&self) -> &BlobRef {
        &self.reference
    }

    fn name(&self) -> Option<&FileName> {
        self.name.as_ref()
    }

    async fn read(&self, range: Range<u64>) -> Result<ByteStream> {
        self.blobs.read_range(&self.reference.cid, range).await
    }
}
