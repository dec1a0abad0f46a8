"""The reference PDS, as `.ci/pds/launch.js` runs it. This release has no spaces."""

import json
import os
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from harness import Json, Response, Service, clean_env, free_port, request
from harness.chat import NAMESPACE

LAUNCHER = Path(__file__).resolve().parents[2] / ".ci/pds/launch.js"
BLOB_LIMIT = 300_000


@dataclass(frozen=True)
class Account:
    handle: str
    password: str
    did: str
    token: str


class Pds(Service):
    def __init__(self, root: Path) -> None:
        ports: set[int] = set()
        while len(ports) < 3:
            ports.add(free_port())
        port, plc_port, control_port = ports
        self.url = f"http://localhost:{port}"
        self.plc_url = f"http://127.0.0.1:{plc_port}"
        self._control_url = f"http://127.0.0.1:{control_port}"
        (root / "data").mkdir()
        (root / "node_modules").symlink_to(os.environ["E2E_PDS_MODULES"])
        launcher = shutil.copy(LAUNCHER, root / "launch.mjs")
        options = {"data": root / "data", "blob-limit": BLOB_LIMIT, "port": port}
        options |= {"plc-port": plc_port, "control-port": control_port}
        super().__init__(
            [os.environ["E2E_PDS_NODE"], launcher, *(f"--{k}={v}" for k, v in options.items())],
            clean_env(root),
            root / "pds.log",
            f"{self._control_url}/",
        )

    def config(self, **overrides: object) -> Json:
        """A configuration under which attachd asks this PDS about handles, and never DNS."""
        settings = {
            "enabled": True,
            "allow": ["*"],
            "allow_loopback": True,
            "plc_url": self.plc_url,
        }
        return {"atproto": {**settings, "handle_resolver_url": self.url, **overrides}}

    def add_account(self) -> Account:
        name, password = f"u{secrets.token_hex(6)}", secrets.token_hex(16)
        fields = {"handle": f"{name}.test", "email": f"{name}@example.test", "password": password}
        made = self._procedure("server.createAccount", fields)
        return Account(made["handle"], password, made["did"], made["accessJwt"])

    def edit_tokens(self, account: Account, spaces: bool, expires_in: int | None = None) -> None:
        """Sets how the account's token responses are edited from now on.

        `spaces` adds the space scopes in the form that a PDS with spaces grants them.
        """
        collections = f"collection={NAMESPACE}.info&collection={NAMESPACE}.message"
        manage = "manage=create&manage=update&manage=delete"
        scopes = [
            f"space:{NAMESPACE}.conversation?authority={account.did}&{collections}&{manage}",
            f"space:{NAMESPACE}.conversation?authority=*&action=read",
            f"space:{NAMESPACE}.settings?authority={account.did}&manage=create",
        ]
        edit = {"extraScope": " ".join(scopes) if spaces else None, "expiresIn": expires_in}
        answer = request("PUT", f"{self._control_url}/{account.did}", json.dumps(edit).encode())
        assert answer.status == 200, answer

    def token_log(self) -> list[Json]:
        """Each token request so far: its `grant`, with an `error` or the unedited response."""
        return list(request("GET", f"{self._control_url}/").json())

    def read_back(self, account: Account, blob: Json) -> Response:
        """Fetches an uploaded blob by way of a public record, which the PDS checks `blob` for."""
        record = {"repo": account.did, "collection": "test.example.file", "record": {"file": blob}}
        self._procedure("repo.createRecord", record, account)
        query = urlencode({"did": account.did, "cid": blob["ref"]["$link"]})
        return request("GET", f"{self.url}/xrpc/com.atproto.sync.getBlob?{query}")

    def _procedure(self, name: str, body: Json, account: Account | None = None) -> Json:
        headers = {"Content-Type": "application/json"}
        if account:
            headers["Authorization"] = f"Bearer {account.token}"
        url = f"{self.url}/xrpc/com.atproto.{name}"
        answer = request("POST", url, json.dumps(body).encode(), headers)
        assert answer.status == 200, answer
        return dict(answer.json())
