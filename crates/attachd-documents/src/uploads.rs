//! Uploads in pieces, from their beginning to the file that they become.

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{Checksum, Door, File, FileId, Keep, Plan, Upload, UploadState};

use crate::{Documents, Files, MAX_FILE_BYTES, Policy, too_large};

pub struct Uploads {
    documents: Documents,
    pub(crate) files: Files,
    stored: attachd_store::Uploads,
}

impl Uploads {
    pub(crate) fn new(documents: Documents, door: Door) -> Result<Self> {
        let stored = documents.home.local()?.owned().uploads(door);
        Ok(Self { files: documents.files()?, stored, documents })
    }

    pub async fn begin(&self, plan: Plan) -> Result<Upload> {
        if plan.size > MAX_FILE_BYTES {
            return Err(too_large("file", MAX_FILE_BYTES));
        }
        self.stored.begin(plan, self.documents.library.open_uploads()).await
    }

    /// An upload by its id in any spelling.
    pub async fn find(&self, id: &str) -> Result<Upload> {
        self.stored.get(id.parse().map_err(|_| Error::not_found("upload"))?).await
    }

    /// The upload with just this plan, if it is open, or is done and its file is still there.
    pub async fn resume(&self, plan: &Plan) -> Result<Option<Upload>> {
        let Some(upload) = self.stored.with_plan(plan).await? else { return Ok(None) };
        let is_of_use = upload.state == UploadState::Open || self.files.get(upload.id).await.is_ok();
        Ok(is_of_use.then_some(upload))
    }

    /// Makes the file, if `policy` takes it. Asked again, it gives the same file.
    ///
    /// The pieces go by their offsets, or else are those `listed`, in that order.
    pub async fn complete(
        &self,
        upload: &mut Upload,
        listed: Option<&[FileId]>,
        checksum: &Checksum,
        policy: &dyn Policy,
    ) -> Result<File> {
        if upload.state == UploadState::Done {
            return self.files.get(upload.id).await;
        }
        let spool = match upload.assemble(listed, checksum).await {
            // Another request may have completed it, and taken the pieces away.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidRequest) => {
                let file = self.files.get(upload.id).await.or(Err(error))?;
                upload.state = UploadState::Done;
                return Ok(file);
            }
            other => other?,
        };
        let Plan { name, label, keep, .. } = upload.plan.clone();
        let keep = keep.map(|keep| Keep { label: label.clone(), ..keep });
        let received = self.documents.identify(spool, name, label).await?;
        if let Err(refusal) = policy.check(&received.blob) {
            upload.end(UploadState::Cancelled).await?;
            return Err(refusal);
        }
        let file = self.files.add(upload.id, received, keep).await?;
        upload.end(UploadState::Done).await?;
        Ok(file)
    }
}
