//! Sends that may be repeated, and must be carried out once.

use std::time::Duration;

use attachd_core::{Cid, Error, Result};

use crate::{Owned, clock, sql};

/// How long a key is remembered.
pub(crate) const SEND_TIME: Duration = Duration::from_secs(7 * 86_400);

/// A client's key for a send, and what tells whether a repeat is the same send.
#[derive(Clone)]
pub struct SendKey {
    key_hash: String,
    fingerprint: String,
}

impl SendKey {
    /// The key salts the fingerprint, and is not kept, so nothing of the request can be guessed from either.
    pub fn new(key: &str, skey: &str, request: &str) -> Self {
        let hash = |text: String| hex::encode(Cid::of(text.as_bytes()).sha256());
        Self { key_hash: hash(format!("{skey} {key}")), fingerprint: hash(format!("{key}\n{request}")) }
    }
}

/// A send that had the same key.
pub struct EarlierSend {
    pub rkey: String,
    pub is_same: bool,
    pub began_at: i64,
}

pub struct Sends {
    pub(crate) owner: Owned,
}

impl Sends {
    /// Notes that the send will make the message `rkey`, unless its key has been used.
    pub async fn claim(&self, key: &SendKey, rkey: &str) -> Result<Option<EarlierSend>> {
        let (db, did) = (self.owner.db(), &self.owner.did);
        let insert = "INSERT INTO sends VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        if db.run(sql!(insert, did, key.key_hash, key.fingerprint, rkey, clock::now())).await? == 1 {
            return Ok(None);
        }
        let find = "SELECT rkey, fingerprint, created_at FROM sends WHERE owner = $1 AND key_hash = $2";
        let row: Option<(String, String, i64)> = db.first(sql!(find, did, key.key_hash)).await?;
        let (rkey, fingerprint, began_at) = row.ok_or_else(|| Error::not_found("send"))?;
        Ok(Some(EarlierSend { rkey, is_same: fingerprint == key.fingerprint, began_at }))
    }

    /// For a send that made no message.
    pub async fn release(&self, key: &SendKey, rkey: &str) -> Result<()> {
        let delete = "DELETE FROM sends WHERE owner = $1 AND key_hash = $2 AND rkey = $3";
        self.owner.db().run(sql!(delete, self.owner.did, key.key_hash, rkey)).await.map(drop)
    }
}
