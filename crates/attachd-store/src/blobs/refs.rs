//! References: who holds a blob. A blob that nobody holds is the sweep's to take.

use attachd_core::{BlobRef, Did, Error, FileName, Part, Result};

use crate::{FileId, catalog::Tx, clock, sql};

pub(crate) enum Holder<'a> {
    Conversation(&'a str),
    File(FileId),
    /// The blob, by CID, that this one was made from.
    Source(&'a str),
}

impl Holder<'_> {
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Conversation(skey) => format!("conversation:{skey}"),
            Self::File(id) => format!("file:{id}"),
            Self::Source(cid) => format!("derived:{cid}"),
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

    pub(crate) async fn hold_part(&self, tx: &mut Tx, did: &Did, part: &Part) -> Result<()> {
        if let Some((blob, name)) = part.attachment() {
            self.hold(tx, did, blob, name).await?;
        }
        if let Some(extracted) = part.extracted() {
            self.hold(tx, did, &extracted.text, None).await?;
        }
        Ok(())
    }

    /// Lets go of everything held. A blob that has not been uploaded again since needs no more grace:
    /// the next sweep takes it, whatever its age.
    pub(crate) async fn release(&self, tx: &mut Tx, did: &Did) -> Result<()> {
        let drop = "DELETE FROM refs WHERE owner = $1 AND holder = $2 RETURNING cid, created_at";
        for (cid, held_at) in tx.all::<(String, i64)>(sql!(drop, did, self.key())).await? {
            let age = "UPDATE blobs SET touched_at = 0 WHERE owner = $1 AND cid = $2 AND touched_at <= $3";
            tx.run(sql!(age, did, cid, held_at)).await?;
        }
        Ok(())
    }
}
