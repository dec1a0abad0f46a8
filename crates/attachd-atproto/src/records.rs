//! [`RecordStore`] over a PDS: a space for each conversation, and a record for each message.
//!
//! A PDS takes writes to a space that was never made, and an older session cannot delete one. So a
//! conversation exists for just as long as its space has an `info` record.

use std::{
    cmp::Reverse,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use attachd_core::{Error, ErrorKind, Message, Result, Role, Status};
use attachd_store::{
    Conversation, Gone, Recency, Record, RecordStore, Removal, SPACE_TYPE, Sharing, TitleSource, by_age, clock,
    conversation_uri, sql,
};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::MutexGuard;
use serde_json::{Value, json};

use super::{
    Repo,
    lexicon::{message_of, retyped, within_record},
    listing, sharing,
};

const INFO: &str = "network.sharedcomputer.chat.info";
const MESSAGE: &str = "network.sharedcomputer.chat.message";
const INFO_KEY: &str = "self";
pub(super) const AT_ONCE: usize = 8;
/// For how long the steps of one send take what the first has read, rather than ask again.
const SEEN_TIME: Duration = Duration::from_secs(3);

/// A conversation as one request has read and written it. All users share the PDS's limit on calls.
#[derive(Clone)]
pub(super) struct Seen {
    skey: String,
    at: Instant,
    info: Value,
    /// Only if no reply among them was being written elsewhere.
    messages: Option<Vec<Record>>,
}

fn is_pending(record: &Record) -> bool {
    record.value.status == Some(Status::Pending)
}

fn described(skey: &str, uri: String, info: &Value) -> Conversation {
    let text = |field: &str| info[field].as_str().map(str::to_owned);
    Conversation {
        skey: skey.to_owned(),
        uri,
        title: text("title"),
        created_at: text("createdAt").unwrap_or_default(),
        used: skey.to_owned(),
        instructions: text("systemPrompt").filter(|prompt| !prompt.trim().is_empty()),
        head: text("head"),
        is_known_as_shared: false,
    }
}

impl Repo {
    pub(super) async fn keep_uri(&self, skey: &str, uri: &str) -> Result<()> {
        let upsert = "INSERT INTO spaces VALUES ($1, $2, $3) ON CONFLICT (owner, skey) DO UPDATE SET uri = $3";
        self.session.atproto.store.catalog().run(sql!(upsert, self.session.did, skey, uri)).await.map(drop)
    }

    fn seen(&self) -> MutexGuard<'_, Option<Seen>> {
        self.seen.lock()
    }

    fn just_seen<T>(&self, skey: &str, take: impl FnOnce(&mut Seen) -> T) -> Option<T> {
        self.seen().as_mut().filter(|seen| seen.skey == skey && seen.at.elapsed() < SEEN_TIME).map(take)
    }

    /// A conversation's URI, and its `info` record.
    async fn info(&self, skey: &str) -> Result<(String, Value)> {
        let uri = self.uri(skey).await?;
        if let Some(info) = self.just_seen(skey, |seen| seen.info.clone()) {
            return Ok((uri, info));
        }
        let info = self.spaces().get_record(&uri, INFO, INFO_KEY).await?.filter(Value::is_object);
        let info = info.ok_or_else(|| Error::not_found("conversation"))?;
        *self.seen() = Some(Seen { skey: skey.to_owned(), at: Instant::now(), info: info.clone(), messages: None });
        Ok((uri, info))
    }

    async fn put_message(&self, uri: &str, Record { rkey, value }: &Record) -> Result<()> {
        let value = within_record(&self.blobs(), value).await?;
        let answer = self.spaces().put_record(uri, MESSAGE, rkey, &json!(value)).await?;
        match answer.as_ref().err().and_then(|refusal| retyped(&value, refusal)) {
            Some(value) => self.spaces().put_record(uri, MESSAGE, rkey, &json!(value)).await??,
            None => answer?,
        };
        self.blobs().mark_sent(&value);
        Ok(())
    }

    /// For a session that may not delete a space. `info` goes last, so that this can be asked for again.
    async fn empty(&self, uri: &str) -> Result<()> {
        let delete = |(rkey, _): (String, Value)| async move { self.spaces().delete_record(uri, MESSAGE, &rkey).await };
        stream::iter(self.spaces().list_records(uri, MESSAGE).await?)
            .map(Ok)
            .try_for_each_concurrent(AT_ONCE, delete)
            .await?;
        self.spaces().delete_record(uri, INFO, INFO_KEY).await
    }

    /// Writes a reply that has ended, unless its conversation has been deleted meanwhile, and enters the change.
    async fn put_reply(&self, skey: &str, reply: &Record) -> Result<()> {
        *self.seen() = None;
        let uri = self.uri(skey).await?;
        let index = self.index();
        let (entry, (_, info)) = tokio::try_join!(index.entry(skey, &uri), self.info(skey))?;
        self.put_message(&uri, reply).await?;
        self.index().enter(&Conversation { used: clock::tid(None), ..described(skey, uri, &info) }, entry).await;
        Ok(())
    }

    async fn touch(&self, skey: &str) -> Result<()> {
        let conversation = Conversation { used: clock::tid(None), ..self.conversation(skey).await? };
        if let Ok(entry) = self.index().entry(skey, &conversation.uri).await {
            self.index().enter(&conversation, entry).await;
        }
        Ok(())
    }
}

