"""Fills a store by writing its rows and files, since 100,000 uploads would take minutes.

This follows the store's migrations and its layout on disk, and must change when they do.
"""

import base64
import hashlib
import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from random import Random

from harness import Attachd

TEXT = "text/plain"
SIZE = 32


def cid(data: bytes) -> str:
    binary = b"\x01\x55\x12\x20" + hashlib.sha256(data).digest()
    return "b" + base64.b32encode(binary).decode().lower().rstrip("=")


def seed(store: Attachd, count: int, keep_every: int, with_bytes: bool = True) -> Path:
    """Gives the newest user `count` files that are two days old, and returns their directory.

    One in `keep_every` is held, as a file from /v1/files is. The others are there to be swept.
    """
    contents = {cid(data): data for data in (b"%*d" % (SIZE, n) for n in range(count))}
    random, old = Random(0), int((time.time() - 2 * 86_400) * 1e6)
    with closing(sqlite3.connect(store.data_dir / "catalog.db", timeout=30)) as catalog, catalog:
        catalog.execute("PRAGMA cache_size = -500000")
        (did,) = catalog.execute("SELECT did FROM users ORDER BY created_at DESC").fetchone()

        def insert(table: str, **row: object) -> None:
            columns, marks = ", ".join(row), ", ?" * len(row)
            statement = f"INSERT INTO {table} (owner, {columns}) VALUES (?{marks})"
            catalog.execute(statement, (did, *row.values()))

        for number, name in enumerate(contents):
            file, at, kept = random.getrandbits(63), old + number, number % keep_every == 0
            blob = {"cid": name, "mime": TEXT, "size": SIZE}
            insert("blobs", **blob, state="ready", touched_at=at)
            insert("blob_types", cid=name, mime=TEXT)
            purpose = "user_data" if kept else None
            insert("files", **blob, id=file, name=f"{number}.txt", purpose=purpose, created_at=at)
            if kept:
                insert("refs", cid=name, holder=f"file:{file}", created_at=at)
        catalog.execute("UPDATE users SET used_bytes = ? WHERE did = ?", (count * SIZE, did))

    folder = store.data_dir / "blobs" / str(did)
    if with_bytes:
        folder.mkdir(parents=True, exist_ok=True)
        about = json.dumps({"mimeType": TEXT, "size": SIZE}).encode()
        for name, data in contents.items():
            (folder / name).write_bytes(data)
            (folder / f"{name}.json").write_bytes(about)
    os.sync()
    return folder
