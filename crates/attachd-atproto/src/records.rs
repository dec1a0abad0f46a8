//! [`RecordStore`] over a PDS: a space for each conversation, and a record for each message.
//!
//! A PDS takes writes to a space that was never made, and our scope cannot delete one. So a
//! conversation exists for just as long as its space has an `info` record.

use std::collections::HashSet;

use async_trait::async_trait;
use attachd_core::{Cid, Error, ErrorKind, Message, Part, Result};
use attachd_store::{Conversation, Record, RecordStore, clock, conversation_uri, sql, unless_gone};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{Repo, dpop::Refusal};

const INFO: &str = "network.sharedcomputer.chat.info";
const MESSAGE: &str = "network.sharedcomputer.chat.message";
const INFO_KEY: &str = "self";
const AT_ONCE: usize = 8;
const FOREIGN: &str = "[This part of the message is in a form that attachd cannot read.]";

impl Repo {
    async fn keep_uri(&self, skey: &str, uri: &str) -> Result<()> {
        let upsert = "INSERT INTO spaces VALUES ($1, $2, $3) ON CONFLICT (owner, skey) DO UPDATE SET uri = $3";
        self.atproto.store.catalog().run(sql!(upsert, self.did, skey, uri)).await.map(drop)
    }

    /// A conversation's URI, and its `info` record.
    async fn info(&self, skey: &str) -> Result<(String, Value)> {
        let uri = self.uri(skey).await?;
        let info = self.get_record(&uri, INFO, INFO_KEY).await?.filter(Value::is_object);
        Ok((uri, info.ok_or_else(|| Error::not_found("conversation"))?))
    }

    async fn put_message(&self, uri: &str, Record { rkey, value }: &Record) -> Result<()> {
        let answer = self.put_record(uri, MESSAGE, rkey, &json!(value)).await?;
        match answer.as_ref().err().and_then(|refusal| retyped(value, refusal)) {
            Some(value) => self.put_record(uri, MESSAGE, rkey, &json!(value)).await??,
            None => answer?,
        };
        Ok(())
    }
}

/// Bytes that are uploaded twice keep their first type, though the second upload's answer echoes the
/// second. The refusal names both types and not the blob, so this mends only a message with one suspect.
fn retyped(message: &Message, refusal: &Refusal) -> Option<Message> {
    let (_, types) = refusal.message.split_once("Expected: ").filter(|_| refusal.error == "InvalidMimeType")?;
    let (stored, given) = types.split_once(", Got: ")?;
    let stored: attachd_core::MediaType = stored.parse().ok()?;
    let mut message = message.clone();
    let mut suspects = HashSet::<Cid>::new();
    for part in &mut message.parts {
        if let Part::File(part) = part
            && part.file.mime_type.as_str() == given
        {
            suspects.insert(part.file.cid);
            part.file.mime_type = stored.clone();
        }
    }
    (suspects.len() == 1).then_some(message)
}

/// Other apps write to these spaces too. What is not understood is named, and the chat goes on.
fn message_of(record: &Value) -> Message {
    serde_json::from_value(record.clone()).unwrap_or_else(|_| {
        let part = |part: &Value| serde_json::from_value(part.clone()).unwrap_or_else(|_| Part::text(FOREIGN));
        let parts = record["content"]["parts"]
            .as_array()
            .map_or_else(|| vec![Part::text(FOREIGN)], |parts| parts.iter().map(part).collect());
        let mut message = Message::new(serde_json::from_value(record["role"].clone()).unwrap_or_default(), parts);
        message.created_at = record["createdAt"].as_str().unwrap_or_default().to_owned();
        message.parent = record["parent"].as_str().map(str::to_owned);
        message
    })
}

