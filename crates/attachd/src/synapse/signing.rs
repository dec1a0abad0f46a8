//! URLs that carry their own authority, as S3's do.

use std::time::Duration;

use attachd_core::{Blob, Did, Result};
use serde::{Deserialize, Serialize};

use super::{Caller, DOOR};
use crate::{App, account::Account, audit::Action, sign_in::SignIn};

impl Caller {
    pub(super) async fn signed_url(&self, path: &str, claims: &impl Serialize) -> Result<String> {
        let seconds = self.settings().url_seconds;
        let token = self.store().signer.sign(claims, Duration::from_secs(seconds)).await?;
        // The client reads S3's two parameters to know when to ask for a new URL.
        let date = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        Ok(format!("{}/file/v1/signed/{path}?X-Amz-Date={date}&X-Amz-Expires={seconds}&signature={token}", self.origin))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DownloadClaims {
    pub(super) user: Did,
    pub(super) owner: Did,
    pub(super) file: String,
    pub(super) object: Option<String>,
}

/// What a signed download URL grants.
pub(crate) struct Download {
    pub(crate) account: Account,
    claims: DownloadClaims,
}

impl Download {
    pub(crate) async fn granted_by(app: &App, signature: &str) -> Result<Self> {
        let claims: DownloadClaims = app.store.signer.claims(signature).await?;
        Ok(Self { account: SignIn::to(app).on_behalf_of(&claims.user, DOOR).await?, claims })
    }

    pub(crate) async fn open(&self) -> Result<Box<dyn Blob>> {
        let owned = self.account.app.store.owned_by(&self.claims.owner);
        let file = owned.files().get(self.claims.file.parse()?).await?;
        Ok(owned.blobs().open(file.blob, Some(file.name)))
    }

    /// Records how the download came out, and passes that on.
    pub(crate) async fn record<T>(self, result: Result<T>) -> Result<T> {
        self.account.audit().outcome(Action::Download, Some(self.claims.file), self.claims.object, result).await
    }
}
