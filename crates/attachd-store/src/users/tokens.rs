//! Users' tokens. Only a token's hash is stored.

use std::time::Duration;

use attachd_core::{Did, Result};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

use super::{User, select_users};
use crate::{Store, catalog::Catalog, clock, sql};

pub struct Tokens<'a> {
    db: &'a Catalog,
}

impl<'a> Tokens<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { db: &store.db }
    }

    /// Makes a URL-safe token. One with a lifetime is a browser's session.
    pub async fn add(&self, did: &Did, lifetime: Option<Duration>) -> Result<String> {
        let token = format!("atd_{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
        let expires_at = lifetime.map(clock::after);
        self.db.run(sql!("INSERT INTO issued_tokens VALUES ($1)", hash(&token))).await?;
        self.db.run(sql!("INSERT INTO tokens VALUES ($1, $2, $3)", hash(&token), did, expires_at)).await?;
        Ok(token)
    }

    /// Ends all of a user's tokens and sessions.
    pub async fn revoke_all(&self, did: &Did) -> Result<()> {
        self.db.run(sql!("DELETE FROM tokens WHERE owner = $1", did)).await.map(drop)
    }

    /// Ends a browser's session. Any other token is left as it is.
    pub async fn end_session(&self, token: &str) -> Result<()> {
        self.db.run(sql!("DELETE FROM tokens WHERE hash = $1 AND expires_at IS NOT NULL", hash(token))).await.map(drop)
    }

    /// Whether the token was made here, though it may have ended since.
    pub async fn was_issued(&self, token: &str) -> Result<bool> {
        let find = sql!("SELECT hash FROM issued_tokens WHERE hash = $1", hash(token));
        Ok(self.db.first::<(String,)>(find).await?.is_some())
    }

    /// Whether the user has a token or a session that works.
    pub async fn has_any(&self, did: &Did) -> Result<bool> {
        let find = "SELECT hash FROM tokens WHERE owner = $1 AND (expires_at IS NULL OR expires_at > $2) LIMIT 1";
        Ok(self.db.first::<(String,)>(sql!(find, did, clock::now())).await?.is_some())
    }

    pub async fn owner_of(&self, token: &str) -> Result<Option<User>> {
        let find =
            select_users!("JOIN tokens ON owner = did WHERE hash = $1 AND (expires_at IS NULL OR expires_at > $2)");
        self.db.first(sql!(find, hash(token), clock::now())).await?.map(User::from_row).transpose()
    }
}

/// A token has 256 random bits, so a fast hash is enough.
fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
