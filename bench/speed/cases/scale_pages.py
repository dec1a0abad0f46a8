"""A PDF with ten times the pages, and a page with ten times the glyphs and rules."""

from collections.abc import Iterator
from functools import partial
from math import isqrt
from uuid import uuid4

from harness import ChatClient, make_drawn_pdf

from .. import samples
from ..resident import Peaks
from ..rig import Rig
from ..rows import Row, memory_growth, time_growth

PAGES = (100, 1000)
GLYPHS = (10_000, 100_000)


def run(rig: Rig) -> Iterator[Row]:
    def upload(user: ChatClient, pages: int) -> float:
        data = samples.pdf(pages)
        answer = rig.connect(user).upload("log.pdf", data)
        assert answer.json()["part"]["extracted"]["text"]["size"] > pages * 2000
        return answer.seconds

    sides, peaks = [], []
    for pages in PAGES:
        server = rig.attachd()
        sides.append(partial(upload, server.client(), pages))
        with Peaks(server.pid) as peak:  # off the clock, since watching takes time
            sides[-1]()
        peaks.append(peak)
    work = f"A PDF of {PAGES[1]:,} pages"
    yield time_growth(f"{work}: upload to stored text", rig.medians(7, *sides, warm=0))
    yield memory_growth(f"{work}: the server's peak", [peak.server for peak in peaks])
    yield memory_growth(f"{work}: the workers' peak", [peak.workers for peak in peaks])


def crowded(rig: Rig) -> Iterator[Row]:
    user = rig.attachd().client()

    def upload(count: int) -> float:
        answer = rig.connect(user).upload("plan.pdf", _crowded_page(count))
        assert answer.json()["part"]["extracted"]["text"]["size"] >= count
        return answer.seconds

    work = f"A page of {GLYPHS[1]:,} glyphs and as many rules: upload to stored text"
    yield time_growth(work, rig.medians(5, *(partial(upload, count) for count in GLYPHS)))


def _crowded_page(count: int) -> bytes:
    """A square of underlined letters, whose bytes are new each time."""
    side = isqrt(count) + 1
    marks = [f"% {uuid4()}\n"]
    for index in range(count):
        x, y = 10 + 1.8 * (index % side), 10 + 2.4 * (index // side)
        marks.append(f"BT /F1 1 Tf {x:.1f} {y + 0.6:.1f} Td (x) Tj ET\n")
        marks.append(f"{x:.1f} {y:.1f} m {x + 9:.1f} {y:.1f} l S\n")
    return make_drawn_pdf("".join(marks).encode())