#[async_trait]
impl RecordStore for Repo {
    async fn create(&self, skey: &str, created_at: &str) -> Result<Conversation> {
        match self.create_space(skey).await? {
            Some(uri) => self.keep_uri(skey, &uri).await?,
            None => match self.conversation(skey).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => return found,
            },
        }
        let uri = self.uri(skey).await?;
        self.put_record(&uri, INFO, INFO_KEY, &json!({"$type": INFO, "createdAt": created_at})).await??;
        Ok(Conversation { skey: skey.to_owned(), uri, title: None, created_at: created_at.to_owned() })
    }

    async fn list(&self, before: Option<&str>, limit: usize) -> Result<Vec<Conversation>> {
        let keyed =
            self.list_spaces().await?.into_iter().filter_map(|uri| Some((uri.rsplit('/').next()?.to_owned(), uri)));
        let mut spaces: Vec<_> =
            keyed.filter(|(skey, _)| clock::is_tid(skey) && before.is_none_or(|before| **skey < *before)).collect();
        spaces.sort_by(|a, b| b.cmp(a));
        let find = |(skey, uri): (String, String)| async move {
            if self.uri(&skey).await? != uri {
                self.keep_uri(&skey, &uri).await?;
            }
            unless_gone(self.conversation(&skey).await)
        };
        stream::iter(spaces)
            .map(find)
            .buffered(AT_ONCE)
            .try_filter_map(|found| std::future::ready(Ok(found)))
            .take(limit)
            .try_collect()
            .await
    }

    async fn conversation(&self, skey: &str) -> Result<Conversation> {
        let (uri, info) = self.info(skey).await?;
        let text = |field: &str| info[field].as_str().map(str::to_owned);
        Ok(Conversation {
            skey: skey.to_owned(),
            uri,
            title: text("title"),
            created_at: text("createdAt").unwrap_or_default(),
        })
    }

    async fn uri(&self, skey: &str) -> Result<String> {
        if !clock::is_tid(skey) {
            return Err(Error::not_found("conversation"));
        }
        let find = sql!("SELECT uri FROM spaces WHERE owner = $1 AND skey = $2", self.did, skey);
        let kept = self.atproto.store.catalog().first(find).await?;
        Ok(kept.map_or_else(|| conversation_uri(&self.did, skey), |(uri,): (String,)| uri))
    }

    async fn set_title(&self, skey: &str, title: &str) -> Result<()> {
        let (uri, mut info) = self.info(skey).await?;
        info["title"] = title.into();
        Ok(self.put_record(&uri, INFO, INFO_KEY, &info).await?.map(drop)?)
    }

    /// `info` goes last, so that a deletion that is cut off can be asked for again.
    async fn delete(&self, skey: &str) -> Result<()> {
        let (uri, _) = &self.info(skey).await?;
        let delete = |(rkey, _): (String, Value)| async move { self.delete_record(uri, MESSAGE, &rkey).await };
        stream::iter(self.list_records(uri, MESSAGE).await?).map(Ok).try_for_each_concurrent(AT_ONCE, delete).await?;
        self.delete_record(uri, INFO, INFO_KEY).await
    }

    async fn messages(&self, skey: &str) -> Result<Vec<Record>> {
        let listed = self.list_records(&self.info(skey).await?.0, MESSAGE).await?;
        let mut all: Vec<Record> =
            listed.into_iter().map(|(rkey, record)| Record { rkey, value: message_of(&record) }).collect();
        all.sort_by(|a, b| a.rkey.cmp(&b.rkey));
        all.dedup_by(|a, b| a.rkey == b.rkey);
        Ok(all)
    }

    async fn message(&self, skey: &str, rkey: &str) -> Result<Message> {
        let is_key =
            (1..=512).contains(&rkey.len()) && rkey.bytes().all(|b| b.is_ascii_alphanumeric() || b"._:~-".contains(&b));
        let found = if is_key { self.get_record(&self.uri(skey).await?, MESSAGE, rkey).await? } else { None };
        found.as_ref().map(message_of).ok_or_else(|| Error::not_found("message"))
    }

    async fn put(&self, skey: &str, records: &[Record]) -> Result<()> {
        let (uri, _) = self.info(skey).await?;
        for record in records {
            self.put_message(&uri, record).await?;
        }
        Ok(())
    }
}
