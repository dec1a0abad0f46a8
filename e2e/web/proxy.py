"""A proxy before the server under test, which drops, delays and stalls connections."""

import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from harness import Attachd


@dataclass
class Fault:
    """What befalls the answer to each request whose first bytes match `pattern`."""

    pattern: bytes
    kind: str
    seconds: float = 0


class FaultyProxy:
    """Stands in for `server` inside a `with` block."""

    def __init__(self, server: Attachd) -> None:
        self.client = server.client
        self._port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._faults: list[Fault] = []
        self._sockets: list[socket.socket] = []
        self._is_down = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.go_down()
        _hang_up(self._listener)
        for end in [self._listener, *self._sockets]:
            end.close()

    def drop(self, pattern: bytes) -> None:
        """The server gets the request, and the connection closes in place of its answer."""
        self._faults.append(Fault(pattern, "drop"))

    def delay(self, pattern: bytes, seconds: float) -> None:
        self._faults.append(Fault(pattern, "delay", seconds))

    def stall(self, pattern: bytes) -> None:
        """The connection stays open, and no answer comes."""
        self._faults.append(Fault(pattern, "stall"))

    def go_down(self) -> None:
        """Closes every connection, and each new one."""
        self._is_down = True
        _hang_up(*self._sockets)

    def mend(self) -> None:
        """Spares later requests. A connection that is stalled stays so."""
        self._faults = []
        self._is_down = False

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                browser, _ = self._listener.accept()
                self._sockets.append(browser)
                threading.Thread(target=self._serve, args=(browser,), daemon=True).start()

    def _serve(self, browser: socket.socket) -> None:
        with suppress(OSError):
            if not self._is_down:
                server = socket.create_connection(("127.0.0.1", self._port))
                self._sockets.append(server)
                due: list[Fault] = []
                answers = (server, browser, due)
                threading.Thread(target=_pass_answers, args=answers, daemon=True).start()
                while data := browser.recv(65536):
                    due += [fault for fault in self._faults if re.match(fault.pattern, data)]
                    server.sendall(data)
                _hang_up(server)
        _hang_up(browser)


def _pass_answers(server: socket.socket, browser: socket.socket, due: list[Fault]) -> None:
    with suppress(OSError):
        while data := server.recv(65536):
            if due:
                fault = due.pop()
                if fault.kind == "stall":
                    return
                if fault.kind == "drop":
                    break
                time.sleep(fault.seconds)
            browser.sendall(data)
    _hang_up(server, browser)


def _hang_up(*sockets: socket.socket) -> None:
    for end in sockets:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
