//! Collections: named sets of one user's files, which others may be let read.

mod items;
mod listing;
mod segments;
mod uses;

use std::time::Duration;

use attachd_core::{Did, Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use self::{
    items::leave_all,
    uses::{note_use, reached, update_outdated_uses},
};
pub use self::{
    items::{Attributes, Batch, Item, ItemState, ItemText, Items, MAX_ITEMS, NewItem},
    listing::{Counts, ItemListing},
    segments::StoredSegment,
};
use crate::{
    Owned, Store,
    catalog::{Sql, from_json, to_json},
    clock, sql, unless_gone,
};

/// For each user.
const MAX_COLLECTIONS: u64 = 10_000;
const DAY: Duration = Duration::from_secs(86_400);
/// A collection's last use is recorded no more exactly than this.
const ACTIVITY_STEP: Duration = Duration::from_secs(60);

/// What its owner says of a collection. It is stored as JSON, so a new field needs a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct About {
    pub name: String,
    pub description: Option<String>,
    pub metadata: Map<String, Value>,
    /// It is emptied when nobody has used it for this long.
    pub idle_days: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct CollectionRecord {
    pub id: String,
    pub owner: Did,
    pub about: About,
    pub created_at: i64,
    pub active_at: i64,
    pub expires_at: Option<i64>,
    /// Rises with each change of its items or segments.
    pub version: i64,
}

type Row = (String, String, String, i64, i64, Option<i64>, i64);

/// A query of the collections that the user `$1` may read.
macro_rules! select_collections {
    ($rest:literal) => {
        concat!(
            "SELECT id, owner, about, created_at, active_at, expires_at, version FROM collections
             WHERE (owner = $1 OR id IN (SELECT collection FROM collection_readers WHERE reader = $1)) ",
            $rest
        )
    };
}

impl About {
    fn expiry(&self) -> Option<i64> {
        self.idle_days.map(|days| clock::after(DAY * days))
    }
}

impl CollectionRecord {
    fn from_row((id, owner, about, created_at, active_at, expires_at, version): Row) -> Result<Self> {
        Ok(Self { id, owner: owner.parse()?, about: from_json(&about)?, created_at, active_at, expires_at, version })
    }

    pub fn is_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time < clock::now())
    }

    /// The owner and the id of each collection that may have files to read, or indexes to merge.
    pub async fn to_fill(store: &Store) -> Result<Vec<(Did, String)>> {
        owners_and_ids(store, sql!("SELECT owner, id FROM collections WHERE filled < version")).await
    }
}

async fn owners_and_ids(store: &Store, find: Sql) -> Result<Vec<(Did, String)>> {
    let rows: Vec<(String, String)> = store.db.all(find).await?;
    rows.into_iter().map(|(owner, id)| Ok((owner.parse()?, id))).collect()
}

/// They sort by their time, so a list can go on after one that has been deleted.
fn random_id(prefix: &str) -> String {
    format!("{prefix}{:014x}{}", clock::now(), hex::encode(rand::random::<[u8; 8]>()))
}

/// Those that one user owns or may read. Any other is as one that does not exist.
#[derive(Clone)]
pub struct Collections {
    pub(crate) user: Owned,
}

impl Collections {
    pub async fn create(&self, about: &About) -> Result<CollectionRecord> {
        let (id, did) = (random_id("vs_"), &self.user.did);
        let mut tx = self.user.begin().await?;
        if tx.number(sql!("SELECT COUNT(*) FROM collections WHERE owner = $1", did)).await? >= MAX_COLLECTIONS {
            return Err(Error::invalid(format!("A user may have at most {MAX_COLLECTIONS} collections.")));
        }
        let insert = "INSERT INTO collections VALUES ($1, $2, $3, $4, $4, $5, 0, 0)";
        tx.run(sql!(insert, id, did, to_json(about), clock::now(), about.expiry())).await?;
        tx.commit().await?;
        self.get(&id).await
    }

    pub async fn get(&self, id: &str) -> Result<CollectionRecord> {
        let row = self.user.db().first(sql!(select_collections!("AND id = $2"), self.user.did, id)).await?;
        CollectionRecord::from_row(row.ok_or_else(|| Error::not_found("collection"))?)
    }

    /// Newest first.
    pub async fn list(&self) -> Result<Vec<CollectionRecord>> {
        let list = sql!(select_collections!("ORDER BY id DESC"), self.user.did);
        self.user.db().all(list).await?.into_iter().map(CollectionRecord::from_row).collect()
    }

