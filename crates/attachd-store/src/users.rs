//! Users and their tokens. Only a token's hash is stored.

use std::time::Duration;

use attachd_core::{Did, Error, ErrorKind, Result};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

use crate::{Store, blobs, catalog::sql, clock};

/// Where a user's conversations and files are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Local,
    Pds,
}

impl Storage {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Pds => "pds",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub did: Did,
    /// For protocols that number their users.
    pub number: i64,
    pub name: String,
    pub storage: Storage,
}

type UserRow = (String, i64, String, String);

macro_rules! select_users {
    ($rest:literal) => {
        concat!("SELECT did, number, name, storage FROM users ", $rest)
    };
}

impl User {
    fn from_row((did, number, name, storage): UserRow) -> Result<Self> {
        let storage = if storage == Storage::Pds.as_str() { Storage::Pds } else { Storage::Local };
        Ok(Self { did: did.parse()?, number, name, storage })
    }
}

/// A token has 256 random bits, so a fast hash is enough.
fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

impl Store {
    /// Makes a local user with a DID of their own.
    pub async fn add_user(&self, name: &str) -> Result<User> {
        if name.trim() != name
            || !(1..=128).contains(&name.len())
            || name.contains(char::is_control)
            || name.starts_with("did:")
        {
            return Err(Error::invalid("A user's name is one line of 1 to 128 bytes, and is not a DID."));
        }
        let did = format!("did:attachd:{}", hex::encode(rand::random::<[u8; 12]>())).parse()?;
        let made = self.insert_user(&did, name, Storage::Local).await?;
        made.ok_or_else(|| Error::new(ErrorKind::Conflict, format!("There is already a user named {name}.")))
    }

    /// The user with this DID, made now if need be. One whose name is taken is named by their DID.
    pub async fn ensure_user(&self, did: &Did, name: &str, storage: Storage) -> Result<User> {
        for name in [name, did.as_str()] {
            if let Some(user) = self.user(did.as_str()).await? {
                return Ok(user);
            }
            self.finish_removals().await?;
            if let Some(user) = self.insert_user(did, name, storage).await? {
                return Ok(user);
            }
        }
        self.user(did.as_str()).await?.ok_or_else(|| Error::not_found("user"))
    }

    async fn insert_user(&self, did: &Did, name: &str, storage: Storage) -> Result<Option<User>> {
        // Below 2^53, so that JavaScript reads it exactly.
        let number = rand::random_range(1_000_000_000..1i64 << 53);
        let insert = "INSERT INTO users (did, number, name, storage, created_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        let made = self.db.run(sql!(insert, did, number, name, storage.as_str(), clock::now())).await?;
        Ok((made == 1).then(|| User { did: did.clone(), number, name: name.to_owned(), storage }))
    }

    /// The user with this DID or name.
    pub async fn user(&self, did_or_name: &str) -> Result<Option<User>> {
        let find = if did_or_name.starts_with("did:") {
            select_users!("WHERE did = $1")
        } else {
            select_users!("WHERE name = $1")
        };
        self.db.lookup(sql!(find, did_or_name)).await?.map(User::from_row).transpose()
    }

    pub async fn user_numbered(&self, number: i64) -> Result<Option<User>> {
        self.db.first(sql!(select_users!("WHERE number = $1"), number)).await?.map(User::from_row).transpose()
    }

    pub async fn has_users(&self) -> Result<bool> {
        Ok(self.db.first::<(String,)>(sql!("SELECT did FROM users LIMIT 1")).await?.is_some())
    }

    /// Every user, oldest first.
    pub async fn users(&self) -> Result<Vec<User>> {
        self.db.all(sql!(select_users!("ORDER BY created_at"))).await?.into_iter().map(User::from_row).collect()
    }

    /// Makes a URL-safe token. One with a lifetime is a browser's session.
    pub async fn add_token(&self, did: &Did, lifetime: Option<Duration>) -> Result<String> {
        let token = format!("atd_{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
        self.db
            .run(sql!("INSERT INTO tokens VALUES ($1, $2, $3)", hash(&token), did, lifetime.map(clock::after)))
            .await?;
        Ok(token)
    }

    /// Ends all of a user's tokens and browser sessions.
    pub async fn revoke_tokens(&self, did: &Did) -> Result<()> {
        self.db.run(sql!("DELETE FROM tokens WHERE owner = $1", did)).await.map(drop)
    }

    /// Ends a browser's session.
    pub async fn end_session(&self, token: &str) -> Result<()> {
        self.db.run(sql!("DELETE FROM tokens WHERE hash = $1 AND expires_at IS NOT NULL", hash(token))).await.map(drop)
    }

    /// Whose token this is.
    pub async fn authenticate(&self, token: &str) -> Result<Option<User>> {
        let find =
            select_users!("JOIN tokens ON owner = did WHERE hash = $1 AND (expires_at IS NULL OR expires_at > $2)");
        self.db.lookup(sql!(find, hash(token), clock::now())).await?.map(User::from_row).transpose()
    }

    /// Removes a user and everything of theirs.
    pub async fn remove_user(&self, did: &Did) -> Result<()> {
        let (mut tx, _) = self.db.begin_for(did).await?;
        tx.run(sql!("INSERT INTO removed_users VALUES ($1) ON CONFLICT DO NOTHING", did)).await?;
        tx.run(sql!("DELETE FROM users WHERE did = $1", did)).await?;
        tx.commit().await?;
        self.finish_removals().await?;
        self.delete_stray_pieces().await?;
        self.db.scrub().await
    }

    pub(crate) async fn finish_removals(&self) -> Result<()> {
        for (did,) in self.db.all::<(String,)>(sql!("SELECT did FROM removed_users")).await? {
            self.objects.delete_dir(&blobs::dir(&did.parse()?)).await?;
            self.db.run(sql!("DELETE FROM removed_users WHERE did = $1", did)).await?;
        }
        Ok(())
    }
}
