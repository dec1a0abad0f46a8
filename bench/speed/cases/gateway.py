"""An upload in pipelined chunks, against the same size in one raw body."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import closing
from time import perf_counter

from .. import samples
from ..rig import Rig
from ..rows import Row, race
from ..sockets import Gateway, frame

SIZE = 10 << 20


def run(rig: Rig) -> Iterator[Row]:
    user = rig.attachd().client()
    connection = rig.connect(user)
    gateway = rig.stack.enter_context(closing(Gateway(user.url, user.token)))
    about = {"filename": "photo.jpg", "mime": "image/jpeg", "size": SIZE}

    def chunked() -> float:
        data = samples.opaque(SIZE)
        began = perf_counter()
        gateway.send(frame({"type": "attachment_reserve", **about}))
        reserved = gateway.expect("attachment_reserved")
        reserving = perf_counter() - began

        # The frames hold the reservation's id, so the clock stops while they are made.
        ref, step = {"ref_id": reserved["ref_id"]}, reserved["chunk_bytes"]
        pieces = {at: base64.b64encode(data[at : at + step]) for at in range(0, SIZE, step)}
        messages = [
            {"type": "attachment_chunk", **ref, "offset": at, "data": piece.decode()}
            for at, piece in pieces.items()
        ]
        close = {"type": "attachment_close", **ref, "sha256": hashlib.sha256(data).hexdigest()}
        frames = b"".join(map(frame, [*messages, close]))

        began = perf_counter()
        gateway.send(frames)
        for _ in pieces:
            gateway.expect("attachment_ack")
        gateway.expect("attachment_closed")
        return reserving + perf_counter() - began

    def raw() -> float:
        return connection.upload("photo.jpg", samples.opaque(SIZE)).seconds

    own, other = rig.medians(11, chunked, raw)
    yield race("A 10 MiB pipelined gateway upload", own, "its own raw upload", other, 0.5)
