"""Asks attachd about a PDF through /v1, and returns what the model was sent."""

import json
import re
import sys
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Attachd, Json, request

from .extraction import CONFIG
from .model import recording_model

MODEL = {"id": "stand-in", "provider": "openai", "vision": True, "tools": False}
FILE_NAME = "document.pdf"  # a data set's own names give away the company and the year
PAGE_LABEL = re.compile(rf"{re.escape(FILE_NAME)}, page (\d+)\W*$")
TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Prompt:
    text: str
    pictured_pages: frozenset[int]


@contextmanager
def asking(context: int, config: Json) -> Iterator[Callable[[Path, str], Prompt]]:
    """Starts a server, and yields a function from a PDF and a question to their prompt."""
    requests: list[Json] = []
    with TemporaryDirectory() as scratch, recording_model(requests) as base_url:
        model = {**MODEL, "base_url": base_url, "context_tokens": context}
        server = Attachd(Path(scratch), {**CONFIG, **config, "models": [model]})
        token = server.add_user("asker")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

        def ask(pdf: Path, question: str) -> Prompt:
            """A question that attachd refuses has an empty prompt, and so counts as a miss."""
            url = f"{server.url}/v1/chat/completions"
            reply = request("POST", url, _body(pdf, question), headers, TIMEOUT_SECONDS)
            if reply.status != 200:
                print(f"{pdf.stem}: HTTP {reply.status}: {reply.body.decode()}", file=sys.stderr)
                return Prompt("", frozenset())
            return _prompt(requests.pop())

        server.start()
        try:
            yield ask
        finally:
            server.stop()


def _body(pdf: Path, question: str) -> bytes:
    data = f"data:application/pdf;base64,{b64encode(pdf.read_bytes()).decode()}"
    file = {"type": "file", "file": {"filename": FILE_NAME, "file_data": data}}
    message = {"role": "user", "content": [file, {"type": "text", "text": question}]}
    return json.dumps({"model": MODEL["id"], "messages": [message]}).encode()


def _prompt(body: Json) -> Prompt:
    parts: list[Json] = []
    for message in body["messages"]:
        content = message["content"]
        parts += content if isinstance(content, list) else [{"text": content}]
    pages = frozenset(
        int(label[1])
        for before, part in pairwise(parts)
        if "image_url" in part and (label := PAGE_LABEL.search(before.get("text", "")))
    )
    return Prompt("\n".join(part["text"] for part in parts if "text" in part), pages)
