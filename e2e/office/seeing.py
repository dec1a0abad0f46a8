"""What the pictures in a request to the model show."""

import io
from base64 import b64decode
from importlib import import_module
from itertools import pairwise
from typing import Any

from harness import Json

from .files import COLOURS

Image = import_module("PIL.Image")

# A colour counts if this share of the pixels is within `TOLERANCE` of it in each channel.
LEAST_SHARE = 0.01
TOLERANCE = 30


def colours_seen(request: Json) -> list[tuple[str, set[str]]]:
    """For each picture, the text before it and the colours in it."""
    contents = [message.get("content") for message in request["messages"]]
    parts = [part for content in contents if isinstance(content, list) for part in content]
    return [
        (before["text"].splitlines()[-1], _colours(part["image_url"]["url"]))
        for before, part in pairwise(parts)
        if part["type"] == "image_url"
    ]


def _colours(url: str) -> set[str]:
    picture = Image.open(io.BytesIO(b64decode(url.partition(",")[2]))).convert("RGB")
    return {name for name, rgb in COLOURS.items() if _share(picture, rgb) >= LEAST_SHARE}


def _share(picture: Any, rgb: tuple[int, int, int]) -> float:
    area: int = picture.width * picture.height
    counts: list[int] = [
        count
        for count, pixel in picture.getcolors(area)
        if all(abs(own - wanted) <= TOLERANCE for own, wanted in zip(pixel, rgb, strict=True))
    ]
    return sum(counts) / area
