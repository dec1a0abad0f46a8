"""A collection of 1,000 reports and one of 10,000: filled, searched and added to."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median, quantiles

from harness import clean_env, wait_until
from harness.process import run

from .. import reports, resident
from ..rig import Rig, extractions
from ..rows import Row, at_most, mb, ms, note, race, time_growth
from ..sockets import Connection
from .cpu import cpu_seconds

FILES = (1000, 10_000)
UPLOADS_AT_ONCE = 4
SEARCHES = 100
MOST_BYTES = 500_000_000
PEER = Path(__file__).parents[2] / "peers/index_peer.py"


@dataclass(frozen=True)
class Spent:
    seconds: float
    cpu: float


class Store:
    """A new server with one collection."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.server = rig, rig.attachd()
        self.user = self.server.client()
        self.id = self.user.call("POST", "/v1/vector_stores", {"name": "Reports"})["id"]

    def rows(self, query: str) -> set[object]:
        with closing(sqlite3.connect(self.server.data_dir / "catalog.db")) as catalog:
            return {row for (row,) in catalog.execute(query)}

    def upload(self, paths: list[Path]) -> None:
        with closing(Connection(self.user.url, self.user.token)) as connection:
            for path in paths:
                route, headers = f"/api/collections/{self.id}/files", {"X-Filename": path.name}
                connection.request("POST", route, path.read_bytes(), headers)

    def wait_until_merged(self) -> None:
        unfilled = "SELECT id FROM collections WHERE filled < version"
        wait_until(lambda: not self.rows(unfilled), "the collection to fill", timeout=3600)

    def fill(self, paths: list[Path]) -> Spent:
        began, cpu = time.perf_counter(), cpu_seconds(self.server.pid)
        shares = [paths[first::UPLOADS_AT_ONCE] for first in range(UPLOADS_AT_ONCE)]
        with ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
            list(pool.map(self.upload, shares))
        self.wait_until_merged()
        spent = Spent(time.perf_counter() - began, cpu_seconds(self.server.pid) - cpu)
        counts = self.user.call("GET", f"/v1/vector_stores/{self.id}")["file_counts"]
        assert counts["completed"] == len(paths), counts
        note(f"{len(paths):,} files: {spent}")
        return spent

    def search(self, connection: Connection, query: str) -> tuple[float, list[str]]:
        """Its seconds, and the names of the results' files."""
        answer = connection.post(f"/v1/vector_stores/{self.id}/search", {"query": query})
        return answer.seconds, [result["filename"] for result in answer.json()["data"]]


def llamaindex(rig: Rig) -> Iterator[Row]:
    folder, count = rig.directory(), FILES[0]
    paths, store = reports.write(folder, count), Store(rig)
    ours = store.fill(paths)
    assert store.search(rig.connect(store.user), reports.place(7))[1] == [reports.name(7)]
    argv: list[str | Path] = [sys.executable, PEER, folder, reports.place(7)]
    *theirs, best = run(argv, clean_env(rig.directory()), timeout=3600).split()
    assert best == reports.name(7), best
    work = f"{count:,} PDFs to a searchable index"
    yield race(work, ours.seconds, "LlamaIndex", float(theirs[0]), 10)
    yield race(f"{work}, CPU time", ours.cpu, "LlamaIndex", float(theirs[1]), 10)


def scale(rig: Rig) -> Iterator[Row]:
    count = FILES[1]
    *paths, another = reports.write(rig.directory(), count + 1)
    small = Store(rig).fill(paths[: FILES[0]])
    store = Store(rig)
    large, work = store.fill(paths), f"{count:,} PDFs"
    yield time_growth(f"{work}: filling", [small.seconds, large.seconds])
    yield time_growth(f"{work}: filling, CPU time", [small.cpu, large.cpu])

    random, connection = Random(0), rig.connect(store.user)
    answers: list[tuple[str, list[str]]] = []

    def by_any_words() -> float:
        seconds, names = store.search(connection, reports.words(random, 8))
        assert names
        return seconds

    def about_one() -> float:
        number = random.randrange(count)
        seconds, names = store.search(connection, reports.question(number))
        answers.append((reports.name(number), names))
        return seconds

    yield Row(f"{work}: the first search", ms(about_one()))
    yield _searches(f"{work}: a question about one", store, about_one)
    first, found = (sum(it in names[:most] for it, names in answers[1:]) for most in (1, 10))
    yield Row(f"{work}: its report", f"first in {first} of {SEARCHES}, in the best ten in {found}")
    yield _searches(f"{work}: a search for eight random words", store, by_any_words)
    yield _one_more(f"{work}: one more, from upload until it is found", store, another, count)
    peak = resident.own(store.server.pid, "VmHWM")
    yield Row(f"{work}: the server's peak", mb(peak), "", "", "≤ 500 MB", peak <= MOST_BYTES)


def _searches(work: str, store: Store, search: Callable[[], float]) -> Row:
    began = cpu_seconds(store.server.pid)
    seconds = [search() for _ in range(SEARCHES)]
    cpu, slow = (cpu_seconds(store.server.pid) - began) / SEARCHES, quantiles(seconds, n=20)[-1]
    return at_most(work, median(seconds), 0.1, f"95th percentile {ms(slow)}, CPU {ms(cpu)}")


def _one_more(work: str, store: Store, path: Path, number: int) -> Row:
    segments, connection = "SELECT id FROM segments", store.rig.connect(store.user)
    before, read, began = store.rows(segments), extractions(store.server), time.perf_counter()
    store.upload([path])
    wait_until(lambda: path.name in store.search(connection, reports.place(number))[1], path.name)
    seconds = time.perf_counter() - began
    store.wait_until_merged()
    rewritten, read = len(before - store.rows(segments)), extractions(store.server) - read
    ours = f"{ms(seconds)}; {read} read, {rewritten} of {len(before)} segments rewritten"
    return Row(work, ours, target="no rebuild", met=read == 1 and rewritten <= 1)
