"""Finds the text, headings and tables in Markdown. A table may be of pipes, or HTML."""

from dataclasses import dataclass
from importlib import import_module
from itertools import count
from typing import Any

from .cells import Cell, Table, normalised

# Lists and code stay plain text: an item's number is on the page, and an indent is not code.
RULES = ["heading", "table", "html_block", "html_inline", "link", "escape", "entity"]
HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]


@dataclass(frozen=True)
class Document:
    """The text and the headings are normalised."""

    text: str
    headings: list[str]
    tables: list[Table]


def parse(markdown: str) -> Document:
    parser = import_module("markdown_it").MarkdownIt("zero", {"html": True}).enable(RULES)
    html = parser.render(markdown.replace("\f", "\n\n"))  # a form feed ends a page
    tree = import_module("bs4").BeautifulSoup(html, "html.parser")
    headings = (normalised(heading.get_text()) for heading in tree.find_all(HEADINGS))
    tables = [_table(table) for table in tree.find_all("table")]
    return Document(normalised(tree.get_text()), list(filter(None, headings)), tables)


def _table(element: Any) -> Table:
    table: Table = []
    for top, row in enumerate(element.find_all("tr")):
        for cell in row.find_all(["th", "td"]):
            left = _first_free_column(table, top)
            rows = range(top, top + int(cell.get("rowspan", 1)))
            columns = range(left, left + int(cell.get("colspan", 1)))
            table.append(Cell(rows, columns, cell.get_text()))
    return table


def _first_free_column(table: Table, row: int) -> int:
    used = {column for cell in table if row in cell.rows for column in cell.columns}
    return next(column for column in count() if column not in used)
