//! Conversations and their messages in the catalog.

use async_trait::async_trait;
use attachd_core::{Did, Error, Message, Result, Role};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::{
    Conversation, Order, Recency, Record, RecordStore, Removal, Sharing, TitleSource, by_age, conversation_uri,
};
use crate::{
    Door, Owned,
    blobs::Holder,
    catalog::{Tx, from_json, to_json},
    clock,
    deletion::Contents,
    sql,
};

/// The records that are read, or deleted, at a time.
const BATCH_BYTES: i64 = 1 << 20;
const BATCH_RECORDS: usize = 500;

macro_rules! select_conversations {
    ($rest:literal) => {
        concat!(
            "SELECT skey, title, created_at, used, head,
             (SELECT COUNT(*) FROM members WHERE owner = $1 AND skey = conversations.skey) +
             (SELECT COUNT(*) FROM public_conversations WHERE owner = $1 AND skey = conversations.skey)
             FROM conversations ",
            $rest
        )
    };
}

/// Keys in runs that are each within a batch, or are one record. Each comes with its record's size.
pub(crate) fn in_batches(sizes: Vec<(String, i64)>) -> Vec<Vec<String>> {
    let (mut batches, mut room): (Vec<Vec<String>>, i64) = (Vec::new(), 0);
    for (key, size) in sizes {
        match batches.last_mut() {
            Some(batch) if size <= room && batch.len() < BATCH_RECORDS => batch.push(key),
            _ => {
                batches.push(vec![key]);
                room = BATCH_BYTES;
            }
        }
        room -= size;
    }
    batches
}

/// With all its records. Its blobs are let go of.
pub(crate) async fn delete_conversation(tx: &mut Tx, did: &Did, skey: &str) -> Result<()> {
    tx.run(sql!("DELETE FROM conversations WHERE owner = $1 AND skey = $2", did, skey)).await?;
    Holder::Conversation(skey).release(tx, did).await
}

/// The conversations that one user holds through one door, in the catalog.
pub struct Records {
    pub(crate) owner: Owned,
    pub(crate) door: Door,
}

impl Records {
    fn conversation_of(&self, (skey, title, created_at, used, head, readers): ConversationRow) -> Conversation {
        let uri = conversation_uri(&self.owner.did, &skey);
        Conversation { uri, skey, title, created_at, used, instructions: None, head, is_known_as_shared: readers > 0 }
    }

    /// The keys of a conversation's messages, oldest first, in batches.
    async fn batches(&self, skey: &str) -> Result<Vec<Vec<String>>> {
        let list = "SELECT rkey, CAST(OCTET_LENGTH(record) AS BIGINT) FROM messages WHERE owner = $1 AND skey = $2";
        let mut sizes: Vec<(String, i64)> = self.owner.db().all(sql!(list, self.owner.did, skey)).await?;
        sizes.sort();
        Ok(in_batches(sizes))
    }

    async fn delete_now(&self, skey: &str) -> Result<()> {
        let (db, did) = (self.owner.db(), &self.owner.did);
        // SQLite writes as much as it deletes, and a full disk has room for only a part of a long conversation.
        for rkeys in self.batches(skey).await?.iter().skip(1).rev().filter(|_| !db.is_shared()) {
            db.run_for(
                did,
                sql!("DELETE FROM messages WHERE owner = $1 AND skey = $2 AND rkey >= $3", did, skey, rkeys[0]),
            )
            .await?;
            db.scrub().await?;
        }
        let mut tx = self.owner.begin().await?;
        delete_conversation(&mut tx, did, skey).await?;
        tx.commit().await?;
        self.owner.collector().collect_released().await.map(drop)
    }

    async fn delete_messages_now(&self, skey: &str, removal: &Removal) -> Result<()> {
        let did = &self.owner.did;
        let delete = "DELETE FROM messages WHERE owner = $1 AND skey = $2 AND rkey = $3 RETURNING record";
        let mut deleted = Vec::new();
        let mut tx = self.owner.begin().await?;
        for rkey in &removal.rkeys {
            if let Some((record,)) = tx.first::<(String,)>(sql!(delete, did, skey, rkey)).await? {
                deleted.push(from_json(&record)?);
            }
            tx.run(sql!("DELETE FROM feeds WHERE owner = $1 AND skey = $2 AND feed = $3", did, skey, rkey)).await?;
            let followers = "SELECT rkey, record FROM messages WHERE owner = $1 AND skey = $2 AND record LIKE $3";
            let followers = sql!(followers, did, skey, format!("%\"parent\":{}%", to_json(rkey)));
            for (follower, record) in tx.all::<(String, String)>(followers).await? {
                let mut message: Message = from_json(&record)?;
                message.parent.clone_from(&removal.parent);
                let update = "UPDATE messages SET record = $4 WHERE owner = $1 AND skey = $2 AND rkey = $3";
                tx.run(sql!(update, did, skey, follower, to_json(&message))).await?;
            }
        }
        let shorten = "UPDATE conversations SET length = length - $3, head = $4, title = COALESCE($5, title)
                       WHERE owner = $1 AND skey = $2";
        tx.run(sql!(shorten, did, skey, deleted.len(), removal.head, removal.title)).await?;
        Contents::of(did, skey).take_out_after(&mut tx, &deleted).await?;
        tx.commit().await?;
        self.owner.collector().collect_released().await.map(drop)
    }

