"""Times the second user, in a process of their own: the load's threads would hold Python's lock."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection
from statistics import median

from harness import ChatClient, Json

from ..rows import TIMES, ms, note
from . import models
from .users import FAILURES, Second

MOST_RATIO = 3
# A stall is one sample, however long, so the median hides it.
STALL_SECONDS = 1
# Between a second user's requests, idle or not, so that they are no load themselves.
PAUSE = 0.05
OWN_MODELS = "second-"


@dataclass(frozen=True)
class Timing:
    cell: str
    is_met: bool
    stalled: bool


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

    def result(self) -> Timing:
        """A request that hangs counts as its wait."""
        times, began = list(self._times), self._began
        if began is not None and (waited := time.perf_counter() - began) > max(times, default=0):
            times.append(waited)
        if not times:
            return Timing(f"none timed, {self._failed} failed", is_met=False, stalled=False)
        ratio = median(times) / self._idle
        cell = f"{ms(median(times))} / {ms(self._idle)} = {ratio:.1f}{TIMES}"
        cell += f" (slowest of {len(times)}: {ms(max(times))})"
        if self._failed:
            cell += f", {self._failed} failed"
        is_met = ratio <= MOST_RATIO and not self._failed
        return Timing(cell, is_met, stalled=max(times) > STALL_SECONDS)


class Timer:
    """The parent's end. Its methods are called once each, in their order."""

    def __init__(self, stack: ExitStack) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        process = context.Process(target=_time, args=(other_end,), daemon=True)
        process.start()
        other_end.close()
        stack.callback(process.kill)
        self.models: list[Json] = self._pipe.recv()

    def time_idle(self, client: ChatClient, model: str) -> None:
        self._pipe.send((client, model))
        self._pipe.recv()

    def start(self) -> None:
        self._pipe.send("start")

    def stop(self) -> list[Timing]:
        """Of the upload, and of the turn."""
        self._pipe.send("stop")
        return list(self._pipe.recv())


def _time(pipe: Connection) -> None:
    pipe.send(models.serve(ExitStack(), OWN_MODELS))
    client, model = pipe.recv()
    second = Second(client, OWN_MODELS + model)
    probes = [Probe(second.upload), Probe(second.turn)]
    pipe.send("timed")
    pipe.recv()
    done = threading.Event()
    for probe in probes:
        threading.Thread(target=probe.repeat, args=(done,), daemon=True).start()
    pipe.recv()
    done.set()
    pipe.send([probe.result() for probe in probes])
