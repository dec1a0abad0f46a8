"""An installation in a ZIP file.

It has the data directory as `data/`, a PostgreSQL catalog's dump as `catalog.sql`, and in
`expected.json` the users' tokens, the files that they sent and what the release answered.
"""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from harness import Json, ScriptedModel

ARCHIVES = Path(__file__).parent / "archives"

# The times by which something expires, in the release's schema. In `blobs`, 0 is a flag.
EXPIRING = {
    "blobs": "touched_at",
    "deleted_files": "deleted_at",
    "feeds": "created_at",
    "files": "expires_at",
    "leases": "until",
    "sessions": "expires_at",
    "tokens": "expires_at",
    "uploads": "touched_at",
}


def settings(model: ScriptedModel, database: str | None) -> Json:
    """The configuration, which is the same for writing and for opening."""
    return {
        "models": [model.config()],
        "storage": {"database": database},
        # What is installed on the machine must not change which readings are cached.
        "ingest": {"ocr": "off", "workers": 1},
        "sandbox": {"enabled": False},
        # A signed URL's end is under its signature, where it cannot be moved.
        "synapse": {"url_seconds": 100 * 365 * 86_400},
    }


def pack(archive: Path, data_dir: Path, expected: Json, dump: str | None) -> None:
    with ZipFile(archive, "w", ZIP_DEFLATED, compresslevel=9) as zipped:
        zipped.writestr("expected.json", json.dumps(expected, indent=1))
        if dump is not None:
            zipped.writestr("catalog.sql", dump)
        for path in sorted(data_dir.rglob("*")):
            if path.is_file():
                zipped.write(path, "data" / path.relative_to(data_dir))


def unpack(archive: Path, root: Path) -> Json:
    """Extracts into `root`. Returns `expected.json`, with the archive's `age` in seconds added."""
    with ZipFile(archive) as zipped:
        zipped.extractall(root)
    expected: Json = json.loads((root / "expected.json").read_text())
    return expected | {"age": int(time.time()) - expected["written_at"]}


def postponement(seconds: int) -> str:
    """SQL for either catalog that has everything expire `seconds` later. It changes no more."""
    return "".join(
        f"UPDATE {table} SET {column} = {column} + {seconds * 1_000_000} WHERE {column} > 0;"
        for table, column in EXPIRING.items()
    )


def run_on_sqlite(data_dir: Path, statements: str) -> None:
    with closing(sqlite3.connect(data_dir / "catalog.db")) as catalog:
        catalog.executescript(statements)
