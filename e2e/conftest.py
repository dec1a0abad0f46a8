"""Fixtures for every suite. A service that is missing fails its tests; nothing is skipped."""

import shutil
from contextlib import ExitStack

import pytest

from harness import Attachd, Ollama, ScriptedModel


@pytest.fixture
def start_attachd(tmp_path_factory):
    """`start_attachd(config, env)` returns a running server, which stops with the test."""
    with ExitStack() as cleanup:

        def start(config=None, env=None):
            server = Attachd(tmp_path_factory.mktemp("attachd"), config, env)
            server.start()
            cleanup.callback(lambda: print(server.log()))  # pytest shows it if the test failed
            cleanup.callback(server.stop)
            return server

        yield start


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def server(start_attachd, model):
    """A running server whose only model is `model`."""
    return start_attachd({"models": [model.config()]})


@pytest.fixture
def chat(server):
    """A signed-in client of `server`."""
    return server.client()


@pytest.fixture
def connect_openai():
    """`connect_openai(server, user)` adds a user, and returns the official SDK signed in as them.

    A reply that does not fit the SDK's own types raises.
    """
    from openai import OpenAI  # only its own suite installs it

    with ExitStack() as cleanup:

        def connect(server, user="alice"):
            client = OpenAI(
                base_url=f"{server.url}/v1",
                api_key=server.add_user(user),
                max_retries=0,
                timeout=120,
                _strict_response_validation=True,
            )
            return cleanup.enter_context(client)

        yield connect


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    """A running Ollama with its model. The suite's script must call `install_ollama`."""
    service = Ollama(tmp_path_factory.mktemp("ollama"))
    service.start()
    try:
        service.create_model()
        yield service
    finally:
        service.stop()
        shutil.rmtree(service.env["OLLAMA_MODELS"], ignore_errors=True)
