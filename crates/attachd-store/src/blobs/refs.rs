//! References: who holds a blob. A blob that nobody holds is the sweep's to take.

use std::{collections::HashSet, time::Duration};

use attachd_core::{BlobRef, Cid, Did, Error, FileName, Part, Result};

use crate::{
    FileId,
    catalog::{Sql, Tx},
    clock, collections, sql,
};

/// How long a file that came inline is kept after its last use, if nothing holds it.
pub(crate) const INLINE_TIME: Duration = Duration::from_secs(3600);

/// Finds the CID, type and size of the file that `image` was converted from.
pub(crate) fn original_of(did: &Did, image: &Cid) -> Sql {
    let find = "SELECT cid, mime, size FROM derived JOIN blobs USING (owner, cid)
                WHERE owner = $1 AND state = 'ready' AND kind LIKE 'conversion %' AND outcome LIKE $3
                AND cid IN (
                    SELECT SUBSTR(holder, 9) FROM refs WHERE owner = $1 AND cid = $2 AND holder LIKE 'derived:%'
                )
                ORDER BY touched_at DESC";
    sql!(find, did, image, format!("%{image}%"))
}

pub(super) fn blob_of((cid, mime, size): (String, String, i64)) -> Result<BlobRef> {
    Ok(BlobRef::new(cid.parse()?, mime.parse()?, size as u64))
}

pub(super) fn parsed(rows: Vec<(String,)>) -> Result<HashSet<Cid>> {
    rows.into_iter().map(|(cid,)| cid.parse()).collect()
}

pub(crate) enum Holder<'a> {
    Conversation(&'a str),
    File(FileId),
    /// The blob, by CID, that this one was made from.
    Source(&'a str),
    /// A collection, and the file in it.
    Item(&'a str, FileId),
    Segment(&'a str),
}

impl Holder<'_> {
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Conversation(skey) => format!("conversation:{skey}"),
            Self::File(id) => format!("file:{id}"),
            Self::Source(cid) => format!("derived:{cid}"),
            Self::Item(collection, id) => format!("item:{collection}:{id}"),
            Self::Segment(id) => format!("segment:{id}"),
        }
    }

    /// Holds a blob, if its owner has it with just this size and type.
    pub(crate) async fn hold(&self, tx: &mut Tx, did: &Did, blob: &BlobRef, name: Option<&FileName>) -> Result<()> {
        let BlobRef { cid, mime_type, .. } = blob;
        let touch =
            "UPDATE blobs SET version = version + 1 WHERE owner = $1 AND cid = $2 AND state = 'ready' RETURNING size,
                     (SELECT COUNT(*) FROM blob_types WHERE owner = $1 AND cid = $2 AND mime = $3)";
        match tx.first::<(i64, i64)>(sql!(touch, did, cid, mime_type)).await? {
            None => Err(Error::invalid(format!("You have no blob {cid}. Upload the file first."))),
            Some((size, _)) if size as u64 != blob.size => {
                Err(Error::invalid(format!("The size of blob {cid} is {size} bytes, not {}.", blob.size)))
            }
            Some((_, 0)) => Err(Error::invalid(format!("The type of blob {cid} is not {mime_type}."))),
            Some(_) => {
                let insert = "INSERT INTO refs VALUES ($1, $2, $3, $4, $5) ON CONFLICT (owner, cid, holder)
                              DO UPDATE SET created_at = $5, name = COALESCE(refs.name, $4)";
                tx.run(sql!(insert, did, cid, self.key(), name, clock::now())).await.map(drop)
            }
        }
    }

    /// The name goes to the blob that the user knows as the file, which for a converted picture is its original.
    pub(crate) async fn hold_part(&self, tx: &mut Tx, did: &Did, part: &Part) -> Result<()> {
        if let (Part::Collection(collection), Self::Conversation(skey)) = (part, self) {
            return collections::note_use(tx, did, skey, &collection.id).await;
        }
        let Some((file, name)) = part.original() else { return Ok(()) };
        let unstated = match part {
            // A client may drop a field that it does not know.
            Part::Image(image) if image.original.is_none() => tx.first(original_of(did, &file.cid)).await?,
            _ => None,
        };
        let file = unstated.map_or_else(|| Ok(file.clone()), blob_of)?;
        self.hold(tx, did, &file, name).await?;
        for blob in part.blobs().filter(|blob| **blob != file) {
            self.hold(tx, did, blob, None).await?;
        }
        Ok(())
    }

    pub(super) fn held(&self, did: &Did) -> Sql {
        sql!("SELECT cid FROM refs WHERE owner = $1 AND holder = $2", did, self.key())
    }

    pub(crate) async fn all_held(&self, tx: &mut Tx, did: &Did) -> Result<HashSet<Cid>> {
        parsed(tx.all(self.held(did)).await?)
    }

    /// Lets go of everything held.
    pub(crate) async fn release(&self, tx: &mut Tx, did: &Did) -> Result<()> {
        for cid in self.all_held(tx, did).await? {
            self.release_one(tx, did, &cid).await?;
        }
        Ok(())
    }

    /// A blob that has not been stored again since it was held needs no more grace, and can be collected at once.
    pub(crate) async fn release_one(&self, tx: &mut Tx, did: &Did, cid: &Cid) -> Result<()> {
        let drop = "DELETE FROM refs WHERE owner = $1 AND cid = $2 AND holder = $3 RETURNING created_at";
        let Some((held_at,)) = tx.first::<(i64,)>(sql!(drop, did, cid, self.key())).await? else { return Ok(()) };
        let age = "UPDATE blobs SET touched_at = 0 WHERE owner = $1 AND cid = $2 AND state = 'ready'
                   AND (touched_at <= $3 OR (inline_name IS NOT NULL AND touched_at < $4))";
        tx.run(sql!(age, did, cid, held_at, clock::ago(INLINE_TIME))).await.map(|_| ())
    }
}
