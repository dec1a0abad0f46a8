"""Reads paths from standard input, and answers each with its extraction's seconds and characters.

Usage: python extract_peer.py pymupdf|markitdown
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from io import BytesIO
from pathlib import Path

Extract = Callable[[bytes, str], str]


def pymupdf() -> Extract:
    library = import_module("pymupdf")

    def extract(data: bytes, suffix: str) -> str:
        with library.open(stream=data, filetype=suffix) as document:
            return "".join(page.get_text() for page in document)

    return extract


def markitdown() -> Extract:
    library = import_module("markitdown")
    converter = library.MarkItDown(enable_plugins=False)

    def extract(data: bytes, suffix: str) -> str:
        about = library.StreamInfo(extension=suffix)
        return str(converter.convert_stream(BytesIO(data), stream_info=about).markdown)

    return extract


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # the libraries print warnings
    extract = {"pymupdf": pymupdf, "markitdown": markitdown}[sys.argv[1]]()
    for line in sys.stdin:
        path = Path(line.rstrip("\n"))
        data = path.read_bytes()
        began = time.perf_counter()
        try:
            text = extract(data, path.suffix)
        except Exception:  # no text takes the file out of the comparison
            text = ""
        print(time.perf_counter() - began, len(text.strip()), file=answers, flush=True)


if __name__ == "__main__":
    main()
