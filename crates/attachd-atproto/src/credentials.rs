//! OAuth sessions, sealed in the catalog. A refresh token that is used twice revokes its session, so
//! one refresh runs at a time across all nodes, and its result is stored before it is used.

use std::time::Duration;

use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_store::{Lease, clock, sql};
use serde::{Deserialize, Serialize};

use super::{Atproto, Session, net::bad_answer, oauth::Grant};

/// A token with less than this left is refreshed.
const MARGIN: Duration = Duration::from_secs(30);
/// The longest that a refresh may take. A dead node's lease ends after twice this.
const REFRESH_TIME: Duration = Duration::from_secs(45);

#[derive(Deserialize)]
pub(super) struct Tokens {
    pub(super) sub: Did,
    #[serde(default)]
    pub(super) scope: String,
    access_token: String,
    refresh_token: Option<String>,
    expires_in: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Credentials {
    pub(super) grant: Grant,
    pub(super) access_token: String,
    refresh_token: String,
    expires_at: i64,
}

impl Credentials {
    pub(super) fn new(grant: Grant, tokens: Tokens) -> Self {
        let expires_at = clock::after(Duration::from_secs(tokens.expires_in.unwrap_or(300)));
        Self {
            grant,
            access_token: tokens.access_token,
            refresh_token: tokens.refresh_token.unwrap_or_default(),
            expires_at,
        }
    }
}

pub(super) fn ended() -> Error {
    Error::new(ErrorKind::Unauthorized, "Your session with your PDS has ended. Sign in again.")
}

impl Atproto {
    pub(super) async fn keep_credentials(&self, credentials: &Credentials) -> Result<()> {
        let did = &credentials.grant.did;
        let upsert = "INSERT INTO pds_sessions VALUES ($1, $2) ON CONFLICT (owner) DO UPDATE SET sealed = $2";
        self.store.catalog().run(sql!(upsert, did, self.seal.close(did.as_str(), credentials)?)).await.map(drop)
    }
}

impl Session {
    /// The credentials, and their sealed form.
    async fn stored_credentials(&self) -> Result<(Credentials, String)> {
        let row = self
            .atproto
            .store
            .catalog()
            .first(sql!("SELECT sealed FROM pds_sessions WHERE owner = $1", self.did))
            .await?;
        let (sealed,): (String,) = row.ok_or_else(ended)?;
        let credentials = self.atproto.seal.open(self.did.as_str(), &sealed).ok_or_else(|| {
            tracing::warn!("a PDS session does not open with this node's atproto.secret");
            ended()
        })?;
        Ok((credentials, sealed))
    }

    pub(super) async fn credentials(&self) -> Result<Credentials> {
        match self.stored_credentials().await?.0 {
            credentials if credentials.expires_at < clock::after(MARGIN) => self.credentials_after(credentials).await,
            credentials => Ok(credentials),
        }
    }

    pub(super) async fn end(&self) -> Result<()> {
        let (Credentials { grant, refresh_token, .. }, sealed) = self.stored_credentials().await?;
        self.forget(&sealed).await?;
        self.atproto.revoke(&grant, &refresh_token).await
    }

    async fn forget(&self, sealed: &str) -> Result<()> {
        let delete = sql!("DELETE FROM pds_sessions WHERE owner = $1 AND sealed = $2", self.did, sealed);
        self.atproto.store.catalog().run(delete).await.map(drop)
    }

    /// Ends the session if the account is at another PDS now.
    pub(super) async fn check_home(&self) -> Result<()> {
        let (credentials, sealed) = self.stored_credentials().await?;
        if self.atproto.pds_of(&self.did).await.is_ok_and(|pds| pds != credentials.grant.pds) {
            self.forget(&sealed).await?;
            return Err(Error::new(ErrorKind::Unauthorized, "Your account has moved to another PDS. Sign in again."));
        }
        Ok(())
    }

    /// The credentials that follow those whose access token is spent. A caller who hangs up does not stop it.
    pub(super) async fn credentials_after(&self, spent: Credentials) -> Result<Credentials> {
        let session = self.clone();
        tokio::spawn(async move { session.refresh_in_turn(&spent.access_token).await })
            .await
            .map_err(Error::internal)?
    }

    async fn refresh_in_turn(&self, spent: &str) -> Result<Credentials> {
        let name = format!("refresh {}", self.did);
        loop {
            let lease = Lease::take(&self.atproto.store, &name, 2 * REFRESH_TIME).await?;
            let outcome = match self.stored_credentials().await {
                Ok((credentials, sealed)) if credentials.access_token == spent && lease.is_some() => {
                    self.refresh(credentials, &sealed).await
                }
                Ok((credentials, _)) if credentials.access_token == spent => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                }
                other => other.map(|(credentials, _)| credentials),
            };
            if let Some(lease) = lease {
                lease.end().await?;
            }
            return outcome;
        }
    }

    /// Each write is conditional on `sealed`, so that a sign-in that came meanwhile stands.
    async fn refresh(
        &self,
        Credentials { grant, refresh_token, .. }: Credentials,
        sealed: &str,
    ) -> Result<Credentials> {
        self.check_home().await?;
        let (atproto, db) = (&self.atproto, self.atproto.store.catalog());
        let form = [("grant_type", "refresh_token"), ("refresh_token", &refresh_token)];
        let answer =
            tokio::time::timeout(REFRESH_TIME, atproto.post_form::<Tokens>(&grant, &grant.token_endpoint, &form)).await;
        let credentials = match answer
            .map_err(|_| Error::new(ErrorKind::GatewayTimeout, "Your PDS took too long to renew your session."))??
        {
            Ok(tokens) if tokens.sub == self.did => Credentials::new(grant, tokens),
            Err(refusal) if refusal.error != "invalid_grant" => {
                return Err(bad_answer(format!(
                    "Your PDS did not renew your session ({} {}).",
                    refusal.status, refusal.error
                )));
            }
            _ => {
                self.forget(sealed).await?;
                return Err(ended());
            }
        };
        let renewed = atproto.seal.close(self.did.as_str(), &credentials)?;
        let save = || {
            db.run(sql!(
                "UPDATE pds_sessions SET sealed = $3 WHERE owner = $1 AND sealed = $2",
                self.did,
                sealed,
                renewed
            ))
        };
        // The old token is spent, so the new one is worth waiting out a short outage for.
        for _ in 0..5 {
            if save().await.is_ok() {
                return Ok(credentials);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        save().await.map(|_| credentials)
    }
}
