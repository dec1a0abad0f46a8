"""A real PgBouncer in transaction mode, with a small pool and otherwise its defaults."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Service, clean_env, free_port

from .services import Postgres, as_postgres

POOL_SIZE = 3


class PgBouncer(Service):
    def __init__(self, root: Path, postgres: Postgres) -> None:
        self.port = free_port()
        self._postgres = postgres
        (root / "users.txt").write_text(f'"attachd" "{postgres.password}"\n')
        (root / "pgbouncer.ini").write_text(
            "[databases]\n"
            f"* = host=127.0.0.1 port={postgres.port}\n"
            "[pgbouncer]\n"
            "listen_addr = 127.0.0.1\n"
            f"listen_port = {self.port}\n"
            "unix_socket_dir =\n"
            "auth_type = scram-sha-256\n"
            f"auth_file = {root}/users.txt\n"
            "pool_mode = transaction\n"
            f"default_pool_size = {POOL_SIZE}\n"
        )
        argv = [*as_postgres(root), "/usr/sbin/pgbouncer", root / "pgbouncer.ini"]
        super().__init__(argv, clean_env(root), root / "pgbouncer.log", "PgBouncer")

    def before(self, url: str) -> str:
        """The URL that reaches the same database through the pooler."""
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _ready(self) -> bool:
        if not self.running:
            raise RuntimeError("pgbouncer exited before it was ready")
        url = self.before(self._postgres.url("postgres"))
        probe: list[str | Path] = [self._postgres.bin / "pg_isready", "-qd", url]
        return subprocess.run(probe, env=self.env).returncode == 0


@contextmanager
def running_pooler(postgres: Postgres) -> Iterator[PgBouncer]:
    with tempfile.TemporaryDirectory(prefix="attachd-") as root:
        pooler = PgBouncer(Path(root), postgres)
        try:
            pooler.start()
            yield pooler
        finally:
            pooler.kill()
