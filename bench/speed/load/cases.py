"""Each case prepares a load of a given size, and returns the function that sends it."""

import base64
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import Json, text_part

from . import files, growth
from .case import Case, Load
from .files import MEGABYTE
from .users import Heavy, salt

COMPLETIONS = "/v1/chat/completions"


def inline(heavy: Heavy, count: int) -> Load:
    head = (
        b'{"model":"talks","messages":[{"role":"user","content":[{"type":"file","file":'
        b'{"filename":"log.txt","file_data":"data:text/plain;base64,'
    )
    rest = [base64.b64encode(files.prose())] * 50 + [b'"}}]}]}']
    return lambda: heavy.together(
        count, lambda: heavy.post(COMPLETIONS, [head, base64.b64encode(salt() + b"\n"), *rest])
    )


def objects(heavy: Heavy, count: int) -> Load:
    schema = {"name": "many", "schema": {"anyOf": [{"a": 1}] * 30_000}}
    request = {
        "model": "talks",
        "messages": [{"role": "user", "content": "Hello."}],
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    body = json.dumps(request, separators=(",", ":")).encode()
    return lambda: heavy.together(count, lambda: heavy.post(COMPLETIONS, [body]))


def messages(heavy: Heavy, count: int) -> Load:
    skey = heavy.client.new_conversation()
    body = json.dumps({"parts": [text_part(files.prose()[:490_000].decode())] * 16}).encode()

    def send() -> None:
        # The turns get at least half of the time.
        halfway = (time.monotonic() + heavy.deadline) / 2
        for _ in range(count):
            if time.monotonic() < halfway:
                heavy.post(f"/api/conversations/{skey}/messages", [body])
        heavy.turn("talks", skey=skey)
        heavy.together(count * 12 // 40, lambda: heavy.turn("talks", skey=skey))

    return send


def scans(heavy: Heavy, count: int) -> Load:
    scan = files.scan()
    return lambda: heavy.together(count, lambda: heavy.upload("scan.pdf", scan, b"\n%" + salt()))


def sandboxes(heavy: Heavy, count: int) -> Load:
    table = heavy.client.upload("tides.csv", b"day,height\n1,2\n")["part"]
    return lambda: heavy.together(count, lambda: heavy.turn("sleeps", [table]))


def _zips(heavy: Heavy, count: int, name: str, data: bytes) -> Load:
    archive = data[:-2]
    return lambda: heavy.together(count, lambda: heavy.upload(name, *files.commented(archive)))


def workbook(heavy: Heavy, count: int) -> Load:
    return _zips(heavy, count, "orders.xlsx", files.workbook())


def mimetype(heavy: Heavy, count: int) -> Load:
    return _zips(heavy, count, "book.zip", files.huge_mimetype())


def copies(heavy: Heavy, count: int) -> Load:
    data, name = b"\0" * 16 + os.urandom(50 * MEGABYTE - 16), {"X-Filename": "data.bin"}
    part = heavy.client.call("POST", "/api/attachments?as=file", data, name)["part"]
    parts = [{**part, "name": f"data-{number}.bin"} for number in range(count)]
    return lambda: heavy.turn("prints", parts)


def pieces(heavy: Heavy, count: int) -> Load:
    """Each upload announces one piece, and sends more until it is refused."""
    plan = {"filename": "log.txt", "purpose": "user_data", "bytes": len(files.prose())}
    head = b'--edge\r\nContent-Disposition: form-data; name="data"; filename="piece"\r\n\r\n'
    form = [head, files.prose(), b"\r\n--edge--\r\n"]
    kind = {"Content-Type": "multipart/form-data; boundary=edge"}

    def send() -> None:
        upload = heavy.post("/v1/uploads", [json.dumps(plan).encode()])
        while upload and heavy.post(f"/v1/uploads/{upload['id']}/parts", form, kind):
            pass

    return lambda: heavy.together(count, send)


def _nested(tag: bytes) -> Callable[[Heavy, int], Load]:
    def prepare(heavy: Heavy, depth: int) -> Load:
        page = b"<!doctype html><body>" + (tag + b"a ") * depth
        return lambda: heavy.upload("page.html", page, salt())

    return prepare


def namesakes(heavy: Heavy, count: int) -> Load:
    def upload(_: int) -> Json:
        return dict(heavy.client.upload("note.txt", salt())["part"])

    skey = heavy.client.new_conversation()
    with ThreadPoolExecutor(8) as pool:
        for _ in range(count // 500):
            heavy.client.send(skey, list(pool.map(upload, range(500))))
    return lambda: heavy.turn("talks", skey=skey)


def one_line(heavy: Heavy, count: int) -> Load:
    line = [b"1," * 499_500] * 50
    return lambda: heavy.together(count, lambda: heavy.upload("line.csv", *line, salt()))


def search(heavy: Heavy, count: int) -> Load:
    part = heavy.client.upload("log.txt", files.prose() * 50)["part"]
    heavy.turn("talks", [part])  # builds the index
    return lambda: heavy.together(count, lambda: heavy.turn("talks", [part]))


CASES = {
    "inline": Case("{:,} completions with a 50 MB inline file", 32, inline),
    "objects": Case("{:,} completions of 330,000 objects", 8, objects),
    "messages": Case("{:,} messages of 8 MB, then turns", 40, messages, MEGABYTE, repeats=False),
    "history": Case("{:,} messages of 8 MB with no quota, then turns", 40, messages, repeats=False),
    "scans": Case("{:,} scans of 50 pages", 4, scans),
    "queue": Case("{:,} scans of 50 pages", 136, scans),
    "sandboxes": Case("{:,} turns whose code sleeps", 17, sandboxes, second_model="prints"),
    "workbook": Case("Small workbooks of 50 MB of text, {:,} at once", 1, workbook, MEGABYTE),
    "copies": Case("A 50 MB file under {:,} names", 30, copies, 60 * MEGABYTE, repeats=False),
    "pieces": Case("{:,} open uploads, overfilled", 64, pieces, 70 * MEGABYTE, repeats=False),
    "mimetype": Case("Zips of 40 MB with a huge `mimetype`, {:,} at once", 1, mimetype),
    "quotes": Case("{:,} nested `<blockquote>`", 3000, _nested(b"<blockquote>")),
    "fonts": Case("{:,} unclosed `<font>`", 10_000, _nested(b"<font>")),
    "namesakes": Case("Turns on {:,} files of one name", 500, namesakes),
    "one-line": Case("One-line CSVs of 50 MB, {:,} at once", 1, one_line),
    "search": Case("{:,} turns on a 50 MB text", 64, search),
    **growth.CASES,
}
