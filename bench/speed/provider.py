"""A stand-in for a model's provider, which notes when each request has come whole."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from time import perf_counter
from typing import Any

from harness import ChatClient, Json, text_part

from .rig import Rig


def _reply(delta: Json, reason: str) -> bytes:
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode()


REPLY = _reply({"content": "Noted."}, "stop")


def tool_call(tool: str, arguments: Json) -> bytes:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": "call_1", "type": "function", "function": function}
    return _reply({"tool_calls": [call]}, "tool_calls")


class Provider:
    """Unlike the tests' scripted model it parses nothing, which would be charged to attachd."""

    def __init__(self, rig: Rig) -> None:
        self.request = b""
        self._arrived = 0.0
        self.answered = 0.0
        self._next = b""
        self._rig = rig
        provider = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                provider._arrived, provider.request = perf_counter(), body
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Connection", "close")
                self.end_headers()
                reply, provider._next = provider._next, b""
                if reply:
                    provider.answered = perf_counter()
                self.wfile.write(reply or REPLY)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        server = rig.stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rig.stack.callback(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/v1"
        abilities = {"vision": True, "tools": True, "context_tokens": 200_000}
        self.config = {"models": [{"id": "m", "provider": "openai", "base_url": url, **abilities}]}

    def turn(self, user: ChatClient, skey: str, *files: Json) -> float:
        """Runs a turn. Returns the seconds from its message's first byte to the request's last."""
        message = {"parts": [text_part("What does the log say?"), *files], "generation": {}}
        sent = self._rig.connect(user).post(f"/api/conversations/{skey}/messages", message)
        last = list(user.stream(skey, sent.json()["replyRkey"]))[-1]
        assert last["status"] == "complete" and self._arrived > sent.began, last
        return self._arrived - sent.began

    def say(self, text: str) -> None:
        """Sets the next reply. `answered` is then when it was sent."""
        self._next = _reply({"content": text}, "stop")

    def call(self, user: ChatClient, tool: str, arguments: Json, *files: Json) -> float:
        """Has the model call a tool. Returns the seconds from the call to its result."""
        self._next = tool_call(tool, arguments)
        self.turn(user, user.new_conversation(), *files)
        return self._arrived - self.answered
