"""Runs in a hosted interpreter. It keeps the driver as its child, and carries bytes in pieces."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO, Any

PIECES = os.path.abspath("pieces")
HOME = os.path.abspath("session")
STAGED = [os.path.join(HOME, name) for name in ("attachments", "parsed")]
RETURNED = os.path.abspath("returned")


def set_modes(mode: int) -> None:
    for folder in STAGED:
        os.chmod(folder, mode)


class Relay:
    def __init__(self, driver: str, limits: dict[str, Any], piece_bytes: int) -> None:
        for folder in (PIECES, *STAGED, RETURNED):
            os.makedirs(folder, exist_ok=True)
        set_modes(0o555)
        settings = {"user": None, "is_alone": False, "returned": RETURNED, "limits": limits}
        self.piece_bytes = piece_bytes
        self.most_bytes: int = limits["memory_mb"] << 20
        self.cause = "crashed"
        self.child = subprocess.Popen(
            [sys.executable, "-B", "-u", "-X", "utf8", "-c", driver, json.dumps(settings)],
            cwd=HOME,
            env={**os.environ, "MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.child.stdin and self.child.stdout
        self.requests: IO[bytes] = self.child.stdin
        self.answers: IO[bytes] = self.child.stdout
        if not self.answers.readline():
            raise RuntimeError("the driver did not start")

    def place(self, name: str, pieces: int, is_staged: bool) -> None:
        """Makes a file of the pieces that have been written."""
        set_modes(0o755)
        path = os.path.join(HOME if is_staged else RETURNED, name)
        with open(path, "wb") as whole:
            for number in range(pieces):
                with open(os.path.join(PIECES, f"{number}.bin"), "rb") as piece:
                    shutil.copyfileobj(piece, whole)
        os.chmod(path, 0o444)
        set_modes(0o555)

    def link(self, name: str, staged: str) -> None:
        set_modes(0o755)
        os.link(os.path.join(HOME, staged), os.path.join(HOME, name))
        set_modes(0o555)

    def resident_bytes(self) -> int:
        """Of the driver and the processes of its session."""
        pages = 0
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{name}/stat") as stat:
                fields = stat.read().rpartition(")")[2].split()
                pages += int(fields[21]) if int(fields[3]) == self.child.pid else 0
        return pages * os.sysconf("SC_PAGE_SIZE")

    def watch(self, deadline: float, ended: threading.Event) -> None:
        while not ended.wait(0.1):
            is_late = time.monotonic() > deadline
            if is_late or self.resident_bytes() > self.most_bytes:
                self.cause = "timeout" if is_late else "memory"
                os.killpg(self.child.pid, signal.SIGKILL)
                return

    def run(self, request: str, seconds: float) -> int | str:
        """Leaves the driver's answer in pieces and counts them, or says why there is none."""
        ended = threading.Event()
        threading.Thread(target=self.watch, args=(time.monotonic() + seconds, ended)).start()
        try:
            self.requests.write(request.encode())
            self.requests.flush()
            line = self.answers.readline()
            size = sum(size for _, size in json.loads(line)["files"])
        except (OSError, ValueError):
            return self.cause
        finally:
            ended.set()
        with tempfile.TemporaryFile() as answer:
            answer.write(line)
            while size and (chunk := self.answers.read(min(size, self.piece_bytes))):
                size -= answer.write(chunk)
            answer.seek(0)
            count = 0
            while chunk := answer.read(self.piece_bytes):
                with open(os.path.join(PIECES, f"{count}.bin"), "wb") as piece:
                    # The first byte makes it no text, which a service might change.
                    piece.write(b"\xff" + chunk)
                count += 1
        return count
