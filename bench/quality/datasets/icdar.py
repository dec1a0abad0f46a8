"""The ICDAR 2013 table competition (Göbel, Hassan, Oro and Orsi): NAME.pdf and NAME-str.xml."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..cells import Cell, Table
from .case import Case


def load(root: Path) -> Iterator[Case[list[Table]]]:
    for pdf in sorted(root.rglob("*.pdf")):
        truth = pdf.with_name(f"{pdf.stem}-str.xml")
        if truth.exists():
            yield Case(pdf, [_table(each) for each in ElementTree.parse(truth).iter("table")])


def _table(table: Element) -> Table:
    return [
        Cell(_span(region, cell, "row"), _span(region, cell, "col"), cell.findtext("content", ""))
        for region in table.iter("region")
        for cell in region.iter("cell")
    ]


def _span(region: Element, cell: Element, axis: str) -> range:
    """A table may be printed in several regions. An increment says where a region belongs."""
    increment = int(region.get(f"{axis}-increment", 0))
    first = int(cell.attrib[f"start-{axis}"])
    last = int(cell.get(f"end-{axis}", first))
    return range(first + increment, last + increment + 1)
