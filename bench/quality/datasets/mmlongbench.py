"""MMLongBench-Doc (Ma et al.): questions on long PDFs, with the pages that hold the evidence."""

import json
from ast import literal_eval
from collections.abc import Iterator
from pathlib import Path

from .case import Case, Question

PICTURE_SOURCES = {"Chart", "Figure"}
# Questions with more pages mostly ask for a count over the whole file, which no search serves.
MOST_PAGES = 2


def load_text(root: Path) -> Iterator[Case[Question]]:
    return (case for case in _load(root) if case.truth.text_pages)


def load_pictures(root: Path) -> Iterator[Case[Question]]:
    return (case for case in _load(root) if case.truth.picture_pages)


def _load(root: Path) -> Iterator[Case[Question]]:
    for row in json.loads((root / "data/samples.json").read_bytes()):
        # Both lists are strings in Python's syntax, such as "['Chart', 'Table']".
        pages = tuple(literal_eval(row["evidence_pages"]))
        sources = set(literal_eval(row["evidence_sources"]))
        if row["answer"] == "Not answerable" or not 1 <= len(pages) <= MOST_PAGES:
            continue
        pdf = root / "data/documents" / row["doc_id"]
        if sources & PICTURE_SOURCES:
            yield Case(pdf, Question(row["question"], picture_pages=pages))
        else:
            yield Case(pdf, Question(row["question"], text_pages=pages))
