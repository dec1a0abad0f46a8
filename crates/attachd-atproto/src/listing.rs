//! A user's conversations: their spaces, as the index describes them.

use attachd_core::Result;
use attachd_store::{Conversation, RecordStore, clock, unless_gone};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{Repo, records::AT_ONCE};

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

/// Every conversation. One that the index lacks is read, and entered.
pub(super) async fn conversations(repo: &Repo) -> Result<Vec<Conversation>> {
    let spaces = repo.spaces().list_spaces().await?;
    let Some(any) = spaces.first() else { return Ok(Vec::new()) };
    let entries = &repo.index().entries(any).await?;
    let find = |uri: String| async move {
        let skey = uri.rsplit('/').next().unwrap_or_default().to_owned();
        if !clock::is_tid(&skey) {
            return Ok(None);
        }
        if repo.uri(&skey).await? != uri {
            repo.keep_uri(&skey, &uri).await?;
        }
        match entries.get(&skey) {
            Some(entry) => Ok(Some(listed(skey, uri, entry))),
            None => discover(repo, &skey, uri).await,
        }
    };
    let found = stream::iter(spaces).map(find).buffered(AT_ONCE);
    found.try_filter_map(|found| std::future::ready(Ok(found))).try_collect().await
}

async fn discover(repo: &Repo, skey: &str, uri: String) -> Result<Option<Conversation>> {
    if repo.session.atproto.emptied.contains_key(&uri) {
        return Ok(None);
    }
    let found = unless_gone(repo.conversation(skey).await)?;
    match &found {
        Some(conversation) => repo.index().enter(conversation, None).await,
        None => repo.session.atproto.emptied.insert(uri, ()),
    }
    Ok(found)
}
