"""A client for the chat API under /api."""

import json
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from .wire import TIMEOUT, Json, Response, open_request, read_sse, request

NAMESPACE = "network.sharedcomputer.chat"


def text_part(text: str) -> Json:
    return {"$type": f"{NAMESPACE}.defs#textPart", "text": text}


class ApiError(Exception):
    """The server answered with a status that is not 2xx."""

    def __init__(self, response: Response) -> None:
        super().__init__(f"{response.status}: {response.body.decode(errors='replace')}")
        self.response = response


@dataclass(frozen=True)
class Turn:
    """A finished turn: what was streamed, and the reply as it was stored."""

    skey: str
    events: list[Json]
    record: Json

    def of_type(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["type"] == kind]

    @property
    def text(self) -> str:
        return "".join(delta["text"] for delta in self.of_type("delta"))

    @property
    def status(self) -> str:
        assert self.events and self.events[-1]["type"] == "status", self.events
        return str(self.events[-1]["status"])


class ChatClient:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.token = token
        self._auth = {"Authorization": f"Bearer {token}"}

    def request(
        self,
        method: str,
        path: str,
        body: bytes | Json | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """Sends a signed-in request and returns the response, whatever its status."""
        defaults = dict(self._auth)
        if isinstance(body, dict):
            body = json.dumps(body).encode()
            defaults["Content-Type"] = "application/json"
        return request(method, self.url + path, body, {**defaults, **(headers or {})})

    def call(
        self,
        method: str,
        path: str,
        body: bytes | Json | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        """Like `request`, but returns the JSON of a success, and raises `ApiError` otherwise."""
        response = self.request(method, path, body, headers)
        if not 200 <= response.status < 300:
            raise ApiError(response)
        return dict(response.json()) if response.body else {}

    def upload(self, name: str, data: bytes, mime: str = "application/octet-stream") -> Json:
        """Returns `{part, fileId}`."""
        headers = {"Content-Type": mime, "X-Filename": quote(name, safe="")}
        return self.call("POST", "/api/attachments", data, headers)

    def new_conversation(self) -> str:
        """Returns the conversation's skey."""
        return str(self.call("POST", "/api/conversations", {})["skey"])

    def messages(self, skey: str) -> dict[str, Json]:
        """The conversation's records, by rkey."""
        listed = self.call("GET", f"/api/conversations/{skey}")["messages"]
        return {message["rkey"]: message["value"] for message in listed}

    def send(
        self,
        skey: str,
        parts: Sequence[Json | str],
        generation: Json | None = None,
        parent: str | None = None,
    ) -> Json:
        """Returns `{rkey, replyRkey}`. A string is a text part. No `generation`, no turn."""
        body: Json = {"parts": [text_part(p) if isinstance(p, str) else p for p in parts]}
        if generation is not None:
            body["generation"] = generation
        if parent is not None:
            body["parent"] = parent
        return self.call("POST", f"/api/conversations/{skey}/messages", body)

    def stream(self, skey: str, rkey: str, timeout: float = TIMEOUT) -> Generator[Json, None, None]:
        """Yields a reply's events as they arrive. Closing the generator hangs up."""
        url = f"{self.url}/api/conversations/{skey}/messages/{rkey}/stream"
        deadline = time.monotonic() + timeout

        # Keep-alive comments defeat the socket's timeout, so each line checks the clock.
        def in_time(line: bytes) -> bytes:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the stream of {rkey} is still open after {timeout:g} s")
            return line

        with open_request("GET", url, headers=self._auth, timeout=timeout) as response:
            if response.status != 200:
                raise ApiError(Response(response.status, response.headers, response.read()))
            assert response.headers.get_content_type() == "text/event-stream"
            for name, data in read_sse(map(in_time, response)):
                event = json.loads(data)
                assert event["type"] == name, f"event {name} holds {data}"
                yield event

    def cancel(self, skey: str, rkey: str) -> bool:
        path = f"/api/conversations/{skey}/messages/{rkey}/cancel"
        return bool(self.call("POST", path)["cancelled"])

    def ask(self, *parts: Json | str, skey: str | None = None, model: Json | None = None) -> Turn:
        """Runs one turn, in a new conversation unless `skey` names one.

        `model` is an entry of the configuration's `models`; without it, the default answers.
        """
        skey = skey or self.new_conversation()
        generation = {"model": {"provider": model["provider"], "id": model["id"]}} if model else {}
        rkey = self.send(skey, parts, generation)["replyRkey"]
        events = list(self.stream(skey, rkey))
        return Turn(skey, events, self.messages(skey)[rkey])
