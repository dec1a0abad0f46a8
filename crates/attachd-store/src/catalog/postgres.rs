//! Reaching PostgreSQL, directly or through a pooler such as PgBouncer in transaction mode.

use attachd_core::{Error, ErrorKind, Result};
use sqlx::{
    Connection, Executor, PgConnection, PgPool, Postgres, Transaction,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::PATIENCE;

/// A node that freezes must not keep a user's lock from the others.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s'";
const BEGIN_WITH_SETTINGS: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'";
/// Any number of our own.
const MIGRATION_LOCK: &str = "SELECT pg_advisory_xact_lock(7340)";

#[derive(Clone)]
pub(super) struct Server {
    pub(super) pool: PgPool,
    /// Each transaction may then get another session, so no statement is named or runs outside one.
    pub(super) is_pooled: bool,
}

fn unreachable(error: sqlx::Error) -> Error {
    Error::new(ErrorKind::Unavailable, format!("Cannot reach PostgreSQL: {error}"))
}

/// Whether the server is at another address than the one that was dialled.
async fn is_behind_another(options: &PgConnectOptions) -> sqlx::Result<bool> {
    let mut connection = PgConnection::connect_with(&options.clone().statement_cache_capacity(0)).await?;
    let mut tx = connection.begin().await?;
    let whereabouts = sqlx::query_as("SELECT current_setting('port'), host(inet_server_addr())");
    let (port, address): (String, Option<String>) = whereabouts.fetch_one(&mut *tx).await?;
    tx.commit().await?;
    connection.close().await?;
    let is_same_host = match address {
        Some(address) => {
            let dialled = tokio::net::lookup_host((options.get_host(), 0)).await;
            dialled.is_ok_and(|mut all| all.any(|dialled| dialled.ip().to_string() == address))
        }
        None => options.get_socket().is_some() || options.get_host().starts_with('/'),
    };
    Ok(!is_same_host || port != options.get_port().to_string())
}

impl Server {
    pub(super) async fn connect(url: &str) -> Result<Self> {
        if !url.starts_with("postgres") {
            return Err(Error::invalid("storage.database must be a postgres:// URL."));
        }
        // PgBouncer refuses this parameter, and no column has fractions.
        let options = url.parse::<PgConnectOptions>().map_err(unreachable)?.extra_float_digits(None);
        // If it does not answer yet, the pool waits for it, and takes the way that is right in both cases.
        let probe = tokio::time::timeout(PATIENCE, is_behind_another(&options)).await;
        let is_pooled = !matches!(probe, Ok(Ok(false)));
        let pool = PgPoolOptions::new().max_connections(16).acquire_timeout(PATIENCE);
        let pool = if is_pooled {
            pool.connect_with(options.statement_cache_capacity(0)).await
        } else {
            pool.after_connect(|connection, _| Box::pin(async move { connection.execute(SETTINGS).await.map(drop) }))
                .connect_with(options)
                .await
        };
        Ok(Self { pool: pool.map_err(unreachable)?, is_pooled })
    }

    pub(super) async fn begin(self) -> sqlx::Result<Transaction<'static, Postgres>> {
        self.pool.begin_with(if self.is_pooled { BEGIN_WITH_SETTINGS } else { "BEGIN" }).await
    }

    /// In one transaction, since sqlx's own lock belongs to a session.
    pub(super) async fn migrate(&self, mut migrator: Migrator) -> Result<(), MigrateError> {
        let mut tx = self.clone().begin().await?;
        tx.execute(MIGRATION_LOCK).await?;
        migrator.set_locking(false).run_direct(None, &mut *tx, false).await?;
        Ok(tx.commit().await?)
    }
}
