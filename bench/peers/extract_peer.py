"""Reads paths from standard input, and answers each with its extraction's seconds and characters.

Usage: python extract_peer.py pymupdf|pymupdf4llm|rapidocr|liteparse|drawing|markitdown [--cpu]

With --cpu, the seconds are the CPU time of all its threads.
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


def rapidocr() -> Extract:
    """pymupdf4llm, with the weights in RapidOCR's wheel. Left to choose, it would add tesseract."""
    library, converter = import_module("pymupdf"), import_module("pymupdf4llm")
    engine = import_module("pymupdf4llm.ocr.rapidocr_api").exec_ocr

    def extract(data: bytes, suffix: str) -> str:
        with library.open(stream=data, filetype=suffix) as document:
            return str(converter.to_markdown(document, use_ocr=True, ocr_function=engine))

    return extract


def liteparse() -> Extract:
    library = import_module("liteparse")
    parser = library.LiteParse(ocr_enabled=False, output_format="markdown", quiet=True)
    return lambda data, _: str(parser.parse(data).text)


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
    peers = (pymupdf, pymupdf4llm, rapidocr, liteparse, drawing, markitdown)
    extract = {peer.__name__: peer for peer in peers}[sys.argv[1]]()
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    for line in sys.stdin:
        path = Path(line.rstrip("\n"))
        data = path.read_bytes()
        began = clock()
        try:
            text = extract(data, path.suffix)
        except Exception:  # no text takes the file out of the comparison
            text = ""
        print(clock() - began, len(text.strip()), file=answers, flush=True)


if __name__ == "__main__":
    main()
