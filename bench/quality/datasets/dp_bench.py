"""DP-Bench (Upstage), in opendataloader-bench's form: one-page PDFs, with Markdown for each."""

from collections.abc import Iterator
from pathlib import Path

from .case import Case


def load(root: Path) -> Iterator[Case[str]]:
    for truth in sorted((root / "ground-truth/markdown").glob("*.md")):
        yield Case(root / "pdfs" / f"{truth.stem}.pdf", truth.read_text("utf-8"))
