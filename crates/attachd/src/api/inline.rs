//! The files and images of a request, by id or inline. They are stored as they are met.

use attachd_core::{FileName, Part, Result};
use attachd_documents::Received;
use attachd_store::{FileUse, Spool};

use super::{
    fields::{MAX_FILES, refuse},
    json::InlineFiles,
};
use crate::account::Account;

const NOT_BASE64: &str = "the data must be base64.";

/// Takes in the files of one request. `at` is a file's place in the request.
pub(super) struct Intake<'a> {
    account: &'a Account,
    spooled: InlineFiles,
    count: usize,
    /// The files that came by their ids.
    pub(super) uses: Vec<FileUse>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(account: &'a Account, spooled: InlineFiles) -> Self {
        Self { account, spooled, count: 0, uses: Vec::new() }
    }

    fn count(&mut self, at: &str) -> Result<()> {
        self.count += 1;
        if self.count > MAX_FILES {
            return Err(refuse(at, format!("a request may have at most {MAX_FILES} files and images.")));
        }
        Ok(())
    }

    pub(super) async fn by_id(&mut self, id: &str, name: Option<FileName>, at: &str) -> Result<Part> {
        self.count(at)?;
        let file = self.account.audit().file_to_stage(id).await.map_err(|error| error.with_field(at))?;
        self.uses.push(FileUse { file: file.id, cid: file.blob.cid });
        self.account.documents.readings()?.part_or_bare(&file.blob, &name.unwrap_or(file.name)).await
    }

    /// `data` is a data URL, or bare base64, of which `label` may give the type.
    pub(super) async fn file(&mut self, data: &str, label: Option<&str>, name: FileName, at: &str) -> Result<Part> {
        let received = self.decoded(data, label, name, at).await?;
        self.keep(&received).await
    }

    pub(super) async fn text(&mut self, text: String, name: FileName, at: &str) -> Result<Part> {
        self.count(at)?;
        if self.spooled.get(&text).is_some() {
            return Err(refuse(at, "this text has no spaces, and so looks like base64. Send it as a file in base64."));
        }
        let label = Some("text/plain".to_owned());
        self.keep(&self.account.documents.identify(Spool::in_memory(text.into()), name, label).await?).await
    }

    pub(super) async fn image(&mut self, data: &str, at: &str) -> Result<Part> {
        let documents = &self.account.documents;
        let received = self.decoded(data, None, FileName::default(), at).await?;
        documents.check_image(&received).await.map_err(|error| refuse(at, error))?;
        let blob = documents.files()?.store(&received).await?;
        if blob.mime_type.is_image() {
            return Ok(Part::image(blob, None));
        }
        documents.readings()?.part(&blob, &received.name).await.map_err(|error| refuse(at, error))
    }

    async fn keep(&self, received: &Received) -> Result<Part> {
        let blob = self.account.documents.files()?.store(received).await?;
        self.account.documents.readings()?.part_or_bare(&blob, &received.name).await
    }

    async fn decoded(&mut self, data: &str, label: Option<&str>, name: FileName, at: &str) -> Result<Received> {
        self.count(at)?;
        if let Some(file) = self.spooled.get(data) {
            let spool = file.spool.ok_or_else(|| refuse(at, NOT_BASE64))?;
            return self.account.documents.identify(spool, name, file.label.or(label.map(str::to_owned))).await;
        }
        let (label, encoded) = match data.strip_prefix("data:").and_then(|url| url.split_once(',')) {
            Some((label, encoded)) => (Some(label), encoded),
            None if data.contains("://") => return Err(remote(at)),
            None => (label, data),
        };
        let bytes = base64_simd::forgiving_decode_to_vec(encoded.as_bytes()).map_err(|_| refuse(at, NOT_BASE64))?;
        self.account.documents.identify(Spool::in_memory(bytes.into()), name, label.map(str::to_owned)).await
    }
}

pub(super) fn remote(at: &str) -> attachd_core::Error {
    refuse(at, "remote URLs are not fetched. Upload the file to /v1/files, or send it as a data URL.")
}
