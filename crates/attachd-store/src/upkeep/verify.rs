//! Checking that the store holds what the catalog says. It changes nothing, and is safe beside a server.

use attachd_core::{ErrorKind, Message, Part, Result};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{Added, Owned, Store, Users, blobs::Holder, catalog::from_json, sql};

const PAGE: i64 = 500;
const AT_ONCE: usize = 8;

/// What has been checked so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Verified {
    pub blobs: u64,
    pub bytes: u64,
    pub messages: u64,
    pub faults: u64,
}

/// Hears of each fault, and of progress without one.
type Report<'a> = &'a (dyn Fn(Verified, Option<&str>) + Sync);

struct Check<'a> {
    owner: Owned,
    so_far: Verified,
    report: Report<'a>,
}

/// A blob that must have its bytes.
pub(super) struct ReadyBlob {
    pub(super) cid: String,
    size: u64,
}

/// Hashes every blob again, and checks every message, collection, reference and quota.
pub async fn verify(store: &Store, report: Report<'_>) -> Result<Verified> {
    let mut so_far = Verified::default();
    for user in Users::of(store).all().await? {
        let mut check = Check { owner: store.owned_by(&user.did), so_far, report };
        check.blobs().await?;
        check.messages().await?;
        check.responses().await?;
        check.collections().await?;
        check.references().await?;
        so_far = check.so_far;
    }
    Ok(so_far)
}

/// A page of a user's blobs whose CIDs sort after `after`.
pub(super) async fn ready_blobs(owner: &Owned, after: &str) -> Result<Vec<ReadyBlob>> {
    let page = "SELECT cid, size FROM blobs WHERE owner = $1 AND cid > $2 AND state = 'ready' ORDER BY cid LIMIT $3";
    let rows: Vec<(String, i64)> = owner.db().all(sql!(page, owner.did, after, PAGE)).await?;
    Ok(rows.into_iter().map(|(cid, size)| ReadyBlob { cid, size: size as u64 }).collect())
}

async fn fault_in(owner: &Owned, cid: &str) -> Result<Option<String>> {
    let objects = &owner.store.objects;
    let fault = match owner.blobs().hash(&owner.blobs().key(&cid)).await {
        Ok(found) if found.to_string() == cid => return Ok(None),
        Ok(_) => "is damaged: its bytes hash to another CID".to_owned(),
        Err(error) if error.kind() == ErrorKind::NotFound => "is missing".to_owned(),
        Err(error) => {
            objects.ping().await?;
            format!("is damaged, or cannot be read: {error}")
        }
    };
    // A sweep may have taken it meanwhile.
    let still = sql!("SELECT size FROM blobs WHERE owner = $1 AND cid = $2 AND state = 'ready'", owner.did, cid);
    Ok(owner.db().first::<(i64,)>(still).await?.map(|_| format!("blob {cid} {fault}")))
}

