"""A session: `kernel.py` in namespaces of its own, with the libraries of the tests' Python."""

import json
import os
import secrets
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from harness import Json
from harness.sandbox import descendants

from .protocol import ServiceError, invalid

HOME = "/opt/amazon/genesis1p-tools/var"
SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache"]
# `--die-with-parent` follows the thread that starts bubblewrap, and a request's thread soon ends.
LAUNCHER = ThreadPoolExecutor(1)


def now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


class Session:
    def __init__(self, request: Json) -> None:
        self.id = secrets.token_hex(13).upper()
        self.request = request
        self.seconds: int = request.get("sessionTimeoutSeconds", 900)
        self.created = self.updated = now()
        self.status = "READY"
        self.is_forgotten = False
        self._one_call = threading.Lock()
        self._process = LAUNCHER.submit(_launch).result()
        self._expiry = threading.Timer(self.seconds, self.end)
        self._expiry.daemon = True
        self._expiry.start()

    def processes(self) -> dict[int, str]:
        return descendants(self._process.pid) if self.status == "READY" else {}

    def call(self, tool: str, arguments: Json) -> Json:
        with self._one_call:
            if self.status != "READY":
                raise invalid(f"Code interpreter session {self.id} is not active")
            assert self._process.stdin and self._process.stdout
            with suppress(BrokenPipeError):
                print(json.dumps([tool, arguments]), file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
        if not line.endswith("\n"):
            message = "The session's interpreter has ended."
            raise ServiceError("InternalServerException", message, in_stream=True)
        return dict(json.loads(line))

    def end(self) -> None:
        if self.status == "READY":
            self.status, self.updated = "TERMINATED", now()
            self._expiry.cancel()
            self._process.kill()
            with self._one_call, suppress(BrokenPipeError), self._process:
                pass  # leaving closes its pipes, and waits for it


def _launch() -> subprocess.Popen[str]:
    command = ["bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]
    command += ["--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    # Under root, the kernel becomes a user of its own before it reads a call.
    if os.geteuid() == 0:
        command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    user = 0x7100_0000 + secrets.randbelow(1 << 24)
    command += ["--proc", "/proc", "--dev", "/dev"]
    for path in ["/dev/shm", "/tmp", HOME]:
        command += [*_parents(path), "--perms", "1777", "--tmpfs", path]
    for path in [*SYSTEM, sys.base_prefix, sys.prefix]:
        command += [*_parents(path), "--ro-bind-try", path, path]
    kernel = Path(__file__).with_name("kernel.py").read_text()
    command += ["--remount-ro", "/", "--chdir", HOME, sys.executable, "-c", kernel, str(user)]
    env = {"HOME": HOME, "LANG": "C.UTF-8", "PATH": "/usr/local/bin:/usr/bin:/bin"}
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True)
    if not process.stdout or process.stdout.readline() != "ready\n":
        raise RuntimeError(f"a session's bubblewrap exited with {process.wait()}")
    return process


def _parents(path: str) -> list[str]:
    """Those that bubblewrap makes unasked are closed to other users."""
    return [word for parent in reversed(Path(path).parents) for word in ("--dir", str(parent))]
