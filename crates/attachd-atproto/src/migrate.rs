//! Moving a local user's conversations to a PDS. Each step can be done again, so a run that was cut
//! off is resumed by running it again.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use attachd_core::{BlobRef, BlobStore, Cid, Error, ErrorKind, MediaType, Message, Part, Result};
use attachd_store::{
    Conversation, Door, Owned, Recency, Record, RecordStore, Register, Storage, TitleSource, Users, sql,
};

use super::{Repo, blobs::REFUSED_FILE, lexicon::within_record, net::bad_answer};

/// What a migration has moved.
#[derive(Debug, Clone, Default)]
pub struct Moved {
    pub conversations: u64,
    pub blobs: u64,
    /// Conversations with a file that the PDS refused. Their copies say so, and they are kept here too.
    pub incomplete: Vec<String>,
}

struct Copied {
    records: Vec<Record>,
    blobs: u64,
    is_whole: bool,
}

fn blobs_of(message: &mut Message) -> Vec<&mut BlobRef> {
    let each = message.parts.iter_mut().flat_map(|part| match part {
        Part::Image(part) => [&mut part.image].into_iter().chain(&mut part.original).collect(),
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
                          + (SELECT COUNT(*) FROM collections WHERE owner = $1)
                          + (SELECT COUNT(*) FROM conversations WHERE owner = $1 AND door <> 'chat')";
        Ok(self
            .to
            .session
            .atproto
            .store
            .catalog()
            .first(sql!(count, self.from.did()))
            .await?
            .map_or(0, |(count,): (i64,)| count as u64))
    }

    /// Moves the chat door's conversations. The user of the PDS becomes a spaces user.
    pub async fn run(&self, progress: &(dyn Fn(&str) + Sync)) -> Result<Moved> {
        let store = &self.to.session.atproto.store;
        self.to.session.credentials().await?;
        let local = self.from.records(Door::CHAT);
        // Nothing changes for the user until the PDS has taken everything.
        let mut made = Vec::new();
        let rehearsal = async {
            for conversation in local.list(Recency::Created, None, usize::MAX).await? {
                progress(&conversation.skey);
                if self.to.conversation(&conversation.skey).await.is_err_and(|it| it.kind() == ErrorKind::NotFound) {
                    made.push(conversation.skey.clone());
                }
                self.copy(&conversation).await?;
            }
            Ok(())
        };
        if let Err(error) = rehearsal.await {
            for skey in made {
                self.take_back(&skey).await;
            }
            return Err(error);
        }
        Users::of(store).set_storage(&self.to.session.did, Storage::Pds).await?;
        let mut moved = Moved::default();
        for conversation in local.list(Recency::Created, None, usize::MAX).await? {
            progress(&conversation.skey);
            let copied = self.copy(&conversation).await?;
            if local.messages(&conversation.skey).await? != copied.records {
                return Err(busy(&conversation));
            }
            if copied.is_whole {
                local.delete(&conversation.skey).await?;
            } else {
                local.share(&conversation.skey, &Default::default()).await?;
                moved.incomplete.push(conversation.skey);
            }
            moved.conversations += 1;
            moved.blobs += copied.blobs;
        }
        store.audit.forget_subjects(self.from.did()).await?;
        store.catalog().scrub().await.map(|()| moved)
    }

    /// Deletes a copy, however far it got. A PDS that is out of reach keeps it for the next run.
    async fn take_back(&self, skey: &str) {
        if self.to.delete(skey).await.is_err()
            && let Ok(uri) = self.to.uri(skey).await
        {
            let _ = self.to.spaces().delete_space(&uri).await;
        }
    }

    /// Writes what the PDS lacks of a conversation, and reads it all back.
    async fn copy(&self, conversation: &Conversation) -> Result<Copied> {
        let (repo, skey) = (&self.to, &conversation.skey);
        if !Register::of(&repo.session.atproto.store).running(self.from.did(), skey).await?.is_empty() {
            return Err(busy(conversation));
        }
        let copy = async {
            let records = self.from.records(Door::CHAT).messages(skey).await?;
            let space = repo.create(skey, &conversation.created_at).await?;
            if let Some(title) = conversation.title.as_ref().filter(|_| space.title.is_none()) {
                repo.set_title(skey, title, TitleSource::Generated).await?;
            }
            if conversation.head != space.head {
                repo.set_head(skey, conversation.head.as_deref()).await?;
            }
            let mut sent = records.clone();
            for record in missing(repo, skey, &records).await? {
                let copy = self.copy_message(skey, record).await?;
                sent.iter_mut().filter(|it| it.rkey == copy.rkey).for_each(|it| *it = copy.clone());
            }
            if !missing(repo, skey, &sent).await?.is_empty() {
                return Err(bad_answer("The PDS did not give back the messages that it was sent."));
            }
            let cids_of =
                |record: &Record| blobs_of(&mut record.value.clone()).iter().map(|blob| blob.cid).collect::<Vec<_>>();
            let cids: HashSet<Cid> = sent.iter().flat_map(cids_of).collect();
            for cid in &cids {
                repo.blobs().get(&space.uri, cid).await?;
            }
            let is_whole = sent
                .iter()
                .flat_map(cids_of)
                .collect::<HashSet<_>>()
                .is_superset(&records.iter().flat_map(cids_of).collect());
            Ok(Copied { records, blobs: cids.len() as u64, is_whole })
        };
        copy.await
            .map_err(|error: Error| Error::new(error.kind(), format!("Conversation {skey} was not moved. {error}")))
    }

    /// Gives the record as it was sent: within a record's size, and with a note for each file that was refused.
    async fn copy_message(&self, skey: &str, record: &Record) -> Result<Record> {
        let mut types = HashMap::new();
        let mut parts = Vec::new();
        for part in &record.value.parts {
            parts.extend(self.upload_part(part, &mut types).await?);
        }
        let mut value = record.value.clone();
        value.parts = parts;
        let record = Record { rkey: record.rkey.clone(), value: within_record(&self.to.blobs(), &value).await? };
        let mut sniffed = record.clone();
        for blob in blobs_of(&mut sniffed.value) {
            blob.mime_type = types.get(&blob.cid).unwrap_or(&blob.mime_type).clone();
        }
        RecordStore::put(&self.to, skey, std::slice::from_ref(&sniffed)).await?;
        if sniffed == record {
            return Ok(record);
        }
        // The PDS checks a blob's type at its first reference alone, so the record can now have its own.
        match RecordStore::put(&self.to, skey, std::slice::from_ref(&record)).await {
            Err(error) if error.kind() != ErrorKind::InvalidRequest => Err(error),
            _ => Ok(record),
        }
    }

    /// The part, or what stands for it if the PDS refuses its file. `types` gets the types that the PDS gave.
    async fn upload_part(&self, part: &Part, types: &mut HashMap<Cid, MediaType>) -> Result<Vec<Part>> {
        if let Part::Collection(collection) = part {
            return Ok(vec![Part::text(format!("[The collection {} was not moved with this chat.]", collection.name))]);
        }
        let Some((file, name)) = part.attachment() else { return Ok(vec![part.clone()]) };
        let has_file = self.upload(file, types).await?;
        let text = match part.extracted() {
            Some(extracted) if self.upload(&extracted.text, types).await? => Some(extracted.clone()),
            _ => None,
        };
        if has_file {
            let mut part = part.clone();
            match &mut part {
                Part::File(part) => part.extracted = text,
                Part::Image(part) => {
                    let original = part.original.take().or(self.from.blobs().original_of(&file.cid).await?);
                    if let Some(original) = original
                        && self.upload(&original, types).await?
                    {
                        part.original = Some(original);
                    }
                }
                _ => {}
            }
            return Ok(vec![part]);
        }
        let name = name.cloned().unwrap_or_default();
        let note = Part::text(format!("[The PDS refused the file {name}, so it was not moved with this chat.]"));
        let text = text.map(|it| Part::file(it.text.clone(), format!("{name}.txt").parse().ok(), Some(it)));
        Ok([note].into_iter().chain(text).collect())
    }

    /// False if the PDS refuses this blob.
    async fn upload(&self, blob: &BlobRef, types: &mut HashMap<Cid, MediaType>) -> Result<bool> {
        let Entry::Vacant(entry) = types.entry(blob.cid) else { return Ok(true) };
        match self.to.blobs().put(self.from.blobs().read(blob).await?, &blob.mime_type).await {
            Ok(stored) => drop(entry.insert(stored.mime_type)),
            Err(error) if error.kind() == ErrorKind::PayloadTooLarge || error.code() == Some(REFUSED_FILE) => {
                return Ok(false);
            }
            Err(error) => return Err(error),
        }
        Ok(true)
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
