//! A statement and its arguments.

use attachd_core::{Cid, Did, FileName, MediaType, Result};
use futures::TryStreamExt;
use sqlx::{
    Any, Either, Executor, FromRow, Postgres, Row as _, SqlSafeStr, ValueRef,
    any::{AnyRow, AnyTypeInfoKind},
};

use super::{Catalog, failure, in_time};
use crate::FileId;

/// `sql!("… WHERE id = $1", id)`
#[macro_export]
macro_rules! sql {
    ($text:expr $(, $arg:expr)* $(,)?) => {
        $crate::catalog::Sql::new($text)$(.bind(&$arg))*
    };
}

#[derive(Clone)]
pub struct Sql {
    text: sqlx::SqlStr,
    args: Vec<Value>,
}

/// PostgreSQL wants to know the type even of a NULL.
#[derive(Clone)]
pub enum Value {
    Text(Option<String>),
    Number(Option<i64>),
}

/// Runs a statement. sqlx has no trait under which this could be written once for both engines.
macro_rules! outcome {
    ($sql:ident, $on:ident, $as_any:expr) => {
        async move {
            let mut query = sqlx::query($sql.text);
            for value in $sql.args {
                query = match value {
                    Value::Text(text) => query.bind(text),
                    Value::Number(number) => query.bind(number),
                };
            }
            let (mut steps, mut outcome) = ($on.fetch_many(query), Outcome::default());
            while let Some(step) = steps.try_next().await? {
                match step {
                    Either::Left(done) => outcome.changed += done.rows_affected(),
                    Either::Right(row) => outcome.push($as_any(row)?),
                }
            }
            Ok(outcome)
        }
    };
}

impl Sql {
    pub fn new(text: impl SqlSafeStr) -> Self {
        Self { text: text.into_sql_str(), args: Vec::new() }
    }

    /// Inserts several rows into a table of ours. Their values are to be bound, row by row.
    pub(crate) fn insert(db: &Catalog, table: &str, columns: usize, rows: usize) -> Self {
        let parameter = |number: usize| {
            // SQLite finds a numbered parameter by a search through them all.
            if db.is_shared() { format!("${number}") } else { "?".to_owned() }
        };
        let row = |row| (1..=columns).map(|column| parameter(row * columns + column)).collect::<Vec<_>>().join(", ");
        let rows = (0..rows).map(row).collect::<Vec<_>>().join("), (");
        Self::new(sqlx::AssertSqlSafe(format!("INSERT INTO {table} VALUES ({rows})")))
    }

    /// A statement that ends with `IN` and then has a list. Its `others` parameters are to be bound first.
    pub(crate) fn among(start: &'static str, others: usize, items: usize) -> Self {
        let list: Vec<String> = (others + 1..=others + items).map(|number| format!("${number}")).collect();
        Self::new(sqlx::AssertSqlSafe(format!("{start} ({})", list.join(", "))))
    }

    pub fn bind<A: Arg + ?Sized>(mut self, arg: &A) -> Self {
        self.args.push(A::value(Some(arg)));
        self
    }

    pub(super) async fn on_sqlite(self, on: impl Executor<'_, Database = Any>) -> Result<Outcome> {
        in_time(outcome!(self, on, Ok::<_, sqlx::Error>)).await
    }

    pub(super) async fn on_postgres(self, on: impl Executor<'_, Database = Postgres>) -> Result<Outcome> {
        in_time(outcome!(self, on, |row| AnyRow::try_from(&row))).await
    }
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) changed: u64,
    /// The size of the rows' texts.
    pub(super) bytes: u64,
    rows: Vec<AnyRow>,
}

impl Outcome {
    fn push(&mut self, row: AnyRow) {
        let is_text =
            |&column: &usize| row.try_get_raw(column).is_ok_and(|it| it.type_info().kind() == AnyTypeInfoKind::Text);
        let texts = (0..row.len()).filter(is_text).flat_map(|column| row.try_get::<&str, _>(column));
        self.bytes += texts.map(str::len).sum::<usize>() as u64;
        self.rows.push(row);
    }

    pub(super) fn rows<T: Row>(self) -> Result<Vec<T>> {
        self.rows.iter().map(|row| T::from_row(row).map_err(failure)).collect()
    }
}

/// What goes into a TEXT or BIGINT column.
pub trait Arg {
    fn value(arg: Option<&Self>) -> Value;
}

macro_rules! args {
    ($($kind:ty),* => $column:ident |$arg:ident| $value:expr) => {$(
        impl Arg for $kind {
            fn value(arg: Option<&Self>) -> Value {
                Value::$column(arg.map(|$arg| $value))
            }
        }
    )*};
}
// PostgreSQL takes no NUL in text.
args!(str, String => Text |text| text.replace('\0', "\u{fffd}"));
args!(Cid, Did, FileName, MediaType => Text |value| value.to_string());
args!(i64 => Number |number| *number);
args!(FileId => Number |id| id.0);
args!(u64, usize => Number |number| i64::try_from(*number).unwrap_or(i64::MAX));

impl<A: Arg + ?Sized> Arg for &A {
    fn value(arg: Option<&Self>) -> Value {
        A::value(arg.copied())
    }
}

impl<A: Arg> Arg for Option<A> {
    fn value(arg: Option<&Self>) -> Value {
        A::value(arg.and_then(Option::as_ref))
    }
}

pub trait Row: for<'r> FromRow<'r, AnyRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, AnyRow> + Send + Unpin> Row for T {}
