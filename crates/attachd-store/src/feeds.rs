//! Numbered events of a conversation, for a reader on another connection or node.

use attachd_core::{Did, Result};

use crate::{
    Owned,
    catalog::{Tx, sql},
    clock,
};

const PAGE: i64 = 100;
/// What a trimmed feed keeps.
const KEPT: u64 = 4000;
const SPAN: &str = "SELECT COALESCE((SELECT MAX(seq) FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3), 0),
                           COALESCE((SELECT MIN(seq) FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3), 0)";

pub(crate) async fn append(tx: &mut Tx, did: &Did, skey: &str, feed: &str, events: &[String]) -> Result<()> {
    let last = if events.is_empty() { 0 } else { tx.number(sql!(SPAN, did, skey, feed)).await? };
    for (event, seq) in events.iter().zip(last + 1..) {
        tx.run(sql!("INSERT INTO feeds VALUES ($1, $2, $3, $4, $5, $6)", did, skey, feed, seq, event, clock::now()))
            .await?;
    }
    Ok(())
}

pub(crate) async fn trim(tx: &mut Tx, did: &Did, skey: &str, feed: &str) -> Result<()> {
    let floor = tx.number(sql!(SPAN, did, skey, feed)).await?.saturating_sub(KEPT);
    tx.run(sql!("DELETE FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3 AND seq <= $4", did, skey, feed, floor))
        .await
        .map(drop)
}

impl Owned {
    /// Adds events to the end of a feed. The first event of a feed is number 1.
    pub async fn append_feed(&self, skey: &str, feed: &str, events: &[String]) -> Result<()> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        append(&mut tx, &self.did, skey, feed, events).await?;
        tx.commit().await
    }

    /// The numbers of a feed's oldest and newest events, or zeros.
    pub async fn feed_span(&self, skey: &str, feed: &str) -> Result<(u64, u64)> {
        let (newest, oldest): (i64, i64) =
            self.store.db.first(sql!(SPAN, self.did, skey, feed)).await?.unwrap_or_default();
        Ok((oldest as u64, newest as u64))
    }

    /// A page of the events that follow number `after`.
    pub async fn read_feed(&self, skey: &str, feed: &str, after: u64) -> Result<Vec<(u64, String)>> {
        let read = "SELECT seq, body FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3 AND seq > $4 ORDER BY seq LIMIT $5";
        let rows: Vec<(i64, String)> = self.store.db.all(sql!(read, self.did, skey, feed, after, PAGE)).await?;
        Ok(rows.into_iter().map(|(seq, body)| (seq as u64, body)).collect())
    }
}
