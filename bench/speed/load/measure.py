"""Runs one case on a new server, and gives its row."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

from harness import Attachd

from ..resident import Peaks
from ..rig import Rig
from ..rows import TIMES, mb, ms, note
from . import models
from .cases import Case
from .users import FAILURES, Heavy, Second

HEADER = (
    "| Case | Load | Server's peak | Workers' peak | Its requests | Disk: peak, end "
    "| Second user's upload | Second user's turn | Result |\n" + "|---" * 9 + "|"
)
CAP_BYTES = 4_000_000_000
MOST_BYTES = 500_000_000
MOST_RATIO = 3
LEAST_SECONDS = 2
# A stall is one sample, however long, so the median hides it.
STALL_SECONDS = 1
# Between a second user's requests, idle or not, so that they are no load themselves.
PAUSE = 0.05


class Probe:
    """Times one of the second user's requests: at once on the idle server, then under load."""

    def __init__(self, request: Callable[[], float]) -> None:
        self._request = request
        idle = []
        for _ in range(10):
            time.sleep(PAUSE)
            idle.append(request())
        self._idle = median(idle[1:])
        self._times: list[float] = []
        self._failed = 0
        self.stalled = False
        self._began: float | None = None

    def repeat(self, done: threading.Event) -> None:
        while not done.wait(PAUSE):
            self._began = time.perf_counter()
            try:
                self._times.append(self._request())
            except FAILURES as error:
                self._failed += 1
                if not done.is_set():
                    note(f"the second user got {error!r}")
            self._began = None

    def result(self) -> tuple[str, bool]:
        """The cell, and whether it meets the target. A request that hangs counts as its wait."""
        times, began = list(self._times), self._began
        if began is not None and (waited := time.perf_counter() - began) > max(times, default=0):
            times.append(waited)
        if not times:
            return f"none timed, {self._failed} failed", False
        self.stalled = max(times) > STALL_SECONDS
        ratio = median(times) / self._idle
        cell = f"{ms(median(times))} / {ms(self._idle)} = {ratio:.1f}{TIMES}"
        cell += f" (slowest of {len(times)}: {ms(max(times))})"
        if self._failed:
            cell += f", {self._failed} failed"
        return cell, ratio <= MOST_RATIO and not self._failed


def disk(folder: Path) -> int:
    """A file with several names counts once."""
    sizes = {}
    with suppress(FileNotFoundError):
        for path in folder.rglob("*"):
            with suppress(FileNotFoundError):
                found = path.lstat()
                sizes[found.st_ino] = found.st_blocks * 512
    return sum(sizes.values())


def capped_server(rig: Rig, quota: int | None) -> Attachd:
    storage = {"storage": {"quota_bytes": quota}} if quota else {}
    server = Attachd(rig.directory(), {"models": models.serve(rig), **storage})
    server.argv = ["prlimit", f"--data={CAP_BYTES}", *server.argv]
    server.start()
    # A stop would wait for the load to drain.
    rig.stack.callback(server.kill)
    return server


def measure(rig: Rig, case: Case, times: int, seconds: float) -> list[str]:
    server = capped_server(rig, case.quota)
    heavy, second = Heavy(server.client("heavy")), Second(server.client("ada"), case.second_model)
    probes = [Probe(second.upload), Probe(second.turn)]
    load = case.prepare(heavy, case.size * times)
    began, done = time.monotonic(), threading.Event()
    heavy.deadline = began + seconds

    def send() -> None:
        try:
            load()
            while case.repeats and time.monotonic() < began + LEAST_SECONDS and not done.is_set():
                load()
        finally:
            done.set()

    used = [0]
    with Peaks(server.pid, interval=0.25) as peaks:
        for probe in probes:
            threading.Thread(target=probe.repeat, args=(done,), daemon=True).start()
        threading.Thread(target=send, daemon=True).start()
        while not done.wait(0.25) and time.monotonic() < heavy.deadline:
            if case.quota:
                used.append(disk(server.data_dir))
        done.set()
        results, ends = [probe.result() for probe in probes], heavy.ends()
    if case.quota:
        used.append(disk(server.data_dir))

    met = peaks.server < MOST_BYTES and all(is_met for _, is_met in results)
    verdict = "met" if met else "**missed**"
    if any(probe.stalled for probe in probes):
        verdict += ", with a stall"
    if not server.running:
        verdict = "**the server died**"
        note(server.log()[-1000:])
    return [
        case.work.format(case.size * times),
        mb(peaks.server),
        mb(peaks.workers),
        ", ".join(f"{end}: {count:,}" for end, count in sorted(ends.items())),
        f"{mb(max(used))}, {mb(used[-1])} (quota: {mb(case.quota)})" if case.quota else "",
        *(cell for cell, _ in results),
        verdict,
    ]
