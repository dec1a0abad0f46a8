"""Finds the faults in a request for a reply, by its maker's own types."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Required, TypedDict

import ollama
from anthropic.types import Base64ImageSourceParam, Base64PDFSourceParam
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from ollama._types import ChatRequest
from openai.types.chat import ChatCompletionAssistantMessageParam
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from harness import Json

from . import aws
from .strict import Checker


class GenerateContentRequest(TypedDict, total=False):
    """The REST body, which the SDK assembles with no type of its own."""

    contents: Required[list[gemini.Content]]
    systemInstruction: gemini.Content
    tools: list[gemini.Tool]
    toolConfig: gemini.ToolConfig
    safetySettings: list[gemini.SafetySetting]
    generationConfig: gemini.GenerationConfig
    cachedContent: str


# What is real, but absent from the makers' types.
ADDED: dict[type, dict[str, Any]] = {
    # DeepSeek wants its reasoning back while it calls tools.
    ChatCompletionAssistantMessageParam: {"reasoning_content": str},
    # Compatible servers, such as vLLM and llama.cpp, have sampling settings of their own.
    CompletionCreateParamsStreaming: {"top_k": int},
    # Anthropic's older models take these, though the SDK has dropped them.
    MessageCreateParamsStreaming: {"temperature": float, "top_p": float},
    # Ollama's Go server has these, and its Python client lacks them.
    ChatRequest: {"truncate": bool},
    ollama.Message: {"tool_call_id": str},
    ollama.Message.ToolCall: {"id": str},
    ollama.Options: {"min_p": float},
}

# Where a type describes what the SDK takes from its caller, this is what it sends.
AS_SENT: dict[type, dict[str, Any]] = {
    Base64ImageSourceParam: {"data": Required[bytes]},
    Base64PDFSourceParam: {"data": Required[bytes]},
    # The client also takes any mapping for these, which would let every fault by.
    ChatRequest: {"messages": Required[list[ollama.Message]], "options": ollama.Options},
    ollama.Message: {
        "role": Required[Literal["system", "user", "assistant", "tool"]],
        "images": list[bytes],
    },
}

CHECKER = Checker({kind: ADDED.get(kind, {}) | AS_SENT.get(kind, {}) for kind in ADDED | AS_SENT})

VALIDATORS: dict[str, Callable[[Json], Iterable[str]]] = {
    "chat": lambda body: CHECKER.faults(body, CompletionCreateParamsStreaming),
    "responses": lambda body: CHECKER.faults(body, ResponseCreateParamsStreaming),
    "anthropic": lambda body: CHECKER.faults(body, MessageCreateParamsStreaming),
    "gemini": lambda body: CHECKER.faults(body, GenerateContentRequest),
    "bedrock": aws.request_faults,
    "ollama": lambda body: CHECKER.faults(body, ChatRequest),
}


def faults(wire: str, body: Json) -> list[str]:
    return list(VALIDATORS[wire](body))
