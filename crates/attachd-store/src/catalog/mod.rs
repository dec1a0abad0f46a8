//! The catalog: one set of queries over SQLite or PostgreSQL.

mod postgres;
mod statement;

use std::{path::Path, time::Duration};

use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_limits::{Allowance, COPIES};
use sqlx::{
    Any, AnyConnection, AnyPool, Connection, Executor, Postgres, SqlSafeStr, Transaction,
    any::AnyPoolOptions,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};
use tokio::sync::OwnedMutexGuard;

use self::statement::Outcome;
pub use self::statement::{Arg, Row, Sql, Value};
use crate::{Locks, data_dir::DataDir, sql};

/// A released migration is never edited: add another.
const MIGRATIONS: &[(&str, &str)] = &[
    ("core", include_str!("../../migrations/0001_core.sql")),
    ("sessions", include_str!("../../migrations/0002_sessions.sql")),
    ("sharing", include_str!("../../migrations/0003_sharing.sql")),
    ("atproto", include_str!("../../migrations/0004_atproto.sql")),
    ("readings", include_str!("../../migrations/0005_readings.sql")),
    ("viewers", include_str!("../../migrations/0006_viewers.sql")),
    ("sends", include_str!("../../migrations/0007_sends.sql")),
    ("usage", include_str!("../../migrations/0008_usage.sql")),
    ("lengths", include_str!("../../migrations/0009_lengths.sql")),
    ("deletion", include_str!("../../migrations/0010_deletion.sql")),
    ("collections", include_str!("../../migrations/0011_collections.sql")),
];

/// How long a request waits for a PostgreSQL that does not answer.
const PATIENCE: Duration = Duration::from_secs(5);
const STATEMENT_TIME: Duration = Duration::from_secs(60);

/// Rows up to this size are within what every open request has drawn.
const UNCOUNTED_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct Catalog {
    engine: Engine,
    users: Locks,
}

#[derive(Clone)]
enum Engine {
    Sqlite {
        read: AnyPool,
        /// One connection, so that writers queue here and never spin on SQLite's lock.
        write: AnyPool,
    },
    Postgres(postgres::Server),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

impl Catalog {
    pub(crate) async fn open(dir: &DataDir, url: Option<&str>) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let catalog = match url {
            Some(url) => {
                Self { engine: Engine::Postgres(postgres::Server::connect(url).await?), users: Locks::default() }
            }
            None => {
                // sqlx locks only PostgreSQL while it migrates.
                let gate = std::fs::File::open(dir.root())?;
                let _gate = crate::blocking(move || gate.lock().map(|()| gate)).await?;
                let catalog = Self::sqlite(&dir.create_once("catalog.db", b"")?).await?;
                return catalog.migrate().await;
            }
        };
        catalog.migrate().await
    }

    async fn sqlite(path: &Path) -> Result<Self> {
        const PRAGMAS: &str = "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                               PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON";
        let file =
            url::Url::from_file_path(path).map_err(|()| Error::internal("The data directory is not absolute."))?;
        let url = format!("sqlite://{}", file.path());
        // A pool would hide why it cannot connect, such as a full disk, and try again until its time is up.
        let mut first = AnyConnection::connect(&url).await.map_err(failure)?;
        first.execute(PRAGMAS).await.map_err(failure)?;
        let pool = |size: u32| {
            AnyPoolOptions::new()
                .max_connections(size)
                .test_before_acquire(false)
                .after_connect(|connection, _| Box::pin(async move { connection.execute(PRAGMAS).await.map(drop) }))
                .connect(&url)
        };
        let (write, read) = (pool(1).await.map_err(failure)?, pool(4).await.map_err(failure)?);
        first.close().await.map_err(failure)?;
        Ok(Self { engine: Engine::Sqlite { read, write }, users: Locks::default() })
    }

