"""Each maker's SDK, reading a reply or a model's description from a URL."""

# mypy: disable-error-code="import-untyped"

import json
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import anthropic
import ollama
import openai
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters
from google import genai
from google.genai.errors import APIError as GeminiError
from google.genai.types import HttpOptions, HttpRetryOptions

from harness import Json

from . import aws

KEY = "stand-in-key"
MODEL = "stand-in"
MESSAGES: Any = [{"role": "user", "content": "Hello."}]


class ReportedError(Exception):
    """An error that the SDK hands over as an event, rather than raises."""


@dataclass(frozen=True)
class Sdk:
    generate: Callable[[str], Json]
    """Returns `{text, calls}`."""
    describe: Callable[[str], object]
    """Returns the name of the model, or whatever else shows that its description was parsed."""
    errors: tuple[type[Exception], ...]
    """How it passes on an error of the provider's."""


def _reply(texts: Iterable[str | None], calls: Iterable[tuple[str | None, Any]]) -> Json:
    return {
        "text": "".join(text or "" for text in texts),
        "calls": [{"name": name, "arguments": arguments} for name, arguments in calls],
    }


def _arguments(text: str) -> Any:
    return json.loads(text or "{}")


def _openai(url: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=url, api_key=KEY, max_retries=0, _strict_response_validation=True)


def _chat_reply(url: str) -> Json:
    with (
        _openai(url) as client,
        client.chat.completions.stream(model=MODEL, messages=MESSAGES) as stream,
    ):
        try:
            stream.until_done()
        except openai.APIResponseValidationError as error:
            # Compatible servers end a failed reply with a reason that OpenAI's types lack.
            chunk: Any = error.body
            if any(choice.get("finish_reason") == "error" for choice in chunk.get("choices", [])):
                raise ReportedError(chunk) from error
            raise
        # `get_final_completion` would raise for a reply that was cut or filtered.
        [choice] = stream.current_completion_snapshot.choices
    assert choice.finish_reason, "the stream has no finish reason"
    functions = [call.function for call in choice.message.tool_calls or []]
    calls = [(function.name, _arguments(function.arguments)) for function in functions]
    return _reply([choice.message.content, choice.message.refusal], calls)


def _responses_reply(url: str) -> Json:
    with _openai(url) as client, client.responses.stream(model=MODEL, input=MESSAGES) as stream:
        events: list[Any] = list(stream)
    for event in events:
        if event.type in ("error", "response.failed"):
            raise ReportedError(event)
    # `get_final_response` would raise for a reply that was cut or filtered.
    assert events[-1].type in ("response.completed", "response.incomplete")
    output = events[-1].response.output
    parts = [part for item in output if item.type == "message" for part in item.content]
    texts = [part.refusal if part.type == "refusal" else part.text for part in parts]
    kinds = ("response.output_text.delta", "response.refusal.delta")
    deltas = [event.delta for event in events if event.type in kinds]
    assert "".join(deltas) == "".join(texts), "the deltas differ from the final response"
    calls = [item for item in output if item.type == "function_call"]
    return _reply(texts, [(call.name, _arguments(call.arguments)) for call in calls])


def _openai_description(url: str) -> object:
    with _openai(url) as client:
        return client.models.retrieve(MODEL).id


def _anthropic(url: str) -> anthropic.Anthropic:
    return anthropic.Anthropic(
        base_url=url, api_key=KEY, max_retries=0, _strict_response_validation=True
    )


def _anthropic_reply(url: str) -> Json:
    with (
        _anthropic(url) as client,
        client.messages.stream(model=MODEL, messages=MESSAGES, max_tokens=100) as stream,
    ):
        message = stream.get_final_message()
    assert message.stop_reason, "the stream has no stop reason"
    texts = [block.text for block in message.content if block.type == "text"]
    calls = [(block.name, block.input) for block in message.content if block.type == "tool_use"]
    return _reply(texts, calls)


def _anthropic_description(url: str) -> object:
    with _anthropic(url) as client:
        return client.models.retrieve(MODEL).id


def _gemini(url: str) -> genai.Client:
    options = HttpOptions(base_url=url, retry_options=HttpRetryOptions(attempts=1))
    return genai.Client(vertexai=False, api_key=KEY, http_options=options)


def _gemini_reply(url: str) -> Json:
    with _gemini(url) as client:
        chunks = list(client.models.generate_content_stream(model=MODEL, contents="Hello."))
    reasons = [candidate.finish_reason for chunk in chunks for candidate in chunk.candidates or []]
    reasons_to_block = [
        each.prompt_feedback.block_reason for each in chunks if each.prompt_feedback
    ]
    assert any(reasons) or any(reasons_to_block), "the stream has no finish reason"
    calls = [
        (call.name, call.args or {}) for chunk in chunks for call in chunk.function_calls or []
    ]
    return _reply([chunk.text for chunk in chunks], calls)


def _gemini_description(url: str) -> object:
    with _gemini(url) as client:
        return client.models.get(model=MODEL).name


def _bedrock_reply(url: str) -> Json:
    with closing(aws.client("bedrock-runtime", url)) as client:
        events = list(client.converse_stream(modelId=MODEL)["stream"])
    shape = client.meta.service_model.shape_for("ConverseStreamOutput")
    # botocore has no accumulator.
    texts = []
    names = {}
    inputs = {}
    for event in events:
        validate_parameters(event, shape)
        match event:
            case {"contentBlockStart": {"contentBlockIndex": index, "start": {"toolUse": call}}}:
                names[index] = call["name"]
                inputs[index] = ""
            case {"contentBlockDelta": {"contentBlockIndex": index, "delta": {"toolUse": call}}}:
                inputs[index] += call["input"]
            case {"contentBlockDelta": {"delta": {"text": text}}}:
                texts.append(text)
    assert any("messageStop" in event for event in events), "the stream has no stop reason"
    return _reply(texts, [(name, _arguments(inputs[index])) for index, name in names.items()])


def _bedrock_description(url: str) -> object:
    with closing(aws.client("bedrock", url)) as client:
        details = client.get_foundation_model(modelIdentifier=MODEL)["modelDetails"]
    validate_parameters(details, client.meta.service_model.shape_for("FoundationModelDetails"))
    return details["modelId"]


def _ollama(url: str) -> ollama.Client:
    return ollama.Client(host=url, headers={"Authorization": f"Bearer {KEY}"})


def _ollama_reply(url: str) -> Json:
    with _ollama(url) as client:
        chunks = list(client.chat(MODEL, MESSAGES, stream=True))
    assert chunks[-1].done, "the stream is not done"
    functions = [call.function for chunk in chunks for call in chunk.message.tool_calls or []]
    calls = [(function.name, function.arguments) for function in functions]
    return _reply([chunk.message.content for chunk in chunks], calls)


def _ollama_description(url: str) -> object:
    with _ollama(url) as client:
        return client.show(MODEL).modelinfo


SDKS = {
    "chat": Sdk(_chat_reply, _openai_description, (openai.APIError, ReportedError)),
    "responses": Sdk(_responses_reply, _openai_description, (openai.APIError, ReportedError)),
    "anthropic": Sdk(_anthropic_reply, _anthropic_description, (anthropic.APIStatusError,)),
    "gemini": Sdk(_gemini_reply, _gemini_description, (GeminiError,)),
    "bedrock": Sdk(_bedrock_reply, _bedrock_description, (ClientError,)),
    "ollama": Sdk(_ollama_reply, _ollama_description, (ollama.ResponseError,)),
}
