"""A user behind a load balancer, and the steps of the OpenAI door's uploads."""

import secrets
from collections.abc import Generator, Mapping, Sequence
from itertools import cycle

from harness import Attachd, ChatClient, Json, Response, text_part
from harness.wire import TIMEOUT


class Balanced(ChatClient):
    """Sends each request to the next of `nodes`. It is for one thread."""

    def __init__(self, nodes: Sequence[Attachd], token: str) -> None:
        super().__init__(nodes[0].url, token)
        self.urls = cycle([node.url for node in nodes])

    def request(
        self,
        method: str,
        path: str,
        body: bytes | Json | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        self.url = next(self.urls)
        return super().request(method, path, body, headers)

    def stream(self, skey: str, rkey: str, timeout: float = TIMEOUT) -> Generator[Json, None, None]:
        self.url = next(self.urls)
        yield from super().stream(skey, rkey, timeout)


def text_file(size: int) -> bytes:
    """Text that no other file has."""
    line = secrets.token_hex(32).encode() + b"\n"
    return (line * (size // len(line) + 1))[:size]


def form(
    field: str, data: bytes, name: str = "file.txt", **fields: str
) -> tuple[bytes, dict[str, str]]:
    """The body and headers of a multipart form with one file."""
    boundary = secrets.token_hex(16)
    opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = "".join(f'{opening}"{key}"\r\n\r\n{value}\r\n' for key, value in fields.items())
    head += f'{opening}"{field}"; filename="{name}"\r\n\r\n'
    body = head.encode() + data + f"\r\n--{boundary}--\r\n".encode()
    return body, {"Content-Type": f"multipart/form-data; boundary={boundary}"}


def create_file(client: ChatClient, data: bytes) -> str:
    return str(client.call("POST", "/v1/files", *form("file", data, purpose="user_data"))["id"])


def begin_upload(client: ChatClient, size: int) -> str:
    plan = {"filename": "file.txt", "purpose": "user_data", "bytes": size}
    return str(client.call("POST", "/v1/uploads", plan)["id"])


def add_part(client: ChatClient, upload: str, data: bytes) -> str:
    return str(client.call("POST", f"/v1/uploads/{upload}/parts", *form("data", data))["id"])


def complete_upload(client: ChatClient, upload: str, parts: Sequence[str]) -> str:
    done = client.call("POST", f"/v1/uploads/{upload}/complete", {"part_ids": list(parts)})
    return str(done["file"]["id"])


def content(client: ChatClient, file_id: str) -> bytes:
    """The bytes of a file from any door."""
    return _body(client.request("GET", f"/v1/files/{file_id}/content"))


def attached(client: ChatClient, skey: str, part: Json) -> bytes:
    """The bytes of a file part of a conversation."""
    cid = part["file"]["ref"]["$link"]
    return _body(client.request("GET", f"/api/conversations/{skey}/blobs/{cid}"))


def send_once(client: ChatClient, skey: str, key: str, text: str = "Go on.") -> Response:
    """Asks for a reply, with an idempotency key."""
    message = {"parts": [text_part(text)], "generation": {}}
    path = f"/api/conversations/{skey}/messages"
    return client.request("POST", path, message, {"Idempotency-Key": key})


def _body(response: Response) -> bytes:
    assert response.status == 200, response
    return response.body
