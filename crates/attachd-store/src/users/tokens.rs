//! Users' tokens. Only a token's hash is stored.

use std::time::Duration;

use attachd_core::{Did, Error, ErrorKind, Result};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

use super::User;
use crate::{Store, clock, sql};

const PREFIX: &str = "atd_";
const TOKEN_BYTES: usize = 47;
const ID_CHARS: usize = 12;
/// A token's last use is written no more often than this.
const USE_GRAIN: Duration = Duration::from_secs(60);

/// What is known of a token. One of the first release has no name, and no time of making.
pub struct Token {
    /// The start of its hash.
    pub id: String,
    pub name: Option<String>,
    pub is_session: bool,
    pub created_at: Option<i64>,
    pub used_at: Option<i64>,
    pub expires_at: Option<i64>,
}

type TokenRow = (String, Option<String>, i64, Option<i64>, Option<i64>, Option<i64>);

pub struct Tokens<'a> {
    store: &'a Store,
}

impl<'a> Tokens<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store }
    }

    /// Makes a token that has no name, and lasts.
    pub async fn add(&self, did: &Did) -> Result<String> {
        self.add_named(did, None, None).await
    }

    pub async fn add_named(&self, did: &Did, name: Option<&str>, lifetime: Option<Duration>) -> Result<String> {
        if name.is_some_and(|name| !(1..=100).contains(&name.len()) || name.contains(char::is_control)) {
            return Err(Error::invalid("A token's name is one line of 1 to 100 bytes."));
        }
        let token = self.issue().await?;
        let insert = "INSERT INTO tokens VALUES ($1, $2, $3, 0, $4, $5, NULL, NULL, 0)";
        self.store.db.run(sql!(insert, hash(&token), did, lifetime.map(clock::after), name, clock::now())).await?;
        Ok(token)
    }

    /// Makes a browser's session. One that is `traded` for a token ends when that expires or is revoked.
    pub async fn add_session(&self, did: &Did, lifetime: Duration, traded: Option<&str>) -> Result<String> {
        let find = "SELECT COALESCE(origin, hash), expires_at FROM tokens WHERE hash = $1";
        let origin: Option<(String, Option<i64>)> = self.store.db.first(sql!(find, traded.map(hash))).await?;
        let (origin, until) = origin.unzip();
        let expires_at = clock::after(lifetime).min(until.flatten().unwrap_or(i64::MAX));
        let token = self.issue().await?;
        let insert = "INSERT INTO tokens VALUES ($1, $2, $3, 1, NULL, $4, NULL, $5, 0)";
        // Whoever is to free a full disk must be able to sign in.
        let insert = sql!(insert, hash(&token), did, expires_at, clock::now(), origin);
        self.store.with_reserve(|| self.store.db.run(insert.clone())).await?;
        Ok(token)
    }

    /// Makes a token that only [`Self::spend_link`] takes, in place of any earlier one.
    pub async fn add_link(&self, did: &Did, lifetime: Duration) -> Result<String> {
        let token = self.issue().await?;
        self.store.db.run(sql!("DELETE FROM tokens WHERE owner = $1 AND is_link = 1", did)).await?;
        let insert = "INSERT INTO tokens VALUES ($1, $2, $3, 0, '(sign-in link)', $4, NULL, NULL, 1)";
        self.store.db.run(sql!(insert, hash(&token), did, clock::after(lifetime), clock::now())).await?;
        Ok(token)
    }

    /// Whose link this is, if it still works.
    pub async fn owner_of_link(&self, token: &str) -> Result<Option<User>> {
        let find = "SELECT did, number, users.name, storage FROM users JOIN tokens ON owner = did
                    WHERE hash = $1 AND is_link = 1 AND expires_at > $2";
        self.store.db.first(sql!(find, hash(token), clock::now())).await?.map(User::from_row).transpose()
    }

    /// Ends a link. True for just one caller.
    pub async fn spend_link(&self, token: &str) -> Result<bool> {
        Ok(self.store.db.run(sql!("DELETE FROM tokens WHERE hash = $1 AND is_link = 1", hash(token))).await? > 0)
    }

    /// Those that work, oldest first.
    pub async fn list(&self, did: &Did) -> Result<Vec<Token>> {
        let list = "SELECT hash, name, is_session, created_at, used_at, expires_at FROM tokens
                    WHERE owner = $1 AND (expires_at IS NULL OR expires_at > $2) ORDER BY COALESCE(created_at, 0)";
        let token = |(hash, name, is_session, created_at, used_at, expires_at): TokenRow| Token {
            id: hash[..ID_CHARS].to_owned(),
            name,
            is_session: is_session == 1,
            created_at,
            used_at,
            expires_at,
        };
        Ok(self.store.db.all(sql!(list, did, clock::now())).await?.into_iter().map(token).collect())
    }

    /// Ends the token with this id or name, and the sessions that it was traded for.
    pub async fn revoke(&self, did: &Did, id_or_name: &str) -> Result<()> {
        let mut all = self.list(did).await?;
        all.retain(|token| token.id == id_or_name || token.name.as_deref() == Some(id_or_name));
        let [token] = &all[..] else {
            let fault =
                if all.is_empty() { "No token has that id or name." } else { "Several have that name: give an id." };
            return Err(Error::new(ErrorKind::NotFound, fault));
        };
        let delete = "DELETE FROM tokens WHERE owner = $1 AND (hash LIKE $2 OR origin LIKE $2)";
        self.store.db.run(sql!(delete, did, format!("{}%", token.id))).await.map(drop)
    }

    /// Ends all of a user's tokens and sessions.
    pub async fn revoke_all(&self, did: &Did) -> Result<()> {
        self.store.db.run(sql!("DELETE FROM tokens WHERE owner = $1", did)).await.map(drop)
    }

    /// Ends a browser's session. Any other token is left as it is.
    pub async fn end_session(&self, token: &str) -> Result<()> {
        let delete = sql!("DELETE FROM tokens WHERE hash = $1 AND is_session = 1", hash(token));
        self.store.with_reserve(|| self.store.db.run(delete.clone())).await.map(drop)
    }

    /// Whether the token was made here, though it may have ended since, or be cut or mistyped.
    pub async fn was_issued(&self, token: &str) -> Result<bool> {
        if !token.starts_with(PREFIX) {
            return Ok(false);
        }
        if token.len() != TOKEN_BYTES || !token.is_ascii() {
            return Ok(true);
        }
        let [first, second] = halves(token);
        let find = sql!("SELECT hash FROM issued_tokens WHERE hash IN ($1, $2, $3)", hash(token), first, second);
        Ok(self.store.db.first::<(String,)>(find).await?.is_some())
    }

    /// A new token, which is safe in a URL.
    async fn issue(&self) -> Result<String> {
        let token = format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
        let [first, second] = halves(&token);
        let insert = sql!("INSERT INTO issued_tokens VALUES ($1), ($2)", first, second);
        self.store.with_reserve(|| self.store.db.run(insert.clone())).await?;
        Ok(token)
    }

    /// Whether the user has a token or a session that works.
    pub async fn has_any(&self, did: &Did) -> Result<bool> {
        let find = "SELECT hash FROM tokens
                    WHERE owner = $1 AND is_link = 0 AND (expires_at IS NULL OR expires_at > $2) LIMIT 1";
        Ok(self.store.db.first::<(String,)>(sql!(find, did, clock::now())).await?.is_some())
    }

    /// This counts as a use of the token.
    pub async fn owner_of(&self, token: &str) -> Result<Option<User>> {
        let find = "SELECT did, number, users.name, storage, used_at FROM users JOIN tokens ON owner = did
                    WHERE hash = $1 AND is_link = 0 AND (expires_at IS NULL OR expires_at > $2)";
        let row: Option<(String, i64, String, String, Option<i64>)> =
            self.store.db.first(sql!(find, hash(token), clock::now())).await?;
        let Some((did, number, name, storage, used_at)) = row else { return Ok(None) };
        if used_at.is_none_or(|at| at < clock::ago(USE_GRAIN)) {
            // A full disk must not keep users out.
            let _ = self
                .store
                .db
                .run(sql!("UPDATE tokens SET used_at = $2 WHERE hash = $1", hash(token), clock::now()))
                .await;
        }
        User::from_row((did, number, name, storage)).map(Some)
    }
}

/// Their hashes. A token with one wrong letter still has a right half, and neither half can be guessed.
fn halves(token: &str) -> [String; 2] {
    <[&str; 2]>::from(token[PREFIX.len()..].split_at((TOKEN_BYTES - PREFIX.len()) / 2)).map(hash)
}

/// A token has 256 random bits, so a fast hash is enough.
fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
