"""Compares tables by their adjacency relations, as Göbel, Hassan, Oro and Orsi define them.

A relation ties a cell's text to that of the nearest filled cell to its right, or below it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from .scores import Tally


@dataclass(frozen=True)
class Cell:
    rows: range
    columns: range
    text: str


Table = list[Cell]
Relation = tuple[str, str, str]  # a text, the direction, and its neighbour's text


def normalised(text: str) -> str:
    """Only letters and digits count, so that line breaks, hyphens and bullets cost nothing."""
    return "".join(filter(str.isalnum, text.casefold()))


def compare(expected: list[Table], found: list[Table]) -> Tally:
    """Pools the relations on each side, so that a missed, split or invented table costs."""
    ours = Counter(relation for table in found for relation in _relations(table))
    theirs = Counter(relation for table in expected for relation in _relations(table))
    return Tally((ours & theirs).total(), theirs.total(), ours.total())


def _relations(table: Table) -> Iterator[Relation]:
    filled = [cell for cell in table if normalised(cell.text)]
    across = sorted(filled, key=lambda cell: cell.columns.start)
    down = sorted(filled, key=lambda cell: cell.rows.start)
    # A set, since two cells that span the same rows or columns are neighbours only once.
    neighbours: set[tuple[Cell, str, Cell]] = set()
    for row in {row for cell in filled for row in cell.rows}:
        line = (cell for cell in across if row in cell.rows)
        neighbours.update((left, "right", right) for left, right in pairwise(line))
    for column in {column for cell in filled for column in cell.columns}:
        line = (cell for cell in down if column in cell.columns)
        neighbours.update((upper, "below", lower) for upper, lower in pairwise(line))
    for cell, direction, neighbour in neighbours:
        yield normalised(cell.text), direction, normalised(neighbour.text)
