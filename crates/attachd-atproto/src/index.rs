//! The index in a user's settings space, by which scn-chat lists conversations and so does attachd.

use std::collections::HashMap;

use attachd_core::{Error, Result};
use attachd_store::{Conversation, RecordStore, clock, unless_gone};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{
    Repo,
    records::AT_ONCE,
    scope::{self, SETTINGS_TYPE},
};

const ENTRY: &str = "network.sharedcomputer.chat.conversationRef";
const SETTINGS_KEY: &str = "self";

/// An entry that another app wrote has no `createdAt`.
fn listed(skey: String, uri: String, entry: &Value) -> Conversation {
    let text = |field: &str| entry[field].as_str().map(str::to_owned);
    Conversation {
        title: text("title"),
        created_at: text("createdAt").unwrap_or_else(|| clock::rfc3339(clock::time_of(&skey))),
        used: entry["updatedAt"].as_str().and_then(clock::tid_at).unwrap_or_else(|| skey.clone()),
        instructions: None,
        head: None,
        is_known_as_shared: false,
        skey,
        uri,
    }
}

impl Repo {
    /// The settings space's URI, in the form of a conversation's. Nothing, if the session may not use it.
    async fn index_beside(&self, conversation_uri: &str) -> Result<Option<String>> {
        let is_granted = scope::grants(&self.credentials().await?.grant.scope, &self.did, SETTINGS_TYPE);
        let base = conversation_uri.rsplitn(3, '/').nth(2).filter(|_| is_granted);
        Ok(base.map(|base| format!("{base}/{SETTINGS_TYPE}/{SETTINGS_KEY}")))
    }

    pub(super) async fn entry(&self, skey: &str, uri: &str) -> Result<Option<Value>> {
        let Some(index) = self.index_beside(uri).await? else { return Ok(None) };
        Ok(self.get_record(&index, ENTRY, skey).await?.filter(Value::is_object))
    }

    /// Writes an entry over the `earlier` one, whose tags stay. A failure is only logged: a listing mends it.
    pub(super) async fn enter(&self, conversation: &Conversation, earlier: Option<Value>) {
        let Conversation { skey, uri, title, created_at, used, .. } = conversation;
        let is_new = earlier.is_none();
        let mut entry = earlier.unwrap_or_else(|| json!({"$type": ENTRY, "createdAt": created_at}));
        entry["conversation"] = uri.as_str().into();
        entry["updatedAt"] = clock::rfc3339(clock::time_of(used)).into();
        if let Some(title) = title {
            entry["title"] = title.as_str().into();
        }
        let written = async {
            let Some(index) = self.index_beside(uri).await? else { return Ok(()) };
            if is_new && !self.atproto.indexed.contains_key(&self.did) {
                self.create_space(SETTINGS_TYPE, SETTINGS_KEY).await?;
                self.atproto.indexed.insert(self.did.clone(), ());
            }
            self.put_record(&index, ENTRY, skey, &entry).await??;
            Ok::<_, Error>(())
        };
        if let Err(error) = written.await {
            tracing::warn!(kind = ?error.kind(), "a conversation was not entered in its user's index");
        }
    }

    pub(super) async fn remove_entry(&self, skey: &str, uri: &str) -> Result<()> {
        let Some(index) = self.index_beside(uri).await? else { return Ok(()) };
        unless_gone(self.delete_record(&index, ENTRY, skey).await).map(drop)
    }

    /// Every conversation. One that the index lacks is read, and entered.
    pub(super) async fn conversations(&self) -> Result<Vec<Conversation>> {
        let spaces = self.list_spaces().await?;
        let Some(any) = spaces.first() else { return Ok(Vec::new()) };
        let entries: HashMap<String, Value> = match self.index_beside(any).await? {
            Some(index) => unless_gone(self.list_records(&index, ENTRY).await)?.into_iter().flatten().collect(),
            None => HashMap::new(),
        };
        let entries = &entries;
        let find = |uri: String| async move {
            let skey = uri.rsplit('/').next().unwrap_or_default().to_owned();
            if !clock::is_tid(&skey) {
                return Ok(None);
            }
            if self.uri(&skey).await? != uri {
                self.keep_uri(&skey, &uri).await?;
            }
            match entries.get(&skey) {
                Some(entry) => Ok(Some(listed(skey, uri, entry))),
                None => self.discover(&skey, uri).await,
            }
        };
        let found = stream::iter(spaces).map(find).buffered(AT_ONCE);
        found.try_filter_map(|found| std::future::ready(Ok(found))).try_collect().await
    }

    async fn discover(&self, skey: &str, uri: String) -> Result<Option<Conversation>> {
        if self.atproto.emptied.contains_key(&uri) {
            return Ok(None);
        }
        let found = unless_gone(self.conversation(skey).await)?;
        match &found {
            Some(conversation) => self.enter(conversation, None).await,
            None => self.atproto.emptied.insert(uri, ()),
        }
        Ok(found)
    }
}
