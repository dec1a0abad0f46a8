//! Reading a collection's items.

use attachd_core::{BlobRef, Cid, Error, Result};

use super::{Item, Items};
use crate::{
    FileId,
    catalog::{Sql, from_json},
    sql,
};

/// How many are read at a time, of them all.
const PAGE: usize = 2000;

/// A page of items, by the time at which they were added.
#[derive(Default, Clone)]
pub struct ItemListing {
    pub status: Option<&'static str>,
    pub batch: Option<String>,
    /// Only those whose paths have this, in either case of its ASCII letters.
    pub words: Option<String>,
    /// The `created_at` of the last item of the page before.
    pub after: Option<i64>,
    pub newest_first: bool,
    pub limit: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub waiting: u64,
    pub ready: u64,
    pub failed: u64,
    pub cancelled: u64,
    /// Of all the files.
    pub bytes: u64,
}

impl Counts {
    pub fn total(&self) -> u64 {
        self.waiting + self.ready + self.failed + self.cancelled
    }
}

type Row = (i64, String, String, String, i64, String, String, Option<String>, Option<String>, i64);

/// A query of the items of the collection `$1`.
macro_rules! select_items {
    ($($rest:expr),*) => {
        concat!(
            "SELECT file, path, cid, mime, size, attributes, state, folder, segment, created_at FROM items
             WHERE collection = $1 AND ",
            $($rest),*
        )
    };
}

/// The conditions of an [`ItemListing`].
macro_rules! select_page {
    ($rest:literal) => {
        select_items!(
            "status = COALESCE($2, status) AND COALESCE(batch, '') = COALESCE($3, batch, '')
             AND (LOWER(path) LIKE LOWER($4) ESCAPE '!' OR LOWER(path) LIKE LOWER($7) ESCAPE '!') AND ",
            $rest
        )
    };
}

fn item((id, path, cid, mime, size, attributes, state, folder, segment, created_at): Row) -> Result<Item> {
    let blob = BlobRef::new(cid.parse()?, mime.parse()?, size as u64);
    let (attributes, state) = (from_json(&attributes)?, from_json(&state)?);
    Ok(Item { id: FileId(id), path, blob, attributes, state, folder, segment, created_at })
}

impl Items {
    async fn query(&self, find: Sql) -> Result<Vec<Item>> {
        self.owner.db().all(find).await?.into_iter().map(item).collect()
    }

    pub async fn get(&self, id: FileId) -> Result<Item> {
        let found = self.query(sql!(select_items!("file = $2"), self.collection, id)).await?;
        found.into_iter().next().ok_or_else(|| Error::not_found("file"))
    }

    /// The one at this path, if it has these bytes.
    pub async fn same(&self, cid: &Cid, path: &str) -> Result<Option<Item>> {
        Ok(self.query(sql!(select_items!("cid = $2 AND path = $3"), self.collection, cid, path)).await?.pop())
    }

    pub async fn with_cid(&self, cid: &Cid) -> Result<Vec<Item>> {
        self.query(sql!(select_items!("cid = $2"), self.collection, cid)).await
    }

    pub async fn list(&self, listing: &ItemListing) -> Result<Vec<Item>> {
        let (page, beginning) = match listing.newest_first {
            true => (select_page!("created_at < $5 ORDER BY created_at DESC LIMIT $6"), i64::MAX),
            false => (select_page!("created_at > $5 ORDER BY created_at LIMIT $6"), 0),
        };
        let [joined, apart] = crate::wanted::patterns(listing.words.as_deref().unwrap_or_default());
        let after = listing.after.unwrap_or(beginning);
        self.query(sql!(page, self.collection, listing.status, listing.batch, joined, after, listing.limit, apart))
            .await
    }

    /// Oldest first.
    pub async fn all(&self) -> Result<Vec<Item>> {
        let mut all: Vec<Item> = Vec::new();
        loop {
            let after = all.last().map(|item| item.created_at);
            let page = self.list(&ItemListing { after, limit: PAGE, ..ItemListing::default() }).await?;
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    /// Those that are still to be read, smallest first.
    pub async fn waiting(&self, limit: usize) -> Result<Vec<Item>> {
        self.in_no_segment("waiting", limit).await
    }

    /// Those that are read and in no segment, smallest first.
    pub async fn loose(&self, limit: usize) -> Result<Vec<Item>> {
        self.in_no_segment("ready", limit).await
    }

    async fn in_no_segment(&self, status: &str, limit: usize) -> Result<Vec<Item>> {
        let find = select_items!("status = $2 AND segment IS NULL ORDER BY size LIMIT $3");
        self.query(sql!(find, self.collection, status, limit)).await
    }

    /// Of them all, or of one batch.
    pub async fn counts(&self, batch: Option<&str>) -> Result<Counts> {
        let of_all = "SELECT status, COUNT(*), CAST(SUM(size) AS BIGINT) FROM items
                      WHERE collection = $1 GROUP BY status";
        let of_batch = "SELECT status, COUNT(*), CAST(SUM(size) AS BIGINT) FROM items
                        WHERE collection = $1 AND batch = $2 GROUP BY status";
        let count = match batch {
            Some(batch) => sql!(of_batch, self.collection, batch),
            None => sql!(of_all, self.collection),
        };
        let mut counts = Counts::default();
        for (status, count, bytes) in self.owner.db().all::<(String, i64, i64)>(count).await? {
            let own = match status.as_str() {
                "waiting" => &mut counts.waiting,
                "ready" => &mut counts.ready,
                "failed" => &mut counts.failed,
                _ => &mut counts.cancelled,
            };
            *own += count as u64;
            counts.bytes += bytes as u64;
        }
        Ok(counts)
    }
}
