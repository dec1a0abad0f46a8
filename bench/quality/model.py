"""A stand-in for a model, which keeps the requests that it is sent."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from harness import Json

# The tests' scripted model reports a made-up usage, from which attachd would learn a new margin
# and change its budget from one question to the next. This reply has none.
CHUNK = {"choices": [{"index": 0, "delta": {"content": "Seen."}, "finish_reason": "stop"}]}


@contextmanager
def recording_model(requests: list[Json]) -> Iterator[str]:
    """Yields the model's base URL, on loopback, and adds each request's body to `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
