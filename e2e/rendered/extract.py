"""Runs `attachd extract`."""

import os
import subprocess
import tempfile
from pathlib import Path


class Unreadable(Exception):
    """The program refused the file, or failed on it."""


def extract(attachd: str, file: Path) -> str:
    """The text that a model would get for the file, with the default configuration."""
    env = {name: value for name, value in os.environ.items() if name != "ATTACHD_CONFIG"}
    with tempfile.TemporaryDirectory() as data:
        command = [attachd, "extract", "--data-dir", data, str(file.absolute())]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=env)
    if done.returncode:
        raise Unreadable(done.stderr.strip())
    return done.stdout.replace("\f", "\n")
