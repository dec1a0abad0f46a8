//! The catalog: one set of queries over SQLite or PostgreSQL.

use std::{path::Path, time::Duration};

use attachd_core::{Cid, Did, Error, ErrorKind, FileName, MediaType, Result};
use sqlx::{
    Any, AnyPool, Arguments, Executor, FromRow, SqlSafeStr, Transaction,
    any::{AnyArguments, AnyPoolOptions, AnyRow},
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

use crate::data_dir::DataDir;

/// A released migration is never edited: add another.
const MIGRATIONS: &[(&str, &str)] = &[
    ("core", include_str!("../migrations/0001_core.sql")),
    ("sessions", include_str!("../migrations/0002_sessions.sql")),
    ("sharing", include_str!("../migrations/0003_sharing.sql")),
    ("atproto", include_str!("../migrations/0004_atproto.sql")),
];

/// How long a request waits for a PostgreSQL that does not answer.
const PATIENCE: Duration = Duration::from_secs(5);
const STATEMENT_TIME: Duration = Duration::from_secs(60);

/// A statement and its arguments: `sql!("… WHERE id = $1", id)`.
macro_rules! sql {
    ($text:expr $(, $arg:expr)* $(,)?) => {
        $crate::catalog::Sql::new($text)$(.bind(&$arg))*
    };
}
pub(crate) use sql;

pub(crate) struct Sql {
    text: sqlx::SqlStr,
    args: AnyArguments,
}

impl Sql {
    pub(crate) fn new(text: impl SqlSafeStr) -> Self {
        Self { text: text.into_sql_str(), args: AnyArguments::default() }
    }

    /// Inserts several rows into a table of ours. Their values are to be bound, row by row.
    pub(crate) fn insert(table: &str, columns: usize, rows: usize) -> Self {
        let row =
            |row| (1..=columns).map(|column| format!("${}", row * columns + column)).collect::<Vec<_>>().join(", ");
        Self::new(sqlx::AssertSqlSafe(format!(
            "INSERT INTO {table} VALUES ({})",
            (0..rows).map(row).collect::<Vec<_>>().join("), (")
        )))
    }

    pub(crate) fn bind<A: Arg + ?Sized>(mut self, arg: &A) -> Self {
        A::add(Some(arg), &mut self.args);
        self
    }

    async fn run(self, on: impl Executor<'_, Database = Any>) -> Result<u64> {
        Ok(in_time(sqlx::query_with(self.text, self.args).execute(on)).await?.rows_affected())
    }

    async fn all<T: Row>(self, on: impl Executor<'_, Database = Any>) -> Result<Vec<T>> {
        in_time(sqlx::query_as_with(self.text, self.args).fetch_all(on)).await
    }
}

/// A value that goes into a TEXT or BIGINT column.
pub(crate) trait Arg {
    fn add(value: Option<&Self>, args: &mut AnyArguments);
}

macro_rules! args {
    ($($kind:ty),* => |$value:ident| $column:expr) => {$(
        impl Arg for $kind {
            fn add(value: Option<&Self>, args: &mut AnyArguments) {
                args.add(value.map(|$value| $column)).expect("text and integers always encode");
            }
        }
    )*};
}
// PostgreSQL takes no NUL in text.
args!(str, String => |text| text.replace('\0', "\u{fffd}"));
args!(Cid, Did, FileName, MediaType => |value| value.to_string());
args!(i64, u64, usize => |number| i64::try_from(i128::try_from(*number).unwrap_or_default()).unwrap_or(i64::MAX));

impl<A: Arg + ?Sized> Arg for &A {
    fn add(value: Option<&Self>, args: &mut AnyArguments) {
        A::add(value.copied(), args);
    }
}

impl<A: Arg> Arg for Option<A> {
    fn add(value: Option<&Self>, args: &mut AnyArguments) {
        A::add(value.and_then(Option::as_ref), args);
    }
}

pub(crate) trait Row: for<'r> FromRow<'r, AnyRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, AnyRow> + Send + Unpin> Row for T {}

#[derive(Clone)]
pub(crate) struct Catalog {
    read: AnyPool,
    /// For SQLite this is one connection, so that writers queue here and never spin on its lock.
    write: AnyPool,
    shared: bool,
}

impl Catalog {
    pub(crate) async fn open(dir: &DataDir, url: Option<&str>) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let catalog = match url {
            Some(url) => Self::postgres(url).await?,
            None => {
                // sqlx locks only PostgreSQL while it migrates.
                let gate = std::fs::File::open(dir.root())?;
                let _gate = crate::blocking(move || gate.lock().map(|()| gate)).await?;
                dir.create_once("catalog.db", b"")?;
                let catalog = Self::sqlite(&dir.root().join("catalog.db")).await?;
                return catalog.migrate().await;
            }
        };
        catalog.migrate().await
    }

    async fn postgres(url: &str) -> Result<Self> {
        if !url.starts_with("postgres") {
            return Err(Error::invalid("storage.database must be a postgres:// URL."));
        }
        // A node that freezes must not keep a user's lock from the others.
        const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s'";
        let pool = AnyPoolOptions::new()
            .max_connections(16)
            .acquire_timeout(PATIENCE)
            .after_connect(|connection, _| Box::pin(async move { connection.execute(SETTINGS).await.map(drop) }))
            .connect(url)
            .await;
        let pool =
            pool.map_err(|error| Error::new(ErrorKind::Unavailable, format!("Cannot reach PostgreSQL: {error}")))?;
        Ok(Self { read: pool.clone(), write: pool, shared: true })
    }

    async fn sqlite(path: &Path) -> Result<Self> {
        const PRAGMAS: &str = "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                               PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON";
        let file =
            url::Url::from_file_path(path).map_err(|()| Error::internal("The data directory is not absolute."))?;
        let url = format!("sqlite://{}", file.path());
        let pool = |size: u32| {
            AnyPoolOptions::new()
                .max_connections(size)
                .test_before_acquire(false)
                .after_connect(|connection, _| Box::pin(async move { connection.execute(PRAGMAS).await.map(drop) }))
                .connect(&url)
        };
        Ok(Self { write: pool(1).await.map_err(failure)?, read: pool(4).await.map_err(failure)?, shared: false })
    }

    async fn migrate(self) -> Result<Self> {
        let migrations = MIGRATIONS.iter().zip(1..).map(|(&(name, text), version)| {
            Migration::new(version, name.into(), MigrationType::Simple, text.into_sql_str(), false)
        });
        match Migrator::with_migrations(migrations.collect()).run(&self.write).await {
            Ok(()) => Ok(self),
            Err(MigrateError::VersionMissing(_)) => {
                Err(Error::internal("The catalog was written by a newer attachd. Upgrade this one."))
            }
            Err(error) => Err(Error::internal(format!("Cannot prepare the catalog: {error}"))),
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.shared
    }

    pub(crate) async fn close(&self) {
        self.read.close().await;
        self.write.close().await;
    }

    /// Empties SQLite's log, which still holds what has been deleted.
    pub(crate) async fn scrub(&self) -> Result<()> {
        if self.shared { Ok(()) } else { self.run(sql!("PRAGMA wal_checkpoint(TRUNCATE)")).await.map(drop) }
    }

    /// Runs a statement that writes, and counts the rows that it changed.
    pub(crate) async fn run(&self, sql: Sql) -> Result<u64> {
        sql.run(&self.write).await
    }

    /// Runs a statement that writes and has a RETURNING clause.
    pub(crate) async fn returning<T: Row>(&self, sql: Sql) -> Result<Vec<T>> {
        sql.all(&self.write).await
    }

    pub(crate) async fn all<T: Row>(&self, sql: Sql) -> Result<Vec<T>> {
        sql.all(&self.read).await
    }

    pub(crate) async fn first<T: Row>(&self, sql: Sql) -> Result<Option<T>> {
        Ok(self.all(sql).await?.into_iter().next())
    }

    pub(crate) async fn begin(&self) -> Result<Tx> {
        let begin = if self.shared { "BEGIN" } else { "BEGIN IMMEDIATE" };
        // A future that is dropped just after BEGIN would leave its connection in the transaction.
        let pool = self.write.clone();
        let begun = tokio::spawn(async move { pool.begin_with(begin).await }).await.map_err(Error::internal)?;
        begun.map(Tx).map_err(failure)
    }

    /// Begins a transaction that no other of this user's overlaps, and gives the bytes that they store.
    /// With one lock for each user, counts and quotas hold and transactions cannot deadlock.
    pub(crate) async fn begin_for(&self, did: &Did) -> Result<(Tx, u64)> {
        let mut tx = self.begin().await?;
        let lock = match self.shared {
            true => "SELECT used_bytes FROM users WHERE did = $1 FOR NO KEY UPDATE",
            false => "SELECT used_bytes FROM users WHERE did = $1",
        };
        let (used,): (i64,) = tx.first(sql!(lock, did)).await?.ok_or_else(|| Error::not_found("user"))?;
        Ok((tx, used as u64))
    }
}

/// A transaction. Dropping it rolls it back.
pub(crate) struct Tx(Transaction<'static, Any>);

impl Tx {
    pub(crate) async fn run(&mut self, sql: Sql) -> Result<u64> {
        sql.run(&mut *self.0).await
    }

    pub(crate) async fn all<T: Row>(&mut self, sql: Sql) -> Result<Vec<T>> {
        sql.all(&mut *self.0).await
    }

    pub(crate) async fn first<T: Row>(&mut self, sql: Sql) -> Result<Option<T>> {
        Ok(self.all(sql).await?.into_iter().next())
    }

    /// The one number that a query such as `SELECT COUNT(*)` gives.
    pub(crate) async fn number(&mut self, sql: Sql) -> Result<u64> {
        Ok(self.first::<(i64,)>(sql).await?.map_or(0, |(number,)| number as u64))
    }

    pub(crate) async fn commit(self) -> Result<()> {
        in_time(self.0.commit()).await
    }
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
