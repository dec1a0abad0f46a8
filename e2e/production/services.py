"""A real PostgreSQL and a real S3 (SeaweedFS), on loopback and with their own credentials."""

import hashlib
import hmac
import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from harness import Json, Response, Service, clean_env, free_port, request
from harness.process import run

BUCKET = "attachd"
REGION = "us-east-1"


def as_postgres(root: Path) -> list[str | Path]:
    """What starts a program that refuses to run as root. It gets `root`, with all in it."""
    if os.geteuid() != 0:
        return []
    for path in [root, *root.iterdir()]:
        shutil.chown(path, "postgres")
    return ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]


class Postgres(Service):
    """Debian's newest installed PostgreSQL. It refuses to run as root, so root runs it as
    `postgres`, who must be able to reach `root`.
    """

    def __init__(self, root: Path) -> None:
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: int(p.parent.name))
        self.port = free_port()
        self.password = secrets.token_hex(12)
        (root / "password").write_text(self.password)
        drop = as_postgres(root)
        env, data = clean_env(root), f"--pgdata={root}/data"
        options = ["--username=attachd", f"--pwfile={root}/password", "--auth=scram-sha-256"]
        run([*drop, self.bin / "initdb", data, "--no-sync", *options], env)
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "--max-connections=200"]
        # Only processes crash here, and the kernel keeps what they wrote.
        argv = [*drop, self.bin / "postgres", "-D", root / "data", "--fsync=off", *listen]
        super().__init__(argv, env, root / "postgres.log", self.url("postgres"))

    def url(self, database: str) -> str:
        return f"postgres://attachd:{self.password}@127.0.0.1:{self.port}/{database}"

    def sql(self, url: str, statement: str) -> str:
        return run([self.bin / "psql", url, "-XqAtc", statement], self.env).strip()

    def new_database(self) -> str:
        """The URL of an empty database."""
        name = f"t{secrets.token_hex(6)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def dump(self, url: str) -> str:
        return run([self.bin / "pg_dump", url], self.env)

    def restore(self, url: str, dump: Path) -> None:
        run([self.bin / "psql", url, "-Xq", "--set=ON_ERROR_STOP=1", f"--file={dump}"], self.env)

    def stop(self, timeout: float = 30) -> None:
        """Stops at once and without a checkpoint, so that the next start recovers from a crash."""
        if self._process and self.running:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait(timeout)

    def _ready(self) -> bool:
        if not self.running:
            raise RuntimeError("postgres exited before it was ready")
        probe: list[str | Path] = [self.bin / "pg_isready", "-qd", self.url("postgres")]
        return subprocess.run(probe, env=self.env).returncode == 0


class Seaweed(Service):
    """SeaweedFS's S3, with one bucket. It is ready once it can store an object."""

    def __init__(self, root: Path) -> None:
        self._host = f"127.0.0.1:{free_port()}"
        self._key, self._secret = secrets.token_hex(8), secrets.token_hex(16)
        keys = [{"accessKey": self._key, "secretKey": self._secret}]
        identity = {"name": "attachd", "credentials": keys, "actions": ["Admin"]}
        (root / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {int(self._host.split(":")[1])}
        flags: dict[str, object] = {"s3.port": next(iter(ports))}
        for part in ("master", "volume", "filer", "s3"):
            for flag in {f"{part}.port", f"{part}.port.grpc"} - flags.keys():
                while (port := free_port()) in ports:
                    pass
                ports.add(port)
                flags[flag] = port
        flags |= {
            "dir": root,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.electionTimeout": "500ms",
            "master.heartbeatInterval": "100ms",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": root / "filer.sock",
            "s3.localSocket": root / "s3.sock",
            "s3.port.iceberg": 0,
            "s3.config": root / "s3.json",
        }
        argv = [os.environ["E2E_WEED_BIN"], "server", "-s3"]
        argv += [f"-{flag}={value}" for flag, value in flags.items()]
        env = clean_env(root, {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"})
        super().__init__(argv, env, root / "weed.log", f"http://{self._host}")

    def start(self) -> None:
        super().start()
        # For this long its master waits for volume servers, and writes that overlap stall or fail.
        time.sleep(16)

    @property
    def variables(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT": f"http://{self._host}",
            "AWS_ACCESS_KEY_ID": self._key,
            "AWS_SECRET_ACCESS_KEY": self._secret,
            "AWS_REGION": REGION,
        }

    def request(
        self, method: str, key: str = "", body: bytes = b"", query: Mapping[str, str] | None = None
    ) -> Response:
        """Sends a signed request for an object, or without a `key` for the bucket."""
        path = quote(f"/{BUCKET}/{key}".rstrip("/"))
        search = urlencode(sorted((query or {}).items()), quote_via=quote)
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body)
        headers = {
            "host": self._host,
            "x-amz-content-sha256": digest.hexdigest(),
            "x-amz-date": now,
        }
        names, scope = ";".join(headers), f"{now[:8]}/{REGION}/s3/aws4_request"
        lines = [f"{name}:{value}" for name, value in headers.items()]
        canonical = "\n".join([method, path, search, *lines, "", names, digest.hexdigest()])
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        mac = f"AWS4{self._secret}".encode()
        for step in [*scope.split("/"), text]:
            mac = hmac.digest(mac, step.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self._key}/{scope}, "
            f"SignedHeaders={names}, Signature={mac.hex()}"
        )
        return request(method, f"http://{self._host}{path}?{search}", body, headers, timeout=30)

    def read(self, key: str) -> bytes:
        """An object, or nothing if it has been deleted since it was listed."""
        response = self.request("GET", key)
        assert response.status in (200, 404), response
        return response.body if response.status == 200 else b""

    def keys(self, prefix: str) -> list[str]:
        """The objects under `prefix`, without it."""
        keys: list[str] = []
        query = {"list-type": "2", "prefix": prefix}
        while True:
            response = self.request("GET", query=query)
            assert response.status == 200, response
            page = ElementTree.fromstring(response.body)
            keys += [(key.text or "").removeprefix(prefix) for key in page.iterfind(".//{*}Key")]
            if not (token := page.findtext("{*}NextContinuationToken")):
                return keys
            query["continuation-token"] = token

    def _ready(self) -> bool:
        if not self.running:
            raise RuntimeError("weed exited before it was ready")
        try:
            self.request("PUT")
            return self.request("PUT", "ready", bytes(4096)).status == 200
        except (OSError, HTTPException):
            return False


@dataclass(frozen=True)
class Services:
    postgres: Postgres
    s3: Seaweed

    def new_storage(self) -> Json:
        """The `storage` settings for an empty database and an empty prefix."""
        database = self.postgres.new_database()
        return {"database": database, "blobs": f"s3://{BUCKET}/{database.rpartition('/')[2]}"}


def prefix_of(storage: Json) -> str:
    return str(storage["blobs"]).removeprefix(f"s3://{BUCKET}/") + "/"


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="attachd-") as root:
        postgres = Postgres(Path(root))
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.stop()


@contextmanager
def running_services() -> Iterator[Services]:
    with running_postgres() as postgres, tempfile.TemporaryDirectory(prefix="attachd-") as root:
        s3 = Seaweed(Path(root))
        try:
            s3.start()
            yield Services(postgres, s3)
        finally:
            s3.kill()
