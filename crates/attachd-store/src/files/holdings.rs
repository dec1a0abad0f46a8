//! What takes up a user's space.

use attachd_core::{BlobRef, Result};

use crate::{Door, FileId, Owned, sql};

/// A blob that the user knows as a file.
pub struct Holding {
    /// The newest of its ids. One that has none, such as a file that came inline, is given one.
    pub id: FileId,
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
    /// Or newest first. Only those whose names have `words`.
    pub async fn list(&self, words: &str, newest_first: bool, skip: usize, limit: usize) -> Result<Vec<Holding>> {
        // A conversation also holds its files' texts and copies, which have no names and are derived from another blob.
        let list = "SELECT cid, mime, size, COALESCE(MIN(name), 'attachment'), MIN(created_at) FROM blobs JOIN (
                        SELECT cid, name, created_at FROM files WHERE owner = $1
                        UNION ALL SELECT cid, inline_name, touched_at FROM blobs
                        WHERE owner = $1 AND inline_name IS NOT NULL AND touched_at > 0
                        UNION ALL SELECT cid, name, created_at FROM refs
                        WHERE owner = $1 AND holder LIKE 'conversation:%' AND (name IS NOT NULL OR NOT EXISTS (
                            SELECT 1 FROM refs AS made WHERE owner = $1 AND cid = refs.cid AND holder LIKE 'derived:%'
                        ))
                    ) AS named USING (cid)
                    WHERE owner = $1 AND state = 'ready' AND (
                        LOWER(COALESCE(name, '')) LIKE LOWER($4) ESCAPE '!'
                        OR LOWER(COALESCE(name, '')) LIKE LOWER($5) ESCAPE '!'
                    ) GROUP BY cid, mime, size
                    ORDER BY CASE WHEN $6 = 1 THEN MAX(created_at) ELSE size END DESC, cid LIMIT $2 OFFSET $3";
        let holders = "SELECT COALESCE(door, ''), COALESCE(skey, ''), title FROM refs LEFT JOIN conversations
                       ON conversations.owner = $1 AND skey = SUBSTR(holder, 14) AND holder LIKE 'conversation:%'
                       WHERE refs.owner = $1 AND cid = $2 AND holder NOT LIKE 'derived:%' ORDER BY holder DESC";
        let (db, did) = (self.owner.db(), &self.owner.did);
        let [joined, apart] = crate::wanted::patterns(words);
        let rows: Vec<(String, String, i64, String, i64)> =
            db.all(sql!(list, did, limit, skip, joined, apart, i64::from(newest_first))).await?;
        let mut all = Vec::new();
        for (cid, mime, size, name, created_at) in rows {
            let holders: Vec<(String, String, Option<String>)> = db.all(sql!(holders, did, cid)).await?;
            let (chats, others): (Vec<_>, Vec<_>) = holders.into_iter().partition(|it| it.0 == Door::CHAT.as_str());
            let blob = BlobRef::new(cid.parse()?, mime.parse()?, size as u64);
            all.push(Holding {
                id: self.id_of(&blob, &name).await?,
                blob,
                name,
                created_at,
                chats: chats.into_iter().map(|(_, skey, title)| (skey, title)).collect(),
                is_used_elsewhere: !others.is_empty(),
            });
        }
        Ok(all)
    }

    async fn id_of(&self, blob: &BlobRef, name: &str) -> Result<FileId> {
        let find = "SELECT id FROM files WHERE owner = $1 AND cid = $2 ORDER BY created_at DESC LIMIT 1";
        if let Some((id,)) = self.owner.db().first(sql!(find, self.owner.did, blob.cid)).await? {
            return Ok(FileId(id));
        }
        let id = FileId::of_seed(&format!("{} {}", self.owner.did, blob.cid));
        // The list is how a user finds what to delete from a full disk, so it does not fail for this.
        let _ = self.owner.files().add(id, name.parse()?, blob.clone(), None).await;
        Ok(id)
    }
}
