"""Has `attachd extract` read PDFs."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Attachd

from .markdown import Document, parse

# Without OCR, a score does not depend on which tesseract is installed.
CONFIG = {"ingest": {"ocr": "off"}}


def extract(pdfs: list[Path]) -> list[Document]:
    """A PDF that attachd cannot read counts as empty. attachd says why on stderr."""
    with TemporaryDirectory() as scratch:
        attachd, out = Attachd(Path(scratch), CONFIG), Path(scratch, "out")
        command = attachd.command("extract", "--out-dir", out, *pdfs)
        subprocess.run(command, env=attachd.env, stdout=sys.stderr, check=False)
        texts = {file.stem: file.read_text("utf-8") for file in out.glob("*.txt")}
    if not texts:
        sys.exit("error: attachd read none of the PDFs")
    return [parse(texts.get(pdf.stem, "")) for pdf in pdfs]
