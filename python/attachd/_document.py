"""What `read` gives: a document's pages, blocks and tables, and what was not read."""

from dataclasses import dataclass
from typing import Literal

# Left, top, right and bottom, as fractions of the page from its top left.
Box = tuple[float, float, float, float]
BlockKind = Literal[
    "paragraph",
    "heading",
    "list_item",
    "table",
    "code",
    "formula",
    "picture",
    "caption",
    "note",
    "member",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    """A page, a slide, a sheet or a minute of a recording. `number` counts from 1."""

    number: int
    kind: Literal["page", "slide", "sheet", "minute"]
    name: str | None = None
    """A sheet's name."""
    member: str | None = None
    """In an archive or a mail, the path of the file that the page belongs to."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    """The characters `text[start:end]` of a block or a cell, which have a style or a link."""

    start: int
    end: int
    styles: tuple[str, ...] = ()
    """Such as `bold`, `struck` or `hidden`. `added` marks the reader's words, not the file's."""
    link: str | None = None
    picture: int | None = None
    """The number of the picture that the characters stand for."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Block:
    """A heading, a paragraph, a table or the like. Its `text` has no markup."""

    kind: BlockKind
    text: str
    page: int
    """Its page's `number`."""
    box: Box | None = None
    range: str | None = None
    """Its cells on a sheet, such as `B4:C9`."""
    time: int | None = None
    """The second of a recording at which it begins."""
    clause: str | None = None
    """A clause's whole number, such as `7.2 (b)`."""
    paragraph: int | None = None
    """Its count under its heading, from 1."""
    level: int | None = None
    """A heading's level or a list item's depth, from 1."""
    bulleted: bool = False
    language: str | None = None
    """The language of code."""
    quotes: int = 0
    """How many quotations it is within."""
    confidence: float | None = None
    """If it was read by OCR, how sure that is of it, from 0 to 1."""
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Cell:
    """A table's cell. `row` and `column` count from 0, and are a merged cell's top left."""

    row: int
    column: int
    text: str
    row_span: int = 1
    column_span: int = 1
    header: bool = False
    value: str | None = None
    """A number or an ISO 8601 date as a workbook stores it, where that is not `text`."""
    box: Box | None = None
    address: str | None = None
    """Its place on a sheet, such as `B4`."""
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Table(Block):
    """A block of cells. Its `text` has a line for each row, with a tab between cells."""

    rows: int
    columns: int
    cells: tuple[Cell, ...]
    """Row by row. A merged cell is here once."""

    def grid(self) -> list[list[str]]:
        """A new list of rows of text. A merged cell's text is in each place that it covers."""
        grid = [[""] * self.columns for _ in range(self.rows)]
        for cell in self.cells:
            for row in grid[cell.row : cell.row + cell.row_span]:
                row[cell.column : cell.column + cell.column_span] = [cell.text] * cell.column_span
        return grid


@dataclass(frozen=True, slots=True, kw_only=True)
class Omission:
    """Something that was not read. `what` and `reason` are for people."""

    what: str
    cause: str
    """For programs, such as `damaged`, `locked`, `limit` or `no_ocr`."""
    reason: str
    pages: tuple[int, int] | None = None
    """If it is a run of pages, the first and the last."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """A file that has been read."""

    pages: tuple[Page, ...]
    blocks: tuple[Block, ...]
    """In the order of reading, with the tables among them."""
    omissions: tuple[Omission, ...]

    @property
    def tables(self) -> tuple[Table, ...]:
        """The blocks that are tables."""
        return tuple(block for block in self.blocks if isinstance(block, Table))
