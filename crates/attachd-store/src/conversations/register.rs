//! The register of running turns, through which nodes count, order, cancel and recover them.

use std::time::Duration;

use attachd_core::{Did, Error, ErrorKind, Result};

use crate::{Door, Store, catalog::Catalog, clock, sql};

/// Names a turn by the reply that it writes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TurnKey {
    pub owner: Did,
    pub door: Door,
    pub skey: String,
    pub rkey: String,
}

impl TurnKey {
    fn from_row((owner, door, skey, rkey): (String, String, String, String)) -> Result<Self> {
        Ok(Self { owner: owner.parse()?, door: Door::stored(door), skey, rkey })
    }
}

pub struct Register<'a> {
    db: &'a Catalog,
}

impl<'a> Register<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { db: &store.db }
    }

    /// Registers a turn on `node`, unless its owner has `most` already.
    pub async fn begin(&self, key: &TurnKey, node: &str, most: u64) -> Result<()> {
        let mut tx = self.db.begin_for(&key.owner).await?;
        if tx.number(sql!("SELECT COUNT(*) FROM turns WHERE owner = $1", key.owner)).await? >= most {
            let message = format!("You have {most} replies under way, which is the limit. Wait for one to end.");
            return Err(Error::new(ErrorKind::TooManyRequests, message).with_retry_after(Duration::from_secs(2)));
        }
        let insert = "INSERT INTO turns (owner, skey, rkey, door, node, beat_at) VALUES ($1, $2, $3, $4, $5, $6)";
        tx.run(sql!(insert, key.owner, key.skey, key.rkey, key.door.as_str(), node, clock::now())).await?;
        tx.commit().await
    }

    pub async fn end(&self, key: &TurnKey) -> Result<()> {
        let delete = "DELETE FROM turns WHERE owner = $1 AND skey = $2 AND rkey = $3";
        self.db.run_for(&key.owner, sql!(delete, key.owner, key.skey, key.rkey)).await.map(drop)
    }

    /// The replies under way in a conversation, oldest first.
    pub async fn running(&self, owner: &Did, skey: &str) -> Result<Vec<String>> {
        let rows = self.db.all(sql!("SELECT rkey FROM turns WHERE owner = $1 AND skey = $2", owner, skey)).await?;
        let mut rkeys: Vec<String> = rows.into_iter().map(|(rkey,)| rkey).collect();
        rkeys.sort();
        Ok(rkeys)
    }

    /// Asks whichever node runs a turn to stop it. False if none does.
    pub async fn cancel(&self, key: &TurnKey) -> Result<bool> {
        let update = "UPDATE turns SET cancelled = 1 WHERE owner = $1 AND skey = $2 AND rkey = $3";
        Ok(self.db.run(sql!(update, key.owner, key.skey, key.rkey)).await? > 0)
    }

    /// Says that a turn's node is alive. False if the turn should stop.
    pub async fn beat(&self, key: &TurnKey) -> Result<bool> {
        let update = "UPDATE turns SET beat_at = $4 WHERE owner = $1 AND skey = $2 AND rkey = $3 RETURNING cancelled";
        Ok(self.db.returning::<(i64,)>(sql!(update, key.owner, key.skey, key.rkey, clock::now())).await? == [(0,)])
    }

    /// Takes over, for `node`, the turns that have had no beat for `silence`.
    pub async fn adopt_silent(&self, node: &str, silence: Duration) -> Result<Vec<TurnKey>> {
        let adopt = "UPDATE turns SET node = $1, beat_at = $2 WHERE beat_at < $3 RETURNING owner, door, skey, rkey";
        let cutoff = clock::ago(silence);
        self.db.returning(sql!(adopt, node, clock::now(), cutoff)).await?.into_iter().map(TurnKey::from_row).collect()
    }
}