    /// One of those that have this file.
    pub async fn with_file(&self, file: crate::FileId) -> Result<CollectionRecord> {
        let find = select_collections!("AND id IN (SELECT collection FROM items WHERE file = $2) LIMIT 1");
        let row = self.user.db().first(sql!(find, self.user.did, file)).await?;
        CollectionRecord::from_row(row.ok_or_else(|| Error::not_found("file"))?)
    }

    /// The items of a collection that [`Self::get`] has given.
    pub fn items(&self, record: &CollectionRecord) -> Items {
        let owner = self.user.store.owned_by(&record.owner);
        Items { owner, collection: record.id.clone(), is_own: record.owner == self.user.did }
    }

    async fn own(&self, id: &str) -> Result<Items> {
        let items = self.items(&self.get(id).await?);
        items.check_own().map(|()| items)
    }

    pub async fn describe(&self, id: &str, about: &About) -> Result<()> {
        self.own(id).await?;
        let update = "UPDATE collections SET about = $2, active_at = $3, expires_at = $4 WHERE id = $1";
        self.user.db().run(sql!(update, id, to_json(about), clock::now(), about.expiry())).await.map(drop)
    }

    /// Records that it is being used, which puts off its expiry. One that has expired is refused.
    pub async fn touch(&self, record: &CollectionRecord) -> Result<()> {
        if record.is_expired() {
            return Err(Error::new(ErrorKind::NotFound, "The collection has expired."));
        }
        if record.active_at > clock::ago(ACTIVITY_STEP) {
            return Ok(());
        }
        let update = "UPDATE collections SET expires_at = expires_at + $2 - active_at, active_at = $2 WHERE id = $1";
        // It is read all the same on a full disk.
        let _ = self.user.db().run(sql!(update, record.id, clock::now())).await;
        Ok(())
    }

    /// With the files that nothing else holds. What chats have of its files is taken out of them.
    pub async fn delete(&self, id: &str) -> Result<()> {
        let items = self.own(id).await?;
        let work = async || {
            let mut tx = items.empty().await?;
            tx.run(sql!("DELETE FROM collections WHERE id = $1", id)).await?;
            tx.commit().await?;
            self.user.collector().collect_released().await.map(drop)
        };
        self.user.store.deleting(work).await
    }

    pub async fn readers(&self, id: &str) -> Result<Vec<Did>> {
        self.own(id).await?;
        let list = sql!("SELECT reader FROM collection_readers WHERE collection = $1 ORDER BY reader", id);
        self.user.db().all::<(String,)>(list).await?.into_iter().map(|(did,)| did.parse()).collect()
    }

    /// Whoever is no longer among the `readers` loses what their chats have of its files.
    pub async fn share(&self, id: &str, readers: &[Did]) -> Result<()> {
        let items = self.own(id).await?;
        let work = async || {
            let mut tx = items.begin().await?;
            tx.run(sql!("DELETE FROM collection_readers WHERE collection = $1", id)).await?;
            for reader in readers {
                tx.run(sql!("INSERT INTO collection_readers VALUES ($1, $2)", id, reader)).await?;
            }
            tx.run(uses::outdate(id)).await?;
            tx.commit().await
        };
        self.user.store.deleting(work).await
    }

    /// Ends all sharing, before the user is removed.
    pub(crate) async fn withdraw_all(&self) -> Result<()> {
        let shared = "SELECT DISTINCT id FROM collections JOIN collection_readers ON collection = id WHERE owner = $1";
        for (id,) in self.user.db().all::<(String,)>(sql!(shared, self.user.did)).await? {
            unless_gone(self.share(&id, &[]).await)?;
        }
        Ok(())
    }
}

/// Empties the collections whose time is up. True if there were any.
pub(crate) async fn empty_expired(store: &Store) -> Result<bool> {
    let expired = "SELECT owner, id FROM collections
                   WHERE expires_at < $1 AND EXISTS (SELECT 1 FROM items WHERE collection = collections.id)";
    let expired = owners_and_ids(store, sql!(expired, clock::now())).await?;
    for (owner, id) in &expired {
        let owner = store.owned_by(owner);
        let work = async || {
            owner.collections().own(id).await?.empty().await?.commit().await?;
            owner.collector().collect_released().await
        };
        unless_gone(store.with_reserve(work).await)?;
    }
    Ok(!expired.is_empty())
}
