"""Runs the commands of docs/operating.md as they stand there."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness import Attachd
from harness.process import run

PAGE = Path(__file__).resolve().parents[2] / "docs/operating.md"


def follow(title: str, server: Attachd, variables: Mapping[str, str | Path]) -> str:
    """Runs the block whose first line is the comment `title`, with `server`'s program and data."""
    block = re.search(rf"```sh\n# {re.escape(title)}\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert block, f"{PAGE} has no block called {title}"
    with tempfile.TemporaryDirectory() as programs:
        Path(programs, "attachd").symlink_to(server.binary)
        env = server.env | {name: str(value) for name, value in variables.items()}
        env["PATH"] = f"{programs}:{env['PATH']}"
        env["ATTACHD_DATA_DIR"] = str(server.data_dir)
        return run(["bash", "-euc", block[1]], env)
