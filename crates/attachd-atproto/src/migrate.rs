//! Moving a local user's conversations to a PDS. Each step can be done again, so a run that was cut
//! off is resumed by running it again.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use attachd_core::{BlobRef, BlobStore, Cid, Error, ErrorKind, MediaType, Message, Part, Result};
use attachd_store::{Conversation, Door, Owned, Record, RecordStore, Register, Storage, Users, sql};

use super::{Repo, net::bad_answer};

/// What a migration has moved.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moved {
    pub conversations: u64,
    pub blobs: u64,
}

struct Copied {
    records: Vec<Record>,
    blobs: u64,
}

fn blobs_of(message: &mut Message) -> Vec<&mut BlobRef> {
    let each = message.parts.iter_mut().flat_map(|part| match part {
        Part::Image(part) => vec![&mut part.image],
        Part::File(part) => {
            [&mut part.file].into_iter().chain(part.extracted.as_mut().map(|it| &mut it.text)).collect()
        }
        _ => Vec::new(),
    });
    each.collect()
}

/// Whether these differ in nothing but their blobs' types, which are the PDS's to decide.
fn is_copy(a: &Message, b: &Message) -> bool {
    let [a, b] = [a, b].map(|message| {
        let mut message = message.clone();
        blobs_of(&mut message).into_iter().for_each(|blob| blob.mime_type = MediaType::BINARY);
        message
    });
    a == b
}

/// From one local user's part of the store, to a PDS.
pub struct Migration {
    pub from: Owned,
    pub to: Repo,
}

impl Migration {
    /// How many files and sessions the user holds through doors that spaces users cannot use.
    pub async fn held_by_other_doors(&self) -> Result<u64> {
        let count = "SELECT (SELECT COUNT(*) FROM refs WHERE owner = $1 AND holder LIKE 'file:%')
                          + (SELECT COUNT(*) FROM conversations WHERE owner = $1 AND door <> 'chat')";
        Ok(self
            .to
            .atproto
            .store
            .catalog()
            .first(sql!(count, self.from.did()))
            .await?
            .map_or(0, |(count,): (i64,)| count as u64))
    }

    /// Moves the chat door's conversations. The user of the PDS becomes a spaces user.
    pub async fn run(&self, progress: &(dyn Fn(&str) + Sync)) -> Result<Moved> {
        let store = &self.to.atproto.store;
        self.to.credentials().await?;
        let local = self.from.records(Door::CHAT);
        // Nothing changes for the user until the PDS has taken everything.
        for conversation in local.list(None, usize::MAX).await? {
            progress(&conversation.skey);
            self.copy(&conversation).await?;
        }
        Users::of(store).set_storage(&self.to.did, Storage::Pds).await?;
        let mut moved = Moved::default();
        for conversation in local.list(None, usize::MAX).await? {
            progress(&conversation.skey);
            let copied = self.copy(&conversation).await?;
            if local.messages(&conversation.skey).await? != copied.records {
                return Err(busy(&conversation));
            }
            local.delete(&conversation.skey).await?;
            moved.conversations += 1;
            moved.blobs += copied.blobs;
        }
        self.from.collector().collect_released().await?;
        store.catalog().scrub().await.map(|()| moved)
    }

    /// Writes what the PDS lacks of a conversation, and reads it all back.
    async fn copy(&self, conversation: &Conversation) -> Result<Copied> {
        let (repo, skey) = (&self.to, &conversation.skey);
        if !Register::of(&repo.atproto.store).running(self.from.did(), skey).await?.is_empty() {
            return Err(busy(conversation));
        }
        let copy = async {
            let records = self.from.records(Door::CHAT).messages(skey).await?;
            let space = repo.create(skey, &conversation.created_at).await?;
            if let Some(title) = conversation.title.as_ref().filter(|_| space.title.is_none()) {
                repo.set_title(skey, title).await?;
            }
            for record in missing(repo, skey, &records).await? {
                self.copy_message(skey, record).await?;
            }
            if !missing(repo, skey, &records).await?.is_empty() {
                return Err(bad_answer("The PDS did not give back the messages that it was sent."));
            }
            let cids_of =
                |record: &Record| blobs_of(&mut record.value.clone()).iter().map(|blob| blob.cid).collect::<Vec<_>>();
            let cids: HashSet<Cid> = records.iter().flat_map(cids_of).collect();
            for cid in &cids {
                repo.get(&space.uri, cid).await?;
            }
            Ok(Copied { records, blobs: cids.len() as u64 })
        };
        copy.await
            .map_err(|error: Error| Error::new(error.kind(), format!("Conversation {skey} was not moved. {error}")))
    }

    async fn copy_message(&self, skey: &str, record: &Record) -> Result<()> {
        let mut sniffed = record.clone();
        let mut types = HashMap::new();
        for blob in blobs_of(&mut sniffed.value) {
            if let Entry::Vacant(entry) = types.entry(blob.cid) {
                let body = self.from.blobs().read(blob).await?;
                entry.insert(BlobStore::put(&self.to, body, &blob.mime_type).await?.mime_type);
            }
            blob.mime_type = types[&blob.cid].clone();
        }
        RecordStore::put(&self.to, skey, std::slice::from_ref(&sniffed)).await?;
        if sniffed == *record {
            return Ok(());
        }
        // The PDS checks a blob's type at its first reference alone, so the record can now have its own.
        match RecordStore::put(&self.to, skey, std::slice::from_ref(record)).await {
            Err(error) if error.kind() == ErrorKind::InvalidRequest => Ok(()),
            other => other,
        }
    }
}

/// Those of `records` that the PDS does not have.
async fn missing<'a>(repo: &Repo, skey: &str, records: &'a [Record]) -> Result<Vec<&'a Record>> {
    let there: HashMap<String, Message> =
        repo.messages(skey).await?.into_iter().map(|it| (it.rkey, it.value)).collect();
    Ok(records
        .iter()
        .filter(|record| there.get(&record.rkey).is_none_or(|copy| !is_copy(copy, &record.value)))
        .collect())
}

fn busy(conversation: &Conversation) -> Error {
    Error::new(
        ErrorKind::Conflict,
        format!("Conversation {} is in use. Run this again when it is not.", conversation.skey),
    )
}
