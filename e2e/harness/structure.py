"""What OpenAI refuses in the structure of a Chat Completions request."""

import re
from collections.abc import Iterator

from .wire import Json

FUNCTION_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def faults(request: Json) -> Iterator[str]:
    messages = request.get("messages") or []
    tools = request.get("tools") or []
    if not messages:
        yield "'messages' is empty"
    for setting in ("tool_choice", "parallel_tool_calls"):
        if request.get(setting) is not None and not tools:
            yield f"'{setting}' is only allowed with 'tools'"
    if None not in (request.get("max_tokens"), request.get("max_completion_tokens")):
        yield "'max_tokens' and 'max_completion_tokens' are both set"
    calls = [call for message in messages for call in _calls(message)]
    for named in (*tools, *calls):
        name = named.get("function", {}).get("name", "")
        if not FUNCTION_NAME.fullmatch(name):
            yield f"the function name {name!r} does not match {FUNCTION_NAME.pattern}"
    yield from _unpaired(messages)


def _unpaired(messages: list[Json]) -> Iterator[str]:
    """Each call takes one answer, before any message of another role."""
    waiting: list[str] = []
    for message in messages:
        if message["role"] != "tool":
            if waiting:
                break
            waiting = [call["id"] for call in _calls(message)]
        elif message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            yield f"the tool message {message.get('tool_call_id')!r} answers no call"
    if waiting:
        yield f"the calls {waiting} have no answer"


def _calls(message: Json) -> list[Json]:
    return message.get("tool_calls") or []
