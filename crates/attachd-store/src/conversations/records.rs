//! Conversations and their messages.

use async_trait::async_trait;
use attachd_core::{Did, Error, Message, Result};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use crate::{
    Door, Owned,
    blobs::Holder,
    catalog::{from_json, to_json},
    clock, sql,
};

pub const SPACE_TYPE: &str = "network.sharedcomputer.chat.conversation";

#[derive(Debug, Clone, PartialEq)]
pub struct Conversation {
    pub skey: String,
    pub uri: String,
    pub title: Option<String>,
    pub created_at: String,
    /// A timestamp key for when it was last added to.
    pub used: String,
    /// The system prompt that another app has given it.
    pub instructions: Option<String>,
}

/// The order of a listing. The greatest cursor comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recency {
    Created,
    Used,
}

impl Recency {
    pub fn cursor(self, conversation: &Conversation) -> String {
        match self {
            Self::Created => conversation.skey.clone(),
            Self::Used => format!("{}{}", conversation.used, conversation.skey),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TitleSource {
    User,
    Generated,
}

/// Who besides its owner may read a conversation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sharing {
    pub is_public: bool,
    pub members: Vec<Did>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub rkey: String,
    pub value: Message,
}

/// Where one user's conversations are kept. An unknown conversation is `NotFound` everywhere.
#[async_trait]
pub trait RecordStore: Send + Sync {
    /// Makes an empty conversation, unless it exists.
    async fn create(&self, skey: &str, created_at: &str) -> Result<Conversation>;

    /// Up to `limit` conversations whose cursors sort before `before`, newest first.
    async fn list(&self, order: Recency, before: Option<&str>, limit: usize) -> Result<Vec<Conversation>>;

    async fn conversation(&self, skey: &str) -> Result<Conversation>;

    /// The URI to ask the blob store with. It reads no record.
    async fn uri(&self, skey: &str) -> Result<String>;

    async fn set_title(&self, skey: &str, title: &str, source: TitleSource) -> Result<()>;

    /// Its members are sorted.
    async fn sharing(&self, skey: &str) -> Result<Sharing>;

    async fn share(&self, skey: &str, sharing: &Sharing) -> Result<()>;

    /// Deletes a conversation, and lets go of its blobs.
    async fn delete(&self, skey: &str) -> Result<()>;

    /// All its messages, in the order of their keys.
    async fn messages(&self, skey: &str) -> Result<Vec<Record>>;

    /// Its messages, of which only a few are held at a time.
    async fn stream(&self, skey: &str, order: Order) -> Result<BoxStream<'static, Result<Record>>> {
        Ok(stream::iter(order.applied(self.messages(skey).await?)).map(Ok).boxed())
    }

    /// How many messages it has, and the last of their keys.
    async fn extent(&self, skey: &str) -> Result<(usize, Option<String>)> {
        let mut all = self.messages(skey).await?;
        Ok((all.len(), all.pop().map(|record| record.rkey)))
    }

    async fn message(&self, skey: &str, rkey: &str) -> Result<Message>;

    /// Writes or replaces messages. A blob that the user doesn't have, or has with another size,
    /// is `InvalidRequest`. A wrong type is refused so too, or corrected.
    async fn put(&self, skey: &str, records: &[Record]) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

impl Order {
    fn applied<T>(self, mut oldest_first: Vec<T>) -> Vec<T> {
        if self == Self::NewestFirst {
            oldest_first.reverse();
        }
        oldest_first
    }
}

pub fn conversation_uri(did: &Did, skey: &str) -> String {
    format!("at://{did}/space/{SPACE_TYPE}/{skey}")
}

/// The conversations that one user holds through one door, in the catalog.
pub struct Records {
    pub(crate) owner: Owned,
    pub(crate) door: Door,
}

impl Records {
    fn conversation_of(&self, (skey, title, created_at, used): ConversationRow) -> Conversation {
        let uri = conversation_uri(&self.owner.did, &skey);
        Conversation { uri, skey, title, created_at, used, instructions: None }
    }
}

type ConversationRow = (String, Option<String>, String, String);

/// The messages from one key to another.
async fn batch(owner: Owned, skey: String, [first, last]: [String; 2]) -> Result<Vec<Record>> {
    let list = if owner.db().is_shared() {
        r#"SELECT rkey, record FROM messages WHERE owner = $1 AND skey = $2 AND rkey COLLATE "C" BETWEEN $3 AND $4"#
    } else {
        "SELECT rkey, record FROM messages WHERE owner = $1 AND skey = $2 AND rkey BETWEEN $3 AND $4"
    };
    let mut rows: Vec<(String, String)> = owner.db().all(sql!(list, owner.did, skey, first, last)).await?;
    rows.sort();
    rows.into_iter().map(|(rkey, record)| Ok(Record { rkey, value: from_json(&record)? })).collect()
}

fn found(rows: u64) -> Result<()> {
    if rows == 0 { Err(Error::not_found("conversation")) } else { Ok(()) }
}

#[async_trait]
impl RecordStore for Records {
    async fn create(&self, skey: &str, created_at: &str) -> Result<Conversation> {
        let insert = "INSERT INTO conversations VALUES ($1, $2, $3, NULL, $4, $2, 0) ON CONFLICT DO NOTHING";
        let did = &self.owner.did;
        self.owner.db().run_for(did, sql!(insert, did, skey, self.door.as_str(), created_at)).await?;
        self.conversation(skey).await
    }

    async fn list(&self, order: Recency, before: Option<&str>, limit: usize) -> Result<Vec<Conversation>> {
        let list = match order {
            Recency::Created => {
                "SELECT skey, title, created_at, used FROM conversations WHERE owner = $1 AND door = $2 AND skey < $3
                 ORDER BY skey DESC LIMIT $4"
            }
            Recency::Used => {
                "SELECT skey, title, created_at, used FROM conversations
                 WHERE owner = $1 AND door = $2 AND used || skey < $3 ORDER BY used DESC, skey DESC LIMIT $4"
            }
        };
        let rows =
            self.owner.db().all(sql!(list, self.owner.did, self.door.as_str(), before.unwrap_or("z"), limit)).await?;
        Ok(rows.into_iter().map(|row| self.conversation_of(row)).collect())
    }

    async fn conversation(&self, skey: &str) -> Result<Conversation> {
        let find =
            "SELECT skey, title, created_at, used FROM conversations WHERE owner = $1 AND skey = $2 AND door = $3";
        let row = self.owner.db().first(sql!(find, self.owner.did, skey, self.door.as_str())).await?;
        row.map(|row| self.conversation_of(row)).ok_or_else(|| Error::not_found("conversation"))
    }

    async fn uri(&self, skey: &str) -> Result<String> {
        Ok(conversation_uri(&self.owner.did, skey))
    }

    async fn set_title(&self, skey: &str, title: &str, _: TitleSource) -> Result<()> {
        let update = "UPDATE conversations SET title = $4 WHERE owner = $1 AND skey = $2 AND door = $3";
        found(self.owner.db().run(sql!(update, self.owner.did, skey, self.door.as_str(), title)).await?)
    }

    async fn sharing(&self, skey: &str) -> Result<Sharing> {
        self.conversation(skey).await?;
        let (db, did) = (self.owner.db(), &self.owner.did);
        let public = sql!("SELECT skey FROM public_conversations WHERE owner = $1 AND skey = $2", did, skey);
        let mut members: Vec<(String,)> =
            db.all(sql!("SELECT member FROM members WHERE owner = $1 AND skey = $2", did, skey)).await?;
        members.sort();
        Ok(Sharing {
            is_public: db.first::<(String,)>(public).await?.is_some(),
            members: members.into_iter().map(|(member,)| member.parse()).collect::<Result<_>>()?,
        })
    }

    async fn share(&self, skey: &str, sharing: &Sharing) -> Result<()> {
        self.conversation(skey).await?;
        let did = &self.owner.did;
        let mut tx = self.owner.begin().await?;
        tx.run(sql!("DELETE FROM public_conversations WHERE owner = $1 AND skey = $2", did, skey)).await?;
        tx.run(sql!("DELETE FROM members WHERE owner = $1 AND skey = $2", did, skey)).await?;
        if sharing.is_public {
            tx.run(sql!("INSERT INTO public_conversations VALUES ($1, $2)", did, skey)).await?;
        }
        for member in &sharing.members {
            tx.run(sql!("INSERT INTO members VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", did, skey, member)).await?;
        }
        tx.commit().await
    }

    async fn delete(&self, skey: &str) -> Result<()> {
        let did = &self.owner.did;
        let mut tx = self.owner.begin().await?;
        let delete = "DELETE FROM conversations WHERE owner = $1 AND skey = $2 AND door = $3";
        found(tx.run(sql!(delete, did, skey, self.door.as_str())).await?)?;
        Holder::Conversation(skey).release(&mut tx, did).await?;
        tx.commit().await
    }

    async fn messages(&self, skey: &str) -> Result<Vec<Record>> {
        self.conversation(skey).await?;
        let list = "SELECT rkey, record FROM messages WHERE owner = $1 AND skey = $2";
        let mut rows: Vec<(String, String)> = self.owner.db().all(sql!(list, self.owner.did, skey)).await?;
        // PostgreSQL's order of text depends on its locale.
        rows.sort();
        rows.into_iter().map(|(rkey, record)| Ok(Record { rkey, value: from_json(&record)? })).collect()
    }

    async fn stream(&self, skey: &str, order: Order) -> Result<BoxStream<'static, Result<Record>>> {
        const BATCH_BYTES: i64 = 2 << 20;
        self.conversation(skey).await?;
        let list = "SELECT rkey, CAST(OCTET_LENGTH(record) AS BIGINT) FROM messages WHERE owner = $1 AND skey = $2";
        let mut sizes: Vec<(String, i64)> = self.owner.db().all(sql!(list, self.owner.did, skey)).await?;
        sizes.sort();
        let (mut batches, mut room): (Vec<[String; 2]>, i64) = (Vec::new(), 0);
        for (rkey, size) in sizes {
            match batches.last_mut() {
                Some([_, last]) if size <= room => (*last, room) = (rkey, room - size),
                _ => {
                    batches.push([rkey.clone(), rkey]);
                    room = BATCH_BYTES - size;
                }
            }
        }
        let (owner, skey) = (self.owner.clone(), skey.to_owned());
        let batches = stream::iter(order.applied(batches)).then(move |keys| batch(owner.clone(), skey.clone(), keys));
        Ok(batches.map_ok(move |records| stream::iter(order.applied(records)).map(Ok)).try_flatten().boxed())
    }

    async fn extent(&self, skey: &str) -> Result<(usize, Option<String>)> {
        let db = self.owner.db();
        let find = if db.is_shared() {
            r#"SELECT length, (SELECT MAX(rkey COLLATE "C") FROM messages WHERE owner = $1 AND skey = $2)
               FROM conversations WHERE owner = $1 AND skey = $2 AND door = $3"#
        } else {
            "SELECT length, (SELECT MAX(rkey) FROM messages WHERE owner = $1 AND skey = $2)
             FROM conversations WHERE owner = $1 AND skey = $2 AND door = $3"
        };
        let row = db.first(sql!(find, self.owner.did, skey, self.door.as_str())).await?;
        let (count, last): (i64, Option<String>) = row.ok_or_else(|| Error::not_found("conversation"))?;
        Ok((count as usize, last))
    }

    async fn message(&self, skey: &str, rkey: &str) -> Result<Message> {
        let find = "SELECT record FROM messages JOIN conversations USING (owner, skey)
                    WHERE owner = $1 AND skey = $2 AND rkey = $3 AND door = $4";
        let row: Option<(String,)> =
            self.owner.db().first(sql!(find, self.owner.did, skey, rkey, self.door.as_str())).await?;
        from_json(&row.ok_or_else(|| Error::not_found("message"))?.0)
    }

    async fn put(&self, skey: &str, records: &[Record]) -> Result<()> {
        let did = &self.owner.did;
        let mut tx = self.owner.begin().await?;
        let touch = "UPDATE conversations SET used = $4 WHERE owner = $1 AND skey = $2 AND door = $3";
        found(tx.run(sql!(touch, did, skey, self.door.as_str(), clock::tid(None))).await?)?;
        let holder = Holder::Conversation(skey);
        for Record { rkey, value } in records {
            for part in &value.parts {
                holder.hold_part(&mut tx, did, part).await?;
            }
            let lengthen = "UPDATE conversations SET length = length + 1 WHERE owner = $1 AND skey = $2
                            AND NOT EXISTS (SELECT 1 FROM messages WHERE owner = $1 AND skey = $2 AND rkey = $3)";
            tx.run(sql!(lengthen, did, skey, rkey)).await?;
            let upsert = "INSERT INTO messages VALUES ($1, $2, $3, $4)
                          ON CONFLICT (owner, skey, rkey) DO UPDATE SET record = $4";
            let record = to_json(value);
            // A reply is kept whatever it costs, since its question was admitted.
            if value.role == attachd_core::Role::User {
                self.owner.check_quota(&mut tx, "This message", record.len() as u64, None).await?;
            }
            tx.run(sql!(upsert, did, skey, rkey, record)).await?;
        }
        tx.commit().await
    }
}
