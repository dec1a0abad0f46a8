//! Deleting responses, and taking deleted files out of them.

use std::{collections::HashSet, time::Duration};

use attachd_core::{Cid, Part, Result};

use super::{Added, Responses, Shown};
use crate::{
    Store,
    catalog::{Tx, from_json, to_json},
    clock,
    conversations::delete_conversation,
    deletion::{self, Contents, Gone},
    sql, unless_gone,
};

impl Responses {
    /// What it added stays for as long as a later response goes on from it.
    pub async fn delete(&self, id: &str) -> Result<()> {
        self.owner.store.deleting(|| self.delete_now(id)).await
    }

    async fn delete_now(&self, id: &str) -> Result<()> {
        let did = &self.owner.did;
        let hide = "UPDATE responses SET shown = NULL, input_items = NULL,
                    size = OCTET_LENGTH(added) + COALESCE(OCTET_LENGTH(carried), 0)
                    WHERE owner = $1 AND id = $2 RETURNING skey";
        let mut tx = self.owner.begin().await?;
        if let Some((skey,)) = tx.first::<(String,)>(sql!(hide, did, id)).await? {
            prune(&Contents::of(did, &skey), &mut tx, id).await?;
        }
        tx.commit().await?;
        self.owner.collector().collect_released().await.map(drop)
    }
}

/// Removes the deleted responses, from `id` back, that no other goes on from.
async fn prune(chain: &Contents<'_>, tx: &mut Tx, id: &str) -> Result<()> {
    let delete = "DELETE FROM responses WHERE owner = $1 AND id = $2 AND shown IS NULL
                  AND NOT EXISTS (SELECT 1 FROM responses WHERE owner = $1 AND previous = $2)
                  RETURNING previous, added";
    let (mut id, mut blobs) = (id.to_owned(), Vec::new());
    while let Some((previous, added)) = tx.first::<(Option<String>, String)>(sql!(delete, chain.did, id)).await? {
        let Some(previous) = previous else { return delete_conversation(tx, chain.did, chain.skey).await };
        let Added { messages, .. } = from_json(&added)?;
        blobs.extend(messages.values().flat_map(|message| &message.parts).flat_map(Part::blobs).map(|blob| blob.cid));
        id = previous;
    }
    chain.release_unused(tx, blobs).await.map(drop)
}

/// The files that a chain's responses were written from.
pub(crate) async fn drawn_on(chain: &Contents<'_>, tx: &mut Tx) -> Result<HashSet<Cid>> {
    let next = "SELECT id, added, shown FROM responses WHERE owner = $1 AND skey = $2 AND id > $3 ORDER BY id LIMIT 1";
    let (mut cids, mut last) = (HashSet::new(), String::new());
    while let Some(row) = tx.first(sql!(next, chain.did, chain.skey, last)).await? {
        let (id, added, shown): (String, String, Option<String>) = row;
        cids.extend(from_json::<Added>(&added)?.messages.values().flat_map(deletion::drawn_on));
        cids.extend(shown.as_deref().map(from_json::<Shown>).transpose()?.iter().flat_map(Shown::sources));
        last = id;
    }
    Ok(cids)
}

/// Rewrites each response of a chain that has something of what is gone. Gives the attachments taken out.
pub(crate) async fn forget(chain: &Contents<'_>, tx: &mut Tx, gone: &Gone) -> Result<Vec<Part>> {
    let did = chain.did;
    let mut taken = Vec::new();
    let all = sql!("SELECT id FROM responses WHERE owner = $1 AND skey = $2", did, chain.skey);
    for (id,) in tx.all::<(String,)>(all).await? {
        let find = sql!("SELECT added, shown, carried FROM responses WHERE owner = $1 AND id = $2", did, id);
        let Some((added, shown, carried)) = tx.first::<(String, Option<String>, Option<String>)>(find).await? else {
            continue;
        };
        let before: (Added, Option<Shown>) = (from_json(&added)?, shown.as_deref().map(from_json).transpose()?);
        let mut after = before.clone();
        taken.extend(after.0.messages.values_mut().flat_map(|message| gone.take_out_of(message)));
        after.0.file_ids.retain(|cid, _| !gone.cids.contains(cid));
        after.1.iter_mut().for_each(|shown| shown.take_out(gone));
        if after != before || carried.is_some() {
            let update = "UPDATE responses SET added = $3, shown = $4, carried = NULL,
                          size = OCTET_LENGTH($3) + COALESCE(OCTET_LENGTH($4) + OCTET_LENGTH(input_items), 0)
                          WHERE owner = $1 AND id = $2";
            tx.run(sql!(update, did, id, to_json(&after.0), after.1.as_ref().map(to_json))).await?;
        }
    }
    Ok(taken)
}

/// Deletes every user's responses that were made more than `lifetime` ago. True if there were any.
pub(crate) async fn end_old_responses(store: &Store, lifetime: Duration) -> Result<bool> {
    let old = sql!("SELECT owner, id FROM responses WHERE shown IS NOT NULL AND created_at < $1", clock::ago(lifetime));
    let old: Vec<(String, String)> = store.db.all(old).await?;
    for (owner, id) in &old {
        let responses = store.owned_by(&owner.parse()?).responses();
        unless_gone(store.with_reserve(|| responses.delete_now(id)).await)?;
    }
    Ok(!old.is_empty())
}
