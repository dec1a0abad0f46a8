//! Numbered events of a conversation, for a reader on another connection or node.

use attachd_core::Result;

use crate::{Owned, catalog::sql, clock};

const PAGE: i64 = 200;

impl Owned {
    /// Adds events to the end of a feed. The first event of a feed is number 1.
    pub async fn append_feed(&self, skey: &str, feed: &str, events: &[String]) -> Result<()> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        let last = "SELECT COALESCE(MAX(seq), 0) FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3";
        let last = tx.number(sql!(last, self.did, skey, feed)).await?;
        for (event, seq) in events.iter().zip(last + 1..) {
            let insert = "INSERT INTO feeds VALUES ($1, $2, $3, $4, $5, $6)";
            tx.run(sql!(insert, self.did, skey, feed, seq, event, clock::now())).await?;
        }
        tx.commit().await
    }

    /// A page of the events that follow number `after`.
    pub async fn read_feed(&self, skey: &str, feed: &str, after: u64) -> Result<Vec<(u64, String)>> {
        let read = "SELECT seq, body FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3 AND seq > $4 ORDER BY seq LIMIT $5";
        let rows: Vec<(i64, String)> = self.store.db.all(sql!(read, self.did, skey, feed, after, PAGE)).await?;
        Ok(rows.into_iter().map(|(seq, body)| (seq as u64, body)).collect())
    }
}
