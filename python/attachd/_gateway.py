"""Requests to the gateway, on connections that threads take in turn."""

import os
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from . import errors
from ._socket import Endpoint, Frame, Socket

T = TypeVar("T")

# The gateway wants a session before any other frame. With a fixed id, a user gets only one.
SESSION_ID = "attachd-python-store"
MOST_IDLE = 8
# What a chunk's frame needs beside its data.
ENVELOPE_BYTES = 1024

BY_CODE: dict[str, type[errors.StoreError]] = {
    "auth_required": errors.AuthenticationFailed,
    "rate_limited": errors.RateLimited,
    "unavailable": errors.Unavailable,
}
# The protocol has the one code `configuration_error` for all of these.
BY_WORDS: dict[str, type[errors.StoreError]] = {
    "No such user": errors.AuthenticationFailed,
    "No such ": errors.NotFound,
    "over the limit of": errors.TooLarge,
    "storage quota": errors.QuotaExceeded,
    "which is not allowed": errors.TypeNotAllowed,
    "has gaps": errors.UploadIncomplete,
    "is not closed yet": errors.UploadIncomplete,
}


def error_of(refusal: Frame) -> errors.StoreError:
    message = refusal.get("message", "The server gave no reason.")
    by_words = next((kind for words, kind in BY_WORDS.items() if words in message), errors.Refused)
    kind = BY_CODE.get(refusal.get("code", ""), by_words)
    return kind(message, refusal.get("retry_after_seconds"))


class Connection:
    """A socket that has said hello."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.socket = Socket(endpoint)
        self.pid = os.getpid()
        hello = {"type": "hello", "session_id": SESSION_ID, "protocol_min": 1, "protocol_max": 1}
        try:
            policy = self.ask(hello, "hello_ok")["policy"]
        except BaseException:
            self.socket.close()
            raise
        fits_a_frame = (policy["max_payload"] - ENVELOPE_BYTES) // 4 * 3
        self.most_chunk_bytes: int = max(fits_a_frame, policy.get("chunk_bytes", 1))

    def ask(self, frame: Frame, answer_type: str) -> Frame:
        with self.socket.deadline():
            self.socket.send(frame)
            while (answer := self.socket.receive())["type"] != answer_type:
                if answer["type"] in ("hello_error", "error"):
                    break
                if answer["type"] == "ping":
                    self.socket.send({"type": "pong"})
        if answer["type"] != answer_type:
            raise error_of(answer)
        return answer


def close_all(idle: deque[Connection]) -> None:
    with suppress(IndexError):
        while True:
            idle.pop().socket.close()


class Gateway:
    """Lends each call a connection of its own. It needs no lock, as a deque's ends are atomic."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._idle: deque[Connection] = deque()
        weakref.finalize(self, close_all, self._idle)

    def ask(self, frame: Frame, answer_type: str, *, is_repeatable: bool = True) -> Frame:
        return self.run(lambda lent: lent.ask(frame, answer_type), is_repeatable=is_repeatable)

    def run(self, work: Callable[[Connection], T], *, is_repeatable: bool = True) -> T:
        """Runs `work`, on a new connection if the server has dropped the idle one."""
        connection = self._take_idle()
        if connection:
            with suppress(errors.ConnectionFailed):
                if is_repeatable:
                    return self._lend(connection, work)
                connection.ask({"type": "ping"}, "pong")
        if not (connection and connection.socket.is_open):
            connection = Connection(self.endpoint)
        return self._lend(connection, work)

    def disconnect(self) -> None:
        close_all(self._idle)

    def _take_idle(self) -> Connection | None:
        with suppress(IndexError):
            # After a fork, the parent goes on using the connections that it made.
            while (connection := self._idle.pop()).pid != os.getpid():
                connection.socket.close()
            return connection
        return None

    def _lend(self, connection: Connection, work: Callable[[Connection], T]) -> T:
        try:
            return work(connection)
        finally:
            if connection.socket.is_open and len(self._idle) < MOST_IDLE:
                self._idle.append(connection)
            else:
                connection.socket.close()
