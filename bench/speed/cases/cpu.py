"""The CPU time from an upload to stored text, against that of a library's extraction alone."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.metadata import distribution
from itertools import count
from pathlib import Path

from harness import Attachd, wait_until
from harness.sandbox import descendants

from .. import peers, samples
from ..rig import Rig, extractions
from ..rows import Row, note, race


def liteparse(rig: Rig) -> Iterator[Row]:
    paths, own, other = compare(rig, rig.attachd(), samples.papers(rig), "liteparse", repeats=5)
    yield race(f"{len(paths)} text PDFs, CPU time", own, "liteparse", other, 2)


def scans(rig: Rig) -> Iterator[Row]:
    """Both sides have the same weights, those in RapidOCR's wheel."""
    peer = "pymupdf4llm with RapidOCR"
    server = Attachd(rig.directory(), {"metrics": {"public": True}})
    server.cli("setup", "ocr", "--from", str(distribution("rapidocr").locate_file("rapidocr")))
    rig.start(server)
    paths, own, other = compare(rig, server, samples.scans(rig), peer, repeats=1)
    pages = sum(import_module("pymupdf").open(path).page_count for path in paths)
    yield race(
        f"A scanned page, the mean of {pages}, CPU time", own / pages, peer, other / pages, 2
    )


def compare(
    rig: Rig, server: Attachd, paths: list[Path], peer: str, repeats: int
) -> tuple[list[Path], float, float]:
    """The files that the peer reads, and each side's seconds for them."""
    extract, users = peers.extractor(rig, peer), count()
    if unread := [path for path in paths if not extract(path)[1]]:  # which also warms the peer
        note(f"left out, since {peer} finds no text: {', '.join(path.name for path in unread)}")
    files = {path: path.read_bytes() for path in paths if path not in unread}
    assert files, f"{peer} has read nothing"

    def ours() -> float:
        # To a new user every file is new. They get a new worker too, whose start is counted.
        connection = rig.connect(server.client(f"user{next(users)}"))
        connection.upload("first.jpg", samples.opaque(10_000))  # makes the user's directory
        expected, began = extractions(server) + len(files), cpu_seconds(server.pid)
        for path, data in files.items():
            connection.upload(path.name, data)
        # A long scan's upload is answered before it has all been read.
        wait_until(lambda: extractions(server) == expected, "every extraction", timeout=3600)
        return cpu_seconds(server.pid) - began

    own, other = rig.medians(repeats, ours, lambda: sum(extract(it)[0] for it in files), warm=0)
    return list(files), own, other


def cpu_seconds(pid: int) -> float:
    """Of a process and all below it, those that have ended included."""
    while True:
        family = [pid, *descendants(pid)]
        with suppress(OSError):
            seconds = sum(map(_with_ended_children, family))
            # One that ended meanwhile may have been missed, or counted twice.
            if family == [pid, *descendants(pid)]:
                return seconds
        assert Path(f"/proc/{pid}").exists(), "the server has ended"


def _with_ended_children(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    # The clock that clock_getcpuclockid(3) names is finer than /proc's ticks.
    return time.clock_gettime(~pid << 3 | 2) + children
