"""The programs that attachd is compared with."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from harness import Service, clean_env, free_port

from .rig import PACKAGES, Rig

PYTHON_PEER = Path(__file__).parents[1] / "peers/extract_peer.py"
EXTRACTORS: dict[str, list[str | Path]] = {
    "PyMuPDF": [sys.executable, PYTHON_PEER, "pymupdf"],
    "pymupdf4llm": [sys.executable, PYTHON_PEER, "pymupdf4llm"],
    "pymupdf4llm with RapidOCR": [sys.executable, PYTHON_PEER, "rapidocr", "--cpu"],
    "liteparse": [sys.executable, PYTHON_PEER, "liteparse", "--cpu"],
    "PyMuPDF drawing": [sys.executable, PYTHON_PEER, "drawing"],
    "markitdown": [sys.executable, PYTHON_PEER, "markitdown"],
    "unpdf": ["node", PACKAGES / "unpdf.js"],
}

# As Debian ships it, but for the paths and for connections that last.
NGINX = """
daemon off; worker_processes auto; pid nginx.pid; %(user)s
events { worker_connections 768; }
http {
    sendfile on; tcp_nopush on; access_log access.log; keepalive_requests 100000000;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server { listen 127.0.0.1:%(port)d; root files; }
}
"""


def extractor(rig: Rig, name: str) -> Callable[[Path], tuple[float, int]]:
    """Starts a library in a process that stays warm, and that times its own extractions."""
    pipe = subprocess.PIPE
    env = clean_env(rig.directory(), {"ORT_DISABLE_TELEMETRY": "1"})  # for ONNX Runtime
    process = subprocess.Popen(EXTRACTORS[name], env=env, stdin=pipe, stdout=pipe, text=True)
    rig.stack.enter_context(process)

    def extract(path: Path) -> tuple[float, int]:
        assert process.stdin and process.stdout
        print(path, file=process.stdin, flush=True)
        seconds, characters = process.stdout.readline().split()
        return float(seconds), int(characters)

    return extract


def tus(rig: Rig, store: Path) -> str:
    """Starts @tus/server with its file store, and returns its URL."""
    home, port = rig.directory(), free_port()
    url = f"http://127.0.0.1:{port}"
    argv: list[str | Path] = ["node", PACKAGES / "tus.js", str(port), store]
    rig.start(Service(argv, clean_env(home), home / "tus.log", f"{url}/healthz"))
    return url


def nginx(rig: Rig, files: Mapping[str, bytes]) -> str:
    """Starts nginx with these files, and returns its URL."""
    home, port = rig.directory(), free_port()
    (home / "files").mkdir()
    for name, data in {"healthz": b"ok", **files}.items():
        (home / "files" / name).write_bytes(data)
    # Started by root, its workers would change user and lose sight of the private directory.
    user = "user root;" if os.geteuid() == 0 else ""
    (home / "nginx.conf").write_text(NGINX % {"user": user, "port": port})
    url = f"http://127.0.0.1:{port}"
    argv: list[str | Path] = ["nginx", "-p", home, "-c", "nginx.conf", "-e", "stderr"]
    rig.start(Service(argv, clean_env(home), home / "nginx.log", f"{url}/healthz"))
    return url
