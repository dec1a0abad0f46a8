"""Resident memory, as the kernel reports it."""

import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from harness.sandbox import descendants

Field = Literal["VmRSS", "VmHWM"]


def own(pid: int, field: Field) -> int:
    """A process's bytes now (VmRSS) or at their highest (VmHWM), or 0 if it has ended."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0


def of_workers(pid: int, field: Field) -> int:
    return sum(own(child, field) for child in descendants(pid))


class Peaks:
    """By the end of a `with` block: a process's peak, and the highest sum of its workers' peaks.

    A process takes its record with it when it ends, so the records are read all along.
    """

    def __init__(self, pid: int, interval: float = 0.01) -> None:
        self.server = self.workers = 0
        self._pid = pid
        self._interval = interval
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._read()

    def _watch(self) -> None:
        while not self._done.wait(self._interval):
            self._read()

    def _read(self) -> None:
        self.server = max(self.server, own(self._pid, "VmHWM"))
        self.workers = max(self.workers, of_workers(self._pid, "VmHWM"))
