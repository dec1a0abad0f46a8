"""The validators find a fault however deep it lies."""

from copy import deepcopy

import pytest

from providers.validators import faults

PNG = "iVBORw0KGgo="
URL = f"data:image/png;base64,{PNG}"


def user(part):
    return [{"role": "user", "content": [part]}]


SOURCE = {"type": "base64", "media_type": "image/png", "data": PNG}
VALID = {
    "chat": {
        "model": "m",
        "stream": True,
        "messages": user({"type": "image_url", "image_url": {"url": URL}}),
    },
    "responses": {
        "model": "m",
        "stream": True,
        "input": user({"type": "input_image", "image_url": URL, "detail": "auto"}),
    },
    "anthropic": {
        "model": "m",
        "stream": True,
        "max_tokens": 9,
        "messages": user({"type": "image", "source": SOURCE}),
    },
    "gemini": {
        "contents": [{"parts": [{"inlineData": {"mimeType": "image/png", "data": PNG}}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY"}},
    },
    "bedrock": {
        "messages": user({"image": {"format": "png", "source": {"bytes": PNG}}}),
        "inferenceConfig": {"temperature": 1},
        "toolConfig": {"tools": [{"toolSpec": {"name": "tides", "inputSchema": {"json": {}}}}]},
    },
    "ollama": {
        "model": "m",
        "messages": [{"role": "user", "content": "", "images": [PNG]}],
        "options": {"num_ctx": 9},
    },
}

ABSENT = object()
CHANGES = [
    ("chat", "messages.0.content.0.image_url.unknown", 1),
    ("chat", "messages.0.content.0.image_url.detail", "blurry"),
    ("chat", "messages.0.content.0.image_url.url", ABSENT),
    ("chat", "messages.0.reasoning_content", "Only an assistant has this."),
    ("chat", "max_tokens", "9"),
    ("chat", "stream", 1),
    ("responses", "input.0.content.0.unknown", 1),
    ("responses", "input.0.content.0.image_url", {"url": URL}),
    ("responses", "input.0.content.0.detail", "blurry"),
    ("anthropic", "messages.0.content.0.source.unknown", 1),
    ("anthropic", "messages.0.content.0.source.media_type", "image/tiff"),
    ("anthropic", "messages.0.content.0.source.data", URL),
    ("anthropic", "max_tokens", ABSENT),
    ("gemini", "contents.0.parts.0.inlineData.unknown", 1),
    ("gemini", "contents.0.parts.0.inlineData.data", URL),
    ("gemini", "toolConfig.functionCallingConfig.mode", "REQUIRED"),
    ("gemini", "temperature", 1),
    ("bedrock", "messages.0.content.0.image.unknown", 1),
    ("bedrock", "messages.0.content.0.image.format", "jpg"),
    ("bedrock", "messages.0.content.0.image.source.bytes", URL),
    ("bedrock", "messages.0.content.0.text", "A second member of a union."),
    ("bedrock", "inferenceConfig.temperature", 1.5),
    ("bedrock", "toolConfig.tools.0.toolSpec.name", "tide table"),
    ("bedrock", "toolConfig.tools.0.toolSpec.name", "t" * 65),
    ("ollama", "messages.0.unknown", 1),
    ("ollama", "messages.0.images", [URL]),
    ("ollama", "options.unknown", 1),
    ("ollama", "options.num_ctx", "9"),
]


@pytest.mark.parametrize(("wire", "path", "value"), CHANGES)
def test_one_wrong_field_is_found_and_named(wire, path, value):
    request = deepcopy(VALID[wire])
    assert faults(wire, request) == []

    *steps, name = path.split(".")
    parent = request
    for step in steps:
        parent = parent[int(step) if step.isdigit() else step]
    if value is ABSENT:
        del parent[name]
    else:
        parent[name] = value

    assert name in "\n".join(faults(wire, request))
