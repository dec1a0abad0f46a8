"""A stored file, read a piece at a time."""

import io
from base64 import b64decode
from functools import cached_property
from typing import TYPE_CHECKING

from ._gateway import Gateway

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class Download(io.RawIOBase):
    """Holds one piece, and no connection between reads."""

    def __init__(self, gateway: Gateway, ref_id: str) -> None:
        self._gateway = gateway
        self.name = ref_id
        self._position = 0
        self._fetch()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_CUR:
            offset += self._position
        elif whence == io.SEEK_END:
            offset += self._size
        elif whence != io.SEEK_SET:
            raise ValueError(f"whence must be 0, 1 or 2, not {whence}.")
        if offset < 0:
            raise OSError("The position would be before the file's start.")
        self._position = offset
        return offset

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        end = self._start + len(self._piece)
        if not self._start <= self._position < end:
            if self._is_last and self._position >= end:
                return 0
            # The server refuses an offset past the end, where a file gives nothing.
            if self._position > end and self._position >= self._size:
                return 0
            self._fetch()
        target = memoryview(buffer).cast("B")
        data = self._piece[self._position - self._start :][: len(target)]
        target[: len(data)] = data
        self._position += len(data)
        return len(data)

    @cached_property
    def _size(self) -> int:
        frame = {"type": "attachment_status", "ref_id": self.name}
        return int(self._gateway.ask(frame, "attachment_status")["size"])

    def _fetch(self) -> None:
        frame = {"type": "attachment_fetch", "ref_id": self.name, "offset": self._position}
        answer = self._gateway.ask(frame, "attachment_data")
        self._start = self._position
        self._piece = memoryview(b64decode(answer["data"]))
        self._is_last: bool = answer["eof"]
