import os
from pathlib import Path

import pytest

from harness import clean_env
from harness.process import run
from harness.sandbox import sandbox_config

from .errand import PDF, Errand

NO_TRACING = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
}


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    """No client finds a key, a proxy or a tracer of whoever runs the tests."""
    for name in list(os.environ):
        is_clients = name.startswith(("OPENAI_", "ANTHROPIC_", "LANGCHAIN_", "LANGSMITH_"))
        if is_clients or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in NO_TRACING.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def server(start_attachd, model):
    return start_attachd(sandbox_config(model) | {"turns": {"retries": 0}})


@pytest.fixture
def token(server):
    return server.add_user("alice")


@pytest.fixture
def errand(model):
    return Errand(model)


@pytest.fixture
def run_program(server, token, tmp_path):
    """Runs a command beside `report.pdf`, with the SDKs' variables set, and returns its stdout."""
    (tmp_path / "report.pdf").write_bytes(PDF)
    env = {
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "OPENAI_API_KEY": token,
        "ANTHROPIC_BASE_URL": f"{server.url}/anthropic",
        "ANTHROPIC_API_KEY": token,
    }
    return lambda *argv: run(argv, clean_env(tmp_path, env | NO_TRACING), cwd=tmp_path)


@pytest.fixture
def run_node(run_program, tmp_path):
    """Runs a module's source where it finds the suite's packages."""
    (tmp_path / "node_modules").symlink_to(Path(os.environ["E2E_CLIENTS_MODULES"]))

    def run_source(source):
        (tmp_path / "client.mjs").write_text(source)
        return run_program(os.environ["E2E_CLIENTS_NODE"], "client.mjs")

    return run_source
