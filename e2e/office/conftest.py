import os
import shutil

import pytest

from harness.sandbox import Notebook
from scans.program import Program


@pytest.fixture(scope="session")
def set_up(tmp_path_factory):
    """The variables of a machine on which `attachd setup` has installed everything."""
    cache = tmp_path_factory.mktemp("cache")
    env = {"XDG_CACHE_HOME": str(cache)}
    program = Program(tmp_path_factory.mktemp("setup"), env)
    for part, folder in {"ocr": "E2E_OCR_WHEEL", "sandbox": "E2E_SANDBOX_WHEELS"}.items():
        done = program.run("setup", part, "--from", os.environ[folder])
        assert done.returncode == 0, done.stderr
    yield env
    shutil.rmtree(cache)


@pytest.fixture
def notebook(start_attachd, model, set_up):
    """A conversation on that machine. Its server has no `sandbox` setting."""
    return Notebook(start_attachd({"models": [model.config()]}, set_up), model)


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path, {})


@pytest.fixture
def without_libreoffice():
    return {"PATH": "/nonexistent"}
