//! The pipeline for a user whose files are on a PDS. It all happens in memory, and nothing is kept.

use async_trait::async_trait;
use attachd_agent::{Files, Fitted};
use attachd_core::{BlobRef, BlobStore, ByteStream, Error, Extracted, FileName, FilePart, MediaType, Part, Result};
use attachd_ingest::Fit;
use attachd_store::{RecordStore, Spool, collect, once, pds::Repo};
use futures::{FutureExt, StreamExt};

use super::{Received, reading::cap};
use crate::App;

/// The file is read first, so that one that cannot be is never sent to the PDS.
pub(super) async fn attach(app: &App, repo: &Repo, Received { name, mime_type, spool }: Received) -> Result<Part> {
    if mime_type.is_image() {
        return Ok(Part::image(repo.commit(&spool, &mime_type).await?, Some(name)));
    }
    let source = || std::future::ready(spool.stream()).boxed();
    let (method, text) = app.read_text(&source, spool.size, &mime_type, &name).await?;
    let text = repo.spool(text).await?;
    let file = repo.commit(&spool, &mime_type).await?;
    // A file that is its own text has one type on the PDS, which is that of its first upload.
    let mut stored = if text.cid == file.cid { file.clone() } else { upload_text(repo, &text).await? };
    if stored.mime_type != MediaType::TEXT {
        // The PDS sniffs types, and takes text starting "BM" for a bitmap. A leading newline prevents that.
        stored = upload_text(repo, &repo.spool(once("\n").chain(text.stream()?).boxed()).await?).await?;
    }
    Ok(Part::file(file, Some(name), Some(Extracted::new(stored, method))))
}

async fn upload_text(repo: &Repo, text: &Spool) -> Result<BlobRef> {
    let uploaded = match cap(text).await? {
        Some(capped) => BlobStore::put(repo, capped, &MediaType::TEXT).await,
        None => repo.commit(text, &MediaType::TEXT).await,
    };
    uploaded.map_err(|error| match error.kind() {
        attachd_core::ErrorKind::PayloadTooLarge => {
            Error::new(error.kind(), format!("The file's text has {} bytes. {error}", text.size))
        }
        _ => error,
    })
}

/// The files of one conversation on a PDS, as a turn reaches them.
pub(super) struct SpaceFiles {
    pub(super) app: App,
    pub(super) repo: Repo,
    pub(super) skey: String,
}

#[async_trait]
impl Files for SpaceFiles {
    async fn read(&self, blob: &BlobRef) -> Result<ByteStream> {
        let found = self.repo.get(&self.repo.uri(&self.skey).await?, &blob.cid).await?;
        found.read(0..found.reference().size).await
    }

    async fn text(&self, part: &FilePart) -> Result<BlobRef> {
        part.extracted
            .as_ref()
            .map(|it| it.text.clone())
            .ok_or_else(|| Error::unreadable("No text was extracted from it."))
    }

    async fn image(&self, blob: &BlobRef, side: u32, bytes: u64) -> Result<Fitted> {
        // Fetched first, so that no worker waits on the PDS, and the size is the real one.
        let original = collect(self.read(blob).await?).await?;
        let source = || std::future::ready(Ok(once(original.clone()))).boxed();
        let (picture, body) = self.app.ingest.fit(&source, original.len() as u64, Fit { side, bytes }).await?;
        Ok(Fitted {
            bytes: collect(body).await?,
            mime_type: picture.mime_type,
            width: picture.width,
            height: picture.height,
        })
    }

    fn may_stage(&self) -> bool {
        false
    }

    async fn save(&self, _: FileName, _: ByteStream) -> Result<Part> {
        Err(Error::internal("No code runs on a spaces user's files, so it makes none."))
    }
}
