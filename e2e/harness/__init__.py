"""Drives the attachd program from outside, as its users do.

Standard library only, so that it imports in the virtual environment of any client under test.
The pytest fixtures built on it are in `e2e/conftest.py`.
"""

from .chat import ApiError, ChatClient, Turn, text_part
from .files import make_drawn_pdf, make_pdf, make_png
from .model import HttpError, Reply, ScriptedModel, Text, ToolCall
from .ollama import Ollama
from .process import Service, clean_env, free_port, wait_until
from .server import Attachd
from .wire import Json, Response, request

__all__ = [
    "ApiError",
    "Attachd",
    "ChatClient",
    "HttpError",
    "Json",
    "Ollama",
    "Reply",
    "Response",
    "ScriptedModel",
    "Service",
    "Text",
    "ToolCall",
    "Turn",
    "clean_env",
    "free_port",
    "make_drawn_pdf",
    "make_pdf",
    "make_png",
    "request",
    "text_part",
    "wait_until",
]
