//! SQLite's databases, opened read-only from memory. No view or trigger is run.

use std::io::Read;

use attachd_core::{
    Cause, Error, Label, Omitted, Result, Sink,
    document::{Block, Text},
};
use rusqlite::{Connection, MAIN_DB, types::ValueRef};

use super::{Column, FIRST_ROWS, Table};
use crate::formats::decode;

pub(crate) const TYPE: &str = "application/vnd.sqlite3";

const MAX_TABLES: usize = 1000;
const SCHEMA: &str = "SELECT name, rootpage > 0, sql FROM sqlite_schema
                      WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'";

struct Entry {
    name: String,
    /// It is no view, and no table that a module makes up.
    is_stored: bool,
    definition: String,
}

pub(crate) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let damaged = |_| Error::unreadable("The database is damaged, or is cut off.");
    let database = open(bytes).map_err(damaged)?;
    let entries = entries(&database).map_err(damaged)?;
    if entries.is_empty() {
        return Err(Error::unreadable(
            "The database has no tables. If a -wal file is beside it, close the database first.",
        ));
    }
    if entries.len() > MAX_TABLES {
        sink.omit_for(
            Cause::Limit,
            Omitted::Other("further tables".to_owned()),
            &format!("only the first {MAX_TABLES} are described"),
        );
    }
    let (stored, derived): (Vec<_>, Vec<_>) = entries.into_iter().take(MAX_TABLES).partition(|entry| entry.is_stored);
    for Entry { name, .. } in stored {
        match table(&database, &name) {
            Ok(table) => table.write(sink),
            Err(_) => sink.omit_for(Cause::Damaged, Omitted::Other(format!("the table {name}")), "it is damaged"),
        }
    }
    if !derived.is_empty() {
        sink.start_page(Label::Page);
        sink.block(&Block::heading(2, Text::added("Views and virtual tables")));
        derived.iter().for_each(|entry| sink.block(&Block::code("sql", format!("{};", entry.definition))));
    }
    Ok(())
}

fn open(bytes: &[u8]) -> rusqlite::Result<Connection> {
    // These two bytes would send SQLite looking for a write-ahead log beside the file.
    let (head, rest) = bytes.split_at_checked(20).ok_or(rusqlite::Error::InvalidQuery)?;
    let mut database = Connection::open_in_memory()?;
    database.deserialize_read_exact(MAIN_DB, head[..18].chain(&[1, 1][..]).chain(rest), bytes.len(), true)?;
    database.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA query_only = ON; PRAGMA cell_size_check = ON")?;
    // An app may sort by rules of its own. Nothing is sorted here, so any will do.
    database.collation_needed(|database, name| database.create_collation(name, str::cmp))?;
    Ok(database)
}

fn entries(database: &Connection) -> rusqlite::Result<Vec<Entry>> {
    let entry =
        |row: &rusqlite::Row<'_>| Ok(Entry { name: row.get(0)?, is_stored: row.get(1)?, definition: row.get(2)? });
    database.prepare(SCHEMA)?.query_map([], entry)?.collect()
}

fn table(database: &Connection, name: &str) -> rusqlite::Result<Table> {
    let quoted = format!("\"{}\"", name.replace('"', "\"\""));
    let mut listing = database.prepare("SELECT name, type FROM pragma_table_xinfo(?1)")?;
    let columns = listing.query_map([name], |row| Ok(Column { name: row.get(0)?, kind: row.get(1)? }))?;
    let columns: Vec<Column> = columns.collect::<rusqlite::Result<_>>()?;
    let mut first = database.prepare(&format!("SELECT * FROM {quoted} LIMIT {FIRST_ROWS}"))?;
    let rows = first.query_map([], |row| (0..columns.len()).map(|index| row.get_ref(index).map(shown)).collect())?;
    let first_rows = rows.collect::<rusqlite::Result<_>>()?;
    let row_count: i64 =
        database.query_row(&format!("SELECT count(*) FROM {quoted} NOT INDEXED"), [], |row| row.get(0))?;
    Ok(Table { name: name.to_owned(), columns, row_count: row_count.unsigned_abs(), first_rows })
}

fn shown(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(bytes) => decode(bytes).into_owned(),
        ValueRef::Blob(bytes) => format!("[{} bytes]", bytes.len()),
    }
}
