//! Users: who they are, how they prove it, and what they have done.

mod audit;
mod calls;
mod signing;
mod tokens;

use attachd_core::{Did, Error, ErrorKind, Result};

pub use self::{
    audit::{AuditEntry, AuditRecord},
    calls::{Calls, NewCall, Total},
    signing::Signer,
    tokens::{Token, Tokens},
};
use crate::{Door, RecordStore, Store, blobs, clock, files::uploads, sql, unless_gone};

/// A conversation of this size is deleted by itself when its user is removed.
const LARGE_BYTES: i64 = 64 << 10;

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

pub struct Users<'a> {
    store: &'a Store,
}

impl<'a> Users<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store }
    }

    /// Makes a local user with a DID of their own.
    pub async fn add(&self, name: &str) -> Result<User> {
        if name.trim() != name
            || !(1..=128).contains(&name.len())
            || name.contains(char::is_control)
            || name.starts_with("did:")
        {
            return Err(Error::invalid("A user's name is one line of 1 to 128 bytes, and is not a DID."));
        }
        let did = format!("did:attachd:{}", hex::encode(rand::random::<[u8; 12]>())).parse()?;
        let made = self.insert(&did, name, Storage::Local).await?;
        made.ok_or_else(|| Error::new(ErrorKind::Conflict, format!("There is already a user named {name}.")))
    }

    /// The user with this DID, made now if need be. One whose name is taken is named by their DID.
    pub async fn ensure(&self, did: &Did, name: &str, storage: Storage) -> Result<User> {
        for name in [name, did.as_str()] {
            if let Some(user) = self.find(did.as_str()).await? {
                return Ok(user);
            }
            self.finish_removals().await?;
            if let Some(user) = self.insert(did, name, storage).await? {
                return Ok(user);
            }
        }
        self.find(did.as_str()).await?.ok_or_else(|| Error::not_found("user"))
    }

    async fn insert(&self, did: &Did, name: &str, storage: Storage) -> Result<Option<User>> {
        // Below 2^53, so that JavaScript reads it exactly.
        let number = rand::random_range(1_000_000_000..1i64 << 53);
        let insert = "INSERT INTO users (did, number, name, storage, created_at)
                      VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        let made = self.store.db.run(sql!(insert, did, number, name, storage.as_str(), clock::now())).await?;
        Ok((made == 1).then(|| User { did: did.clone(), number, name: name.to_owned(), storage }))
    }

    /// The user with this DID or name.
    pub async fn find(&self, did_or_name: &str) -> Result<Option<User>> {
        let find = if did_or_name.starts_with("did:") {
            select_users!("WHERE did = $1")
        } else {
            select_users!("WHERE name = $1")
        };
        self.store.db.first(sql!(find, did_or_name)).await?.map(User::from_row).transpose()
    }

    /// [`Self::find`] for a name as a person types it: in any case, unless that could be several users.
    pub async fn find_typed(&self, typed: &str) -> Result<Option<User>> {
        if let Some(user) = self.find(typed).await? {
            return Ok(Some(user));
        }
        let mut alike = self.store.db.all(sql!(select_users!("WHERE LOWER(name) = LOWER($1) LIMIT 2"), typed)).await?;
        alike.pop().filter(|_| alike.is_empty()).map(User::from_row).transpose()
    }

    pub async fn numbered(&self, number: i64) -> Result<Option<User>> {
        self.store.db.first(sql!(select_users!("WHERE number = $1"), number)).await?.map(User::from_row).transpose()
    }

    pub async fn exist(&self) -> Result<bool> {
        Ok(self.store.db.first::<(String,)>(sql!("SELECT did FROM users LIMIT 1")).await?.is_some())
    }

    /// Every user, oldest first.
    pub async fn all(&self) -> Result<Vec<User>> {
        self.store.db.all(sql!(select_users!("ORDER BY created_at"))).await?.into_iter().map(User::from_row).collect()
    }

    pub async fn set_storage(&self, did: &Did, storage: Storage) -> Result<()> {
        self.store.db.run(sql!("UPDATE users SET storage = $2 WHERE did = $1", did, storage.as_str())).await.map(drop)
    }

    /// Removes a user and everything of theirs.
    pub async fn remove(&self, did: &Did) -> Result<()> {
        let owner = self.store.owned_by(did);
        let work = async || {
            owner.deletion().copies_with_others().await?;
            // One at a time, since SQLite writes as much as it deletes and the disk may be full.
            let large = "SELECT door, skey FROM conversations WHERE owner = $1 AND (
                             SELECT SUM(OCTET_LENGTH(record)) FROM messages
                             WHERE owner = $1 AND skey = conversations.skey
                         ) > $2";
            for (door, skey) in self.store.db.all::<(String, String)>(sql!(large, did, LARGE_BYTES)).await? {
                unless_gone(owner.records(Door::stored(door)).delete(&skey).await)?;
            }
            if let Some(mut tx) = unless_gone(self.store.db.begin_for(did).await)? {
                tx.run(sql!("INSERT INTO removed_users VALUES ($1) ON CONFLICT DO NOTHING", did)).await?;
                tx.run(sql!("DELETE FROM users WHERE did = $1", did)).await?;
                tx.commit().await?;
            }
            self.finish_removals().await?;
            uploads::delete_stray_pieces(self.store).await
        };
        self.store.deleting(work).await
    }

    /// Records the handle that an atproto user has just signed in with, or the name that single sign-on gave.
    pub async fn set_handle(&self, did: &Did, handle: &str) -> Result<()> {
        let update = "UPDATE users SET handle = $2 WHERE did = $1 AND COALESCE(handle, name) <> $2";
        self.store.db.run(sql!(update, did, handle)).await.map(drop)
    }

    /// The handle that an atproto user last signed in with. At first that is their name.
    pub async fn handle(&self, did: &Did) -> Result<Option<String>> {
        let find = sql!("SELECT COALESCE(handle, name) FROM users WHERE did = $1", did);
        Ok(self.store.db.first(find).await?.map(|(handle,)| handle))
    }

    pub(crate) async fn finish_removals(&self) -> Result<()> {
        for (did,) in self.store.db.all::<(String,)>(sql!("SELECT did FROM removed_users")).await? {
            self.store.objects.delete_dir(&blobs::dir(&did.parse()?)).await?;
            self.store.db.run(sql!("DELETE FROM removed_users WHERE did = $1", did)).await?;
        }
        Ok(())
    }
}
