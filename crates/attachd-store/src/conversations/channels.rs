//! Conversations that a door knows under ids of its own, and that end when they are left idle.
//!
//! Their table is `sessions`, which is what the protocols call them.

use std::time::Duration;

use attachd_core::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Door, Owned, Store,
    catalog::{from_json, to_json},
    clock, sql, unless_gone,
};

/// `S` is whatever the door keeps about it.
#[derive(Debug, Clone)]
pub struct Channel<S> {
    pub id: String,
    pub skey: String,
    pub state: S,
}

pub struct Channels {
    pub(crate) owner: Owned,
    pub(crate) door: Door,
}

impl Channels {
    /// Makes a channel and its conversation, unless it exists. It ends after `idle` without a renewal.
    pub async fn create<S>(&self, id: &str, state: &S, idle: Duration) -> Result<Channel<S>>
    where
        S: Serialize + DeserializeOwned,
    {
        let (did, door) = (&self.owner.did, self.door.as_str());
        let skey = clock::tid(None);
        let mut tx = self.owner.begin().await?;
        let conversation = "INSERT INTO conversations VALUES ($1, $2, $3, NULL, $4, $2, 0, NULL)";
        tx.run(sql!(conversation, did, skey, door, clock::rfc3339(clock::now()))).await?;
        let channel = "INSERT INTO sessions VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        match tx.run(sql!(channel, did, door, id, skey, to_json(state), clock::after(idle))).await? {
            0 => drop(tx),
            _ => tx.commit().await?,
        }
        self.get(id).await
    }

    /// Another user's is as an unknown one.
    pub async fn get<S: DeserializeOwned>(&self, id: &str) -> Result<Channel<S>> {
        let find = "SELECT skey, state FROM sessions WHERE owner = $1 AND door = $2 AND id = $3";
        let row = self.owner.db().first(sql!(find, self.owner.did, self.door.as_str(), id)).await?;
        let (skey, state): (String, String) = row.ok_or_else(|| Error::not_found("session"))?;
        Ok(Channel { id: id.to_owned(), skey, state: from_json(&state)? })
    }

    /// Gives a channel `idle` more.
    pub async fn renew(&self, skey: &str, idle: Duration) -> Result<()> {
        let update = "UPDATE sessions SET expires_at = $3 WHERE owner = $1 AND skey = $2";
        self.owner.db().run(sql!(update, self.owner.did, skey, clock::after(idle))).await.map(drop)
    }

    /// Writes a channel's state, and gives it `idle` more.
    pub async fn save(&self, channel: &Channel<impl Serialize>, idle: Duration) -> Result<()> {
        let update = "UPDATE sessions SET state = $3, expires_at = $4 WHERE owner = $1 AND skey = $2";
        let update = sql!(update, self.owner.did, channel.skey, to_json(&channel.state), clock::after(idle));
        self.owner.db().run(update).await.map(drop)
    }
}

/// Deletes every user's channels that have been idle for too long, with their blobs. True if there were any.
pub(crate) async fn end_idle_channels(store: &Store) -> Result<bool> {
    let expired = sql!("SELECT owner, skey FROM sessions WHERE expires_at < $1", clock::now());
    let expired: Vec<(String, String)> = store.db.all(expired).await?;
    for (did, skey) in &expired {
        let owner = store.owned_by(&did.parse()?);
        unless_gone(store.with_reserve(|| end_unless_renewed(&owner, skey)).await)?;
    }
    Ok(!expired.is_empty())
}

async fn end_unless_renewed(owner: &Owned, skey: &str) -> Result<()> {
    let mut tx = owner.begin().await?;
    let end = "DELETE FROM sessions WHERE owner = $1 AND skey = $2 AND expires_at < $3";
    if tx.run(sql!(end, owner.did, skey, clock::now())).await? > 0 {
        super::delete_conversation(&mut tx, &owner.did, skey).await?;
    }
    tx.commit().await?;
    owner.collector().collect_released().await.map(drop)
}
