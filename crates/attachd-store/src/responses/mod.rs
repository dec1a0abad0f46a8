//! Stored responses. Each holds only what it adds to the one before it.

mod format_2;
mod removal;

use std::collections::{BTreeMap, HashMap};

use attachd_core::{Cid, Error, Message, Result};
use attachd_limits::make_room_for;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::{
    format_2::move_out_of_blobs,
    removal::{drawn_on, end_old_responses, forget},
};
use crate::{
    FileUse, Owned,
    catalog::{Sql, Tx, from_json, to_json},
    clock, collections,
    conversations::in_batches,
    deletion::{Contents, Gone, OUTPUT_NOTE, PREVIEW_NOTE},
    sql,
};

/// What a response adds to its chain. It is stored as JSON, so a new field needs a default.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Added {
    /// By their places in the history. One whose place an earlier response has filled gives that further parts.
    pub messages: BTreeMap<usize, Message>,
    /// The system's messages.
    pub system: Vec<String>,
    /// The id by which the caller knows each file.
    pub file_ids: HashMap<Cid, String>,
}

/// A response as its caller was sent it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub response: Value,
    pub quotes: Vec<Quote>,
}

/// A string of [`Shown::response`] that came from files.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// A JSON pointer.
    pub at: String,
    /// `None` if it may be from any file of the chain.
    pub sources: Option<Vec<Cid>>,
}

pub struct NewResponse {
    pub id: String,
    pub previous: Option<String>,
    pub shown: Shown,
    pub input_items: Vec<Value>,
    pub added: Added,
    /// What a turn needs to go on from a message, as JSON. It goes when any file of the chain does.
    pub carried: Option<String>,
    /// The files that `carried` came from.
    pub state_from: Vec<Cid>,
    pub uses: Vec<FileUse>,
    /// The ids of those that it searched.
    pub collections: Vec<String>,
}

/// One response of a chain.
pub struct Link {
    pub added: Added,
    pub carried: Option<String>,
}

/// One user's.
pub struct Responses {
    pub(crate) owner: Owned,
}

fn missing() -> Error {
    Error::not_found("response")
}

impl Shown {
    fn sources(&self) -> impl Iterator<Item = Cid> {
        self.quotes.iter().flat_map(|quote| quote.sources.iter().flatten().copied())
    }

    fn take_out(&mut self, gone: &Gone) {
        for quote in self.quotes.extract_if(.., |quote| gone.is_among(quote.sources.as_deref())) {
            if let Some(quoted) = self.response.pointer_mut(&quote.at) {
                *quoted =
                    if quote.sources.is_none() && quote.at.ends_with("/text") { PREVIEW_NOTE } else { OUTPUT_NOTE }
                        .into();
            }
        }
    }
}

impl Responses {
    pub async fn put(&self, response: NewResponse) -> Result<()> {
        let mut tx = self.owner.begin().await?;
        let size = self.insert(&mut tx, response, clock::now()).await?;
        self.owner.check_quota_after(&mut tx, "This response", size).await?;
        tx.commit().await
    }

    /// Gives its size.
    async fn insert(&self, tx: &mut Tx, mut new: NewResponse, created_at: i64) -> Result<u64> {
        let did = &self.owner.did;
        let skey = self.chain_for(tx, &new).await?;
        for collection in &new.collections {
            collections::note_use(tx, did, &skey, collection).await?;
        }
        let gone = hold(&Contents::of(did, &skey), tx, &new).await?;
        if !gone.cids.is_empty() {
            new.added.messages.values_mut().for_each(|message| drop(gone.take_out_of(message)));
            new.shown.take_out(&gone);
            new.carried = None;
        }
        for file in &new.uses {
            tx.run(file.insert(did, &skey)).await?;
        }
        let (shown, input_items, added) = (to_json(&new.shown), to_json(&new.input_items), to_json(&new.added));
        let size = shown.len() + input_items.len() + added.len() + new.carried.as_ref().map_or(0, String::len);
        let insert = "INSERT INTO responses VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        tx.run(sql!(insert, did, new.id, skey, new.previous, created_at, size, shown, input_items, new.carried, added))
            .await?;
        Ok(size as u64)
    }

