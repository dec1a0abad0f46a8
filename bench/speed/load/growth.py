"""Cases about what builds up: pages, stored responses, a chat's files, and a month's calls."""

import base64
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

from harness import Json

from ..samples import sentence
from . import files
from .case import Case, Load
from .files import MEGABYTE
from .users import Heavy, salt

SHORT_PAGES = b"a\f" * 500_000


def loader(heavy: Heavy, megabytes: int) -> Load:
    name = {"X-Filename": "n" * 996 + ".txt"}
    return lambda: heavy.call("PUT", "/api/process", [SHORT_PAGES] * megabytes + [salt()], name)


def pages(heavy: Heavy, count: int) -> Load:
    texts = (SHORT_PAGES * 6 + salt() for _ in range(count))
    parts = [heavy.client.upload("pages.txt", text)["part"] for text in texts]
    return lambda: heavy.turn("talks", parts)


def oversize(heavy: Heavy, count: int) -> Load:
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="log.txt"\r\n\r\n'
    tail = b'\r\n--edge\r\nContent-Disposition: form-data; name="purpose"\r\n\r\nuser_data'
    kind = {"Content-Type": "multipart/form-data; boundary=edge"}

    def send() -> None:
        form = [head, salt(), *[files.prose()] * 536, tail, b"\r\n--edge--\r\n"]
        file = heavy.post("/v1/files", form, kind)
        while file.get("status") == "uploaded":
            time.sleep(0.25)
            file = heavy.call("GET", f"/v1/files/{file['id']}")

    return lambda: heavy.together(count, send)


def _respond(heavy: Heavy, content: list[Json], previous: str | None = None) -> str | None:
    question = [{"role": "user", "content": content}]
    request = {"model": "talks", "input": question, "previous_response_id": previous}
    return heavy.post("/v1/responses", [json.dumps(request).encode()]).get("id")


def _text(text: str) -> Json:
    return {"type": "input_text", "text": text}


def _large_response(heavy: Heavy) -> str:
    """20 MB of earlier messages, and a short question."""
    earlier = [{"role": "user", "content": files.prose().decode()}] * 20
    answered = [{"role": "assistant", "content": "Noted."}, {"role": "user", "content": "Hello."}]
    request = {"model": "talks", "input": earlier + answered}
    return str(heavy.client.call("POST", "/v1/responses", request)["id"])


def stored(heavy: Heavy, count: int) -> Load:
    path = f"/v1/responses/{_large_response(heavy)}"
    return lambda: heavy.together(count, lambda: heavy.call("GET", path))


def continued(heavy: Heavy, count: int) -> Load:
    previous = _large_response(heavy)
    return lambda: heavy.together(count, lambda: _respond(heavy, [_text("Go on.")], previous))


def chain(heavy: Heavy, count: int) -> Load:
    def send() -> None:
        previous = None
        for number in range(count):
            data = base64.b64encode(salt() + b" " + salt()).decode()
            file = {"type": "input_file", "filename": f"{number}.txt", "file_data": data}
            previous = _respond(heavy, [file, _text("Here is one more.")], previous)

    return send


def compare(heavy: Heavy, count: int) -> Load:
    random = Random(0)
    old = [f"{number}. {sentence(random)}" for number in range(count)]
    texts = {"old.txt": old, "new.txt": [f"{paragraph} Also." for paragraph in old]}
    parts = [
        heavy.client.upload(name, "\n\n".join(text).encode())["part"]
        for name, text in texts.items()
    ]
    return lambda: heavy.turn("compares", parts)


def many_files(heavy: Heavy, count: int) -> Load:
    def upload(number: int) -> Json:
        text = salt() + files.prose()[number * 900 :][:21_000]
        return dict(heavy.client.upload(f"{number}.txt", text)["part"])

    skey = heavy.client.new_conversation()
    with ThreadPoolExecutor(8) as pool:
        heavy.turn("talks", list(pool.map(upload, range(count))), skey)
    return lambda: heavy.turn("talks", skey=skey)


def budget(heavy: Heavy, count: int) -> Load:
    """The calls are written straight into the catalog, as copies of one that was made."""
    heavy.turn("talks")
    owner = heavy.client.call("GET", "/api/me")["did"]
    with closing(sqlite3.connect(heavy.data_dir / "catalog.db")) as catalog, catalog:
        catalog.execute(
            "WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies LIMIT ?) "
            "INSERT INTO calls SELECT calls.* FROM calls, copies WHERE owner = ?",
            (count - 1, owner),
        )
        catalog.execute("UPDATE daily_calls SET calls = ? WHERE owner = ?", (count, owner))
    return lambda: heavy.turn("talks")


MONTHLY = {"budgets": {"each_user": {"monthly_tokens": 10**15}}}
CASES = {
    "loader": Case("{:,} MB of one-letter pages to `/api/process`", 4, loader),
    "pages": Case("A turn on texts of three million pages, {:,} of them", 1, pages),
    "oversize": Case("Texts of 511 MiB, {:,} at once", 1, oversize, repeats=False),
    "stored": Case("{:,} GETs of a response with 20 MB of input", 32, stored),
    "continued": Case("{:,} responses that go on from one with 20 MB", 16, continued),
    "chain": Case("A chain of {:,} responses, a file each", 20, chain, 500 * MEGABYTE, False),
    "compare": Case("`compare_files` on {:,} changed paragraphs", 4000, compare),
    "many-files": Case("A later turn of a chat with {:,} files of 21 kB", 99, many_files),
    "budget": Case("A turn under a budget, after {:,} calls", 100_000, budget, settings=MONTHLY),
}
