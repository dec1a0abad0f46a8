"""HTTP and WebSocket clients that do next to nothing while the clock runs."""

import base64
import json
import os
import socket
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPMessage, parse_headers
from time import perf_counter
from urllib.parse import quote, urlsplit

from harness import Json


@dataclass(frozen=True)
class Answer:
    began: float
    seconds: float
    headers: HTTPMessage
    body: bytes

    def json(self) -> Json:
        return dict(json.loads(self.body))


class Connection:
    """One kept-alive connection. A refusal raises, so that none is taken for a quick answer."""

    def __init__(self, url: str, token: str = "") -> None:
        address = urlsplit(url)
        self._socket = socket.create_connection((address.hostname, address.port), timeout=300)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader = self._socket.makefile("rb")
        self._headers = {"Host": address.netloc}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def request(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
        into: bytearray | None = None,
    ) -> Answer:
        """Times a request, first byte to last. The body goes to `into` if given: it must fit."""
        fields = {**self._headers, "Content-Length": str(len(body)), **(headers or {})}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        head = f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode()
        began = perf_counter()
        self._socket.sendall(head)
        if body:
            self._socket.sendall(body)
        status = self._reader.readline()
        answered = parse_headers(self._reader)
        if into is None:
            content = self._body(answered)
        else:
            assert int(answered["Content-Length"]) == len(into), status
            content = b""
            assert self._reader.readinto(into) == len(into)
        seconds = perf_counter() - began
        assert status[9:10] in (b"1", b"2"), (method, path, status, content)
        return Answer(began, seconds, answered, content)

    def upload(self, name: str, data: bytes) -> Answer:
        return self.request("POST", "/api/attachments", data, {"X-Filename": quote(name)})

    def post(self, path: str, body: Json) -> Answer:
        kind = {"Content-Type": "application/json"}
        return self.request("POST", path, json.dumps(body).encode(), kind)

    def _body(self, headers: HTTPMessage) -> bytes:
        if headers["Transfer-Encoding"] != "chunked":
            return self._reader.read(int(headers["Content-Length"] or 0))
        chunks = []
        while size := int(self._reader.readline(), 16):
            chunks.append(self._reader.read(size + 2)[:-2])
        self._reader.readline()
        return b"".join(chunks)


class Gateway(Connection):
    """A socket on /ws that has said hello."""

    def __init__(self, url: str, token: str) -> None:
        super().__init__(url, token)
        upgrade = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
        }
        self.request("GET", "/ws", headers=upgrade)
        self.send(frame({"type": "hello", "agent_id": "assistant"}))
        self.expect("hello_ok")

    def send(self, frames: bytes) -> None:
        self._socket.sendall(frames)

    def expect(self, kind: str) -> Json:
        """The next frame that is not a heartbeat, which must be of this type."""
        while True:
            opcode, size = self._reader.read(2)
            if size >= 126:
                size = int.from_bytes(self._reader.read(2 if size == 126 else 8))
            payload = self._reader.read(size)
            if opcode == 0x89:
                continue
            assert opcode == 0x81, (opcode, payload)
            message: Json = json.loads(payload)
            if message["type"] != "ping":
                assert message["type"] == kind, message
                return message


def frame(message: Json) -> bytes:
    """A masked text frame."""
    payload, mask = json.dumps(message).encode(), os.urandom(4)
    size = len(payload)
    if size < 126:
        head = struct.pack("!BB", 0x81, 0x80 | size)
    elif size < 1 << 16:
        head = struct.pack("!BBH", 0x81, 0xFE, size)
    else:
        head = struct.pack("!BBQ", 0x81, 0xFF, size)
    masked = int.from_bytes(payload) ^ int.from_bytes((mask * (size // 4 + 1))[:size])
    return head + mask + masked.to_bytes(size)
