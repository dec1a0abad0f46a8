"""Plain HTTP and server-sent events. No proxy is used and no redirect is followed."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPResponse
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

TIMEOUT = 120.0


@dataclass(frozen=True)
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@contextmanager
def open_request(
    method: str,
    url: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT,
) -> Iterator[HTTPResponse]:
    """Sends a request and yields the response with its body unread."""
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    with closing(HTTPConnection(parts.netloc, timeout=timeout)) as connection:
        connection.request(method, target, body, headers or {})
        with connection.getresponse() as response:
            yield response


def request(
    method: str,
    url: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT,
) -> Response:
    """Sends a request and returns the whole response, whatever its status."""
    with open_request(method, url, body, headers, timeout) as response:
        return Response(response.status, response.headers, response.read())


def read_sse(lines: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    """Yields each event's name and data as it arrives."""
    name = "message"
    data: list[str] = []
    for raw in lines:
        line = raw.decode().rstrip("\r\n")
        field, _, value = line.partition(":")
        if not line:
            if data:
                yield name, "\n".join(data)
            name, data = "message", []
        elif field == "event":
            name = value.removeprefix(" ")
        elif field == "data":
            data.append(value.removeprefix(" "))
