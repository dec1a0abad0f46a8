"""The service's HTTP: JSON for most answers, and an event stream for a tool's."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any

from harness import Json

from .protocol import Request, ServiceError, exception_event, parse, result_event
from .signature import verify

MAX_REQUEST_BYTES = 100_000_000
SESSION_HEADER = "x-amzn-code-interpreter-session-id"
CHUNK_BYTES = 60_000


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[str, Json], Json]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.refusals: list[ServiceError] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # a cancelled turn hangs up
            super().handle()

    def do_POST(self) -> None:
        try:
            operation, fields = self._read()
        except ServiceError as error:
            self.server.refusals.append(error)
            self._send_error(error)
            return
        try:
            output = self.server.answer(operation, fields)
        except ServiceError as error:
            if error.in_stream and operation == "invoke":
                self._send_stream(exception_event(error))
            else:
                self._send_error(error)
            return
        if operation == "invoke":
            self._send_stream(result_event(output))
        else:
            self._send_json(200, output, {})

    do_GET = do_PUT = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _read(self) -> tuple[str, Json]:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        if length > MAX_REQUEST_BYTES:
            raise ServiceError("RequestEntityTooLargeException", "The request is over 100 MB.")
        request = Request(self.command, self.path, self.headers, body)
        verify(request)
        return parse(request)

    def _send_head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"x-amzn-RequestId": str(uuid.uuid4()), **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, status: int, output: Json, headers: dict[str, str]) -> None:
        body = json.dumps(output).encode()
        framing = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        self._send_head(status, headers | framing)
        self.wfile.write(body)

    def _send_error(self, error: ServiceError) -> None:
        # The protocol lets a namespace follow the type, and AWS's services often send one.
        kind = f"{error.kind}:http://internal.amazon.com/coral/com.amazon.coral.service/"
        self._send_json(error.status, error.body, {"x-amzn-ErrorType": kind})

    def _send_stream(self, message: bytes) -> None:
        headers = {
            "Content-Type": "application/vnd.amazon.eventstream",
            "Transfer-Encoding": "chunked",
            SESSION_HEADER: self.headers.get(SESSION_HEADER, ""),
        }
        self._send_head(200, headers)
        # Chunks do not keep to a message's bounds: the first ends within the prelude.
        cuts = [0, *range(5, len(message), CHUNK_BYTES), len(message)]
        for start, end in pairwise(cuts):
            self.wfile.write(b"%x\r\n%b\r\n" % (end - start, message[start:end]))
        self.wfile.write(b"0\r\n\r\n")
