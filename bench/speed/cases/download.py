"""Signed-in downloads, against nginx with no sign-in."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from harness import ChatClient

from .. import peers, samples
from ..rig import Rig
from ..rows import TIMES, Row, ms
from ..sockets import Connection


def serve(rig: Rig, data: bytes) -> tuple[ChatClient, str, str]:
    """Has both servers offer `data`. Returns attachd's user and path, and nginx's URL."""
    user = rig.attachd().client()
    part, skey = user.upload("photo.jpg", data)["part"], user.new_conversation()
    user.send(skey, [part])
    path = f"/api/conversations/{skey}/blobs/{part['image']['ref']['$link']}"
    return user, path, peers.nginx(rig, {"photo.jpg": data})


def run(rig: Rig) -> Iterator[Row]:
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
    yield Row("A 19 MB download", ms(own), f"nginx: {ms(other)}", f"{other / own:.2f}{TIMES}")
