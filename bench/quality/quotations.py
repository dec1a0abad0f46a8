"""Decides whether a prompt holds a quotation, though two readers of a PDF never agree exactly."""

import re
from itertools import pairwise

SHARE_NEEDED = 0.8
# A quotation with this many figures is taken for a table. Readers differ on the order of a
# table's words, so only its figures are looked for.
TABLE_FIGURES = 8
# Shorter numbers, and years, are found all through a report.
FIGURE_DIGITS = 3
YEARS = {str(year) for year in range(1900, 2100)}

WORD = re.compile(r"(?:\d[.,](?=\d)|\d)+|[^\d\W_]+")  # a number such as 1,577.25, or letters


def holds(prompt: str, quotation: str) -> bool:
    """False for a quotation with nothing to look for, such as a scanned page's text."""
    sent, quoted = WORD.findall(prompt.casefold()), WORD.findall(quotation.casefold())
    figures = set(filter(_is_figure, quoted))
    if len(figures) >= TABLE_FIGURES:
        return len(figures.intersection(sent)) / len(figures) >= SHARE_NEEDED
    pairs = set(pairwise(quoted))
    if not pairs:
        return bool(quoted) and quoted[0] in sent
    return len(pairs.intersection(pairwise(sent))) / len(pairs) >= SHARE_NEEDED


def _is_figure(word: str) -> bool:
    return len(re.findall(r"\d", word)) >= FIGURE_DIGITS and word not in YEARS