    /// Has the conversation hold a message's blobs, and gives the record to write.
    async fn admit(&self, tx: &mut Tx, skey: &str, Record { rkey, value }: &Record) -> Result<String> {
        let did = &self.owner.did;
        if value.role == Role::User {
            for part in &value.parts {
                Holder::Conversation(skey).hold_part(tx, did, part).await?;
            }
            let record = to_json(value);
            return self.owner.check_quota(tx, "This message", record.len() as u64, None).await.map(|()| record);
        }
        // A reply is kept whatever it costs, since its question was admitted.
        let contents = Contents::of(did, skey);
        let gone = contents.hold_unless_deleted(tx, value).await?;
        if gone.cids.is_empty() {
            return Ok(to_json(value));
        }
        let mut reply = value.clone();
        gone.take_out_of(&mut reply);
        contents.empty_feeds(tx, rkey, &reply).await?;
        Ok(to_json(&reply))
    }
}

type ConversationRow = (String, Option<String>, String, String, Option<String>, i64);

/// The messages with these keys, which are a run.
async fn batch(owner: Owned, skey: String, rkeys: Vec<String>) -> Result<Vec<Record>> {
    let (first, last) = (rkeys.first(), rkeys.last());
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
        let insert = "INSERT INTO conversations VALUES ($1, $2, $3, NULL, $4, $2, 0, NULL) ON CONFLICT DO NOTHING";
        let did = &self.owner.did;
        self.owner.db().run_for(did, sql!(insert, did, skey, self.door.as_str(), created_at)).await?;
        self.conversation(skey).await
    }

    async fn list(&self, order: Recency, before: Option<&str>, limit: usize) -> Result<Vec<Conversation>> {
        let list = match order {
            Recency::Created => {
                select_conversations!(
                    "WHERE owner = $1 AND door = $2 AND skey < $3
                 ORDER BY skey DESC LIMIT $4"
                )
            }
            Recency::Used => {
                select_conversations!(
                    "WHERE owner = $1 AND door = $2 AND used || skey < $3 ORDER BY used DESC, skey DESC LIMIT $4"
                )
            }
        };
        let rows =
            self.owner.db().all(sql!(list, self.owner.did, self.door.as_str(), before.unwrap_or("z"), limit)).await?;
        Ok(rows.into_iter().map(|row| self.conversation_of(row)).collect())
    }

    async fn conversation(&self, skey: &str) -> Result<Conversation> {
        let find = select_conversations!("WHERE owner = $1 AND skey = $2 AND door = $3");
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

    async fn set_head(&self, skey: &str, head: Option<&str>) -> Result<()> {
        let update = "UPDATE conversations SET head = $4 WHERE owner = $1 AND skey = $2 AND door = $3";
        found(self.owner.db().run(sql!(update, self.owner.did, skey, self.door.as_str(), head)).await?)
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
        self.conversation(skey).await?;
        self.owner.store.deleting(|| self.delete_now(skey)).await
    }

    async fn delete_messages(&self, skey: &str, removal: &Removal) -> Result<()> {
        self.conversation(skey).await?;
        self.owner.store.deleting(|| self.delete_messages_now(skey, removal)).await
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
        self.conversation(skey).await?;
        let batches = self.batches(skey).await?;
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
        let Some((question, 2..)) = last.as_deref().map(by_age) else { return Ok((count as usize, last)) };
        let replies = "SELECT rkey FROM messages WHERE owner = $1 AND skey = $2 AND rkey LIKE $3
                       ORDER BY LENGTH(rkey) DESC, rkey DESC LIMIT 1";
        let newest = db.first(sql!(replies, self.owner.did, skey, format!("{question}.r%"))).await?;
        Ok((count as usize, newest.map(|(rkey,)| rkey)))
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
        for record in records {
            let (rkey, record) = (&record.rkey, self.admit(&mut tx, skey, record).await?);
            let lengthen = "UPDATE conversations SET length = length + 1 WHERE owner = $1 AND skey = $2
                            AND NOT EXISTS (SELECT 1 FROM messages WHERE owner = $1 AND skey = $2 AND rkey = $3)";
            tx.run(sql!(lengthen, did, skey, rkey)).await?;
            let upsert = "INSERT INTO messages VALUES ($1, $2, $3, $4)
                          ON CONFLICT (owner, skey, rkey) DO UPDATE SET record = $4";
            tx.run(sql!(upsert, did, skey, rkey, record)).await?;
        }
        tx.commit().await
    }
}
