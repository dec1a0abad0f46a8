"""Parquet and SQLite."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from kinds.trying import read, saved


def parquet(columns, **options):
    table = pyarrow.table(columns)
    return saved(lambda file: pyarrow.parquet.write_table(table, file, **options))


def only_cell(chat, value, kind):
    text = read(chat, "one.parquet", parquet({"value": pyarrow.array([value], kind)}))
    return text.strip().splitlines()[-1].strip("| ")


@pytest.mark.parametrize("compression", ["snappy", "zstd"])
def test_parquet_gives_its_columns_count_and_first_rows(chat, compression):
    columns = {
        "id": range(500),
        "port": ["Tromsø", None] * 250,
        "due": [date(2024, 3, 1)] * 500,
        "cost": pyarrow.array([Decimal("-0.05")] * 500, pyarrow.decimal128(9, 2)),
    }
    text = read(chat, "orders.parquet", parquet(columns, compression=compression, row_group_size=8))
    assert {
        "Rows: 500. Columns: 4.",
        "| port | string |",
        "| cost | decimal(9, 2) |",
        "| 0 | Tromsø | 2024-03-01 | -0.05 |",
        "| 19 |  | 2024-03-01 | -0.05 |",
    } <= set(text.splitlines()), text
    assert "| 20 |" not in text
    assert "Code can read the rest" in text


@pytest.mark.parametrize("zone", [None, UTC], ids=["local", "utc"])
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_parquet_timestamp_has_a_zone_only_if_it_was_given_one(chat, unit, zone):
    moment = datetime(2024, 3, 1, 9, 30, 15, 250_000, zone)
    cell = only_cell(chat, moment, pyarrow.timestamp(unit, zone))
    assert datetime.fromisoformat(cell.replace(" +", "+").replace(" UTC", "Z")) == moment


def test_parquet_gives_nested_values(chat):
    columns = {
        "tags": [["rope", "tar"]],
        "ship": [{"name": "Fram", "crew": [12, 16]}],
        "stock": pyarrow.array([[("nails", 40)]], pyarrow.map_(pyarrow.string(), pyarrow.int32())),
    }
    text = read(chat, "ships.parquet", parquet(columns))
    for fact in ["| tags | list", "| ship | struct", '["rope", "tar"]', "Fram", "[12, 16]", "40"]:
        assert fact in text


def test_a_timestamp_within_a_parquet_struct_is_a_time(chat):
    kind = pyarrow.struct({"sailed": pyarrow.timestamp("ns")})
    assert "2024-03-01" in only_cell(chat, {"sailed": datetime(2024, 3, 1, 9, 30)}, kind)


def test_a_database_in_wal_mode_gives_its_tables_and_does_not_run_its_view(chat, tmp_path):
    path = tmp_path / "stores.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE "odd ""name""; --" ("select" INTEGER, "größe | cm" REAL, photo BLOB);
            INSERT INTO "odd ""name""; --" VALUES (7, 2.5, x'000102');
            CREATE TABLE "order" (item TEXT PRIMARY KEY) WITHOUT ROWID;
            INSERT INTO "order" VALUES ('Rope');
            CREATE VIEW endless AS
                WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
        """)

    odd, order, views = read(chat, path.name, path.read_bytes()).split("\f")
    assert {
        '## odd "name"; --',
        "| größe \\| cm | REAL |",
        "| 7 | 2.5 | [3 bytes] |",
    } <= set(odd.splitlines()), odd
    assert {"## order", "Rows: 1. Columns: 1.", "| Rope |"} <= set(order.splitlines()), order
    assert "CREATE VIEW endless" in views


def test_a_table_whose_index_or_key_has_an_apps_own_collation_is_read(chat, tmp_path):
    path = tmp_path / "contacts.db"
    with closing(sqlite3.connect(path)) as database:
        database.create_collation("LOCALIZED", lambda one, other: (one > other) - (one < other))
        database.executescript("""
            CREATE TABLE people (name TEXT COLLATE LOCALIZED, note TEXT);
            CREATE INDEX by_name ON people (name);
            INSERT INTO people VALUES ('Ada', 'Pilot');
            CREATE TABLE ports (name TEXT COLLATE LOCALIZED PRIMARY KEY) WITHOUT ROWID;
            INSERT INTO ports VALUES ('Bergen');
        """)
    lines = read(chat, path.name, path.read_bytes()).splitlines()
    assert {"| Ada | Pilot |", "| Bergen |"} <= set(lines), lines
