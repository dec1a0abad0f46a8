//! Conversations that a door knows under ids of its own, and their requests for replies.

use std::time::Duration;

use attachd_core::{Did, Error, Result};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Door, Owned, Store, catalog::sql, clock, feeds, from_json, refs::Holder, to_json};

/// `S` is whatever the door keeps about it.
#[derive(Debug, Clone)]
pub struct Session<S> {
    pub id: String,
    pub skey: String,
    pub state: S,
}

/// A request for a reply.
#[derive(Debug, Clone)]
pub struct Job<S> {
    pub id: String,
    pub skey: String,
    /// The reply's key. Empty while the door is still preparing the message.
    pub rkey: String,
    pub state: S,
}

impl<S: DeserializeOwned> Job<S> {
    fn from_row((id, skey, rkey, state): (String, String, String, String)) -> Result<Self> {
        Ok(Self { id, skey, rkey, state: from_json(&state)? })
    }
}

impl Owned {
    /// Makes a session and its conversation, unless it exists. It ends after `idle` without a save.
    pub async fn create_session<S: Serialize + DeserializeOwned>(
        &self,
        door: Door,
        id: &str,
        state: &S,
        idle: Duration,
    ) -> Result<Session<S>> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        let (skey, door_name) = (clock::tid(None), door.as_str());
        tx.run(sql!(
            "INSERT INTO conversations VALUES ($1, $2, $3, NULL, $4)",
            self.did,
            skey,
            door_name,
            clock::rfc3339(clock::now())
        ))
        .await?;
        let insert = "INSERT INTO sessions VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        match tx.run(sql!(insert, self.did, door_name, id, skey, to_json(state), clock::after(idle))).await? {
            0 => drop(tx),
            _ => tx.commit().await?,
        }
        self.session(door, id).await
    }

    /// One of this user's sessions. Another user's is as an unknown one.
    pub async fn session<S: DeserializeOwned>(&self, door: Door, id: &str) -> Result<Session<S>> {
        let find = sql!(
            "SELECT skey, state FROM sessions WHERE owner = $1 AND door = $2 AND id = $3",
            self.did,
            door.as_str(),
            id
        );
        let (skey, state): (String, String) =
            self.store.db.first(find).await?.ok_or_else(|| Error::not_found("session"))?;
        Ok(Session { id: id.to_owned(), skey, state: from_json(&state)? })
    }

    /// Gives a session `idle` more, and a new state if there is one.
    pub async fn renew_session(&self, skey: &str, state: Option<&impl Serialize>, idle: Duration) -> Result<()> {
        let update = "UPDATE sessions SET state = COALESCE($3, state), expires_at = $4 WHERE owner = $1 AND skey = $2";
        self.store.db.run(sql!(update, self.did, skey, state.map(to_json), clock::after(idle))).await.map(drop)
    }

    /// Writes or replaces a job, and with it adds `events` to the feed `feed`.
    pub async fn save_job(&self, job: &Job<impl Serialize>, feed: &str, events: &[String]) -> Result<()> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        let upsert = "INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, 0, $6) ON CONFLICT (owner, id, skey) DO UPDATE SET rkey = $4, state = $5";
        tx.run(sql!(upsert, self.did, job.id, job.skey, job.rkey, to_json(&job.state), clock::now())).await?;
        feeds::append(&mut tx, &self.did, &job.skey, feed, events).await?;
        tx.commit().await
    }

    /// The job with this id, in the session `skey` or else in any of `door`'s.
    pub async fn job<S: DeserializeOwned>(&self, door: Door, id: &str, skey: Option<&str>) -> Result<Option<Job<S>>> {
        let find = "SELECT id, skey, rkey, state FROM jobs JOIN conversations USING (owner, skey)
                    WHERE owner = $1 AND id = $2 AND skey = COALESCE($3, skey) AND door = $4";
        self.store.db.first(sql!(find, self.did, id, skey, door.as_str())).await?.map(Job::from_row).transpose()
    }

    /// A session's jobs that [`Self::answer_job`] has not ended, oldest first.
    pub async fn open_jobs<S: DeserializeOwned>(&self, skey: &str) -> Result<Vec<Job<S>>> {
        let list = "SELECT id, skey, rkey, state FROM jobs WHERE owner = $1 AND skey = $2 AND answered = 0 ORDER BY created_at";
        self.store.db.all(sql!(list, self.did, skey)).await?.into_iter().map(Job::from_row).collect()
    }

    /// Adds `events` to the feed unless the job has ended. If they are its `last`, it ends, just once.
    pub async fn answer_job<S>(&self, job: &Job<S>, feed: &str, events: &[String], last: bool) -> Result<()> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        let update = "UPDATE jobs SET answered = $4 WHERE owner = $1 AND id = $2 AND skey = $3 AND answered = 0";
        if tx.run(sql!(update, self.did, job.id, job.skey, i64::from(last))).await? > 0 {
            feeds::append(&mut tx, &self.did, &job.skey, feed, events).await?;
        }
        if last {
            feeds::trim(&mut tx, &self.did, &job.skey, feed).await?;
        }
        tx.commit().await
    }

    pub(crate) async fn end_unless_renewed(&self, skey: &str) -> Result<()> {
        let (mut tx, _) = self.store.db.begin_for(&self.did).await?;
        let end = "DELETE FROM sessions WHERE owner = $1 AND skey = $2 AND expires_at < $3";
        if tx.run(sql!(end, self.did, skey, clock::now())).await? > 0 {
            tx.run(sql!("DELETE FROM conversations WHERE owner = $1 AND skey = $2", self.did, skey)).await?;
            Holder::Conversation(skey).release(&mut tx, &self.did).await?;
        }
        tx.commit().await
    }
}

impl Store {
    /// The owner and conversation of each session that has been idle for too long.
    pub(crate) async fn expired_sessions(&self) -> Result<Vec<(Did, String)>> {
        let rows: Vec<(String, String)> =
            self.db.all(sql!("SELECT owner, skey FROM sessions WHERE expires_at < $1", clock::now())).await?;
        rows.into_iter().map(|(owner, skey)| Ok((owner.parse()?, skey))).collect()
    }
}
