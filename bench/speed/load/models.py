"""Stand-ins for models, which answer many requests at once and keep none of them."""

import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness import Json

from ..provider import REPLY, tool_call

# The call that each model makes before it answers.
MODELS = {
    "talks": None,
    "prints": tool_call("run_python", {"code": "print(1)"}),
    "sleeps": tool_call("run_python", {"code": "import time; time.sleep(50)"}),
    "compares": tool_call("compare_files", {"old": "old.txt", "new": "new.txt"}),
}
RESULT = b'"tool_call_id"'


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        call = MODELS[self.path.split("/")[1]]
        with suppress(ConnectionError):
            has_result = self._read()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(call if call and not has_result else REPLY)

    def _read(self) -> bool:
        """Whether the request has a tool's result."""
        left, found, tail = int(self.headers["Content-Length"]), False, b""
        while left and (chunk := self.rfile.read(min(left, 1 << 16))):
            found = found or RESULT in tail + chunk
            left, tail = left - len(chunk), chunk[-len(RESULT) :]
        return found

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def serve(stack: ExitStack, prefix: str = "") -> list[Json]:
    """Returns the configuration's `models`, whose ids begin with `prefix`."""
    server = stack.enter_context(Server(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    stack.callback(server.shutdown)
    url = f"http://127.0.0.1:{server.server_port}"
    shared = {"provider": "openai", "vision": True, "tools": True, "context_tokens": 200_000}
    return [{"id": prefix + name, "base_url": f"{url}/{name}/v1", **shared} for name in MODELS]
