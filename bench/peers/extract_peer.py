"""Reads paths from standard input, and answers each with its extraction's seconds and characters.

Usage: python extract_peer.py pymupdf|pymupdf4llm|drawing|markitdown
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from io import BytesIO
from pathlib import Path

Extract = Callable[[bytes, str], str]
PAGE_PIXELS = 950_000


def pymupdf() -> Extract:
    library = import_module("pymupdf")

    def extract(data: bytes, suffix: str) -> str:
        with library.open(stream=data, filetype=suffix) as document:
            return "".join(page.get_text() for page in document)

    return extract


def pymupdf4llm() -> Extract:
    library, converter = import_module("pymupdf"), import_module("pymupdf4llm")

    def extract(data: bytes, suffix: str) -> str:
        with library.open(stream=data, filetype=suffix) as document:
            return str(converter.to_markdown(document, use_ocr=False))

    return extract


def drawing() -> Extract:
    """Draws each page as a PNG, at the size that attachd does. Its text has a dot for each."""
    library = import_module("pymupdf")

    def extract(data: bytes, suffix: str) -> str:
        with library.open(stream=data, filetype=suffix) as document:
            for page in document:
                scale = (PAGE_PIXELS / page.rect.get_area()) ** 0.5
                page.get_pixmap(matrix=library.Matrix(scale, scale)).tobytes("png")
            return "." * int(document.page_count)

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
    peers = {peer.__name__: peer for peer in (pymupdf, pymupdf4llm, drawing, markitdown)}
    extract = peers[sys.argv[1]]()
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
