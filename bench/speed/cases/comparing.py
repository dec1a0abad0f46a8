"""`compare_files` on two texts of 500 pages, against Python's difflib on their lines alone."""

import difflib
import random
from collections.abc import Iterator
from time import perf_counter

from ..provider import Provider
from ..rig import Rig
from ..rows import Row, ms

PAGES = 500
PARAGRAPHS_A_PAGE = 8
MOST_SECONDS = 1.0


def run(rig: Rig) -> Iterator[Row]:
    provider = Provider(rig)
    user = rig.attachd(provider.config).client()
    for work, share in (("a twentieth", 0.05), ("all", 1.0)):
        old, new = _versions(share)
        files = [
            rig.connect(user).upload(name, "\n\n".join(text).encode()).json()["part"]
            for name, text in (("old.md", old), ("new.md", new))
        ]

        def ours(files: list[dict[str, object]] = files) -> float:
            arguments = {"old": "old.md", "new": "new.md"}
            seconds = provider.call(user, "compare_files", arguments, *files)
            assert b"{+amended+}" in provider.request
            return seconds

        def theirs(old: list[str] = old, new: list[str] = new) -> float:
            began = perf_counter()
            list(difflib.unified_diff(old, new))
            return perf_counter() - began

        own, other = rig.medians(5, ours, theirs)
        what = f"Two files of {PAGES} pages, with {work} of the paragraphs changed"
        target = f"≤ {ms(MOST_SECONDS)}"
        yield Row(what, ms(own), f"difflib, by line: {ms(other)}", "", target, own <= MOST_SECONDS)


def _versions(share: float) -> tuple[list[str], list[str]]:
    chance = random.Random(1)
    words = [f"word{rank}" for rank in range(1, 5000)]
    weights = [1 / rank for rank in range(1, 5000)]
    old = [chance.choices(words, weights, k=60) for _ in range(PAGES * PARAGRAPHS_A_PAGE)]
    new = [[*each[:30], "amended", *each[31:]] if chance.random() < share else each for each in old]
    return [" ".join(each) for each in old], [" ".join(each) for each in new]