    /// The conversation of the chain that a response is to join or begin.
    async fn chain_for(&self, tx: &mut Tx, new: &NewResponse) -> Result<String> {
        let did = &self.owner.did;
        let Some(previous) = &new.previous else {
            let begin = "INSERT INTO conversations (owner, skey, door, created_at) VALUES ($1, $2, 'responses', $3)
                         ON CONFLICT DO NOTHING";
            tx.run(sql!(begin, did, new.id, clock::rfc3339(clock::now()))).await?;
            return Ok(new.id.clone());
        };
        let find = sql!("SELECT skey FROM responses WHERE owner = $1 AND id = $2", did, previous);
        let (skey,) = tx.first(find).await?.ok_or_else(|| Error::not_found("previous response"))?;
        Ok(skey)
    }

    /// Refuses a response that is deleted, or was made before `oldest`.
    pub async fn check(&self, id: &str, oldest: i64) -> Result<()> {
        let find = "SELECT id FROM responses WHERE owner = $1 AND id = $2 AND created_at >= $3 AND shown IS NOT NULL";
        self.text(sql!(find, self.owner.did, id, oldest)).await.map(drop)
    }

    pub async fn shown(&self, id: &str) -> Result<Value> {
        let find = "SELECT shown FROM responses WHERE owner = $1 AND id = $2 AND shown IS NOT NULL";
        Ok(from_json::<Shown>(&self.text(sql!(find, self.owner.did, id)).await?)?.response)
    }

    pub async fn input_items(&self, id: &str) -> Result<Vec<Value>> {
        let find = "SELECT input_items FROM responses WHERE owner = $1 AND id = $2 AND shown IS NOT NULL";
        from_json(&self.text(sql!(find, self.owner.did, id)).await?)
    }

    async fn text(&self, find: Sql) -> Result<String> {
        Ok(self.owner.db().first::<(String,)>(find).await?.ok_or_else(missing)?.0)
    }

    /// A response and those that it goes on from, newest first. Only a few are held at a time.
    pub async fn chain(&self, id: &str) -> Result<BoxStream<'static, Result<Link>>> {
        let find = "WITH RECURSIVE chain (id, previous, size, depth) AS (
                        SELECT id, previous, size, 0 FROM responses WHERE owner = $1 AND id = $2
                        UNION ALL SELECT earlier.id, earlier.previous, earlier.size, depth + 1
                        FROM chain JOIN responses AS earlier ON earlier.owner = $1 AND earlier.id = chain.previous
                    ) SELECT id, size FROM chain ORDER BY depth";
        let sizes: Vec<(String, i64)> = self.owner.db().all(sql!(find, self.owner.did, id)).await?;
        make_room_for(sizes.iter().map(|(_, size)| *size as u64).max().unwrap_or(0)).await?;
        let owner = self.owner.clone();
        let batches = stream::iter(in_batches(sizes)).then(move |ids| links(owner.clone(), ids));
        Ok(batches.map_ok(|links| stream::iter(links).map(Ok)).try_flatten().boxed())
    }
}

/// Has the chain hold a response's files, and gives those that were deleted while it was written.
async fn hold(chain: &Contents<'_>, tx: &mut Tx, new: &NewResponse) -> Result<Gone> {
    let mut gone = Gone::default();

    let drawn_on = new.shown.sources().chain(new.state_from.iter().copied()).collect();
    for message in new.added.messages.values() {
        gone.cids.extend(chain.hold_unless_deleted(tx, message).await?.cids);
    }
    gone.cids.extend(chain.no_longer_held(tx, drawn_on).await?);
    Ok(gone)
}

/// In the order of `ids`.
async fn links(owner: Owned, ids: Vec<String>) -> Result<Vec<Link>> {
    let find = Sql::among("SELECT id, added, carried FROM responses WHERE owner = $1 AND id IN", 1, ids.len());
    let rows: Vec<(String, String, Option<String>)> =
        owner.db().all(ids.iter().fold(find.bind(&owner.did), Sql::bind)).await?;
    let mut rows: HashMap<_, _> = rows.into_iter().map(|(id, added, carried)| (id, (added, carried))).collect();
    let link = |id: &String| {
        let (added, carried) = rows.remove(id).ok_or_else(missing)?;
        Ok(Link { added: from_json(&added)?, carried })
    };
    ids.iter().map(link).collect()
}
