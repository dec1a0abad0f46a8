"""The scripted model refuses what OpenAI would, so that no suite passes on such a request."""

import json

import pytest

from harness import request

USER = {"role": "user", "content": "When is high water?"}


def tool(name):
    return {"type": "function", "function": {"name": name}}


def calls(*ids, name="tides"):
    return {"role": "assistant", "tool_calls": [{"id": each, **tool(name)} for each in ids]}


def answer(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "Noon."}


def post(model, **fields):
    body = {"model": "scripted", "messages": [USER], **fields}
    return request("POST", f"{model.base_url}/chat/completions", json.dumps(body).encode())


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"messages": []}, "is empty"),
        ({"messages": [USER, answer("a")]}, "answers no call"),
        ({"messages": [USER, calls("a"), answer("a"), answer("a")]}, "answers no call"),
        ({"messages": [USER, calls("a", "b"), answer("a")]}, "have no answer"),
        ({"messages": [USER, calls("a"), USER, answer("a")]}, "have no answer"),
        ({"messages": [USER, calls("a", name=""), answer("a")]}, "function name"),
        ({"tools": [tool("tide.table")]}, "function name"),
        ({"tools": [tool("t" * 65)]}, "function name"),
        ({"tool_choice": "none"}, "only allowed with"),
        ({"parallel_tool_calls": False}, "only allowed with"),
        ({"max_tokens": 9, "max_completion_tokens": 9}, "both set"),
    ],
)
def test_a_malformed_request_is_refused_and_uses_no_reply(model, fields, reason):
    model.script("Kept.")

    refusal = post(model, **fields)

    assert refusal.status == 400
    assert reason in refusal.json()["error"]["message"]
    assert b"Kept." in post(model).body


def test_calls_may_be_answered_in_any_order(model):
    messages = [USER, calls("a", "b"), answer("b"), answer("a"), USER]
    assert post(model, messages=messages, tools=[tool("tides")], tool_choice="auto").status == 200
