"""`attachd mcp` on a folder of 1,000 reports, for the first time and again."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from harness import Json, clean_env

from .. import reports
from ..rig import Rig
from ..rows import Row, at_most, ms
from .cpu import cpu_seconds

FILES = 1000
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Agent:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def call(self, method: str, params: Json) -> Json:
        assert self.process.stdout
        self.send({"id": time.monotonic_ns(), "method": method, "params": params})
        return dict(json.loads(self.process.stdout.readline())["result"])

    def search(self, number: int) -> str:
        arguments = {"query": reports.question(number)}
        result = self.call("tools/call", {"name": "search_files", "arguments": arguments})
        return "".join(block["text"] for block in result["content"])


@contextmanager
def started(folder: Path, home: Path) -> Iterator[Agent]:
    argv: list[str | Path] = [os.environ["ATTACHD_BIN"], "mcp", folder]
    pipe, env = subprocess.PIPE, clean_env(home)
    with subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, text=True) as process:
        agent = Agent(process)
        agent.call("initialize", HELLO)
        agent.send({"method": "notifications/initialized"})
        yield agent


def run(rig: Rig) -> Iterator[Row]:
    folder, home, work = rig.directory(), rig.directory(), f"`attachd mcp` on {FILES:,} PDFs"
    reports.write(folder, FILES)

    began = time.perf_counter()
    with started(folder, home) as agent:
        found = agent.search(FILES - 1)
        yield Row(f"{work}: start to first answer", ms(time.perf_counter() - began))
        while "Still reading" in found:
            time.sleep(0.5)
            found = agent.search(FILES - 1)
        seconds, cpu = time.perf_counter() - began, cpu_seconds(agent.process.pid)
        assert reports.fact(FILES - 1) in found, found
        yield Row(f"{work}: until all are read", f"{ms(seconds)} (CPU {ms(cpu)})")

    times, cpus = [], []
    for number in range(rig.repeats or 5):
        began = time.perf_counter()
        with started(folder, home) as agent:
            found = agent.search(number)
            times.append(time.perf_counter() - began)
            cpus.append(cpu_seconds(agent.process.pid))
        assert reports.fact(number) in found and "Still reading" not in found, found
    yield at_most(f"{work}: a second run, start to first answer", times[0], 1, f"CPU {ms(cpus[0])}")
    yield at_most(f"{work}: the median of such runs", median(times), 1, f"CPU {ms(median(cpus))}")
