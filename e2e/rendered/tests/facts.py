"""Patterns for facts in the program's Markdown."""

import re


def row(*cells):
    """A pattern for cells that stand side by side in a table."""
    return r"\| *" + r" *\| *".join(cells) + r" *\|"


def under(heading, *parts):
    """A pattern for one line that holds all the parts, before the next heading."""
    line = "".join(f"(?=.*{part})" for part in parts)
    return rf"^{heading}\n(?:(?!#+ ).*\n)*?{line}"


def in_order(*parts):
    return r"[\s\S]*".join(parts)


def check(pattern, text):
    assert re.search(pattern, text, re.MULTILINE), f"no {pattern} in:\n{text}"
