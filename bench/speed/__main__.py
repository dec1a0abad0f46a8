"""Runs attachd beside its peers, and prints a Markdown table. Details go to standard error."""

import argparse
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from . import machine
from .cases import (
    again,
    archive,
    checks,
    collection,
    comparing,
    cpu,
    download,
    drawing,
    extraction,
    folder,
    large_csv,
    long_file,
    memory,
    prompt,
    scale_blobs,
    scale_messages,
    scale_pages,
    slides,
    upload,
    workbook,
)
from .rig import CACHE, Rig
from .rows import HEADER, Row, note

CASES: dict[str, Callable[[Rig], Iterator[Row]]] = {
    "pymupdf": extraction.pymupdf,
    "tables": extraction.tables,
    "unpdf": extraction.unpdf,
    "liteparse": cpu.liteparse,
    "scans": cpu.scans,
    "office": extraction.office,
    "compare": comparing.run,
    "drawing": drawing.run,
    "slides": slides.run,
    "checks": checks.run,
    "again": again.run,
    "upload": upload.run,
    "download": download.run,
    "prompt": prompt.run,
    "long-file": long_file.run,
    "memory": memory.run,
    "llamaindex": collection.llamaindex,
    "folder": folder.run,
    "scale-collection": collection.scale,
    "scale-pages": scale_pages.run,
    "scale-glyphs": scale_pages.crowded,
    "scale-rows": workbook.run,
    "scale-csv": large_csv.run,
    "scale-members": archive.run,
    "scale-messages": scale_messages.run,
    "scale-sweep": scale_blobs.sweep,
    "scale-listing": scale_blobs.listing,
}


def case_names(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in CASES]:
        raise argparse.ArgumentTypeError(f"no case {unknown[0]}; there are {', '.join(CASES)}")
    return names


def directory(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a directory")
    return Path(text).resolve()


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("--only", type=case_names, default=list(CASES), metavar="NAME,...", help=", ".join(CASES))
    add("--papers", type=directory, metavar="DIR", help="text PDFs; by default, generated")
    add("--office", type=directory, metavar="DIR", help="Office files; by default, generated")
    add("--tables", type=directory, metavar="DIR", help="PDFs of tables; by default, generated")
    add("--scans", type=directory, metavar="DIR", help="scanned PDFs; by default, generated")
    add("--scratch", type=directory, default=CACHE, metavar="DIR", help="where everything writes")
    add("--repeats", type=int, metavar="N", help="in place of each case's own number")
    return parser.parse_args()


def main() -> None:
    """Exits 1 if a case could not be measured. A missed target is a result, not a failure."""
    args = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and files go too
    print(machine.describe(args.scratch), HEADER, sep="\n\n", flush=True)
    failed = False
    for name in args.only:
        began = time.monotonic()
        try:
            with ExitStack() as stack:
                root = tempfile.TemporaryDirectory(prefix="bench-run-", dir=args.scratch)
                work = Path(stack.enter_context(root))
                folders = (args.papers, args.office, args.tables)
                rig = Rig(work, stack, *folders, args.repeats, args.scans)
                for row in CASES[name](rig):
                    print(row.markdown(name), flush=True)
        except Exception:
            traceback.print_exc()
            print(f"| `{name}` | could not be measured | | | | | failed |", flush=True)
            failed = True
        note(f"{name} took {time.monotonic() - began:.0f} s")
    sys.exit(failed)


if __name__ == "__main__":
    main()
