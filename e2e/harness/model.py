"""An OpenAI-compatible streaming model that says what a test tells it to."""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any, Self

from .structure import faults
from .wire import Json


@dataclass(frozen=True)
class Text:
    """Streams `text` a word at a time, `delay` seconds apart."""

    text: str
    delay: float = 0


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json
    thinking: str = ""  # streamed before the call, as `reasoning_content`


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = "scripted failure"
    headers: Mapping[str, str] = field(default_factory=dict)


Reply = str | Text | ToolCall | list[ToolCall] | HttpError


class ScriptedModel:
    """Serves on loopback inside a `with` block.

    Each request's body is added to `requests`, and is answered by the next reply given to
    `script`, or by `default` when there is none left. A request whose structure OpenAI would refuse
    gets a 400 instead, and uses no reply.
    """

    def __init__(self, default: Reply = "Scripted reply.") -> None:
        self.default = default
        self.requests: list[Json] = []
        self._script: deque[Reply | Callable[[Json], Reply]] = deque()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._call_ids = count(1)
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(ConnectionError):  # a cancelled turn hangs up
                    answer(self)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.base_url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies: Reply | Callable[[Json], Reply]) -> None:
        """Queues one reply for each coming request. A function gets the request's body."""
        with self._lock:
            self._script.extend(replies)

    def config(self, **overrides: object) -> Json:
        """An entry for the configuration's `models`."""
        return {
            "id": "scripted",
            "provider": "openai",
            "model": "scripted",
            "base_url": self.base_url,
            "vision": True,
            "tools": True,
            "context_tokens": 128_000,
            **overrides,
        }

    def prompt(self, index: int = -1) -> str:
        """All the text in one request's messages; by default, the latest request's."""
        texts = []
        for message in self.requests[index]["messages"]:
            content = message.get("content") or []
            if isinstance(content, str):
                texts.append(content)
            else:
                texts.extend(part["text"] for part in content if part["type"] == "text")
        return "\n".join(texts)

    def _answer(self, http: BaseHTTPRequestHandler) -> None:
        raw = http.rfile.read(int(http.headers["Content-Length"]))
        if http.path != "/v1/chat/completions":
            _refuse(http, HttpError(404, f"no route {http.path}"))
            return
        body = json.loads(raw)
        fault = next(faults(body), None)
        with self._lock:
            self.requests.append(body)
            scripted = HttpError(400, fault) if fault else self._next_reply()
        reply = scripted(body) if callable(scripted) else scripted
        if isinstance(reply, HttpError):
            _refuse(http, reply)
            return

        def emit(**fields: object) -> None:
            chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0}
            chunk |= {"model": body["model"], **fields}
            http.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        def emit_delta(delta: Json, finish: str | None = None) -> None:
            emit(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

        if isinstance(reply, str | Text):
            deltas = self._words(Text(reply) if isinstance(reply, str) else reply)
            finish = "stop"
        else:
            deltas = self._calls(reply if isinstance(reply, list) else [reply])
            finish = "tool_calls"

        http.send_response(200)
        http.send_header("Content-Type", "text/event-stream")
        http.end_headers()
        emit_delta({"role": "assistant", "content": ""})
        sent = 0
        for delta in deltas:
            emit_delta(delta)
            sent += 1
        emit_delta({}, finish)
        read = len(raw) // 4
        usage = {"prompt_tokens": read, "completion_tokens": sent, "total_tokens": read + sent}
        emit(choices=[], usage=usage)
        http.wfile.write(b"data: [DONE]\n\n")

    def _next_reply(self) -> Reply | Callable[[Json], Reply]:
        return self._script.popleft() if self._script else self.default

    def _words(self, reply: Text) -> Iterator[Json]:
        for word in re.findall(r"\s*\S+|\s+", reply.text):
            yield {"content": word}
            self._closing.wait(reply.delay)

    def _calls(self, calls: list[ToolCall]) -> Iterator[Json]:
        for index, call in enumerate(calls):
            if call.thinking:
                yield {"reasoning_content": call.thinking}
            start = {"index": index, "id": f"call_{next(self._call_ids)}", "type": "function"}
            yield {"tool_calls": [{**start, "function": {"name": call.name, "arguments": ""}}]}
            # Real providers send the arguments in pieces that are not JSON on their own.
            arguments = json.dumps(call.arguments)
            middle = len(arguments) // 2
            for piece in (arguments[:middle], arguments[middle:]):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _refuse(http: BaseHTTPRequestHandler, error: HttpError) -> None:
    body = json.dumps({"error": {"message": error.message, "type": "scripted"}}).encode()
    http.send_response(error.status)
    http.send_header("Content-Type", "application/json")
    http.send_header("Content-Length", str(len(body)))
    for name, value in error.headers.items():
        http.send_header(name, value)
    http.end_headers()
    http.wfile.write(body)
