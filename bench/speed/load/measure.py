"""Runs one case on a new server, and gives its row."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from harness import Attachd

from ..resident import Peaks
from ..rig import Rig
from ..rows import mb, note
from . import models
from .case import Case
from .timing import Timer
from .users import Heavy

HEADER = (
    "| Case | Load | Its time | Server's peak | Workers' peak | Its requests | Disk: peak, end "
    "| Second user's upload | Second user's turn | Result |\n" + "|---" * 10 + "|"
)
CAP_BYTES = 4_000_000_000
MOST_BYTES = 500_000_000
LEAST_SECONDS = 2


def disk(folder: Path) -> int:
    """A file with several names counts once. The reserve, which has no length, does not count."""
    sizes = {}
    with suppress(FileNotFoundError):
        for path in folder.rglob("*"):
            with suppress(FileNotFoundError):
                found = path.lstat()
                sizes[found.st_ino] = found.st_blocks * 512 if found.st_size else 0
    return sum(sizes.values())


def capped_server(rig: Rig, case: Case, timer: Timer) -> Attachd:
    config = {"models": models.serve(rig.stack) + timer.models, **case.settings}
    storage = {"storage": {"quota_bytes": case.quota}} if case.quota else {}
    server = Attachd(rig.directory(), config | storage)
    server.argv = ["prlimit", f"--data={CAP_BYTES}", *server.argv]
    server.start()
    # A stop would wait for the load to drain.
    rig.stack.callback(server.kill)
    return server


def measure(rig: Rig, case: Case, times: int, seconds: float) -> list[str]:
    timer = Timer(rig.stack)
    server = capped_server(rig, case, timer)
    heavy = Heavy(server.client("heavy"), server.data_dir)
    timer.time_idle(server.client("ada"), case.second_model)
    load = case.prepare(heavy, case.size * times)
    began, done = time.monotonic(), threading.Event()
    heavy.deadline = began + seconds

    lasted = []

    def send() -> None:
        try:
            sent = time.monotonic()
            load()
            lasted.append(time.monotonic() - sent)
            while case.repeats and time.monotonic() < began + LEAST_SECONDS and not done.is_set():
                load()
        finally:
            done.set()

    used = [0]
    with Peaks(server.pid, interval=0.25) as peaks:
        timer.start()
        threading.Thread(target=send, daemon=True).start()
        while not done.wait(0.25) and time.monotonic() < heavy.deadline:
            if case.quota:
                used.append(disk(server.data_dir))
        done.set()
        took = f"{lasted[0]:.2f} s" if lasted else "cut off"
        timings, ends = timer.stop(), heavy.ends()
    if case.quota:
        used.append(disk(server.data_dir))

    met = peaks.server < MOST_BYTES and all(timing.is_met for timing in timings)
    verdict = "met" if met else "**missed**"
    if any(timing.stalled for timing in timings):
        verdict += ", with a stall"
    if not server.running:
        verdict = "**the server died**"
        note(server.log()[-1000:])
    return [
        case.work.format(case.size * times),
        took,
        mb(peaks.server),
        mb(peaks.workers),
        ", ".join(f"{end}: {count:,}" for end, count in sorted(ends.items())),
        f"{mb(max(used))}, {mb(used[-1])} (quota: {mb(case.quota)})" if case.quota else "",
        *(timing.cell for timing in timings),
        verdict,
    ]
