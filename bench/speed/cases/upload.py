"""A large upload, against what the disk and the hash allow, and against @tus/server."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing
from time import perf_counter

from .. import peers, samples
from ..rig import Rig
from ..rows import Row, ms, note, race
from ..sockets import Connection

SIZE = 19_000_000


def run(rig: Rig) -> Iterator[Row]:
    connection = rig.connect(rig.attachd().client())
    store = rig.directory()
    tus = rig.stack.enter_context(closing(Connection(peers.tus(rig, store))))

    def ours() -> float:
        answer = connection.upload("photo.jpg", samples.opaque(SIZE))
        assert answer.json()["part"]["image"]["size"] == SIZE
        return answer.seconds

    def theirs() -> float:
        headers = {
            "Tus-Resumable": "1.0.0",
            "Upload-Length": str(SIZE),
            "Content-Type": "application/offset+octet-stream",
        }
        answer = tus.request("POST", "/files", samples.opaque(SIZE), headers)
        assert answer.headers["Upload-Offset"] == str(SIZE)
        # It answers without fsync. Its bytes are flushed off the clock, or the next side would pay.
        with (store / answer.headers["Location"].rpartition("/")[2]).open("rb") as file:
            os.fsync(file.fileno())
        return answer.seconds

    def write() -> float:
        data, path = samples.opaque(SIZE), rig.directory() / "file"
        began = perf_counter()
        with path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        return perf_counter() - began

    def digest() -> float:
        data = samples.opaque(SIZE)
        began = perf_counter()
        hashlib.sha256(data).digest()
        return perf_counter() - began

    own, other, written, hashed = rig.medians(11, ours, theirs, write, digest, warm=3)
    note(f"write and fsync: {ms(written)}; SHA-256: {ms(hashed)}")
    slower = "write and fsync" if written > hashed else "SHA-256"
    yield race("A 19 MB upload", own, f"{slower}, the slower limit", max(written, hashed), 0.8)
    yield race("A 19 MB upload", own, "@tus/server", other, 1)
