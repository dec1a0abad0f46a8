"""Checking a reply's figures against a long PDF, and ten times as many."""

from collections.abc import Iterator
from functools import partial
from random import Random
from time import perf_counter

from harness import make_pdf

from .. import samples
from ..provider import Provider
from ..rig import Rig
from ..rows import Row, ms, time_growth

PAGES = 1000
FIGURES = 50
MOST_SECONDS = 0.05


def run(rig: Rig) -> Iterator[Row]:
    provider, random = Provider(rig), Random(0)
    user = rig.attachd(provider.config).client()
    # All are even, so that an odd one is on no page.
    figures = random.sample(range(100_000, 1_000_000, 2), PAGES)
    part = user.upload("log.pdf", make_pdf(*(_page(random, it) for it in figures)))["part"]

    def check(count: int, are_true: bool) -> float:
        """From the reply's last byte to the event that has its checks."""
        pages = random.sample(range(PAGES), count)
        claims = (
            f"The catch was {figures[page] + (not are_true):,} herring [log.pdf, p. {page + 1}]."
            for page in pages
        )
        skey = user.new_conversation()
        provider.say("\n\n".join(claims))
        rkey = user.send(skey, [part, "What was the catch?"], {})["replyRkey"]
        last = next(it for it in user.stream(skey, rkey) if it["type"] == "status")
        seconds = perf_counter() - provider.answered
        statuses = [it["status"] for it in last["checks"]]
        assert statuses == ["found" if are_true else "not_found"] * count, last
        return seconds

    for are_true, where in ((True, "each on its cited page"), (False, "none of them in the file")):
        sides = (partial(check, count, are_true) for count in (FIGURES, 10 * FIGURES))
        usual, tenfold = rig.medians(7, *sides)
        work = f"A reply with {FIGURES} figures on a PDF of {PAGES:,} pages, {where}"
        yield Row(work, ms(usual), "", "", f"≤ {ms(MOST_SECONDS)}", usual <= MOST_SECONDS)
        yield time_growth(f"A reply with {10 * FIGURES} such figures", [usual, tenfold])


def _page(random: Random, figure: int) -> str:
    """About 3,000 characters, with the figure on one line, and a smaller one on each other."""
    lines = [f"{samples.sentence(random, 12)[:-1]} {random.randrange(9999)}." for _ in range(44)]
    lines[20] = f"The catch was {figure:,} herring."
    return "\n".join(lines)
