"""A PDF with ten times the pages."""

from collections.abc import Iterator
from functools import partial

from harness import ChatClient

from .. import samples
from ..resident import Peaks
from ..rig import Rig
from ..rows import Row, memory_growth, time_growth

PAGES = (100, 1000)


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
