//! Adding files to a collection, recording what became of each, and removing them.

use attachd_core::{BlobRef, Did, Error, ErrorKind, Extracted, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{random_id, segments, uses};
use crate::{
    File, FileId, Owned,
    blobs::Holder,
    catalog::{Tx, to_json},
    clock, sql,
};

/// In one collection.
pub const MAX_ITEMS: usize = 50_000;
/// SQLite writes as much as it deletes, and a full disk has room for only a part of a large collection.
const REMOVED_AT_ONCE: usize = 200;

/// Strings, numbers and booleans, by their names.
pub type Attributes = Map<String, Value>;

/// A file in a collection.
#[derive(Debug, Clone)]
pub struct Item {
    pub id: FileId,
    /// Its name, after those of its folders.
    pub path: String,
    pub blob: BlobRef,
    pub attributes: Attributes,
    pub state: ItemState,
    /// The folder that it is kept in step with.
    pub folder: Option<String>,
    /// The id of the segment that its index is merged into.
    pub segment: Option<String>,
    pub created_at: i64,
}

/// It is stored as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum ItemState {
    Waiting,
    Ready(Box<ItemText>),
    Failed { kind: ErrorKind, message: String },
    Cancelled,
}

/// What was read of an item. Its blobs are derived from the item's, and so last as long.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ItemText {
    pub extracted: Extracted,
    pub index: BlobRef,
    pub pages: usize,
    pub omissions: Vec<String>,
}

pub struct NewItem {
    pub file: File,
    pub path: String,
    /// An item that is there already keeps its own, if this has none.
    pub attributes: Option<Attributes>,
    pub folder: Option<String>,
}

/// Items that were added by one request.
#[derive(Debug, Clone)]
pub struct Batch {
    pub id: String,
    pub created_at: i64,
    pub is_cancelled: bool,
}

impl NewItem {
    /// Under the file's own name.
    pub fn of(file: File, attributes: Option<Attributes>) -> Self {
        Self { path: file.name.to_string(), file, attributes, folder: None }
    }
}

impl ItemState {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Ready(_) => "ready",
            Self::Failed { .. } => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl Item {
    pub fn text(&self) -> Option<&ItemText> {
        if let ItemState::Ready(text) = &self.state { Some(text) } else { None }
    }
}

/// Those of one collection, which only its owner can change.
#[derive(Clone)]
pub struct Items {
    pub(super) owner: Owned,
    pub(super) collection: String,
    pub(super) is_own: bool,
}

impl Items {
    pub fn check_own(&self) -> Result<()> {
        let refusal = || Error::new(ErrorKind::Forbidden, "Only its owner can change a collection.");
        self.is_own.then_some(()).ok_or_else(refusal)
    }

    /// Begins a change.
    pub(super) async fn begin(&self) -> Result<Tx> {
        self.check_own()?;
        let mut tx = self.owner.begin().await?;
        note_change(&mut tx, &self.collection).await?;
        Ok(tx)
    }

    /// Adds all of them or none. One that had failed, or was cancelled, is tried again.
    pub async fn add(&self, items: &[NewItem]) -> Result<()> {
        let mut tx = self.begin().await?;
        self.insert(&mut tx, items, None).await?;
        tx.commit().await
    }

    /// As [`Self::add`].
    pub async fn add_batch(&self, items: &[NewItem]) -> Result<Batch> {
        let batch = Batch { id: random_id("vsfb_"), created_at: clock::now(), is_cancelled: false };
        let mut tx = self.begin().await?;
        tx.run(sql!("INSERT INTO batches VALUES ($1, $2, $3, 0)", batch.id, self.collection, batch.created_at)).await?;
        self.insert(&mut tx, items, Some(&batch.id)).await?;
        tx.commit().await.map(|()| batch)
    }

    async fn insert(&self, tx: &mut Tx, items: &[NewItem], batch: Option<&str>) -> Result<()> {
        let insert = "INSERT INTO items SELECT $1, id, $4, cid, mime, size, COALESCE($5, '{}'), 'waiting', $6, $7, $8,
                      NULL, $9 FROM files WHERE owner = $2 AND id = $3
                      ON CONFLICT (collection, file) DO UPDATE SET
                      attributes = COALESCE($5, items.attributes), batch = COALESCE($8, items.batch),
                      status = CASE items.status WHEN 'ready' THEN 'ready' ELSE 'waiting' END,
                      state = CASE items.status WHEN 'ready' THEN items.state ELSE $6 END";
        let (collection, did, waiting) = (&self.collection, &self.owner.did, to_json(&ItemState::Waiting));
        for NewItem { file, path, attributes, folder } in items {
            let attributes = attributes.as_ref().map(to_json);
            let insert = sql!(insert, collection, did, file.id, path, attributes, waiting, folder, batch, clock::now());
            if tx.run(insert).await? == 0 {
                return Err(Error::not_found("file"));
            }
            Holder::Item(collection, file.id).hold(tx, did, &file.blob, None).await?;
        }
        // Counting them all at each addition would make filling quadratic.
        let count = "SELECT (SELECT CAST(COALESCE(SUM(items), 0) AS BIGINT) FROM segments WHERE collection = $1)
                     + (SELECT COUNT(*) FROM items WHERE collection = $1 AND segment IS NULL
                        AND status IN ('waiting', 'ready', 'failed', 'cancelled'))";
        if tx.number(sql!(count, collection)).await? > MAX_ITEMS as u64 {
            return Err(Error::invalid(format!("A collection may have at most {MAX_ITEMS} files.")));
        }
        Ok(())
    }

