"""Making a file, uploading it, and looking at what came of it."""

import base64
import io
import zipfile
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import pytest

from harness import ApiError, ChatClient, ScriptedModel

PAGES = [
    "The ferry leaves the harbour every morning at seven.",
    "The orchard gave twelve baskets of pears this autumn.",
    "Dogs must stay with their owners throughout the journey.",
]
NO_PROGRAMS = {"PATH": "/nonexistent"}


def saved(write: Callable[..., object], *args: object, **options: object) -> bytes:
    buffer = io.BytesIO()
    write(buffer, *args, **options)
    return buffer.getvalue()


def send(chat: ChatClient, name: str, data: bytes) -> None:
    turn = chat.ask(chat.upload(name, data)["part"], "What is this?")
    assert turn.status == "complete", turn.events


def read(chat: ChatClient, name: str, data: bytes) -> str:
    """Uploads a file, and returns the text that was stored for it."""
    part = chat.upload(name, data)["part"]
    skey = chat.new_conversation()
    chat.send(skey, [part])
    link = part["extracted"]["text"]["ref"]["$link"]
    response = chat.request("GET", f"/api/conversations/{skey}/blobs/{link}")
    assert response.status == 200, response.body
    return response.body.decode()


def refusal(chat: ChatClient, name: str, data: bytes, status: int = 422) -> str:
    with pytest.raises(ApiError) as caught:
        chat.upload(name, data)
    assert caught.value.response.status == status
    return str(caught.value.response.json()["message"])


def pictures_sent(model: ScriptedModel) -> list[bytes]:
    messages = model.requests[-1]["messages"]
    parts = [part for it in messages if isinstance(it["content"], list) for part in it["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [base64.b64decode(url.split(",")[1]) for url in urls]


def sheet(words: str, mode: str = "L") -> Any:
    """One of Pillow's images. The type checker's environment does not have Pillow."""
    image, draw, font = (import_module(f"PIL.Image{name}") for name in ("", "Draw", "Font"))
    page = image.new("L", (1400, 500), "white")
    draw.Draw(page).text((100, 200), words, font=font.load_default(40))
    return page.convert(mode, dither=image.Dither.NONE)


def zipped(members: Mapping[str, bytes | str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in members.items():
            archive.writestr(path, data)
    return buffer.getvalue()
