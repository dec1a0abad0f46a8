"""A loopback server that replays a recording, for SDKs that have none of the caller's settings."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import pytest

from harness import clean_env

FRAMING = {"connection", "content-length", "transfer-encoding"}


class Replay(BaseHTTPRequestHandler):
    def do_GET(self):
        recording = self.server.recording
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response_only(recording.status)
        for name, value in recording.response_headers.items():
            if name.lower() not in FRAMING:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(recording.response)))
        self.end_headers()
        self.wfile.write(recording.response)

    do_POST = do_GET


@pytest.fixture(scope="session", autouse=True)
def no_ambient_settings(tmp_path_factory):
    with patch.dict(os.environ, clean_env(tmp_path_factory.mktemp("home")), clear=True):
        yield


@pytest.fixture(scope="session")
def replay():
    """`replay(recording)` returns a URL at which every request gets the recorded response."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Replay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def serve(recording):
            server.recording = recording
            return f"http://127.0.0.1:{server.server_port}"

        yield serve
        server.shutdown()
