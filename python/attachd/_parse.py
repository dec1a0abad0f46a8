"""Makes a `Document` of what `attachd extract --format json` prints."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cache
from typing import Any

from ._document import Block, Cell, Document, Omission, Page, Span, Table

Json = dict[str, Any]


def document_of(json: Json) -> Document:
    return Document(
        pages=tuple(Page(**arguments(Page, page)) for page in json["pages"]),
        blocks=tuple(map(block_of, in_parts(json["blocks"]))),
        omissions=tuple(Omission(**arguments(Omission, it)) for it in json["omissions"]),
    )


@cache
def field_names(kind: type) -> frozenset[str]:
    return frozenset(field.name for field in fields(kind))


def arguments(kind: type, json: Json) -> Json:
    """The keys that are fields of `kind`, with tuples for lists."""
    names = field_names(kind)
    known = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in json.items()
        if name in names
    }
    if "spans" in known:
        known["spans"] = tuple(Span(**arguments(Span, span)) for span in known["spans"])
    return known


def in_parts(blocks: list[Json]) -> Iterator[list[Json]]:
    """Each block, with those that continue it. A table of over 1,000 rows comes in parts."""
    parts: list[Json] = []
    for block in blocks:
        if parts and not (block.get("continues") and parts[0]["kind"] == "table"):
            yield parts
            parts = []
        parts.append(block)
    if parts:
        yield parts


def block_of(parts: list[Json]) -> Block:
    first = parts[0]
    if first["kind"] != "table":
        return Block(**arguments(Block, first))
    whole = {
        "text": "\n".join(part["text"] for part in parts),
        "rows": sum(part["rows"] for part in parts),
        "columns": max(part["columns"] for part in parts),
        "cells": cells_of(parts),
    }
    return Table(**arguments(Table, first | whole))


def cells_of(parts: list[Json]) -> list[Cell]:
    cells: list[Cell] = []
    # For each column, the index of the last cell that began in it.
    lowest: dict[int, int] = {}
    top = 0
    for part in parts:
        for json in part["cells"]:
            cell = Cell(**arguments(Cell, json) | {"row": top + json["row"]})
            above = lowest.get(cell.column)
            if json.get("continues") and above is not None:
                cells[above] = replace(cells[above], row_span=cells[above].row_span + cell.row_span)
            else:
                lowest[cell.column] = len(cells)
                cells.append(cell)
        top += part["rows"]
    return cells
