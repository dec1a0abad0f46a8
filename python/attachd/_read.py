"""Reads a file by running the program, whose workers are confined."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

from ._document import Document
from ._parse import document_of
from .errors import ReadError


def read(path: str | os.PathLike[str]) -> Document:
    """Reads a file's pages, blocks and tables. It needs no server.

    What could not be read of it is in `omissions`. If none of it could, this raises `ReadError`.
    """
    program = find_program()
    command = [program, "extract", "--format", "json", "--", os.fspath(path)]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise ReadError(f"{program} could not be run: {error.strerror}") from error
    message = done.stderr.decode(errors="replace").strip()
    if done.returncode < 0:
        raise ReadError(f"{program} was stopped by signal {-done.returncode}. {message}".strip())
    if done.returncode:
        raise ReadError(message or f"{program} failed with status {done.returncode}.")
    try:
        return document_of(json.loads(done.stdout))
    except (ValueError, KeyError, TypeError) as error:
        raise ReadError(f"{program} did not print a document: {error!r}") from error


def find_program() -> str:
    """The wheel's own comes first: `PATH` may have another version, or none."""
    for program in (*installed_programs(), "attachd"):
        if found := shutil.which(program):
            return found
    raise ReadError("The attachd program is neither installed with this package nor on PATH.")


def installed_programs() -> Iterator[str]:
    packages = Path(__file__).parent.parent
    for wheel in distributions(name="attachd", path=[str(packages)]):
        # `pip install --target` puts it here, and records another place.
        yield str(packages / "bin/attachd")
        yield from (str(file.locate()) for file in wheel.files or () if file.match("bin/attachd"))
