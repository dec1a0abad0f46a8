//! Copying a SQLite installation to another catalog and other storage. The source is left as it is.

use attachd_core::{Error, ErrorKind, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use sqlx::AssertSqlSafe;

use super::verify::ready_blobs;
use crate::{
    FileId, Spool, Store, Users, blobs,
    catalog::{Sql, Tx, from_json},
    files::uploads,
    sql,
};

const PAGE: i64 = 200;
const AT_ONCE: usize = 8;

pub struct Copier<'a> {
    pub from: &'a Store,
    pub to: &'a Store,
}

struct Object {
    dir: String,
    name: String,
}

impl Copier<'_> {
    /// Copies every blob, and the pieces of open uploads. What the target has already is skipped: an
    /// earlier run may have copied it, or the installation may keep its blobs there.
    pub async fn copy_objects(&self, progress: &(dyn Fn() + Sync)) -> Result<()> {
        let copy_all = async |objects: Vec<Object>| {
            let copy = async |object| self.copy_object(object).await.map(|()| progress());
            stream::iter(objects).map(Ok).try_for_each_concurrent(AT_ONCE, copy).await
        };
        for user in Users::of(self.from).all().await? {
            let owner = self.from.owned_by(&user.did);
            let mut page = ready_blobs(&owner, "").await?;
            while let Some(last) = page.last() {
                let names = page.iter().flat_map(|blob| blobs::names(&blob.cid));
                copy_all(names.map(|name| Object { dir: blobs::dir(&user.did), name }).collect()).await?;
                page = ready_blobs(&owner, &last.cid).await?;
            }
        }
        let pieces: Vec<(i64, i64)> = self.from.db.all(sql!("SELECT upload, id FROM pieces")).await?;
        let object = |(upload, id): (i64, i64)| Object { dir: uploads::dir(FileId(upload)), name: id.to_string() };
        copy_all(pieces.into_iter().map(object).collect()).await
    }

    async fn copy_object(&self, Object { dir, name }: Object) -> Result<()> {
        let (from, to) = (&self.from.objects, &self.to.objects);
        let key = format!("{dir}/{name}");
        match (from.stamp(&key).await, to.stamp(&key).await) {
            (Ok(ours), Ok(theirs)) if ours.size == theirs.size => Ok(()),
            (Err(error), Ok(_)) if error.kind() == ErrorKind::NotFound => Ok(()),
            (Err(error), _) => Err(Error::new(error.kind(), format!("{key}: {error}"))),
            (Ok(_), _) => {
                let spool = Spool::receive(self.from.scratch(), from.read_all(&key).await?).await?;
                to.put(&dir, vec![(name, spool.into())]).await
            }
        }
    }

    /// Refuses a target that has users, unless they are just the source's. True if it is empty.
    pub async fn check_target(&self) -> Result<bool> {
        match Users::of(self.to).all().await? {
            users if users.is_empty() => Ok(true),
            users if users == Users::of(self.from).all().await? => Ok(false),
            _ => Err(Error::new(ErrorKind::Conflict, "The database already has other users. Copy into an empty one.")),
        }
    }

    /// Copies every row in one transaction, unless that has been done, and then compares the counts.
    pub async fn copy_rows(&self) -> Result<()> {
        // In the order of their making, which is that of their foreign keys.
        let tables =
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('_sqlx_migrations', 'leases')
                      AND name NOT LIKE 'sqlite%' ORDER BY rowid";
        let tables: Vec<(String,)> = self.from.db.all(sql!(tables)).await?;
        if self.check_target().await? {
            let mut tx = self.to.db.begin().await?;
            for (table,) in &tables {
                self.copy_table(table, &mut tx).await?;
            }
            tx.commit().await?;
        }
        for (table,) in tables {
            let count = || sql!(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
            if self.from.db.first::<(i64,)>(count()).await? != self.to.db.first(count()).await? {
                let message = format!(
                    "The copy of {table} differs: one side has changed since an earlier copy. \
                     Copy into an empty database."
                );
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
        Ok(())
    }

    /// Every column is TEXT or BIGINT, and every name is from our own migrations.
    async fn copy_table(&self, table: &str, tx: &mut Tx) -> Result<()> {
        let columns: Vec<(String, String)> =
            self.from.db.all(sql!("SELECT name, type FROM pragma_table_info($1)", table)).await?;
        let names = columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let read = format!("SELECT rowid, json_array({names}) FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT $2");
        let mut after = 0;
        loop {
            let rows: Vec<(i64, String)> = self.from.db.all(sql!(AssertSqlSafe(read.clone()), after, PAGE)).await?;
            let Some((last, _)) = rows.last() else { return Ok(()) };
            after = *last;
            let mut insert = Sql::insert(&self.to.db, table, columns.len(), rows.len());
            for (_, row) in &rows {
                for (value, (_, kind)) in from_json::<Vec<Value>>(row)?.iter().zip(&columns) {
                    insert = if kind == "BIGINT" { insert.bind(&value.as_i64()) } else { insert.bind(&value.as_str()) };
                }
            }
            tx.run(insert).await?;
        }
    }
}
