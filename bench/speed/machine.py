"""What the figures were measured on, and with."""

import json
import os
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from .rig import PACKAGES


def first(pattern: str, *argv: str | Path) -> str:
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    found = re.search(pattern, done.stdout)
    return found[1] if found else "unknown"


def hardware(scratch: Path) -> str:
    processor = first(r"Model name:\s*(.+)", "lscpu")
    disk = first(r"(\S+)\s*$", "df", "--output=fstype", scratch)
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    return f"{cores} cores of {processor}, {disk}, load {load:.1f} at the start."


def describe(scratch: Path) -> str:
    number = r"(\d+\.\d+\.\d+)"
    npm = json.loads((PACKAGES / "package.json").read_text())["dependencies"]
    versions = {
        "attachd": first(number, os.environ["ATTACHD_BIN"], "--version"),
        "PyMuPDF": version("pymupdf"),
        "pymupdf4llm": version("pymupdf4llm"),
        "RapidOCR": version("rapidocr"),
        "liteparse": version("liteparse"),
        "markitdown": version("markitdown"),
        "LlamaIndex": version("llama-index-core"),
        **npm,
        "Node.js": first(number, "node", "--version"),
        "nginx": first(number, "nginx", "-v"),
    }
    programs = ", ".join(f"{name} {number}" for name, number in versions.items())
    return f"{hardware(scratch)}\n{programs}."
