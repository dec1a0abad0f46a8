"""Child processes that serve on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from http.client import HTTPException
from pathlib import Path

from .wire import request


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def clean_env(home: Path, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """An environment with none of the caller's keys, proxies or settings."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "DO_NOT_TRACK": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        **(extra or {}),
    }


def wait_until(condition: Callable[[], object], what: str, timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)


def run(
    argv: Sequence[str | Path],
    env: Mapping[str, str],
    timeout: float = 120,
    cwd: Path | None = None,
) -> str:
    """Runs a command and returns its stdout. A failure raises, quoting its stderr."""
    done = subprocess.run(
        argv,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    if done.returncode != 0:
        raise RuntimeError(f"{argv} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


class Service:
    """A server process, which is ready once `ready_url` answers 200. It can be started again."""

    def __init__(
        self, argv: Sequence[str | Path], env: Mapping[str, str], log_path: Path, ready_url: str
    ) -> None:
        self.argv = list(argv)
        self.env = dict(env)
        self.log_path = log_path
        self._ready_url = ready_url
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._process, "not started"
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def log(self) -> str:
        """The stdout and stderr of every start so far."""
        return self.log_path.read_text(errors="replace")

    def start(self) -> None:
        assert not self.running, "already running"
        with self.log_path.open("ab") as log:
            self._process = subprocess.Popen(
                self.argv,
                env=self.env,
                cwd=self.log_path.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._ready, self._ready_url, timeout=60)
        except BaseException as error:
            self.kill()
            error.add_note(self.log())
            raise

    def stop(self, timeout: float = 30) -> None:
        """Sends SIGTERM and waits. A process that outlasts `timeout` is killed, and that raises."""
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(timeout)
            finally:
                self.kill()

    def kill(self) -> None:
        """Sends SIGKILL, as in a crash."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    def _ready(self) -> bool:
        if not self.running:
            raise RuntimeError(f"{self.argv[0]} exited before it was ready")
        try:
            return request("GET", self._ready_url, timeout=2).status == 200
        except (OSError, HTTPException):
            return False
