"""The store, and the reference that it gives for a file."""

import io
from base64 import b64encode
from dataclasses import asdict, dataclass
from importlib import import_module
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, BinaryIO, cast

# The modules below this one need websockets, which is optional, so a store imports them when used.
if TYPE_CHECKING:
    from ._gateway import Connection


@dataclass
class AttachmentRef:
    """Stands in for PraisonAI's class of this name, where that is not installed."""

    filename: str
    mime: str
    size: int
    data: str | None = None
    ref_id: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """An entry for a `message` frame's `attachments`."""
        return {name: value for name, value in asdict(self).items() if value is not None}


def ref_class() -> type[AttachmentRef]:
    try:
        return cast(type[AttachmentRef], import_module("praisonaiagents.gateway").AttachmentRef)
    except (ImportError, AttributeError):
        return AttachmentRef


class AttachmentStore:
    """One user's attachments on an attachd server. Threads may share it.

    `url` is the server's, such as `http://127.0.0.1:7340`, or that of its `/ws`. `timeout` is in
    seconds, for connecting and for each exchange with the server. `ssl` replaces the system's
    trust. Nothing is sent before the first call, and a call that fails raises a `StoreError`.
    """

    def __init__(
        self, url: str, token: str, *, timeout: float = 60, ssl: SSLContext | None = None
    ) -> None:
        from ._gateway import Gateway
        from ._socket import Endpoint

        self._gateway = Gateway(Endpoint.parse(url, token, timeout, ssl))

    def reserve(self, filename: str, mime: str, size: int) -> str:
        """Begins an upload of `size` bytes, and returns its `ref_id`."""
        frame = {"type": "attachment_reserve", "filename": filename, "mime": mime, "size": size}
        return str(self._gateway.ask(frame, "attachment_reserved", is_repeatable=False)["ref_id"])

    def put_chunk(self, ref_id: str, offset: int, data: bytes | bytearray | memoryview) -> None:
        """Writes `data` at `offset`, and returns once it is on stable storage.

        Chunks may have any size, and come in any order. Where they overlap, the latest counts.
        """
        view = memoryview(data).cast("B")

        def send(connection: "Connection") -> None:
            step = connection.most_chunk_bytes
            # An empty chunk is sent too, so that a wrong `ref_id` is still refused.
            for start in range(0, max(len(view), 1), step):
                frame = {
                    "type": "attachment_chunk",
                    "ref_id": ref_id,
                    "offset": offset + start,
                    "data": b64encode(view[start : start + step]).decode(),
                }
                connection.ask(frame, "attachment_ack")

        self._gateway.run(send)

    def close(self, ref_id: str) -> AttachmentRef:
        """Finishes an upload. The result is PraisonAI's own `AttachmentRef`, if that is installed.

        Its `mime` is the type found from the bytes. Closing again gives the same result.
        """
        frame = {"type": "attachment_close", "ref_id": ref_id}
        file = self._gateway.ask(frame, "attachment_closed")["attachment"]
        return ref_class()(file["filename"], file["mime"], file["size"], ref_id=file["ref_id"])

    def open(self, ref_id: str) -> BinaryIO:
        """A closed upload or a file that the agent made. It can seek, and is fetched as read."""
        from ._download import Download

        return io.BufferedReader(Download(self._gateway, ref_id))

    def disconnect(self) -> None:
        """Closes the idle connections, as the end of a `with` does. A later call connects again."""
        self._gateway.disconnect()

    def __enter__(self) -> "AttachmentStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    def __repr__(self) -> str:
        return f"AttachmentStore({self._gateway.endpoint.url!r})"
