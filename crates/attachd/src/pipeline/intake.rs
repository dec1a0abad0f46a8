//! Taking a file in: its size, its real type, and its place in the store.

use attachd_core::{BlobRef, ByteStream, Error, ErrorKind, FileName, MediaType, Message, Part, Result};
use attachd_store::{File, FileId, Keep, Spool};
use futures::{FutureExt, StreamExt};

use crate::{
    account::{Account, Home},
    audit::{self, Action},
};

/// A file as a client sends it.
pub(crate) struct Incoming {
    pub(crate) name: FileName,
    /// The type that the client says it has.
    pub(crate) label: Option<String>,
    pub(crate) body: ByteStream,
}

/// A file that has come whole and has its real type, for a door's policy to judge. It is not stored yet.
#[derive(Clone)]
pub(crate) struct Received {
    pub(crate) name: FileName,
    pub(crate) mime_type: MediaType,
    pub(crate) spool: Spool,
}

impl Received {
    /// What it will be in the store.
    pub(crate) fn blob(&self) -> BlobRef {
        BlobRef::new(self.spool.cid, self.mime_type.clone(), self.spool.size)
    }
}

pub(crate) fn too_large(what: &str, most: u64) -> Error {
    let round = match most {
        _ if most.is_multiple_of(1_000_000) => format!(" ({} MB)", most / 1_000_000),
        _ if most.is_multiple_of(1 << 20) => format!(" ({} MiB)", most >> 20),
        _ => String::new(),
    };
    Error::new(ErrorKind::PayloadTooLarge, format!("The {what} is too large: the limit is {most} bytes{round}."))
}

impl Incoming {
    /// `body`, failing with 413 as soon as it passes `most` bytes.
    pub(crate) fn limit(body: ByteStream, what: &'static str, most: u64) -> ByteStream {
        let mut seen = 0;
        body.map(move |chunk| {
            seen += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
            if seen > most { Err(too_large(what, most)) } else { chunk }
        })
        .boxed()
    }
}

impl Account {
    /// Receives a file of at most `most` bytes.
    pub(crate) async fn receive(&self, incoming: Incoming, most: u64) -> Result<Received> {
        let body = Incoming::limit(incoming.body, "file", most);
        let spool = match &self.home {
            Home::Local(owned) => owned.spool(body).await?,
            Home::Pds(repo) => repo.spool(body).await?,
        };
        self.identify(spool, incoming.name, incoming.label).await
    }

    pub(crate) async fn identify(&self, spool: Spool, name: FileName, label: Option<String>) -> Result<Received> {
        self.app.metrics.received_bytes.inc_by(spool.size);
        let (app, hint) = (self.app.clone(), name.clone());
        let mime_type = spool.inspect(move |mut file| app.ingest.detect(&mut file, &hint, label.as_deref())).await?;
        Ok(Received { name, mime_type, spool })
    }

    /// Stores and reads a file, and refuses one that no model could be given.
    pub(crate) async fn attach(&self, received: Received) -> Result<(Part, Option<FileId>)> {
        self.check_readable(&received).await?;
        if let Home::Pds(repo) = &self.home {
            return Ok((super::spaces::attach(&self.app, repo, received).await?, None));
        }
        let (account, kept, id) = (self.clone(), received.clone(), FileId::random());
        let stored = async move { account.store_file(id, kept, None).await.map(drop) }.boxed().shared();
        let (stored, read) = tokio::join!(stored.clone(), self.read_ahead(&received, stored));
        stored?;
        let part = match read {
            Ok(()) => self.part(&received.blob(), &received.name).await,
            Err(refusal) => Err(refusal),
        };
        match part {
            Ok(part) => Ok((part, Some(id))),
            // The user gets no id to delete it by, so it must not stay in their quota.
            Err(refusal) => self.local()?.delete_file(id).await.and(Err(refusal)),
        }
    }

    /// One of the user's files, whichever door it came by.
    pub(crate) async fn file(&self, id: FileId) -> Result<File> {
        self.local().map_err(|_| Error::not_found("file"))?.file(id).await
    }

    /// A file that a client names for a turn, by its id in any spelling.
    pub(crate) async fn file_to_stage(&self, id: &str) -> Result<File> {
        self.audit_refusal(Action::Stage, audit::file_id(id), async { self.file(id.parse()?).await }).await
    }

    pub(crate) async fn check_readable(&self, received: &Received) -> Result<()> {
        if received.spool.size == 0 {
            return Err(Error::unreadable("The file is empty."));
        }
        self.app.ingest.check_type(&received.mime_type)?;
        if !received.mime_type.is_image() {
            return Ok(());
        }
        let app = self.app.clone();
        received.spool.inspect(move |mut file| Ok(app.ingest.check_pixels(&mut file))).await?
    }

    pub(crate) async fn store(&self, received: &Received) -> Result<BlobRef> {
        self.local()?.commit(&received.spool, &received.mime_type).await
    }

    /// Gives ids to the files that the agent made in a reply.
    pub(crate) async fn files_made(&self, reply: &Message, keep: Option<Keep>) -> Result<Vec<File>> {
        let mut files = Vec::new();
        for (blob, name) in reply.parts.iter().filter_map(Part::attachment) {
            files.push(
                self.local()?
                    .add_file(FileId::random(), name.cloned().unwrap_or_default(), blob.clone(), keep.clone())
                    .await?,
            );
        }
        Ok(files)
    }

    /// Stores a file, and gives it an id.
    pub(crate) async fn store_file(&self, id: FileId, received: Received, keep: Option<Keep>) -> Result<File> {
        self.local()?.commit_file(id, received.name, received.spool, received.mime_type, keep).await
    }
}
