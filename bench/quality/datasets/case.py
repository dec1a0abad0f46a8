"""What the loaders yield: a PDF, and what its data set says about it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Truth = TypeVar("Truth")


@dataclass(frozen=True)
class Case(Generic[Truth]):
    pdf: Path
    truth: Truth


@dataclass(frozen=True)
class Question:
    """A question and all the evidence that it needs. Pages count from 1."""

    text: str
    quotations: tuple[str, ...] = ()
    text_pages: tuple[int, ...] = ()
    picture_pages: tuple[int, ...] = ()
