"""A conversation whose scripted model runs the code that a test gives it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .chat import ChatClient, Turn
from .model import ScriptedModel, ToolCall
from .server import Attachd
from .wire import Json

NOBODY = 65534


def sandbox_config(model: ScriptedModel, **settings: object) -> Json:
    """A configuration whose sandbox has the libraries of the Python that runs the tests."""
    return {"models": [model.config()], "sandbox": {"python": sys.executable, **settings}}


def python_call(code: str) -> ToolCall:
    return ToolCall("run_python", {"code": code})


def descendants(pid: int) -> dict[int, str]:
    """The name of each process below `pid`."""
    found: dict[int, str] = {}
    with suppress(OSError):  # any of them may end meanwhile
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                for child in map(int, children.read_text().split()):
                    found[child] = Path(f"/proc/{child}/comm").read_text().strip()
                    found |= descendants(child)
    return found


def is_alive(pid: int) -> bool:
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


class UnprivilegedAttachd(Attachd):
    """Runs as `nobody` if the tests run as root. Anyone must be able to reach `root`'s parent."""

    def command(self, *args: str | Path) -> list[str | Path]:
        command = super().command(*args)
        if os.geteuid() != 0:
            return command
        program = self.config_path.with_name("attachd")
        if not program.exists():
            shutil.copy(self.binary, program)
            os.chown(program.parent, NOBODY, NOBODY)
        drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return [*drop, program, *command[1:]]


@dataclass
class Sandbox:
    """A kind of sandbox, and how to start a server that has it. Unless extended, bubblewrap."""

    settings: Json
    env: dict[str, str] = field(default_factory=dict)
    program: type[Attachd] = Attachd

    def config(self, model: ScriptedModel, **settings: object) -> Json:
        return {"models": [model.config()], "sandbox": {**self.settings, **settings}}

    @contextmanager
    def serve(self, model: ScriptedModel, **settings: object) -> Iterator[Attachd]:
        with tempfile.TemporaryDirectory() as root:
            server = self.program(Path(root), self.config(model, **settings), self.env)
            server.start()
            try:
                yield server
            finally:
                server.stop()
                print(server.log())  # pytest shows it if the test failed

    def processes(self, server: Attachd) -> dict[int, str]:
        """The name of each process in the server's sandboxes."""
        below = descendants(server.pid)
        jails = [pid for pid, name in below.items() if name == "bwrap"]
        return {pid: name for jail in jails for pid, name in descendants(jail).items()}


@dataclass(frozen=True)
class Run:
    turn: Turn
    outputs: list[str]  # what the model was told of each call
    files: dict[str, Json]  # the blobs in the reply, by name

    @property
    def output(self) -> str:
        return self.outputs[-1].strip()

    @property
    def notices(self) -> list[str]:
        return [notice["code"] for notice in self.turn.of_type("notice")]


class Notebook:
    def __init__(self, server: Attachd, model: ScriptedModel, chat: ChatClient | None = None):
        self.server = server
        self.model = model
        self.chat = chat or server.client()
        self.skey = self.chat.new_conversation()

    def run(
        self, *codes: str, attach: dict[str, bytes] | None = None, parts: Sequence[Json] = ()
    ) -> Run:
        """One turn, which must complete, with a call of `run_python` for each of `codes`."""
        uploads = [self.chat.upload(name, data)["part"] for name, data in (attach or {}).items()]
        self.model.script(*map(python_call, codes), "Done.")
        turn = self.chat.ask(*parts, *uploads, "Run it.", skey=self.skey)
        assert (turn.status, turn.text) == ("complete", "Done."), turn.events
        requests = self.model.requests[-len(codes) :]
        answers = [request["messages"][-1] for request in requests]
        assert all(answer["role"] == "tool" for answer in answers), answers
        made = [part for part in turn.record["content"]["parts"] if {"file", "image"} & set(part)]
        files = {part["name"]: part.get("file") or part["image"] for part in made}
        return Run(turn, [answer["content"] for answer in answers], files)

    def download(self, blob: Json) -> bytes:
        path = f"/api/conversations/{self.skey}/blobs/{blob['ref']['$link']}"
        response = self.chat.request("GET", path)
        assert response.status == 200, response
        return response.body
