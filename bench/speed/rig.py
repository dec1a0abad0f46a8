"""What a case is given: a directory, servers that are stopped for it, and a way to repeat."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from harness import Attachd, ChatClient, Json, Service, request

from .rows import note
from .sockets import Connection

CACHE = Path(os.environ["ATTACHD_CI_CACHE"])
PACKAGES = CACHE / "bench-peers"


@dataclass(frozen=True)
class Rig:
    root: Path
    stack: ExitStack
    papers: Path | None
    office: Path | None
    tables: Path | None
    repeats: int | None
    scans: Path | None = None

    def directory(self) -> Path:
        return Path(mkdtemp(dir=self.root))

    def start(self, service: Service) -> None:
        service.start()
        self.stack.callback(service.stop)

    def attachd(self, config: Json | None = None) -> Attachd:
        """A new server. It runs no OCR, like the peers of most cases."""
        settings = {"ingest": {"ocr": "off"}, "metrics": {"public": True}, **(config or {})}
        server = Attachd(self.directory(), settings)
        self.start(server)
        note(f"attachd has pid {server.pid}")
        return server

    def connect(self, user: ChatClient) -> Connection:
        return self.stack.enter_context(closing(Connection(user.url, user.token)))

    def medians(self, repeats: int, *sides: Callable[[], float], warm: int = 1) -> list[float]:
        """Each side's median figure, after `warm` rounds. The sides take turns at going first."""
        figures: list[list[float]] = [[] for _ in sides]
        for turn in range(warm + (self.repeats or repeats)):
            for offset in range(len(sides)):
                side = (turn + offset) % len(sides)
                figures[side].append(sides[side]())
        kept = [each[warm:] for each in figures]
        note("ranges: " + ", ".join(f"{min(each):.4g} to {max(each):.4g}" for each in kept))
        return [median(each) for each in kept]


def extractions(server: Attachd) -> int:
    """How often the server has had a worker read a file, by its own metrics."""
    metrics = request("GET", f"{server.url}/metrics")
    assert metrics.status == 200, metrics.body
    counts = re.findall(rb"^attachd_extraction_seconds_count\S* (\d+)", metrics.body, re.MULTILINE)
    return sum(map(int, counts))
