"""What attachd sends is valid by each maker's own types."""

import pytest

from providers.recordings import WIRES, recordings
from providers.validators import faults

ACCEPTED = [each for each in recordings() if each.generates and each.refused is None]


@pytest.mark.parametrize("recording", ACCEPTED, ids=repr)
def test_the_request_fits_the_makers_types(recording):
    assert faults(recording.wire, recording.request) == []


def objects(value):
    """Every object in a JSON value, at any depth."""
    if isinstance(value, dict):
        yield value
        yield from objects(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from objects(item)


def content_of(part):
    """What an object in a request's messages holds, on whichever wire."""
    match part:
        case {"role": "tool"} | {"type": "function_call_output" | "tool_result"}:
            return "tool result"
        case {"functionResponse": _} | {"toolResult": _}:
            return "tool result"
        case {"type": "image_url" | "input_image" | "image"} | {"image": _} | {"images": [_, *_]}:
            return "image"
        case {"inlineData": {"mimeType": mime}} if mime.startswith("image/"):
            return "image"
        case {"text": str()} | {"content": str()}:
            return "text"


@pytest.mark.parametrize("wire", WIRES)
def test_text_an_image_and_a_tool_result_were_recorded(wire):
    key = {"responses": "input", "gemini": "contents"}.get(wire, "messages")
    messages = [each.request[key] for each in ACCEPTED if each.wire == wire]
    assert {content_of(part) for part in objects(messages)} >= {"text", "image", "tool result"}
