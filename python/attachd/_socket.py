"""One WebSocket. Only the framing is the library's, so every wait, a send's too, has a deadline."""

import json
import logging
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from ssl import SSLContext, create_default_context
from typing import Any
from urllib.parse import urlsplit

from .errors import ConnectionFailed, TimedOut

try:
    from websockets import frames
    from websockets.client import ClientProtocol
    from websockets.exceptions import WebSocketException
    from websockets.protocol import State
    from websockets.uri import parse_uri
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        "attachd's store needs websockets: pip install websockets", name=missing.name
    ) from missing

Frame = dict[str, Any]

SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
# At DEBUG, websockets logs the request's headers. This logger is outside the application's tree.
SILENT = logging.Logger(__name__, logging.CRITICAL)


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str = field(repr=False)
    timeout: float
    ssl: SSLContext | None

    @classmethod
    def parse(cls, url: str, token: str, timeout: float, ssl: SSLContext | None) -> "Endpoint":
        """No refusal quotes its argument, which may hold the token."""
        parts = urlsplit(url)
        if parts.scheme not in SCHEMES or not parts.hostname or parts.port == 0:
            raise ValueError("url must be an http, https, ws or wss URL with a host.")
        if parts.query or parts.fragment or "@" in parts.netloc:
            raise ValueError("url must have no query, fragment or credentials. Pass token instead.")
        if not token or not all("!" <= character <= "~" for character in token):
            raise ValueError("token must be printable ASCII, without spaces or a line break.")
        if not timeout > 0:
            raise ValueError("timeout must be above 0.")
        scheme = SCHEMES[parts.scheme]
        if scheme == "wss":
            ssl = ssl or create_default_context()
        elif ssl:
            raise ValueError("ssl needs an https or wss URL.")
        path = parts.path.rstrip("/").removesuffix("/ws")
        return cls(f"{scheme}://{parts.netloc}{path}/ws", token, timeout, ssl)


class Socket:
    """Carries JSON frames, for one thread at a time. A failure closes it."""

    def __init__(self, endpoint: Endpoint) -> None:
        uri = parse_uri(endpoint.url)
        self._endpoint = endpoint
        self._protocol = ClientProtocol(uri, logger=SILENT)
        self._messages: deque[bytes] = deque()
        self._fragments: list[bytes] = []
        self._stream: socket.socket | None = None
        with self.deadline():
            self._stream = socket.create_connection((uri.host, uri.port), endpoint.timeout)
            self._stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if endpoint.ssl:
                self._stream = endpoint.ssl.wrap_socket(self._timed(), server_hostname=uri.host)
            request = self._protocol.connect()
            request.headers["Authorization"] = f"Bearer {endpoint.token}"
            self._protocol.send_request(request)
            self._flush()
            while self._protocol.state is State.CONNECTING:
                self._read()

    @property
    def is_open(self) -> bool:
        return self._stream is not None

    @contextmanager
    def deadline(self) -> Iterator[None]:
        """Gives the sends and receives inside it the endpoint's timeout, all together."""
        url, timeout = self._endpoint.url, self._endpoint.timeout
        self._due = time.monotonic() + timeout
        try:
            yield
        except BaseException as error:
            # An answer that is still on its way would be taken for the next request's.
            self.close()
            if isinstance(error, TimeoutError):
                raise TimedOut(f"{url} did not answer within {timeout:g} s.") from None
            if isinstance(error, OSError | WebSocketException):
                raise ConnectionFailed(f"The connection to {url} failed: {error}") from error
            raise

    def send(self, frame: Frame) -> None:
        self._protocol.send_text(json.dumps(frame).encode())
        self._flush()

    def receive(self) -> Frame:
        while not self._messages:
            self._read()
        with suppress(ValueError):
            frame = json.loads(self._messages.popleft())
            if isinstance(frame, dict) and "type" in frame:
                return frame
        raise ConnectionError("the server does not speak the gateway's protocol")

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _timed(self) -> socket.socket:
        if self._stream is None:
            raise ConnectionError("it is closed")
        left = self._due - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._stream.settimeout(left)
        return self._stream

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            if data:
                self._timed().sendall(data)

    def _read(self) -> None:
        if self._protocol.close_rcvd:
            raise ConnectionError(f"the server closed it with {self._protocol.close_rcvd.code}")
        data = self._timed().recv(256 << 10)
        if not data:
            raise ConnectionError("the server hung up")
        self._protocol.receive_data(data)
        if fault := self._protocol.handshake_exc or self._protocol.parser_exc:
            raise ConnectionError(str(fault))
        for event in self._protocol.events_received():
            if isinstance(event, frames.Frame) and event.opcode in frames.DATA_OPCODES:
                self._fragments.append(bytes(event.data))
                if event.fin:
                    self._messages.append(b"".join(self._fragments))
                    self._fragments.clear()
        self._flush()
