//! Uploads in pieces, from their beginning to the file that they become.

use attachd_core::{Error, ErrorKind, MediaType, Result};
use attachd_store::{Checksum, File, FileId, Plan, Upload, UploadState};

use super::{MAX_FILE_BYTES, too_large};
use crate::account::Account;

impl Account {
    pub(crate) async fn begin_upload(&self, plan: Plan) -> Result<Upload> {
        if plan.size > MAX_FILE_BYTES {
            return Err(too_large("file", MAX_FILE_BYTES));
        }
        self.local()?.begin_upload(self.door, plan, self.app.config.limits.open_uploads).await
    }

    /// An upload by its id in any spelling.
    pub(crate) async fn upload(&self, id: &str) -> Result<Upload> {
        self.local()?.upload(self.door, id.parse().map_err(|_| Error::not_found("upload"))?).await
    }

    /// Makes the file, if `admit` takes its real type. Asked again, it gives the same file.
    pub(crate) async fn complete_upload(
        &self,
        upload: &mut Upload,
        listed: Option<&[FileId]>,
        checksum: &Checksum,
        admit: impl FnOnce(&MediaType) -> Result<()>,
    ) -> Result<File> {
        if upload.state == UploadState::Done {
            return self.file(upload.id).await;
        }
        let spool = match upload.assemble(listed, checksum).await {
            // Another request may have completed it, and taken the pieces away.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidRequest) => {
                return self.file(upload.id).await.or(Err(error));
            }
            other => other?,
        };
        let received = self.identify(spool, upload.plan.name.clone(), upload.plan.label.clone()).await?;
        if let Err(refusal) = admit(&received.mime_type) {
            upload.end(UploadState::Cancelled).await?;
            return Err(refusal);
        }
        let file = self.store_file(upload.id, received, upload.plan.keep.clone()).await?;
        upload.end(UploadState::Done).await?;
        Ok(file)
    }
}
