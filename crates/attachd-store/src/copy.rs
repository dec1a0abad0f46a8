//! Copying a SQLite installation to another catalog and other storage. The source is left as it is.

use attachd_core::{Error, ErrorKind, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use sqlx::AssertSqlSafe;

use crate::{
    FileId, Spool, Store, blobs,
    catalog::{Sql, Tx, sql},
    from_json, uploads,
};

const PAGE: i64 = 200;
const AT_ONCE: usize = 8;

impl Store {
    /// Copies every blob, and the pieces of open uploads. What `to` has already is skipped: an
    /// earlier run may have copied it, or the installation may keep its blobs there.
    pub async fn copy_objects(&self, to: &Store, progress: &(dyn Fn() + Sync)) -> Result<()> {
        let copy = async |(dir, name): (String, String)| {
            let key = format!("{dir}/{name}");
            let named = |error: Error| Error::new(error.kind(), format!("{key}: {error}"));
            let is_there = match (self.objects.size(&key).await, to.objects.size(&key).await.ok()) {
                (Err(error), Some(_)) if error.kind() == ErrorKind::NotFound => true,
                (ours, theirs) => Some(ours.map_err(named)?) == theirs,
            };
            if !is_there {
                let spool = Spool::receive(self.scratch(), self.objects.read_all(&key).await?).await?;
                to.objects.put(&dir, vec![(name, spool.into())]).await?;
            }
            progress();
            Ok::<_, Error>(())
        };
        let copy_all = async |keys: Vec<(String, String)>| {
            stream::iter(keys).map(Ok).try_for_each_concurrent(AT_ONCE, &copy).await
        };
        for user in self.users().await? {
            let owned = self.owned_by(&user.did);
            let mut page = owned.ready_blobs("").await?;
            while let Some((last, _)) = page.last() {
                copy_all(
                    page.iter()
                        .flat_map(|(cid, _)| blobs::names(cid))
                        .map(|name| (blobs::dir(&user.did), name))
                        .collect(),
                )
                .await?;
                page = owned.ready_blobs(last).await?;
            }
        }
        let pieces: Vec<(i64, i64)> = self.db.all(sql!("SELECT upload, id FROM pieces")).await?;
        copy_all(pieces.into_iter().map(|(upload, id)| (uploads::dir(FileId(upload)), id.to_string())).collect()).await
    }

    /// Refuses a catalog that has users, unless they are just this one's. True if it is empty.
    pub async fn may_copy_to(&self, to: &Store) -> Result<bool> {
        match to.users().await? {
            users if users.is_empty() => Ok(true),
            users if users == self.users().await? => Ok(false),
            _ => Err(Error::new(ErrorKind::Conflict, "The database already has other users. Copy into an empty one.")),
        }
    }

    /// Copies every row in one transaction, unless that has been done, and then compares the counts.
    pub async fn copy_rows(&self, to: &Store) -> Result<()> {
        // In the order of their making, which is that of their foreign keys.
        let tables =
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('_sqlx_migrations', 'leases')
                      AND name NOT LIKE 'sqlite%' ORDER BY rowid";
        let tables: Vec<(String,)> = self.db.all(sql!(tables)).await?;
        if self.may_copy_to(to).await? {
            let mut tx = to.db.begin().await?;
            for (table,) in &tables {
                self.copy_table(table, to, &mut tx).await?;
            }
            tx.commit().await?;
        }
        for (table,) in tables {
            let count = || sql!(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
            if self.db.first::<(i64,)>(count()).await? != to.db.first(count()).await? {
                let message = format!(
                    "The copy of {table} differs: one side has changed since an earlier copy. Copy into an empty database."
                );
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
        Ok(())
    }

    /// Every column is TEXT or BIGINT, and every name is from our own migrations.
    async fn copy_table(&self, table: &str, to: &Store, tx: &mut Tx) -> Result<()> {
        let columns: Vec<(String, String)> =
            self.db.all(sql!("SELECT name, type FROM pragma_table_info($1)", table)).await?;
        let names = columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let read = format!("SELECT rowid, json_array({names}) FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT $2");
        let mut after = 0;
        loop {
            let rows: Vec<(i64, String)> = self.db.all(sql!(AssertSqlSafe(read.clone()), after, PAGE)).await?;
            let Some((last, _)) = rows.last() else { return Ok(()) };
            after = *last;
            let mut insert = Sql::insert(&to.db, table, columns.len(), rows.len());
            for (_, row) in &rows {
                for (value, (_, kind)) in from_json::<Vec<Value>>(row)?.iter().zip(&columns) {
                    insert = if kind == "BIGINT" { insert.bind(&value.as_i64()) } else { insert.bind(&value.as_str()) };
                }
            }
            tx.run(insert).await?;
        }
    }
}
