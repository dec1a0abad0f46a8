"""Signed-in downloads, against nginx with no sign-in."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from harness import ChatClient, clean_env, process

from .. import peers, samples
from ..rig import Rig
from ..rows import Row, race, speed
from ..sockets import Connection


def serve(rig: Rig, data: bytes) -> tuple[ChatClient, str, str]:
    """Has both servers offer `data`. Returns attachd's user and path, and nginx's URL."""
    user = rig.attachd().client()
    part, skey = user.upload("photo.jpg", data)["part"], user.new_conversation()
    user.send(skey, [part])
    path = f"/api/conversations/{skey}/blobs/{part['image']['ref']['$link']}"
    return user, path, peers.nginx(rig, {"photo.jpg": data})


def large(rig: Rig) -> Iterator[Row]:
    data = samples.opaque(19_000_000)
    user, path, nginx = serve(rig, data)
    buffer = bytearray(len(data))

    def fetch(connection: Connection, path: str) -> float:
        seconds = connection.request("GET", path, into=buffer).seconds
        assert buffer == data
        return seconds

    ours = partial(fetch, rig.connect(user), path)
    theirs = partial(fetch, rig.stack.enter_context(closing(Connection(nginx))), "/photo.jpg")
    own, other = rig.medians(51, ours, theirs, warm=3)
    yield race("A 19 MB download", own, "nginx", other, 0.6)


def small(rig: Rig) -> Iterator[Row]:
    data = samples.opaque(10_000)
    user, path, nginx = serve(rig, data)
    assert user.request("GET", path).body == data

    def rate(*target: str) -> float:
        argv = ["wrk", "--threads=1", "--connections=64", "--duration=1s", *target]
        report = process.run(argv, clean_env(rig.root))
        found = re.search(r"Requests/sec:\s*(\S+)", report)
        assert found and "Non-2xx" not in report and "Socket errors" not in report, report
        return float(found[1])

    ours = partial(rate, f"--header=Authorization: Bearer {user.token}", user.url + path)
    own, other = rig.medians(5, ours, partial(rate, f"{nginx}/photo.jpg"))
    work = "10 kB downloads on 64 connections"
    yield speed(work, f"{own:,.0f}/s", f"nginx: {other:,.0f}/s", own / other, 0.3)
