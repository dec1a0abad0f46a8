"""The measure of structure: each page's text in reading order, its headings and its tables."""

import sys
from importlib import import_module
from statistics import mean

from . import cells
from .datasets.case import Case
from .extraction import extract
from .markdown import Document, parse
from .scores import Tally, percent

SAME_HEADING = 0.85  # allows for a lost section number or footnote mark

Scores = dict[str, float | None]


def run(cases: list[Case[str]]) -> str:
    pages = []
    for case, document in zip(cases, extract([case.pdf for case in cases]), strict=True):
        scores = _score(parse(case.truth), document)
        print(f"{case.pdf.stem}: {_describe(scores)}", file=sys.stderr)
        pages.append(scores)
    means = {part: _mean([page[part] for page in pages]) for part in pages[0]}
    return f"{len(cases)} pages: {_describe({**means, 'mean': _mean(list(means.values()))})}"


def _score(expected: Document, found: Document) -> Scores:
    return {
        "text": _similarity(expected.text, found.text),
        "headings": _compare_headings(expected.headings, found.headings).f1,
        "tables": cells.compare(expected.tables, found.tables).f1,
    }


def _similarity(one: str, other: str) -> float:
    """1, less the insertions and deletions between two texts over their joint length."""
    return float(import_module("rapidfuzz.distance").Indel.normalized_similarity(one, other))


def _compare_headings(expected: list[str], found: list[str]) -> Tally:
    """A heading that was found matches at most one that was expected."""
    unmatched = list(found)
    for heading in expected:
        likeness, best = max(((_similarity(heading, it), it) for it in unmatched), default=(0, ""))
        if likeness >= SAME_HEADING:
            unmatched.remove(best)
    return Tally(len(found) - len(unmatched), len(expected), len(found))


def _mean(scores: list[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return mean(known) if known else None


def _describe(scores: Scores) -> str:
    return ", ".join(f"{part} {percent(score)}" for part, score in scores.items())
