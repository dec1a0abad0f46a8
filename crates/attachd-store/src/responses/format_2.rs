//! Format 2 kept a response as a blob with its whole history, which the one message of its conversation held.

use std::collections::{HashMap, HashSet};

use attachd_core::{Cid, Error, Message, ModelRef, Part, Result};
use attachd_limits::collect;
use serde::Deserialize;
use serde_json::Value;

use super::{Added, NewResponse, Quote, Shown};
use crate::{
    FileUse, Owned, Store,
    catalog::{from_json, to_json},
    clock,
    deletion::Contents,
    sql, unless_gone,
};

/// The tools that the server ran in that format. Any other output is the caller's own.
const OWN_TOOLS: [&str; 5] = ["read_file", "search_files", "compare_files", "view_page", "run_python"];

/// Its replies do not name their model.
const PREVIEW_START: &str = "This is attachd's `preview` model.";

#[derive(Deserialize)]
struct Stored {
    response: Value,
    input_items: Vec<Value>,
    thread: Thread,
}

#[derive(Deserialize)]
struct Thread {
    history: Vec<Message>,
    system: Vec<String>,
    carried: serde_json::Map<String, Value>,
    file_ids: HashMap<Cid, String>,
}

/// Makes each such response the first of a chain. One whose blob is not here is left for a store that has it.
pub(crate) async fn move_out_of_blobs(store: &Store) -> Result<()> {
    let all = sql!("SELECT owner, skey, created_at FROM conversations WHERE door = 'responses' AND length > 0");
    let all: Vec<(String, String, String)> = store.db.all(all).await?;
    for (owner, id, created_at) in &all {
        let created_at = clock::tid_at(created_at).map_or_else(clock::now, |key| clock::time_of(&key));
        let owner = store.owned_by(&owner.parse()?);
        let moved = unless_gone(move_one(&owner, id, created_at).await);
        if moved.as_ref().is_err_and(|error| error.retry_after().is_none()) {
            tracing::error!(response = id, "a stored response is damaged, and is left as it is");
            continue;
        }
        moved?;
        owner.collector().collect_released().await?;
    }
    if all.is_empty() { Ok(()) } else { store.db.scrub().await }
}

async fn move_one(owner: &Owned, id: &str, created_at: i64) -> Result<()> {
    let did = &owner.did;
    let find = sql!("SELECT record FROM messages WHERE owner = $1 AND skey = $2", did, id);
    let (record,): (String,) = owner.db().first(find).await?.ok_or_else(super::missing)?;
    let record: Message = from_json(&record)?;
    let (blob, _) = record.parts.first().and_then(Part::attachment).ok_or_else(super::missing)?;
    let stored = serde_json::from_slice(&collect(owner.blobs().read(blob).await?).await?);
    let stored: Stored = stored.map_err(|_| Error::internal("A stored record is damaged."))?;

    let mut tx = owner.begin().await?;
    // Another node may have been first.
    if tx.run(sql!("DELETE FROM messages WHERE owner = $1 AND skey = $2", did, id)).await? == 0 {
        return Ok(());
    }
    tx.run(sql!("UPDATE conversations SET length = 0 WHERE owner = $1 AND skey = $2", did, id)).await?;
    owner.responses().insert(&mut tx, stored.into_new(id), created_at).await?;
    Contents::of(did, id).release_unused(&mut tx, [blob.cid]).await?;
    tx.commit().await
}

impl Stored {
    fn into_new(mut self, id: &str) -> NewResponse {
        let Thread { mut history, system, carried, file_ids } = self.thread;
        history.iter_mut().for_each(mark_callers_outputs);
        let is_preview = self.response["model"] == "preview";
        for reply in history.iter_mut().filter(|message| message.text().starts_with(PREVIEW_START)) {
            reply.model = Some(ModelRef::new("preview", "preview"));
        }
        for item in self.input_items.iter_mut().filter_map(Value::as_object_mut) {
            item.retain(|key, _| key != "encrypted_content" && key != "outputs");
        }
        let mut places = vec!["outputs/0/logs", "encrypted_content"];
        places.extend(is_preview.then_some("content/0/text"));
        let items = 0..self.response["output"].as_array().map_or(0, Vec::len);
        let pointers = items.flat_map(|item| places.iter().map(move |place| format!("/output/{item}/{place}")));
        let quotes = pointers.filter(|at| self.response.pointer(at).is_some()).map(|at| Quote { at, sources: None });
        let files = history.iter().flat_map(|message| &message.parts).filter_map(Part::attachment);
        NewResponse {
            collections: Vec::new(),
            id: id.to_owned(),
            previous: None,
            carried: (!carried.is_empty()).then(|| to_json(&carried)),
            state_from: files.map(|(blob, _)| blob.cid).collect(),
            uses: file_ids.iter().filter_map(|(cid, id)| Some(FileUse { file: id.parse().ok()?, cid: *cid })).collect(),
            added: Added { messages: history.into_iter().enumerate().collect(), system, file_ids },
            shown: Shown { quotes: quotes.collect(), response: self.response },
            input_items: self.input_items,
        }
    }
}

fn mark_callers_outputs(message: &mut Message) {
    let mut callers = HashSet::new();
    for part in &mut message.parts {
        match part {
            Part::ToolCall(call) if !OWN_TOOLS.contains(&call.tool.as_str()) => callers.extend([call.call_id.clone()]),
            Part::ToolResult(result) if callers.contains(&result.call_id) => result.sources = Some(Vec::new()),
            _ => {}
        }
    }
}
