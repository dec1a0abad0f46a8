//! Reading one row of SQLite on the caller's thread.
//!
//! sqlx hands each statement to a thread of its own, which costs many times what finding a row by its
//! key does, and every request needs such rows. With a write-ahead log, a reader waits for no writer.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use rusqlite::{Connection, Error, OpenFlags, Result, Row, config::DbConfig};

use super::statement::{Sql, Value};

pub(super) struct Lookups {
    path: PathBuf,
    /// At most one for each thread of the runtime.
    idle: Mutex<Vec<Connection>>,
}

impl Lookups {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), idle: Mutex::default() }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        // Without this, SQLite compiles a statement again whenever its values change.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(connection)
    }

    pub(super) fn first<T: for<'r> TryFrom<&'r Row<'r>, Error = Error>>(&self, sql: &Sql) -> Result<Option<T>> {
        let idle = self.idle().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        let row = {
            let mut statement = connection.prepare_cached(sql.text.as_str())?;
            for (value, number) in sql.args.iter().zip(1..) {
                let name = format!("${number}");
                match value {
                    Value::Text(text) => statement.raw_bind_parameter(name.as_str(), text)?,
                    Value::Number(number) => statement.raw_bind_parameter(name.as_str(), number)?,
                }
            }
            statement.raw_query().next()?.map(T::try_from).transpose()?
        };
        self.idle().push(connection);
        Ok(row)
    }

    pub(super) fn close(&self) {
        self.idle().clear();
    }
}
