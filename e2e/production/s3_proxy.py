"""A proxy before S3 that fails the requests that a test names."""

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from harness import request

# S3's errors can quote the request's signature, which must not reach a log.
QUOTED = "quoted-signature"


@dataclass(frozen=True)
class Fault:
    """An answer after `delay` seconds. Without a status, the connection is closed instead."""

    status: int | None
    code: str = ""
    delay: float = 0


class S3Proxy:
    """Serves on loopback inside a `with` block. `puts` has the target of each PUT."""

    def __init__(self, endpoint: str) -> None:
        self.puts: list[str] = []
        self._endpoint = endpoint
        self._faults: deque[Fault] = deque()
        self._marker = ""
        self._lock = threading.Lock()
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                with suppress(ConnectionError):
                    answer(self)

            do_PUT = do_POST = do_HEAD = do_DELETE = do_GET

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def fail(self, marker: str, *faults: Fault) -> None:
        """Gives one fault to each coming PUT that has `marker` in its target."""
        with self._lock:
            self._marker, self._faults = marker, deque(faults)

    def _fault_for(self, target: str) -> Fault | None:
        with self._lock:
            self.puts.append(target)
            return self._faults.popleft() if self._faults and self._marker in target else None

    def _answer(self, http: BaseHTTPRequestHandler) -> None:
        body = http.rfile.read(int(http.headers.get("Content-Length", 0)))
        if http.command == "PUT" and (fault := self._fault_for(http.path)):
            _refuse(http, fault)
            return
        # The Host header is signed, so it goes on as it came.
        response = request(http.command, self._endpoint + http.path, body, dict(http.headers))
        http.send_response_only(response.status)
        for name, value in response.headers.items():
            if name.lower() not in ("connection", "transfer-encoding"):
                http.send_header(name, value)
        http.end_headers()
        http.wfile.write(response.body)


def _refuse(http: BaseHTTPRequestHandler, fault: Fault) -> None:
    time.sleep(fault.delay)
    if fault.status is None:
        return
    body = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f"<Error><Code>{fault.code}</Code><SignatureProvided>{QUOTED}</SignatureProvided></Error>"
    ).encode()
    http.send_response(fault.status)
    http.send_header("Content-Type", "application/xml")
    http.send_header("Content-Length", str(len(body)))
    http.end_headers()
    http.wfile.write(body)
