//! Numbered entries of a conversation, for a reader on another connection or node.

use attachd_core::Result;

use crate::{
    Owned,
    catalog::{Sql, Tx},
    clock, sql,
};

/// What a trimmed feed keeps.
const KEPT: u64 = 4000;

#[derive(Clone)]
pub struct Feed {
    pub(crate) owner: Owned,
    pub(crate) skey: String,
    pub(crate) name: String,
}

pub struct FeedEntry {
    /// The first of a feed is number 1.
    pub number: u64,
    /// Empty if it showed something that has been deleted.
    pub body: String,
}

/// The numbers of a feed's oldest and newest entries, or zeros.
#[derive(Debug, Clone, Copy)]
pub struct FeedSpan {
    pub oldest: u64,
    pub newest: u64,
}

impl Feed {
    /// The most entries that [`Self::after`] gives.
    pub const PAGE: usize = 100;

    pub async fn append(&self, entries: &[String]) -> Result<()> {
        let mut tx = self.owner.begin().await?;
        self.append_in(&mut tx, entries).await?;
        tx.commit().await
    }

    pub async fn span(&self) -> Result<FeedSpan> {
        let (newest, oldest): (i64, i64) = self.owner.db().first(self.newest_and_oldest()).await?.unwrap_or_default();
        Ok(FeedSpan { oldest: oldest as u64, newest: newest as u64 })
    }

    /// A page of the entries that follow this number.
    pub async fn after(&self, number: u64) -> Result<Vec<FeedEntry>> {
        let read = "SELECT seq, body FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3 AND seq > $4
                    ORDER BY seq LIMIT $5";
        let rows: Vec<(i64, String)> = self.owner.db().all(self.query(read).bind(&number).bind(&Self::PAGE)).await?;
        Ok(rows.into_iter().map(|(number, body)| FeedEntry { number: number as u64, body }).collect())
    }

    pub(super) async fn append_in(&self, tx: &mut Tx, entries: &[String]) -> Result<()> {
        let newest = tx.number(self.newest_and_oldest()).await?;
        for (entry, number) in entries.iter().zip(newest + 1..) {
            let insert = self.query("INSERT INTO feeds VALUES ($1, $2, $3, $4, $5, $6)");
            tx.run(insert.bind(&number).bind(entry).bind(&clock::now())).await?;
        }
        Ok(())
    }

    pub(super) async fn trim_in(&self, tx: &mut Tx) -> Result<()> {
        let floor = tx.number(self.newest_and_oldest()).await?.saturating_sub(KEPT);
        let delete = self.query("DELETE FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3 AND seq <= $4");
        tx.run(delete.bind(&floor)).await.map(drop)
    }

    fn newest_and_oldest(&self) -> Sql {
        self.query(
            "SELECT COALESCE((SELECT MAX(seq) FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3), 0),
                    COALESCE((SELECT MIN(seq) FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3), 0)",
        )
    }

    /// A statement whose first three parameters name this feed.
    fn query(&self, text: &'static str) -> Sql {
        sql!(text, self.owner.did, self.skey, self.name)
    }
}