    async fn migrate(self) -> Result<Self> {
        let migrations = MIGRATIONS.iter().zip(1..).map(|(&(name, text), version)| {
            Migration::new(version, name.into(), MigrationType::Simple, text.into_sql_str(), false)
        });
        let migrator = Migrator::with_migrations(migrations.collect());
        let migrated = match &self.engine {
            Engine::Sqlite { write, .. } => migrator.run(write).await,
            Engine::Postgres(server) => server.migrate(migrator).await,
        };
        match migrated {
            Ok(()) => Ok(self),
            Err(MigrateError::VersionMissing(_)) => {
                Err(Error::internal("The catalog was written by a newer attachd. Upgrade this one."))
            }
            Err(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)) => Err(failure(error)),
            Err(error) => Err(Error::internal(format!("Cannot prepare the catalog: {error}"))),
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.engine, Engine::Postgres(_))
    }

    pub(crate) async fn close(&self) {
        match &self.engine {
            Engine::Sqlite { read, write } => {
                read.close().await;
                write.close().await;
            }
            Engine::Postgres(server) => server.pool.close().await,
        }
    }

    /// Empties SQLite's log, which still holds what has been deleted.
    pub async fn scrub(&self) -> Result<()> {
        if self.is_shared() { Ok(()) } else { self.run(sql!("PRAGMA wal_checkpoint(TRUNCATE)")).await.map(drop) }
    }

    /// Runs a statement that writes, and counts the rows that it changed.
    pub async fn run(&self, sql: Sql) -> Result<u64> {
        Ok(self.execute(sql, Access::Write).await?.changed)
    }

    /// Runs a statement that writes and has a RETURNING clause.
    pub(crate) async fn returning<T: Row>(&self, sql: Sql) -> Result<Vec<T>> {
        self.execute(sql, Access::Write).await?.rows()
    }

    /// Runs a query. Within a request, the rows draw on its memory.
    pub async fn all<T: Row>(&self, sql: Sql) -> Result<Vec<T>> {
        let memory = Allowance::current();
        let mut outcome = self.execute(sql.clone(), Access::Read).await?;
        if let Some(memory) = memory.filter(|_| outcome.bytes > UNCOUNTED_BYTES) {
            let needed = (COPIES * outcome.bytes).min(memory.most());
            if !memory.try_raise_to(needed) {
                // Many requests could wait at once, so none holds its rows meanwhile.
                drop(outcome);
                memory.raise_to(needed).await?;
                outcome = self.execute(sql, Access::Read).await?;
            }
        }
        outcome.rows()
    }

    async fn execute(&self, sql: Sql, access: Access) -> Result<Outcome> {
        match &self.engine {
            Engine::Sqlite { read, write } => sql.on_sqlite(if access == Access::Read { read } else { write }).await,
            Engine::Postgres(server) if !server.is_pooled => sql.on_postgres(&server.pool).await,
            Engine::Postgres(_) => {
                let mut tx = self.begin().await?;
                let outcome = tx.execute(sql).await?;
                tx.commit().await.map(|()| outcome)
            }
        }
    }

    pub async fn first<T: Row>(&self, sql: Sql) -> Result<Option<T>> {
        Ok(self.all(sql).await?.into_iter().next())
    }

    pub(crate) async fn begin(&self) -> Result<Tx> {
        let engine = self.engine.clone();
        let begin = async move {
            match engine {
                Engine::Sqlite { write, .. } => write.begin_with("BEGIN IMMEDIATE").await.map(Open::Sqlite),
                Engine::Postgres(server) => server.begin().await.map(Open::Postgres),
            }
        };
        // A future that is dropped just after BEGIN would leave its connection in the transaction.
        let begun = tokio::spawn(in_time(begin)).await.map_err(Error::internal)?;
        begun.map(|inner| Tx { inner, used_bytes: 0, _place: None })
    }

    /// Begins a transaction that no other of this user's overlaps.
    /// With one lock for each user, counts and quotas hold and transactions cannot deadlock.
    pub(crate) async fn begin_for(&self, did: &Did) -> Result<Tx> {
        let place = self.wait_in_line(did).await?;
        let lock = match self.engine {
            Engine::Sqlite { .. } => "SELECT used_bytes FROM users WHERE did = $1",
            Engine::Postgres(_) => "SELECT used_bytes FROM users WHERE did = $1 FOR NO KEY UPDATE",
        };
        let mut tx = Tx { _place: Some(place), ..self.begin().await? };
        let (used,): (i64,) = tx.first(sql!(lock, did)).await?.ok_or_else(|| Error::not_found("user"))?;
        tx.used_bytes = used as u64;
        Ok(tx)
    }

    /// As [`Self::run`], for a statement that each of a user's requests makes. It waits in their line for as long as
    /// it takes: a record of usage that gave up would let them spend past their budget.
    pub(crate) async fn run_for(&self, did: &Did, sql: Sql) -> Result<u64> {
        let _place = self.users.lock(did.as_str()).await;
        self.run(sql).await
    }

    /// As [`Self::run_for`], for statements that take effect together.
    pub(crate) async fn run_all_for<const N: usize>(&self, did: &Did, statements: [Sql; N]) -> Result<()> {
        let _place = self.users.lock(did.as_str()).await;
        let mut tx = self.begin().await?;
        for statement in statements {
            tx.run(statement).await?;
        }
        tx.commit().await
    }

    /// A user's writes queue here, so that another's wait for one of them and not for all.
    async fn wait_in_line(&self, did: &Did) -> Result<OwnedMutexGuard<()>> {
        let patience = if self.is_shared() { 2 * PATIENCE } else { STATEMENT_TIME };
        let queued = tokio::time::timeout(patience, self.users.lock(did.as_str())).await;
        queued.map_err(|_| failure(sqlx::Error::PoolTimedOut))
    }
}

