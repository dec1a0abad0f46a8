"""Drawing and encoding pages, against PyMuPDF at the same size."""

import os
import subprocess
from collections.abc import Iterator
from time import perf_counter

from .. import peers, samples
from ..rig import Rig
from ..rows import Row, race


def run(rig: Rig) -> Iterator[Row]:
    server, draw, paths = (
        rig.attachd(),
        peers.extractor(rig, "PyMuPDF drawing"),
        samples.papers(rig),
    )
    pages = sum(draw(path)[1] for path in paths)
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]

    def ours() -> float:
        out = rig.directory()
        command = server.command("extract", *paths, "--pictures", out, "--every-page")
        began = perf_counter()
        subprocess.run([*one_core, *command], env=server.env, stdout=subprocess.DEVNULL, check=True)
        seconds = perf_counter() - began
        assert len(list(out.iterdir())) >= pages, "not every page was drawn"
        return seconds / pages

    def theirs() -> float:
        return sum(draw(path)[0] for path in paths) / pages

    own, other = rig.medians(3, ours, theirs, warm=0)
    yield race(
        f"A page drawn and encoded, the mean of {pages}, on one core", own, "PyMuPDF", other, 1
    )
