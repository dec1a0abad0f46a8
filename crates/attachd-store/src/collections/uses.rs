//! The conversations that draw on a collection. They hold none of its files, but their tools quote them.
//!
//! Whatever takes a file out of a user's reach marks their conversations as outdated, in the same transaction. Those
//! are then gone through, so a process that is killed between the two leaves nothing behind for long.

use attachd_core::{Cid, Did, Result};

use crate::{
    Store,
    catalog::{Sql, Tx},
    deletion::Contents,
    sql, unless_gone,
};

/// This lets nobody read anything: each use asks anew whether the user may.
pub(crate) async fn note_use(tx: &mut Tx, did: &Did, skey: &str, collection: &str) -> Result<()> {
    let insert = "INSERT INTO collection_uses VALUES ($1, $2, $3, 0) ON CONFLICT DO NOTHING";
    tx.run(sql!(insert, did, skey, collection)).await.map(drop)
}

/// Finds a row if the conversation `skey` draws on a collection that has this file, and that its user may read.
pub(crate) fn reached(did: &Did, skey: &str, cid: &Cid) -> Sql {
    let find = "SELECT file FROM collection_uses AS uses
                JOIN collections ON collections.id = uses.collection
                JOIN items ON items.collection = uses.collection AND items.cid = $3
                WHERE uses.owner = $1 AND skey = $2 AND (collections.owner = $1 OR EXISTS (
                    SELECT 1 FROM collection_readers WHERE collection = uses.collection AND reader = $1
                )) LIMIT 1";
    sql!(find, did, skey, cid)
}

pub(super) fn outdate(collection: &str) -> Sql {
    sql!("UPDATE collection_uses SET is_outdated = 1 WHERE collection = $1", collection)
}

/// Takes out of each outdated conversation all that came from files which its user can no longer read. True if there
/// were any.
pub(crate) async fn update_outdated_uses(store: &Store) -> Result<bool> {
    let outdated = sql!("SELECT DISTINCT owner, skey FROM collection_uses WHERE is_outdated = 1");
    let outdated: Vec<(String, String)> = store.db.all(outdated).await?;
    for (did, skey) in &outdated {
        let owner = store.owned_by(&did.parse()?);
        let Some(mut tx) = unless_gone(owner.begin().await)? else { continue };
        tx.run(sql!("UPDATE collection_uses SET is_outdated = 0 WHERE owner = $1 AND skey = $2", did, skey)).await?;
        Contents::of(&owner.did, skey).take_out_unreached(&mut tx).await?;
        tx.commit().await?;
    }
    Ok(!outdated.is_empty())
}