/// A transaction. Dropping it rolls it back.
pub(crate) struct Tx {
    inner: Open,
    /// What its user stored when it began.
    pub(crate) used_bytes: u64,
    _place: Option<OwnedMutexGuard<()>>,
}

enum Open {
    Sqlite(Transaction<'static, Any>),
    Postgres(Transaction<'static, Postgres>),
}

impl Tx {
    async fn execute(&mut self, sql: Sql) -> Result<Outcome> {
        match &mut self.inner {
            Open::Sqlite(tx) => sql.on_sqlite(&mut **tx).await,
            Open::Postgres(tx) => sql.on_postgres(&mut **tx).await,
        }
    }

    pub(crate) async fn run(&mut self, sql: Sql) -> Result<u64> {
        Ok(self.execute(sql).await?.changed)
    }

    pub(crate) async fn all<T: Row>(&mut self, sql: Sql) -> Result<Vec<T>> {
        self.execute(sql).await?.rows()
    }

    pub(crate) async fn first<T: Row>(&mut self, sql: Sql) -> Result<Option<T>> {
        Ok(self.all(sql).await?.into_iter().next())
    }

    /// The one number that a query such as `SELECT COUNT(*)` gives.
    pub(crate) async fn number(&mut self, sql: Sql) -> Result<u64> {
        Ok(self.first::<(i64,)>(sql).await?.map_or(0, |(number,)| number as u64))
    }

    pub(crate) async fn commit(self) -> Result<()> {
        match self.inner {
            Open::Sqlite(tx) => in_time(tx.commit()).await,
            Open::Postgres(tx) => in_time(tx.commit()).await,
        }
    }
}

/// A value for a TEXT column.
pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys")
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    // serde's message may quote the record.
    serde_json::from_str(text).map_err(|_| Error::internal("A stored record is damaged."))
}

/// A database that is cut off in the middle of a statement never answers it.
async fn in_time<T>(statement: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    tokio::time::timeout(STATEMENT_TIME, statement).await.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map_err(failure)
}

fn failure(error: sqlx::Error) -> Error {
    let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
    let is_postgres_outage = code.len() == 5 && ["08", "40", "53", "57"].contains(&&code[..2]);
    match &error {
        // SQLITE_FULL, SQLITE_IOERR_SHMSIZE, and PostgreSQL's disk_full.
        _ if matches!(&*code, "13" | "4874" | "53100") => std::io::Error::from(std::io::ErrorKind::StorageFull).into(),
        sqlx::Error::Database(cause) if cause.is_foreign_key_violation() => {
            Error::new(ErrorKind::NotFound, "What this belongs to has been deleted.")
        }
        sqlx::Error::Database(cause) if cause.is_unique_violation() => {
            Error::new(ErrorKind::Conflict, "That already exists.")
        }
        sqlx::Error::Database(cause) if !is_postgres_outage => Error::internal(format!("Catalog: {}", cause.message())),
        sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_) => Error::internal(format!("Catalog: {error}")),
        _ => {
            tracing::warn!(%error, "the catalog is out of reach");
            Error::new(ErrorKind::Unavailable, "The server's database is out of reach.").with_retry_after(PATIENCE)
        }
    }
}
