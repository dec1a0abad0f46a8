//! Taking a file, or a message, out of one conversation.

use std::collections::HashSet;

use attachd_core::{Cid, Did, ErrorKind, Message, Part, Result};

use super::Gone;
use crate::{
    blobs::{Holder, original_of},
    catalog::{Tx, from_json, to_json},
    collections, responses, sql,
};

/// The files that a reply was written from.
pub(crate) fn drawn_on(message: &Message) -> impl Iterator<Item = Cid> {
    let results = message.parts.iter().filter_map(|part| if let Part::ToolResult(it) = part { Some(it) } else { None });
    let quoted = results.flat_map(|result| result.sources.iter().flatten().copied());
    let checked = message.checks.iter().filter_map(|check| check.cid);
    message.given.iter().map(|given| given.cid).chain(quoted).chain(checked)
}

/// The messages of one conversation, or the responses of one chain, within a transaction of their owner's.
pub(crate) struct Contents<'a> {
    pub(crate) did: &'a Did,
    pub(crate) skey: &'a str,
}

impl<'a> Contents<'a> {
    pub(crate) fn of(did: &'a Did, skey: &'a str) -> Self {
        Self { did, skey }
    }

    fn holder(&self) -> Holder<'_> {
        Holder::Conversation(self.skey)
    }

    /// Puts a note in the place of a file, and of all that came from it.
    pub(crate) async fn take_out(&self, tx: &mut Tx, cid: &Cid) -> Result<()> {
        let copies = "SELECT refs.cid FROM refs JOIN derived ON derived.owner = $1 AND derived.cid = $2
                      WHERE refs.owner = $1 AND holder = 'derived:' || $2
                      AND kind LIKE 'conversion %' AND outcome LIKE '%' || refs.cid || '%'";
        let mut gone = Gone { cids: HashSet::from([*cid]) };
        for (copy,) in tx.all::<(String,)>(sql!(copies, self.did, cid)).await? {
            gone.cids.insert(copy.parse()?);
        }
        let taken = self.forget(tx, &gone).await?;
        self.release_unused(tx, taken.iter().flat_map(Part::blobs).map(|blob| blob.cid)).await?;
        // It may be the text of another file too, and then it stays as that.
        if self.refers_to(tx, cid).await? {
            let as_text = "UPDATE refs SET name = NULL WHERE owner = $1 AND cid = $2 AND holder = $3";
            tx.run(sql!(as_text, self.did, cid, self.holder().key())).await?;
            return Ok(());
        }
        self.holder().release_one(tx, self.did, cid).await
    }

    /// For messages that have been deleted: takes out all that came from the files that only they had.
    pub(crate) async fn take_out_after(&self, tx: &mut Tx, deleted: &[Message]) -> Result<()> {
        let blobs = deleted.iter().flat_map(|message| &message.parts).flat_map(Part::blobs);
        let gone = Gone { cids: self.release_unused(tx, blobs.map(|blob| blob.cid)).await? };
        self.forget(tx, &gone).await.map(drop)
    }

    /// Lets go of those of these blobs that no message refers to any more, and gives them.
    pub(crate) async fn release_unused(
        &self,
        tx: &mut Tx,
        cids: impl IntoIterator<Item = Cid>,
    ) -> Result<HashSet<Cid>> {
        let mut released = HashSet::new();
        for cid in HashSet::<Cid>::from_iter(cids) {
            if self.refers_to(tx, &cid).await? {
                continue;
            }
            self.holder().release_one(tx, self.did, &cid).await?;
            // A part need not name the original that is held for it.
            if let Some((original, ..)) = tx.first::<(String, String, i64)>(original_of(self.did, &cid)).await? {
                self.holder().release_one(tx, self.did, &original.parse()?).await?;
            }
            released.insert(cid);
        }
        Ok(released)
    }

    /// Holds the files of a message that is stored after its turn. Gives those that it has or drew on, and that were
    /// deleted meanwhile.
    pub(crate) async fn hold_unless_deleted(&self, tx: &mut Tx, message: &Message) -> Result<Gone> {
        let mut gone = Gone::default();

        for part in &message.parts {
            match self.holder().hold_part(tx, self.did, part).await {
                Err(error) if error.kind() == ErrorKind::InvalidRequest => {
                    gone.cids.extend(part.blobs().map(|it| it.cid))
                }
                held => held?,
            }
        }
        gone.cids.extend(self.no_longer_held(tx, drawn_on(message).collect()).await?);
        Ok(gone)
    }

    /// Those that it neither holds, nor reaches through a collection.
    pub(crate) async fn no_longer_held(&self, tx: &mut Tx, cids: HashSet<Cid>) -> Result<HashSet<Cid>> {
        if cids.is_empty() {
            return Ok(cids);
        }
        let mut lost = HashSet::new();
        for cid in &cids - &self.holder().all_held(tx, self.did).await? {
            let item = tx.first::<(i64,)>(collections::reached(self.did, self.skey, &cid)).await?;
            lost.extend(item.is_none().then_some(cid));
        }
        Ok(lost)
    }

    /// Takes out all that came from files of collections which the user can no longer read.
    pub(crate) async fn take_out_unreached(&self, tx: &mut Tx) -> Result<()> {
        let mut cids = responses::drawn_on(self, tx).await?;
        let next = r#"SELECT rkey, record FROM messages WHERE owner = $1 AND skey = $2 AND rkey > $3
                      AND (record LIKE '%"cid"%' OR record LIKE '%"sources"%') ORDER BY rkey LIMIT 1"#;
        let mut last = String::new();
        while let Some((rkey, record)) = tx.first::<(String, String)>(sql!(next, self.did, self.skey, last)).await? {
            cids.extend(drawn_on(&from_json(&record)?));
            last = rkey;
        }
        let gone = Gone { cids: self.no_longer_held(tx, cids).await? };
        if gone.cids.is_empty() { Ok(()) } else { self.forget(tx, &gone).await.map(drop) }
    }

    async fn refers_to(&self, tx: &mut Tx, cid: &Cid) -> Result<bool> {
        let find = "SELECT rkey FROM messages WHERE owner = $1 AND skey = $2 AND record LIKE $3
                    UNION ALL SELECT id FROM responses WHERE owner = $1 AND skey = $2 AND added LIKE $3 LIMIT 1";
        Ok(tx.first::<(String,)>(sql!(find, self.did, self.skey, format!("%\"$link\":\"{cid}\"%"))).await?.is_some())
    }

    /// Rewrites each record that has something of what is gone, one at a time. Gives the attachments taken out.
    async fn forget(&self, tx: &mut Tx, gone: &Gone) -> Result<Vec<Part>> {
        let (did, skey) = (self.did, self.skey);
        let suspects = r#"SELECT rkey FROM messages WHERE owner = $1 AND skey = $2 AND (
                              record LIKE '%"$link"%' OR record LIKE '%"cid"%' OR record LIKE '%#toolResultPart"%'
                              OR record LIKE '%"preview"%'
                          )"#;
        let mut taken = responses::forget(self, tx, gone).await?;
        for (rkey,) in tx.all::<(String,)>(sql!(suspects, did, skey)).await? {
            let find =
                sql!("SELECT record FROM messages WHERE owner = $1 AND skey = $2 AND rkey = $3", did, skey, rkey);
            let Some((record,)) = tx.first::<(String,)>(find).await? else { continue };
            let before: Message = from_json(&record)?;
            let mut after = before.clone();
            taken.extend(gone.take_out_of(&mut after));
            if after != before {
                let update = "UPDATE messages SET record = $4 WHERE owner = $1 AND skey = $2 AND rkey = $3";
                tx.run(sql!(update, did, skey, rkey, to_json(&after))).await?;
                self.empty_feeds(tx, &rkey, &after).await?;
            }
        }
        Ok(taken)
    }

    /// Feeds repeat a reply. Its own has all its parts, and a channel's has its text.
    pub(crate) async fn empty_feeds(&self, tx: &mut Tx, rkey: &str, reply: &Message) -> Result<()> {
        // The rows stay, since their numbers are a listener's place.
        let empty = "UPDATE feeds SET body = '' WHERE owner = $1 AND skey = $2 AND (feed = $3 OR $4 = 1)";
        tx.run(sql!(empty, self.did, self.skey, rkey, i64::from(reply.is_preview()))).await.map(drop)
    }
}
