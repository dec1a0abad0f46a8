"""Lists the words and numbers that LibreOffice shows of each file and attachd's text lacks.

Exits with 1 if any is lacking, or if either program could not read a file.
"""

import argparse
import sys
from pathlib import Path

from .extract import Unreadable, extract
from .render import FLAT, render
from .words import lacking


def compare(attachd: str, file: Path, shown: str | None) -> tuple[bool, str]:
    """Whether the file passes, and what to say of it."""
    if shown is None:
        return False, "LibreOffice could not render it"
    try:
        lost = lacking(shown, extract(attachd, file))
    except Unreadable as error:
        return False, f"attachd could not read it: {error}"
    if lost:
        return False, f"lacks {len(lost)}: {' '.join(lost)}"
    return True, "ok" if shown.strip() else "ok, but the PDF shows no text"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m rendered", description=__doc__)
    parser.add_argument("attachd", help="the program to check")
    parser.add_argument("files", metavar="file", nargs="+", type=Path, help=" ".join(FLAT))
    arguments = parser.parse_args()
    for file in arguments.files:
        if not file.is_file() or file.suffix.lower() not in FLAT:
            parser.error(f"{file} is not an Office file")

    failed = False
    for file, shown in render(arguments.files).items():
        passed, verdict = compare(arguments.attachd, file, shown)
        print(f"{file}: {verdict}", flush=True)
        failed |= not passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