impl Check<'_> {
    fn found(&mut self, fault: &str) {
        self.so_far.faults += 1;
        (self.report)(self.so_far, Some(&format!("{}: {fault}", self.owner.did)));
    }

    async fn blobs(&mut self) -> Result<()> {
        let owner = &self.owner.clone();
        let mut after = String::new();
        loop {
            let page = ready_blobs(owner, &after).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = last.cid.clone();
            let check = |blob: ReadyBlob| async move { fault_in(owner, &blob.cid).await.map(|fault| (blob, fault)) };
            let mut checked = stream::iter(page).map(check).buffered(AT_ONCE);
            while let Some((blob, fault)) = checked.try_next().await? {
                self.so_far.blobs += 1;
                self.so_far.bytes += blob.size;
                (self.report)(self.so_far, None);
                if let Some(fault) = fault {
                    self.found(&fault);
                }
            }
        }
    }

    async fn messages(&mut self) -> Result<()> {
        let page = "SELECT skey, rkey, record FROM messages WHERE owner = $1 AND (skey, rkey) > ($2, $3)
                    ORDER BY skey, rkey LIMIT $4";
        let mut last_skey = String::new();
        let mut last_rkey = String::new();
        loop {
            let rows: Vec<(String, String, String)> =
                self.owner.db().all(sql!(page, self.owner.did, last_skey, last_rkey, PAGE)).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for (skey, rkey, record) in rows {
                self.message(&skey, &rkey, &record).await?;
                last_skey = skey;
                last_rkey = rkey;
            }
        }
    }

    async fn message(&mut self, skey: &str, rkey: &str, record: &str) -> Result<()> {
        self.so_far.messages += 1;
        let messages = from_json::<Message>(record).map(|message| vec![message]);
        self.attachments(skey, &format!("message {skey}/{rkey}"), messages).await
    }

    async fn responses(&mut self) -> Result<()> {
        let next = "SELECT id, skey, added FROM responses WHERE owner = $1 AND id > $2 ORDER BY id LIMIT 1";
        let mut last = String::new();
        while let Some((id, skey, added)) = self.owner.db().first(sql!(next, self.owner.did, last)).await? {
            let (skey, added): (String, String) = (skey, added);
            let messages = from_json::<Added>(&added).map(|added| added.messages.into_values().collect());
            self.attachments(&skey, &format!("response {id}"), messages).await?;
            last = id;
        }
        Ok(())
    }

    /// Checks that the conversation `skey` holds the blobs of `messages`, which are the record called `what`.
    async fn attachments(&mut self, skey: &str, what: &str, messages: Result<Vec<Message>>) -> Result<()> {
        let unheld = "SELECT skey FROM conversations WHERE owner = $1 AND skey = $2
                      AND NOT EXISTS (SELECT 1 FROM refs WHERE owner = $1 AND cid = $3 AND holder = $4)";
        let Ok(messages) = messages else {
            self.found(&format!("{what} is damaged"));
            return Ok(());
        };
        for blob in messages.iter().flat_map(|message| &message.parts).flat_map(Part::blobs) {
            let unheld = sql!(unheld, self.owner.did, skey, blob.cid, Holder::Conversation(skey).key());
            if self.owner.db().first::<(String,)>(unheld).await?.is_some() {
                self.found(&format!("{what} has lost blob {}", blob.cid));
            }
        }
        Ok(())
    }

    async fn collections(&mut self) -> Result<()> {
        let unheld = "SELECT collection, cid FROM (
                          SELECT collection, cid, 'item:' || collection || ':' || CAST(file AS TEXT) AS key FROM items
                          UNION ALL SELECT collection, cid, 'segment:' || id FROM segments
                      ) AS needed WHERE collection IN (SELECT id FROM collections WHERE owner = $1)
                      AND NOT EXISTS (SELECT 1 FROM refs WHERE owner = $1 AND cid = needed.cid AND holder = key)";
        for (collection, cid) in self.owner.db().all::<(String, String)>(sql!(unheld, self.owner.did)).await? {
            self.found(&format!("collection {collection} has lost blob {cid}"));
        }
        Ok(())
    }

    async fn references(&mut self) -> Result<()> {
        let Owned { store, did } = self.owner.clone();
        let dangling = "SELECT holder, cid FROM refs LEFT JOIN blobs USING (owner, cid)
                        WHERE owner = $1 AND COALESCE(state, '') <> 'ready'";
        for (holder, cid) in store.db.all::<(String, String)>(sql!(dangling, did)).await? {
            self.found(&format!("{holder} refers to blob {cid}, which is not stored"));
        }
        let usage = "SELECT used_bytes, (SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM blobs WHERE owner = $1)
                     FROM users WHERE did = $1";
        if let Some((counted, held)) = store.db.first::<(i64, i64)>(sql!(usage, did)).await?
            && counted != held
        {
            self.found(&format!("the quota counts {counted} bytes, and the blobs have {held}"));
        }
        Ok(())
    }
}
