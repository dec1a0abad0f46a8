"""The documents behind the figures in the docs. Each file in subsets/ has a pattern on a line."""

from fnmatch import fnmatchcase
from pathlib import Path

SUBSETS = Path(__file__).parent / "subsets"


def in_subset(subset: str, pdf: Path) -> bool:
    patterns = (SUBSETS / f"{subset}.txt").read_text().splitlines()
    return any(fnmatchcase(pdf.stem, pattern) for pattern in patterns)
