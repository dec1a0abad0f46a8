//! What takes up a user's space, and taking one file out of everything that holds it.

use attachd_core::{BlobRef, Cid, Error, Message, Part, Result};

use crate::{
    Door, FileId, Owned,
    blobs::Holder,
    catalog::{Tx, from_json, to_json},
    sql, unless_gone,
};

/// A blob that the user knows as a file.
pub struct Holding {
    pub blob: BlobRef,
    pub name: String,
    pub created_at: i64,
    /// The keys and titles of the chats that have it.
    pub chats: Vec<(String, Option<String>)>,
    /// Whether another door keeps it, as a file or in a conversation.
    pub is_used_elsewhere: bool,
}

pub struct Holdings {
    pub(crate) owner: Owned,
}

impl Holdings {
    /// Largest first.
    pub async fn list(&self, skip: usize, limit: usize) -> Result<Vec<Holding>> {
        let list = "SELECT cid, mime, size, MIN(name), MIN(created_at) FROM blobs JOIN (
                        SELECT cid, name, created_at FROM files WHERE owner = $1
                        UNION ALL SELECT cid, name, created_at FROM refs WHERE owner = $1 AND name IS NOT NULL
                        AND SUBSTR(holder, 14) IN (SELECT skey FROM conversations WHERE owner = $1 AND door = 'chat')
                    ) AS named USING (cid)
                    WHERE owner = $1 AND state = 'ready' GROUP BY cid, mime, size
                    ORDER BY size DESC, cid LIMIT $2 OFFSET $3";
        let holders = "SELECT COALESCE(door, ''), COALESCE(skey, ''), title FROM refs LEFT JOIN conversations
                       ON conversations.owner = $1 AND skey = SUBSTR(holder, 14) AND holder LIKE 'conversation:%'
                       WHERE refs.owner = $1 AND cid = $2 AND holder NOT LIKE 'derived:%' ORDER BY holder DESC";
        let (db, did) = (self.owner.db(), &self.owner.did);
        let rows: Vec<(String, String, i64, String, i64)> = db.all(sql!(list, did, limit, skip)).await?;
        let mut all = Vec::new();
        for (cid, mime, size, name, created_at) in rows {
            let holders: Vec<(String, String, Option<String>)> = db.all(sql!(holders, did, cid)).await?;
            let (chats, others): (Vec<_>, Vec<_>) = holders.into_iter().partition(|it| it.0 == Door::CHAT.as_str());
            all.push(Holding {
                blob: BlobRef::new(cid.parse()?, mime.parse()?, size as u64),
                name,
                created_at,
                chats: chats.into_iter().map(|(_, skey, title)| (skey, title)).collect(),
                is_used_elsewhere: !others.is_empty(),
            });
        }
        Ok(all)
    }

    /// Deletes a file with its ids and all that was made from it. Each message that had it gets a note instead.
    pub async fn remove(&self, cid: &Cid) -> Result<()> {
        let (db, did) = (self.owner.db(), &self.owner.did);
        let ids: Vec<(i64,)> = db.all(sql!("SELECT id FROM files WHERE owner = $1 AND cid = $2", did, cid)).await?;
        let holders = "SELECT SUBSTR(holder, 14) FROM refs
                       WHERE owner = $1 AND cid = $2 AND holder LIKE 'conversation:%'";
        let conversations: Vec<(String,)> = db.all(sql!(holders, did, cid)).await?;
        if ids.is_empty() && conversations.is_empty() {
            return Err(Error::not_found("file"));
        }
        for (skey,) in conversations {
            let mut tx = self.owner.begin().await?;
            self.take_out(&mut tx, &skey, cid).await?;
            tx.commit().await?;
        }
        for (id,) in ids {
            unless_gone(self.owner.files().delete(FileId(id)).await)?;
        }
        self.free(cid).await
    }

    /// Deletes an upload, and its bytes unless a message or another upload has them.
    pub async fn take_back(&self, id: FileId) -> Result<()> {
        let file = self.owner.files().get(id).await?;
        self.owner.files().delete(id).await?;
        self.free(&file.blob.cid).await
    }

    /// Plain text is stored again as its own reading, which would otherwise give it a new day of grace.
    async fn free(&self, cid: &Cid) -> Result<()> {
        let age = "UPDATE blobs SET touched_at = 0 WHERE owner = $1 AND cid = $2
                   AND NOT EXISTS (SELECT 1 FROM files WHERE owner = $1 AND cid = $2)";
        self.owner.db().run(sql!(age, self.owner.did, cid)).await?;
        self.owner.collector().collect_released().await.map(drop)
    }

    async fn take_out(&self, tx: &mut Tx, skey: &str, cid: &Cid) -> Result<()> {
        let did = &self.owner.did;
        let having = |cid: &Cid| {
            let find = "SELECT rkey FROM messages WHERE owner = $1 AND skey = $2 AND record LIKE $3";
            sql!(find, did, skey, format!("%\"$link\":\"{cid}\"%"))
        };
        let mut freed = vec![*cid];
        for (rkey,) in tx.all::<(String,)>(having(cid)).await? {
            let find = "SELECT record FROM messages WHERE owner = $1 AND skey = $2 AND rkey = $3";
            let Some((record,)) = tx.first::<(String,)>(sql!(find, did, skey, rkey)).await? else { continue };
            let mut message: Message = from_json(&record)?;
            for part in &mut message.parts {
                let Some((_, name)) = part.attachment().filter(|(blob, _)| blob.cid == *cid) else { continue };
                freed.extend(part.extracted().map(|extracted| extracted.text.cid));
                *part = Part::text(format!("[The file {} has been deleted.]", name.cloned().unwrap_or_default()));
            }
            let update = "UPDATE messages SET record = $4 WHERE owner = $1 AND skey = $2 AND rkey = $3";
            tx.run(sql!(update, did, skey, rkey, to_json(&message))).await?;
        }
        for cid in freed {
            // It may be the text of another file too.
            if tx.all::<(String,)>(having(&cid)).await?.is_empty() {
                let release = "DELETE FROM refs WHERE owner = $1 AND cid = $2 AND holder = $3";
                tx.run(sql!(release, did, cid, Holder::Conversation(skey).key())).await?;
                tx.run(sql!("UPDATE blobs SET touched_at = 0 WHERE owner = $1 AND cid = $2", did, cid)).await?;
            }
        }
        Ok(())
    }
}
