//! A channel's requests for a reply, under the ids by which their senders ask again. Their table is `jobs`.

use attachd_core::Result;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Door, Feed, Owned,
    catalog::{Sql, from_json, to_json},
    clock, sql,
};

/// `S` is whatever the door keeps about it.
#[derive(Debug, Clone)]
pub struct Submission<S> {
    pub id: String,
    pub skey: String,
    /// The reply's key. Empty while the message is still being prepared.
    pub rkey: String,
    pub state: S,
}

impl<S: DeserializeOwned> Submission<S> {
    fn from_row((id, skey, rkey, state): (String, String, String, String)) -> Result<Self> {
        Ok(Self { id, skey, rkey, state: from_json(&state)? })
    }
}

pub struct Submissions {
    pub(crate) owner: Owned,
    pub(crate) door: Door,
}

impl Submissions {
    /// Writes or replaces a submission.
    pub async fn save(&self, submission: &Submission<impl Serialize>) -> Result<()> {
        let mut tx = self.owner.begin().await?;
        tx.run(self.upsert(submission)).await?;
        tx.commit().await
    }

    /// Writes a submission, and with it adds an entry to a feed.
    pub async fn announce(&self, submission: &Submission<impl Serialize>, feed: &Feed, entry: String) -> Result<()> {
        let mut tx = self.owner.begin().await?;
        tx.run(self.upsert(submission)).await?;
        feed.append_in(&mut tx, &[entry]).await?;
        tx.commit().await
    }

    fn upsert(&self, Submission { id, skey, rkey, state }: &Submission<impl Serialize>) -> Sql {
        let upsert = "INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, 0, $6)
                      ON CONFLICT (owner, id, skey) DO UPDATE SET rkey = $4, state = $5";
        sql!(upsert, self.owner.did, id, skey, rkey, to_json(state), clock::now())
    }

    /// The one with this id, in the conversation `skey` or else in any of the door's.
    pub async fn find<S: DeserializeOwned>(&self, id: &str, skey: Option<&str>) -> Result<Option<Submission<S>>> {
        let find = "SELECT id, skey, rkey, state FROM jobs JOIN conversations USING (owner, skey)
                    WHERE owner = $1 AND id = $2 AND skey = COALESCE($3, skey) AND door = $4";
        let row = self.owner.db().first(sql!(find, self.owner.did, id, skey, self.door.as_str())).await?;
        row.map(Submission::from_row).transpose()
    }

    /// Those of a conversation that [`Self::close`] has not ended, oldest first.
    pub async fn open<S: DeserializeOwned>(&self, skey: &str) -> Result<Vec<Submission<S>>> {
        let list = "SELECT id, skey, rkey, state FROM jobs WHERE owner = $1 AND skey = $2 AND answered = 0
                    ORDER BY created_at";
        self.owner.db().all(sql!(list, self.owner.did, skey)).await?.into_iter().map(Submission::from_row).collect()
    }

    /// Adds entries to a feed, unless the submission has been closed.
    pub async fn tell<S>(&self, submission: &Submission<S>, feed: &Feed, entries: &[String]) -> Result<()> {
        let is_open = "SELECT COUNT(*) FROM jobs WHERE owner = $1 AND id = $2 AND skey = $3 AND answered = 0";
        let mut tx = self.owner.begin().await?;
        if tx.number(sql!(is_open, self.owner.did, submission.id, submission.skey)).await? > 0 {
            feed.append_in(&mut tx, entries).await?;
        }
        tx.commit().await
    }

    /// Ends a submission with these last entries, just once, and trims the feed.
    pub async fn close<S>(&self, submission: &Submission<S>, feed: &Feed, entries: &[String]) -> Result<()> {
        let close = "UPDATE jobs SET answered = 1 WHERE owner = $1 AND id = $2 AND skey = $3 AND answered = 0";
        let mut tx = self.owner.begin().await?;
        if tx.run(sql!(close, self.owner.did, submission.id, submission.skey)).await? > 0 {
            feed.append_in(&mut tx, entries).await?;
        }
        feed.trim_in(&mut tx).await?;
        tx.commit().await
    }
}
