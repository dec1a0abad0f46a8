//! The index in a user's settings space, by which scn-chat lists conversations and so does attachd.

use std::collections::HashMap;

use attachd_core::{Error, Result};
use attachd_store::{Conversation, clock, unless_gone};
use serde_json::{Value, json};

use super::{
    Session, Spaces,
    scope::{self, SETTINGS_TYPE},
};

const ENTRY: &str = "network.sharedcomputer.chat.conversationRef";
const SETTINGS_KEY: &str = "self";

pub(super) struct Index<'a>(pub(super) &'a Session);

impl Index<'_> {
    /// The settings space's URI, in the form of a conversation's. Nothing, if the session may not use it.
    async fn index_beside(&self, conversation_uri: &str) -> Result<Option<String>> {
        let is_granted = scope::grants(&self.0.credentials().await?.grant.scope, &self.0.did, SETTINGS_TYPE);
        let base = conversation_uri.rsplitn(3, '/').nth(2).filter(|_| is_granted);
        Ok(base.map(|base| format!("{base}/{SETTINGS_TYPE}/{SETTINGS_KEY}")))
    }

    pub(super) async fn entry(&self, skey: &str, uri: &str) -> Result<Option<Value>> {
        let Some(index) = self.index_beside(uri).await? else { return Ok(None) };
        Ok(Spaces(self.0).get_record(&index, ENTRY, skey).await?.filter(Value::is_object))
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
            if is_new && !self.0.atproto.indexed.contains_key(&self.0.did) {
                Spaces(self.0).create_space(SETTINGS_TYPE, SETTINGS_KEY).await?;
                self.0.atproto.indexed.insert(self.0.did.clone(), ());
            }
            Spaces(self.0).put_record(&index, ENTRY, skey, &entry).await??;
            Ok::<_, Error>(())
        };
        if let Err(error) = written.await {
            tracing::warn!(kind = ?error.kind(), "a conversation was not entered in its user's index");
        }
    }

    pub(super) async fn remove_entry(&self, skey: &str, uri: &str) -> Result<()> {
        let Some(index) = self.index_beside(uri).await? else { return Ok(()) };
        unless_gone(Spaces(self.0).delete_record(&index, ENTRY, skey).await).map(drop)
    }

    /// Every entry by its key, given the URI of any conversation.
    pub(super) async fn entries(&self, uri: &str) -> Result<HashMap<String, Value>> {
        let Some(index) = self.index_beside(uri).await? else { return Ok(HashMap::new()) };
        Ok(unless_gone(Spaces(self.0).list_records(&index, ENTRY).await)?.into_iter().flatten().collect())
    }
}