#[async_trait]
impl RecordStore for Repo {
    async fn create(&self, skey: &str, created_at: &str) -> Result<Conversation> {
        match self.spaces().create_space(SPACE_TYPE, skey).await? {
            Some(uri) => self.keep_uri(skey, &uri).await?,
            None => match self.conversation(skey).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => return found,
            },
        }
        let (uri, info) = (self.uri(skey).await?, json!({"$type": INFO, "createdAt": created_at}));
        self.spaces().put_record(&uri, INFO, INFO_KEY, &info).await??;
        self.session.atproto.emptied.invalidate(&uri);
        let conversation = described(skey, uri, &info);
        self.index().enter(&conversation, None).await;
        Ok(conversation)
    }

    async fn list(&self, order: Recency, before: Option<&str>, limit: usize) -> Result<Vec<Conversation>> {
        let mut all = listing::conversations(self).await?;
        all.retain(|conversation| before.is_none_or(|before| *order.cursor(conversation) < *before));
        all.sort_by_cached_key(|conversation| Reverse(order.cursor(conversation)));
        all.truncate(limit);
        Ok(all)
    }

    async fn conversation(&self, skey: &str) -> Result<Conversation> {
        let (uri, info) = self.info(skey).await?;
        Ok(described(skey, uri, &info))
    }

    async fn uri(&self, skey: &str) -> Result<String> {
        if !clock::is_tid(skey) {
            return Err(Error::not_found("conversation"));
        }
        let find = sql!("SELECT uri FROM spaces WHERE owner = $1 AND skey = $2", self.session.did, skey);
        let kept = self.session.atproto.store.catalog().first(find).await?;
        Ok(kept.map_or_else(|| conversation_uri(&self.session.did, skey), |(uri,): (String,)| uri))
    }

    async fn set_title(&self, skey: &str, title: &str, source: TitleSource) -> Result<()> {
        let (uri, mut info) = self.info(skey).await?;
        info["title"] = title.into();
        info["titleSource"] = if source == TitleSource::User { "user" } else { "generated" }.into();
        self.spaces().put_record(&uri, INFO, INFO_KEY, &info).await??;
        let awaits_reply = self.just_seen(skey, |seen| {
            seen.info = info;
            seen.messages.iter().flatten().any(is_pending)
        });
        if awaits_reply == Some(true) { Ok(()) } else { self.touch(skey).await }
    }

    async fn set_head(&self, skey: &str, head: Option<&str>) -> Result<()> {
        let (uri, mut info) = self.info(skey).await?;
        match (head, info.as_object_mut()) {
            (None, Some(fields)) => drop(fields.remove("head")),
            _ => info["head"] = head.into(),
        }
        self.spaces().put_record(&uri, INFO, INFO_KEY, &info).await??;
        self.just_seen(skey, |seen| seen.info = info);
        Ok(())
    }

    async fn sharing(&self, skey: &str) -> Result<Sharing> {
        sharing::of(&self.spaces(), &self.info(skey).await?.0).await
    }

    async fn share(&self, skey: &str, sharing: &Sharing) -> Result<()> {
        sharing::set(&self.spaces(), &self.info(skey).await?.0, sharing).await
    }

    async fn delete(&self, skey: &str) -> Result<()> {
        let (uri, _) = &self.info(skey).await?;
        *self.seen() = None;
        let drafted = self.blobs().unsent_in(uri).await;
        match self.spaces().delete_space(uri).await? {
            Err(refusal) if refusal.lacks_scope() => self.empty(uri).await?,
            answer => drop(answer?),
        }
        self.blobs().upload_again(drafted).await;
        self.index().remove_entry(skey, uri).await
    }

    /// The PDS deletes a blob with the last record that refers to it.
    async fn delete_messages(&self, skey: &str, removal: &Removal) -> Result<()> {
        let (uri, _) = &self.info(skey).await?;
        *self.seen() = None;
        let (deleted, kept): (Vec<Record>, Vec<Record>) =
            self.messages(skey).await?.into_iter().partition(|record| removal.rkeys.contains(&record.rkey));
        let gone = Gone::with_messages(deleted.iter().map(|it| &it.value), kept.iter().map(|it| &it.value));
        for before in kept {
            let mut after = before.clone();
            gone.take_out_of(&mut after.value);
            if after.value.parent.as_ref().is_some_and(|parent| removal.rkeys.contains(parent)) {
                after.value.parent.clone_from(&removal.parent);
            }
            if after != before {
                self.put_message(uri, &after).await?;
            }
        }
        let drafted = self.blobs().unsent_in(uri).await;
        for Record { rkey, .. } in deleted {
            self.spaces().delete_record(uri, MESSAGE, &rkey).await?;
        }
        self.blobs().upload_again(drafted).await;
        if let Some(title) = &removal.title {
            self.set_title(skey, title, TitleSource::Generated).await?;
        }
        self.set_head(skey, removal.head.as_deref()).await
    }

    async fn messages(&self, skey: &str) -> Result<Vec<Record>> {
        if let Some(messages) = self.just_seen(skey, |seen| seen.messages.clone()).flatten() {
            return Ok(messages);
        }
        let listed = self.spaces().list_records(&self.info(skey).await?.0, MESSAGE).await?;
        let mut all: Vec<Record> =
            listed.into_iter().map(|(rkey, record)| Record { rkey, value: message_of(&record) }).collect();
        all.sort_by(|a, b| a.rkey.cmp(&b.rkey));
        all.dedup_by(|a, b| a.rkey == b.rkey);
        Ok(all)
    }

    /// A send begins with this, and goes on with what it has read.
    async fn extent(&self, skey: &str) -> Result<(usize, Option<String>)> {
        let all = self.messages(skey).await?;
        let extent = (all.len(), all.iter().map(|record| record.rkey.clone()).max_by(|a, b| by_age(a).cmp(&by_age(b))));
        self.just_seen(skey, |seen| seen.messages = Some(all).filter(|all| !all.iter().any(is_pending)));
        Ok(extent)
    }

    async fn message(&self, skey: &str, rkey: &str) -> Result<Message> {
        let is_key =
            (1..=512).contains(&rkey.len()) && rkey.bytes().all(|b| b.is_ascii_alphanumeric() || b"._:~-".contains(&b));
        let found = if is_key { self.spaces().get_record(&self.uri(skey).await?, MESSAGE, rkey).await? } else { None };
        found.as_ref().map(message_of).ok_or_else(|| Error::not_found("message"))
    }

    async fn put(&self, skey: &str, records: &[Record]) -> Result<()> {
        if let [reply] = records
            && reply.value.role == Role::Assistant
            && !is_pending(reply)
        {
            return self.put_reply(skey, reply).await;
        }
        let (uri, _) = self.info(skey).await?;
        for record in records {
            self.put_message(&uri, record).await?;
            self.just_seen(skey, |seen| {
                let Some(messages) = &mut seen.messages else { return };
                messages.retain(|other| other.rkey != record.rkey);
                messages.insert(messages.partition_point(|other| other.rkey < record.rkey), record.clone());
            });
        }
        // The index hears of a turn when it ends.
        if records.last().is_some_and(is_pending) { Ok(()) } else { self.touch(skey).await }
    }
}