    pub async fn set_attributes(&self, id: FileId, attributes: &Attributes) -> Result<()> {
        let update = "UPDATE items SET attributes = $3 WHERE collection = $1 AND file = $2";
        let mut tx = self.begin().await?;
        tx.run(sql!(update, self.collection, id, to_json(attributes))).await?;
        tx.commit().await
    }

    /// Records what became of an item, if it is still waiting.
    pub async fn finish(&self, id: FileId, state: &ItemState) -> Result<()> {
        let update = "UPDATE items SET status = $3, state = $4
                      WHERE collection = $1 AND file = $2 AND status = 'waiting'";
        let mut tx = self.begin().await?;
        tx.run(sql!(update, self.collection, id, state.status(), to_json(state))).await?;
        tx.commit().await
    }

    /// Has an item read again, whose index the storage has lost.
    pub async fn redo(&self, id: FileId) -> Result<()> {
        let update = "UPDATE items SET status = 'waiting', state = $3
                      WHERE collection = $1 AND file = $2 AND status = 'ready' AND segment IS NULL";
        let mut tx = self.owner.begin().await?;
        note_change(&mut tx, &self.collection).await?;
        tx.run(sql!(update, self.collection, id, to_json(&ItemState::Waiting))).await?;
        tx.commit().await
    }

    /// Records that at this version there was nothing left to read or merge.
    pub async fn note_filled(&self, version: i64) -> Result<()> {
        let update = "UPDATE collections SET filled = $2 WHERE id = $1 AND filled < $2";
        self.owner.db().run(sql!(update, self.collection, version)).await.map(drop)
    }

    pub async fn batch(&self, id: &str) -> Result<Batch> {
        let find = "SELECT created_at, is_cancelled FROM batches WHERE id = $1 AND collection = $2";
        let row: Option<(i64, i64)> = self.owner.db().first(sql!(find, id, self.collection)).await?;
        let (created_at, is_cancelled) = row.ok_or_else(|| Error::not_found("batch"))?;
        Ok(Batch { id: id.to_owned(), created_at, is_cancelled: is_cancelled == 1 })
    }

    /// Those of its items that are read stay so.
    pub async fn cancel_batch(&self, id: &str) -> Result<()> {
        let cancel = "UPDATE items SET status = 'cancelled', state = $3
                      WHERE batch = $1 AND collection = $2 AND status = 'waiting'";
        let mut tx = self.begin().await?;
        if tx.run(sql!(cancel, id, self.collection, to_json(&ItemState::Cancelled))).await? > 0 {
            tx.run(sql!("UPDATE batches SET is_cancelled = 1 WHERE id = $1", id)).await?;
        }
        tx.commit().await
    }

    /// With the files that nothing else holds. What chats have of them is taken out.
    pub async fn remove(&self, ids: &[FileId]) -> Result<()> {
        let work = async || {
            for ids in ids.chunks(REMOVED_AT_ONCE) {
                let mut tx = self.begin().await?;
                delete(&mut tx, &self.owner.did, &self.collection, ids).await?;
                tx.commit().await?;
            }
            self.owner.collector().collect_released().await.map(drop)
        };
        self.owner.store.deleting(work).await
    }

    /// Removes every item, and gives a transaction in which there is none.
    pub(super) async fn empty(&self) -> Result<Tx> {
        loop {
            let some = sql!("SELECT file FROM items WHERE collection = $1 LIMIT $2", self.collection, REMOVED_AT_ONCE);
            let mut tx = self.begin().await?;
            let ids: Vec<FileId> = tx.all(some).await?.into_iter().map(|(id,)| FileId(id)).collect();
            if ids.is_empty() {
                return Ok(tx);
            }
            delete(&mut tx, &self.owner.did, &self.collection, &ids).await?;
            tx.commit().await?;
        }
    }
}

pub(super) async fn note_change(tx: &mut Tx, collection: &str) -> Result<()> {
    match tx.run(sql!("UPDATE collections SET version = version + 1 WHERE id = $1", collection)).await? {
        0 => Err(Error::not_found("collection")),
        _ => Ok(()),
    }
}

/// A segment has the words of its items, so it goes with any of them.
async fn delete(tx: &mut Tx, did: &Did, collection: &str, ids: &[FileId]) -> Result<()> {
    for &id in ids {
        let delete = sql!("DELETE FROM items WHERE collection = $1 AND file = $2 RETURNING segment", collection, id);
        if let Some((Some(segment),)) = tx.first::<(Option<String>,)>(delete).await? {
            segments::delete(tx, did, &segment).await?;
        }
        Holder::Item(collection, id).release(tx, did).await?;
    }
    tx.run(uses::outdate(collection)).await.map(drop)
}

/// Takes a file that is being deleted out of each collection.
pub(crate) async fn leave_all(tx: &mut Tx, did: &Did, id: FileId) -> Result<()> {
    for (collection,) in tx.all::<(String,)>(sql!("SELECT collection FROM items WHERE file = $1", id)).await? {
        note_change(tx, &collection).await?;
        delete(tx, did, &collection, &[id]).await?;
    }
    Ok(())
}
