"""The attachd program under test."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from .chat import ChatClient
from .process import Service, clean_env, free_port, run
from .wire import Json

DEBUG_BINARY = Path(__file__).resolve().parents[2] / "target/debug/attachd"


class Attachd(Service):
    """`attachd serve` on a free loopback port, with all its files under `root`.

    The port and the data directory stay the same across restarts.
    """

    def __init__(
        self, root: Path, config: Json | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        self.binary = Path(os.environ.get("ATTACHD_BIN", DEBUG_BINARY)).resolve()
        self.data_dir = root / "data"
        self.config_path = root / "config.yaml"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.configure(config or {})
        super().__init__(
            self.command("serve", "--listen", f"127.0.0.1:{self.port}"),
            clean_env(root, env),
            root / "attachd.log",
            f"{self.url}/healthz",
        )

    def configure(self, config: Json) -> None:
        """Replaces the configuration, which the server reads at its next start."""
        self.config_path.write_text(json.dumps(config, indent=2))

    def command(self, *args: str | Path) -> list[str | Path]:
        """The command line for `attachd ARGS` on this server's data and configuration."""
        return [self.binary, *args, "--data-dir", self.data_dir, "--config", self.config_path]

    def cli(self, *args: str | Path) -> str:
        """Runs `attachd ARGS`, which must succeed, and returns its stdout."""
        return run(self.command(*args), self.env)

    def add_user(self, name: str) -> str:
        """Adds a user and returns their token."""
        return self.cli("user", "add", name).strip()

    def audit(self, user: str) -> list[Json]:
        """A user's entries in the audit record, oldest first."""
        return [json.loads(line) for line in self.cli("audit", "--user", user).splitlines()]

    def client(self, name: str = "alice") -> ChatClient:
        """Adds a user and returns a client that is signed in as them."""
        return ChatClient(self.url, self.add_user(name))
