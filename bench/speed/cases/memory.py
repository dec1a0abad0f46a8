"""The server's resident memory. Each row has a new server."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Barrier

from .. import resident, samples
from ..rig import Rig
from ..rows import Row, mb
from ..sockets import Gateway, frame

UPLOADS = 32
SOCKETS = 1000


def run(rig: Rig) -> Iterator[Row]:
    yield idle(rig, "Memory when idle", sockets=0)
    large = [samples.opaque(19_000_000) for _ in range(UPLOADS)]
    yield uploading(rig, "of 19 MB", "photo.jpg", large)
    yield uploading(rig, "of 100-page PDFs", "log.pdf", [samples.pdf(100) for _ in range(UPLOADS)])
    yield idle(rig, f"Memory with {SOCKETS:,} idle sockets", sockets=SOCKETS, most=200)


def row(work: str, server: int, workers: int, most: int | None = None) -> Row:
    ours = f"{mb(server)} (workers: {mb(workers)})"
    if most is None:
        return Row(work, ours)
    return Row(work, ours, target=f"≤ {most} MB", met=server <= most * 1e6)


def idle(rig: Rig, work: str, sockets: int, most: int | None = None) -> Row:
    server = rig.attachd()
    token = server.add_user("alice")
    with ExitStack() as stack:
        held = [stack.enter_context(closing(Gateway(server.url, token))) for _ in range(sockets)]
        time.sleep(1)
        sizes = resident.own(server.pid, "VmRSS"), resident.of_workers(server.pid, "VmRSS")
        for gateway in held:  # none was dropped
            gateway.send(frame({"type": "ping"}))
            gateway.expect("pong")
    return row(work, *sizes, most)


def uploading(rig: Rig, what: str, name: str, files: list[bytes]) -> Row:
    server = rig.attachd()
    user, together = server.client(), Barrier(len(files), timeout=60)

    def upload(data: bytes) -> None:
        connection = rig.connect(user)
        together.wait()
        connection.upload(name, data)

    with resident.Peaks(server.pid) as peaks, ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(upload, files))
    return row(f"Peak memory under {len(files)} uploads {what}", peaks.server, peaks.workers)
