"""The HTTP exchanges between attachd and the stand-ins of the Rust tests."""

import base64
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness import Json

WIRES = ("chat", "responses", "anthropic", "gemini", "bedrock", "ollama")


@dataclass(frozen=True, repr=False)
class Recording:
    name: str
    wire: str
    method: str
    path: str
    headers: dict[str, str]
    body: str
    refused: str | None
    """Why the stand-in itself refused the request."""
    status: int
    response_headers: dict[str, str]
    response: bytes
    expect: Json | None
    """`{text, calls}` for a reply, `{error: true}` for a failure, `None` for a description."""

    def __repr__(self) -> str:
        return f"{self.wire}:{self.name}"

    @property
    def generates(self) -> bool:
        """Whether it asks for a reply, rather than for a model's description."""
        return self.method == "POST" and not self.path.endswith("/api/show")

    @property
    def request(self) -> Json:
        return dict(json.loads(self.body))


@cache
def recordings() -> list[Recording]:
    directory = Path(os.environ["ATTACHD_TEST_RECORDINGS"])
    return [_read(path) for path in sorted(directory.glob("*.json"))]


def _read(path: Path) -> Recording:
    fields = json.loads(path.read_bytes())
    fields["response"] = base64.b64decode(fields["response"], validate=True)
    return Recording(name=path.stem, **fields)
