"""Ten times the blobs, in the sweep and in a listing."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from statistics import median
from time import perf_counter

from harness import Attachd, ChatClient

from .. import resident
from ..rig import Rig
from ..rows import Row, memory_growth, time_growth
from ..seed import seed

BLOBS = (10_000, 100_000)


def sweep(rig: Rig) -> Iterator[Row]:
    peaks = dict.fromkeys(BLOBS, 0)

    def once(count: int) -> float:
        store = Attachd(rig.directory())  # never started: a server would sweep it first
        store.add_user("alice")
        folder = seed(store, count, keep_every=2)
        began = perf_counter()
        process = subprocess.Popen(store.command("sweep"), env=store.env, stdout=subprocess.PIPE)
        with resident.Peaks(process.pid) as peak:
            said = process.communicate()[0]
            seconds = perf_counter() - began
        peaks[count] = max(peaks[count], peak.server)
        assert said.startswith(b"Removed %d blobs" % (count // 2)), said
        assert sum("." not in name for name in os.listdir(folder)) == count // 2
        return seconds

    work = f"`attachd sweep` of {BLOBS[1]:,} blobs"
    # A sweep uses its store up, and a large one is slow to make.
    sides = [lambda: median(once(BLOBS[0]) for _ in range(3)), lambda: once(BLOBS[1])]
    yield time_growth(f"{work}, half of them removed", rig.medians(1, *sides, warm=0))
    yield memory_growth(f"{work}: its peak", list(peaks.values()))


def listing(rig: Rig) -> Iterator[Row]:
    servers = [rig.attachd() for _ in BLOBS]
    users = [server.client() for server in servers]
    for server, count in zip(servers, BLOBS, strict=True):
        seed(server, count, keep_every=1, with_bytes=False)

    def first_page(user: ChatClient, _: int) -> float:
        answer = rig.connect(user).request("GET", "/v1/files?limit=100")
        assert len(answer.json()["data"]) == 100
        return answer.seconds

    def every_page(user: ChatClient, count: int) -> float:
        connection, after, seconds, seen = rig.connect(user), "", 0.0, set[str]()
        while True:
            answer = connection.request("GET", f"/v1/files?limit=1000{after}")
            page = answer.json()
            seconds += answer.seconds
            seen.update(file["id"] for file in page["data"])
            if not page["has_more"]:
                assert len(seen) == count
                return seconds
            after = f"&after={page['last_id']}"

    work = f"Listing {BLOBS[1]:,} files"
    for name, step, repeats in [("the first 100", first_page, 15), ("all", every_page, 3)]:
        sides = [partial(step, *pair) for pair in zip(users, BLOBS, strict=True)]
        yield time_growth(f"{work}: {name}", rig.medians(repeats, *sides, warm=0))
    peaks = [resident.own(server.pid, "VmHWM") for server in servers]
    yield memory_growth(f"{work}: the server's peak", peaks)
