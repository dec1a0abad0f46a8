"""The user who makes the load, and the one who must not notice it."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from harness import ApiError, ChatClient, Json, text_part

JSON = {"Content-Type": "application/json"}
FAILURES = (OSError, HTTPException, ApiError)


def salt() -> bytes:
    """Makes a file like no other, so that no reading of it is cached."""
    return uuid4().hex.encode()


def turn(client: ChatClient, skey: str, model: str, files: Sequence[Json] = ()) -> str:
    """Runs a turn, and returns how it ended."""
    parts = [text_part("When did the boats come home?"), *files]
    rkey = client.send(skey, parts, {"model": {"id": model}})["replyRkey"]
    events = list(client.stream(skey, rkey))
    if any(event.get("part", {}).get("isError") for event in events):
        return "tool error"
    return str(events[-1].get("status", "broken")) if events else "broken"


class Heavy:
    """Counts how each request ends. A body is a list of buffers, which requests share."""

    def __init__(self, client: ChatClient, data_dir: Path) -> None:
        self.client = client
        self.data_dir = data_dir
        self.deadline = float("inf")
        self._ends: Counter[str] = Counter()
        self._lock = threading.Lock()

    def ends(self) -> Counter[str]:
        with self._lock:
            return +self._ends

    def together(self, count: int, action: Callable[[], object]) -> None:
        threads = [threading.Thread(target=action, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def post(self, path: str, body: Sequence[bytes], headers: Mapping[str, str] = JSON) -> Json:
        return self.call("POST", path, body, headers)

    def call(
        self, method: str, path: str, body: Sequence[bytes] = (), headers: Mapping[str, str] = JSON
    ) -> Json:
        """Returns the answer if it is a success and an object, and else an empty one."""
        answer: Json = {}
        fields = {
            "Authorization": f"Bearer {self.client.token}",
            "Content-Length": str(sum(map(len, body))),
            **headers,
        }

        def send() -> str:
            with closing(HTTPConnection(urlsplit(self.client.url).netloc)) as connection:
                # A refusal may come before the whole body has gone.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, path, body, fields)
                response = connection.getresponse()
                content = response.read()
            if response.status < 300 and content.startswith(b"{"):
                answer.update(json.loads(content))
            return str(response.status)

        self._count(send)
        return answer

    def upload(self, name: str, *body: bytes) -> None:
        self.post("/api/attachments", body, {"X-Filename": name})

    def turn(self, model: str, files: Sequence[Json] = (), skey: str | None = None) -> None:
        self._count(lambda: turn(self.client, skey or self.client.new_conversation(), model, files))

    def _count(self, request: Callable[[], str]) -> None:
        with self._lock:
            self._ends["unfinished"] += 1
        try:
            end = request()
        except ApiError as error:
            end = str(error.response.status)
        except FAILURES:
            end = "broken"
        with self._lock:
            self._ends["unfinished"] -= 1
            self._ends[end] += 1


class Second:
    """Each method returns the seconds that it took, and raises unless it succeeded."""

    def __init__(self, client: ChatClient, model: str) -> None:
        self._client = client
        self._model = model

    def upload(self) -> float:
        data, began = salt()[:12], time.perf_counter()
        self._client.upload("note.txt", data)
        return time.perf_counter() - began

    def turn(self) -> float:
        skey = self._client.new_conversation()
        began = time.perf_counter()
        if (end := turn(self._client, skey, self._model)) != "complete":
            raise HTTPException(f"the turn ended as {end}")
        return time.perf_counter() - began
