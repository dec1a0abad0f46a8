"""The measure of tables: F1 of the documents' mean precision and mean recall."""

import sys
from statistics import harmonic_mean, mean

from .cells import Table, compare
from .datasets.case import Case
from .extraction import extract
from .scores import percent


def run(cases: list[Case[list[Table]]]) -> str:
    tallies = []
    for case, document in zip(cases, extract([case.pdf for case in cases]), strict=True):
        tally = compare(case.truth, document.tables)
        print(f"{case.pdf.stem}: {_describe(tally.precision, tally.recall)}", file=sys.stderr)
        tallies.append(tally)
    precision = mean(tally.precision for tally in tallies)
    recall = mean(tally.recall for tally in tallies)
    return f"{len(cases)} documents: {_describe(precision, recall)}"


def _describe(precision: float, recall: float) -> str:
    f1 = harmonic_mean([precision, recall])
    return f"precision {percent(precision)}, recall {percent(recall)}, F1 {percent(f1)}"
