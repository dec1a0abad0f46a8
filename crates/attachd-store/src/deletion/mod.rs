//! Deleting a user's files, by whichever route that is asked for, with every copy that the store has of them.

mod notes;
mod taking_out;

use std::collections::HashSet;

use attachd_core::{Cid, Error, Result};

pub use self::notes::Gone;
pub(crate) use self::{
    notes::{OUTPUT_NOTE, PREVIEW_NOTE},
    taking_out::{Contents, drawn_on},
};
use crate::{FileId, Owned, Store, blobs::Holder, catalog::Tx, clock, collections, sql, unless_gone};

/// Each of its methods works on a full disk, and can be run again if it was cut off.
pub struct Deletion {
    pub(crate) owner: Owned,
}

impl Deletion {
    /// Deletes a file, and takes it out of the conversations that got it by this id. If the user has no other upload
    /// of the same bytes, that is [`Self::everywhere`].
    pub async fn file(&self, id: FileId) -> Result<()> {
        let cid = self.cid_of(id).await?;
        let work = async || {
            take_out_uses(&self.owner.store, id).await?;
            let others = "SELECT id FROM files WHERE owner = $1 AND cid = $2 AND id <> $3 LIMIT 1";
            match self.owner.db().first::<(i64,)>(sql!(others, self.owner.did, cid, id)).await? {
                Some(_) => self.forget_id(id, &cid).await,
                None => self.remove(&cid, &[id]).await,
            }
        };
        self.owner.store.deleting(work).await
    }

    /// Deletes a file with all its ids and all that was made from it. Each message that had it gets a note instead.
    pub async fn everywhere(&self, cid: &Cid) -> Result<()> {
        // A message names a converted picture by its copy.
        let original = self.owner.blobs().original_of(cid).await?.map(|original| original.cid);
        let is_file = "SELECT cid FROM blobs WHERE owner = $1 AND cid = $2 AND state = 'ready' AND (
                           inline_name IS NOT NULL OR EXISTS (SELECT 1 FROM files WHERE owner = $1 AND cid = $2)
                           OR EXISTS (SELECT 1 FROM refs WHERE owner = $1 AND cid = $2 AND holder NOT LIKE 'derived:%')
                       )";
        if original.is_none() && self.owner.db().first::<(String,)>(sql!(is_file, self.owner.did, cid)).await?.is_none()
        {
            return Err(Error::not_found("file"));
        }
        let work = async || {
            for cid in original.iter().chain([cid]) {
                let ids = sql!("SELECT id FROM files WHERE owner = $1 AND cid = $2", self.owner.did, cid);
                let ids: Vec<FileId> = self.owner.db().all(ids).await?.into_iter().map(|(id,)| FileId(id)).collect();
                for &id in &ids {
                    take_out_uses(&self.owner.store, id).await?;
                }
                self.remove(cid, &ids).await?;
            }
            Ok(())
        };
        self.owner.store.deleting(work).await
    }

    /// Deletes an upload that is not wanted after all. Its bytes stay if a message or another upload has them.
    pub async fn take_back(&self, id: FileId) -> Result<()> {
        let cid = self.cid_of(id).await?;
        self.owner.store.deleting(|| self.forget_id(id, &cid)).await
    }

    /// Takes the user's files out of other users' conversations, before the user is removed.
    pub(crate) async fn copies_with_others(&self) -> Result<()> {
        let used = "SELECT DISTINCT id FROM files JOIN file_uses ON file = id
                    WHERE files.owner = $1 AND file_uses.owner <> $1";
        for (id,) in self.owner.db().all(sql!(used, self.owner.did)).await? {
            take_out_uses(&self.owner.store, FileId(id)).await?;
        }
        self.owner.collections().withdraw_all().await
    }

    /// Of a file that may have expired.
    async fn cid_of(&self, id: FileId) -> Result<Cid> {
        let find = sql!("SELECT cid FROM files WHERE owner = $1 AND id = $2", self.owner.did, id);
        self.owner.db().first::<(String,)>(find).await?.ok_or_else(|| Error::not_found("file"))?.0.parse()
    }

    /// The ids go last, so that a deletion that was cut off can be asked for again.
    async fn remove(&self, cid: &Cid, ids: &[FileId]) -> Result<()> {
        let holders = "SELECT SUBSTR(holder, 14) FROM refs WHERE owner = $1 AND cid = $2
                       AND holder LIKE 'conversation:%'";
        let mut done = HashSet::new();
        // One conversation at a time, until a transaction finds that no other has taken the file meanwhile.
        loop {
            let mut tx = self.owner.begin().await?;
            let holders: Vec<(String,)> = tx.all(sql!(holders, self.owner.did, cid)).await?;
            if let Some((skey,)) = holders.into_iter().find(|holder| done.insert(holder.clone())) {
                Contents::of(&self.owner.did, &skey).take_out(&mut tx, cid).await?;
                tx.commit().await?;
                continue;
            }
            self.forget_ids(&mut tx, ids, cid).await?;
            tx.commit().await?;
            return self.owner.collector().collect_released().await.map(drop);
        }
    }

    async fn forget_id(&self, id: FileId, cid: &Cid) -> Result<()> {
        let mut tx = self.owner.begin().await?;
        self.forget_ids(&mut tx, &[id], cid).await?;
        tx.commit().await?;
        self.owner.collector().collect_released().await.map(drop)
    }

    async fn forget_ids(&self, tx: &mut Tx, ids: &[FileId], cid: &Cid) -> Result<()> {
        let did = &self.owner.did;
        let remember = "INSERT INTO deleted_files SELECT id, owner, created_at, $3 FROM files
                        WHERE owner = $1 AND id = $2 ON CONFLICT DO NOTHING";
        for &id in ids {
            collections::leave_all(tx, did, id).await?;
            tx.run(sql!(remember, did, id, clock::now())).await?;
            tx.run(sql!("DELETE FROM files WHERE owner = $1 AND id = $2", did, id)).await?;
            tx.run(sql!("DELETE FROM refs WHERE owner = $1 AND holder = $2", did, Holder::File(id).key())).await?;
        }
        // The blob is now as old as its newest other upload.
        let age = "UPDATE blobs SET inline_name = NULL,
                   touched_at = (SELECT COALESCE(MAX(created_at), 0) FROM files WHERE owner = $1 AND cid = $2)
                   WHERE owner = $1 AND cid = $2 AND state = 'ready'";
        tx.run(sql!(age, did, cid)).await.map(drop)
    }
}

/// Takes a file out of each conversation, of any user, that has it by this id alone.
async fn take_out_uses(store: &Store, id: FileId) -> Result<()> {
    let uses = sql!("SELECT owner, skey, cid FROM file_uses WHERE file = $1", id);
    for (did, skey, cid) in store.db.all::<(String, String, String)>(uses).await? {
        let owner = store.owned_by(&did.parse()?);
        let Some(mut tx) = unless_gone(owner.begin().await)? else { continue };
        tx.run(sql!("DELETE FROM file_uses WHERE file = $1 AND owner = $2 AND skey = $3", id, did, skey)).await?;
        let others = sql!("SELECT COUNT(*) FROM file_uses WHERE owner = $1 AND skey = $2 AND cid = $3", did, skey, cid);
        if tx.number(others).await? == 0 {
            Contents::of(&owner.did, &skey).take_out(&mut tx, &cid.parse()?).await?;
        }
        tx.commit().await?;
        owner.collector().collect_released().await?;
    }
    Ok(())
}
