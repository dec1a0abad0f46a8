//! Checking that the store holds what the catalog says. It changes nothing, and is safe beside a server.

use attachd_core::{Cid, ErrorKind, Message, Result};
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use crate::{Owned, Store, catalog::sql, from_json, refs::Holder};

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
    owned: Owned,
    so_far: Verified,
    report: Report<'a>,
}

impl Store {
    /// Hashes every blob again, and checks every message, reference and quota.
    pub async fn verify(&self, report: Report<'_>) -> Result<Verified> {
        let mut so_far = Verified::default();
        for user in self.users().await? {
            let mut check = Check { owned: self.owned_by(&user.did), so_far, report };
            check.blobs().await?;
            check.messages().await?;
            check.references().await?;
            so_far = check.so_far;
        }
        Ok(so_far)
    }
}

impl Owned {
    /// A page of the CIDs and sizes of the blobs that must have their bytes.
    pub(crate) async fn ready_blobs(&self, after: &str) -> Result<Vec<(String, i64)>> {
        let page =
            "SELECT cid, size FROM blobs WHERE owner = $1 AND cid > $2 AND state = 'ready' ORDER BY cid LIMIT $3";
        self.store.db.all(sql!(page, self.did, after, PAGE)).await
    }

    async fn fault_in(&self, cid: &str) -> Result<Option<String>> {
        let hashed = async {
            let body = self.store.objects.read_all(&self.key(&cid)).await?;
            body.try_fold(Sha256::new(), async |hasher, chunk| Ok(hasher.chain_update(chunk))).await
        };
        let fault = match hashed.await {
            Ok(hasher) if Cid::from_sha256(hasher.clone().finalize().into()).to_string() == cid => return Ok(None),
            Ok(_) => "is damaged: its bytes hash to another CID".to_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => "is missing".to_owned(),
            Err(error) => {
                self.store.objects.ping().await.map(|()| format!("is damaged, or cannot be read: {error}"))?
            }
        };
        // A sweep may have taken it meanwhile.
        let still = sql!("SELECT size FROM blobs WHERE owner = $1 AND cid = $2 AND state = 'ready'", self.did, cid);
        Ok(self.store.db.first::<(i64,)>(still).await?.map(|_| format!("blob {cid} {fault}")))
    }
}

impl Check<'_> {
    fn found(&mut self, fault: &str) {
        self.so_far.faults += 1;
        (self.report)(self.so_far, Some(&format!("{}: {fault}", self.owned.did)));
    }

    async fn blobs(&mut self) -> Result<()> {
        let (owned, mut after) = (&self.owned.clone(), String::new());
        loop {
            let page = owned.ready_blobs(&after).await?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = last.clone();
            let check = |(cid, size): (String, i64)| async move {
                owned.fault_in(&cid).await.map(|fault| (size as u64, fault))
            };
            let mut checked = stream::iter(page).map(check).buffered(AT_ONCE);
            while let Some((size, fault)) = checked.try_next().await? {
                (self.so_far.blobs, self.so_far.bytes) = (self.so_far.blobs + 1, self.so_far.bytes + size);
                (self.report)(self.so_far, None);
                fault.iter().for_each(|fault| self.found(fault));
            }
        }
    }

    async fn messages(&mut self) -> Result<()> {
        let Owned { store, did } = self.owned.clone();
        let page = "SELECT skey, rkey, record FROM messages WHERE owner = $1 AND (skey, rkey) > ($2, $3) ORDER BY skey, rkey LIMIT $4";
        let unheld = "SELECT skey FROM conversations WHERE owner = $1 AND skey = $2
                      AND NOT EXISTS (SELECT 1 FROM refs WHERE owner = $1 AND cid = $3 AND holder = $4)";
        let mut after = (String::new(), String::new());
        loop {
            let rows: Vec<(String, String, String)> = store.db.all(sql!(page, did, after.0, after.1, PAGE)).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for (skey, rkey, record) in rows {
                self.so_far.messages += 1;
                let message = from_json::<Message>(&record)
                    .inspect_err(|_| self.found(&format!("message {skey}/{rkey} is damaged")));
                for part in message.iter().flat_map(|message| &message.parts) {
                    for blob in
                        part.attachment().map(|(blob, _)| blob).into_iter().chain(part.extracted().map(|it| &it.text))
                    {
                        if store
                            .db
                            .first::<(String,)>(sql!(unheld, did, skey, blob.cid, Holder::Conversation(&skey).key()))
                            .await?
                            .is_some()
                        {
                            self.found(&format!("message {skey}/{rkey} has lost blob {}", blob.cid));
                        }
                    }
                }
                after = (skey, rkey);
            }
        }
    }

    async fn references(&mut self) -> Result<()> {
        let Owned { store, did } = self.owned.clone();
        let dangling = "SELECT holder, cid FROM refs LEFT JOIN blobs USING (owner, cid) WHERE owner = $1 AND COALESCE(state, '') <> 'ready'";
        for (holder, cid) in store.db.all::<(String, String)>(sql!(dangling, did)).await? {
            self.found(&format!("{holder} refers to blob {cid}, which is not stored"));
        }
        let usage = "SELECT used_bytes, (SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM blobs WHERE owner = $1) FROM users WHERE did = $1";
        if let Some((counted, held)) =
            store.db.first::<(i64, i64)>(sql!(usage, did)).await?.filter(|(counted, held)| counted != held)
        {
            self.found(&format!("the quota counts {counted} bytes, and the blobs have {held}"));
        }
        Ok(())
    }
}
