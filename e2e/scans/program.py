"""The command line, on a machine that has some of the engines."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

from harness import Attachd, Json


class Program:
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root = root
        self._attachd = Attachd(root, env=env)

    def run(self, *args: str | Path) -> subprocess.CompletedProcess[str]:
        argv, env = self._attachd.command(*args), self._attachd.env
        return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=120)

    def extract(self, name: str, data: bytes, *flags: str) -> subprocess.CompletedProcess[str]:
        (self.root / name).write_bytes(data)
        return self.run("extract", self.root / name, *flags)

    def document(self, name: str, data: bytes) -> Json:
        done = self.extract(name, data, "--format", "json")
        assert done.returncode == 0, done.stderr
        return dict(json.loads(done.stdout))

    def words(self, name: str, data: bytes) -> str:
        """The text of a file that is read whole, on one line."""
        document = self.document(name, data)
        assert not document["omissions"], document
        return " ".join(word for block in document["blocks"] for word in block["text"].split())

    def doctor_on_ocr(self) -> str:
        (line,) = (line for line in self.run("doctor").stdout.splitlines() if " ocr: " in line)
        return line


def table_of(document: Json) -> list[list[str]]:
    """The rows of a document's only table."""
    tables = [block for block in document["blocks"] if block["kind"] == "table"]
    assert len(tables) == 1, document
    return [row.split("\t") for row in tables[0]["text"].split("\n")]
