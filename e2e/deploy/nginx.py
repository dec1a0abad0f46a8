"""A real nginx on loopback with deploy/nginx.conf, and a certificate that signs itself."""

import json
import socket
import ssl
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

from harness import ChatClient, Json, Response, Service, clean_env
from harness.process import run

from . import DEPLOY


class Nginx(Service):
    def __init__(self, root: Path, port: int, upstream_port: int) -> None:
        self.root, self.port = root, port
        self.url = f"https://127.0.0.1:{port}"
        self.certificate = root / "attachd.pem"
        env = clean_env(root)
        argv = "openssl req -x509 -newkey rsa:2048 -nodes -keyout attachd.key -out attachd.pem"
        names = ["-subj", "/CN=attachd", "-addext", "subjectAltName=IP:127.0.0.1"]
        run([*argv.split(), *names], env, cwd=root)
        self.tls = ssl.create_default_context(cafile=self.certificate)

        site = (DEPLOY / "nginx.conf").read_text()
        changes = {"listen 443": f"listen 127.0.0.1:{port}", ":7340": f":{upstream_port}"}
        changes |= dict.fromkeys(
            ["/etc/ssl/certs", "/etc/ssl/private", "/var/log/nginx"], str(root)
        )
        for old, new in changes.items():
            assert old in site, old
            site = site.replace(old, new)
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        temporary = "".join(f"{kind}_temp_path {root}/{kind};\n" for kind in kinds)
        (root / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {root}/nginx.pid; events {{}}\n"
            f"http {{\naccess_log off;\n{temporary}{site}}}\n"
        )
        start = ["/usr/sbin/nginx", "-e", "stderr", "-c", f"{root}/nginx.conf"]
        super().__init__(start, env, root / "nginx.log", self.url)

    def connect(self) -> HTTPSConnection:
        return HTTPSConnection("127.0.0.1", self.port, timeout=120, context=self.tls)

    def request(
        self, method: str, path: str, body: bytes | Json | None, headers: Mapping[str, str]
    ) -> Response:
        if isinstance(body, dict):
            body = json.dumps(body).encode()
            headers = {"Content-Type": "application/json", **headers}
        with closing(self.connect()) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def _ready(self) -> bool:
        if not self.running:
            raise RuntimeError("nginx exited before it was ready")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Proxied(ChatClient):
    """Its requests go through nginx. It cannot stream."""

    def __init__(self, nginx: Nginx, token: str) -> None:
        super().__init__(nginx.url, token)
        self._nginx = nginx

    def request(
        self,
        method: str,
        path: str,
        body: bytes | Json | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        return self._nginx.request(method, path, body, {**self._auth, **(headers or {})})
